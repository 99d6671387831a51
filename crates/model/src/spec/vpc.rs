//! The `vpc` section.

use std::borrow::Cow;
use std::collections::BTreeMap;

use ipnet::{IpNet, Ipv4Net, Ipv6Net};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

use super::declare::{choices, sections};
use super::{ClusterConfig, FlowLogs, SecurityGroupRule, VpcRoute};
use crate::FieldPath;

sections! {
    /// The network: one that eksact creates, or your own.
    pub struct Vpc {
        /// An existing VPC to use. eksact never deletes it.
        pub id: Option<String>,
        /// The VPC's range, /16 to /28. Default: `192.168.0.0/16`. For an existing VPC it must match.
        #[schemars(with = "Option<CidrText>")]
        pub cidr: Option<Ipv4Net>,
        /// More ranges to add to the VPC, for subnets that its first range has no room for.
        #[serde(rename = "secondaryCIDRs")]
        #[schemars(with = "Option<Vec<CidrText>>")]
        pub secondary_cidrs: Option<Vec<Ipv4Net>>,
        /// More ranges for pods, each split into one subnet for each zone. Running nodes use them with no roll.
        #[serde(rename = "extraPodCIDRs")]
        #[schemars(with = "Option<Vec<CidrText>>")]
        pub extra_pod_cidrs: Option<Vec<Ipv4Net>>,
        /// The subnets, each under its zone or under a name of your choice. With no ID anywhere, eksact creates them.
        pub subnets: Option<Subnets>,
        /// More routes for the subnets, such as to a transit gateway.
        pub routes: Option<Vec<VpcRoute>>,
        /// AWS services to get a VPC endpoint, such as `s3` or `ecr.api`.
        pub endpoints: Option<Vec<String>>,
        /// Inbound rules for the cluster's security group, which the nodes and the control plane are in.
        pub security_group_rules: Option<Vec<SecurityGroupRule>>,
        /// Records the VPC's traffic.
        pub flow_logs: Option<FlowLogs>,
        /// How private subnets reach the internet.
        pub nat: Option<Nat>,
        /// Where the Kubernetes API can be reached from.
        pub cluster_endpoints: Option<ClusterEndpoints>,
        /// The ranges that may reach the public endpoint. IPv6 ones need an IPv6 cluster. Default: everywhere.
        #[serde(rename = "publicAccessCIDRs")]
        #[schemars(with = "Option<Vec<AnyCidrText>>")]
        pub public_access_cidrs: Option<Vec<IpNet>>,
        /// The subnets of the control plane's network interfaces: at least two, in two zones.
        #[serde(rename = "controlPlaneSubnetIDs")]
        pub control_plane_subnet_ids: Option<Vec<String>>,
        /// More security groups for the control plane's network interfaces.
        #[serde(rename = "controlPlaneSecurityGroupIDs")]
        pub control_plane_security_group_ids: Option<Vec<String>>,
        /// Puts the control plane's network interfaces in the private subnets only.
        pub control_plane_on_private_subnets: Option<bool>,
        /// Whose routes the control plane's own traffic takes. Default: `AWS_MANAGED`.
        pub control_plane_egress_mode: Option<EgressMode>,
        /// An existing security group for traffic between the control plane and the nodes.
        pub security_group: Option<String>,
        /// An existing security group that all self-managed nodes share.
        pub shared_node_security_group: Option<String>,
        /// Adds rules between that group and EKS's cluster security group. Default: `true`.
        pub manage_shared_node_security_group_rules: Option<bool>,
        /// More IPv4 ranges that may reach the Kubernetes API's private endpoint.
        #[serde(rename = "extraCIDRs")]
        #[schemars(with = "Option<Vec<CidrText>>")]
        pub extra_cidrs: Option<Vec<Ipv4Net>>,
        /// More IPv6 ranges that may reach the Kubernetes API's private endpoint.
        #[serde(rename = "extraIPv6CIDRs")]
        #[schemars(with = "Option<Vec<Ipv6CidrText>>")]
        pub extra_ipv6_cidrs: Option<Vec<Ipv6Net>>,
        /// Gives the VPC and its subnets IPv6 ranges from Amazon's pool.
        #[serde(rename = "autoAllocateIPv6")]
        pub auto_allocate_ipv6: Option<bool>,
        /// The VPC's IPv6 range, from `ipv6Pool`.
        #[schemars(with = "Option<Ipv6CidrText>")]
        pub ipv6_cidr: Option<Ipv6Net>,
        /// Your own pool of IPv6 addresses.
        pub ipv6_pool: Option<String>,
        /// Whether instances are named by address or by ID. Default: `ip-name`.
        pub hostname_type: Option<HostnameType>,
    }

    /// A cluster with no route to the internet, which reaches AWS through VPC endpoints.
    pub struct PrivateCluster {
        /// Makes the cluster fully private.
        pub enabled: Option<bool>,
        /// More AWS services to get an endpoint, such as `autoscaling` or `logs`.
        pub additional_endpoint_services: Option<Vec<String>>,
        /// Creates no endpoints, because your own VPC has them.
        pub skip_endpoint_creation: Option<bool>,
    }

    /// The subnets, each under its zone or under a name of your choice.
    pub struct Subnets {
        /// Subnets with a route to an internet gateway.
        pub public: Option<BTreeMap<String, Subnet>>,
        /// Subnets without one.
        pub private: Option<BTreeMap<String, Subnet>>,
    }

    /// One subnet.
    pub struct Subnet {
        /// An existing subnet.
        pub id: Option<String>,
        /// The subnet's zone, if its key is not one.
        pub az: Option<String>,
        /// The subnet's range.
        #[schemars(with = "Option<CidrText>")]
        pub cidr: Option<Ipv4Net>,
        /// Has eksact create the subnet in a VPC that it did not lay out. It needs a zone and a `cidr`.
        pub create: Option<bool>,
        /// AWS tags for a subnet that eksact creates.
        pub tags: Option<BTreeMap<String, String>>,
    }

    /// How private subnets reach the internet.
    pub struct Nat {
        /// One NAT gateway (the default), one in each zone, or none.
        pub gateway: Option<NatMode>,
    }

    /// Where the Kubernetes API can be reached from.
    pub struct ClusterEndpoints {
        /// From the internet. Default: `true`.
        pub public_access: Option<bool>,
        /// From inside the VPC. Default: `true`.
        pub private_access: Option<bool>,
    }
}

choices! {
    pub enum NatMode {
        Single = "Single",
        HighlyAvailable = "HighlyAvailable",
        Disable = "Disable",
    }

    pub enum EgressMode {
        AwsManaged = "AWS_MANAGED",
        CustomerRouted = "CUSTOMER_ROUTED",
    }

    pub enum HostnameType {
        IpName = "ip-name",
        ResourceName = "resource-name",
    }
}

/// One entry of `vpc.subnets`.
#[derive(Debug, Clone)]
pub struct ListedSubnet<'a> {
    pub key: &'a str,
    pub subnet: &'a Subnet,
    pub public: bool,
    pub path: FieldPath,
}

impl ListedSubnet<'_> {
    /// Its `az`, or its key if that is a zone of the region.
    pub fn zone(&self, region: &str) -> Option<&str> {
        let is_zone = self.key.strip_prefix(region).is_some_and(|rest| rest.len() == 1);
        self.subnet.az.as_deref().or(is_zone.then_some(self.key))
    }
}

impl ClusterConfig {
    /// The public subnets, then the private ones.
    pub fn subnets(&self) -> impl Iterator<Item = ListedSubnet<'_>> {
        let all = self.vpc.iter().flat_map(|vpc| &vpc.subnets);
        all.flat_map(|all| [("public", &all.public), ("private", &all.private)]).flat_map(|(tier, entries)| {
            entries.iter().flatten().map(move |(key, subnet)| {
                let path = FieldPath::of("vpc.subnets").key(tier).key(key);
                ListedSubnet { key, subnet, public: tier == "public", path }
            })
        })
    }

    /// Whether it names an existing VPC, by that VPC's ID or by a subnet's.
    pub fn borrows_vpc(&self) -> bool {
        self.vpc.as_ref().is_some_and(|vpc| vpc.id.is_some()) || self.subnets().any(|entry| entry.subnet.id.is_some())
    }
}

/// Declares a type that stands for a block of addresses in the JSON Schema.
macro_rules! block_text {
    ($type:ident, $name:literal, $format:literal) => {
        pub(super) struct $type;

        impl JsonSchema for $type {
            fn schema_name() -> Cow<'static, str> {
                $name.into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({"type": "string", "format": $format})
            }
        }
    };
}

block_text!(CidrText, "Cidr", "ipv4-cidr");
block_text!(Ipv6CidrText, "Ipv6Cidr", "ipv6-cidr");
block_text!(AnyCidrText, "AnyCidr", "cidr");
