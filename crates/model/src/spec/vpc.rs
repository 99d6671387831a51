//! The `vpc` section.

use std::borrow::Cow;
use std::collections::BTreeMap;

use ipnet::Ipv4Net;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

use super::declare::{choices, sections};

sections! {
    /// The network: one that eksact creates, or your own.
    pub struct Vpc {
        /// An existing VPC to use. eksact never deletes it.
        pub id: Option<String>,
        /// The VPC's range, /16 to /28. Default: `192.168.0.0/16`. For an existing VPC it must match.
        #[schemars(with = "Option<CidrText>")]
        pub cidr: Option<Ipv4Net>,
        /// The subnets, each under its zone or under a name of your choice.
        pub subnets: Option<Subnets>,
        /// How private subnets reach the internet.
        pub nat: Option<Nat>,
        /// Where the Kubernetes API can be reached from.
        pub cluster_endpoints: Option<ClusterEndpoints>,
        /// The ranges that may reach the public endpoint. Default: everywhere.
        #[serde(rename = "publicAccessCIDRs")]
        #[schemars(with = "Option<Vec<CidrText>>")]
        pub public_access_cidrs: Option<Vec<Ipv4Net>>,
        /// The subnets of the control plane's network interfaces: at least two, in two zones.
        #[serde(rename = "controlPlaneSubnetIDs")]
        pub control_plane_subnet_ids: Option<Vec<String>>,
        /// More security groups for the control plane's network interfaces.
        #[serde(rename = "controlPlaneSecurityGroupIDs")]
        pub control_plane_security_group_ids: Option<Vec<String>>,
        /// Puts the control plane's network interfaces in the private subnets only.
        pub control_plane_on_private_subnets: Option<bool>,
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
        /// From inside the VPC. Default: `false`.
        pub private_access: Option<bool>,
    }
}

choices! {
    pub enum NatMode {
        Single = "Single",
        HighlyAvailable = "HighlyAvailable",
        Disable = "Disable",
    }
}

/// Stands for [`Ipv4Net`] in the JSON Schema.
pub(super) struct CidrText;

impl JsonSchema for CidrText {
    fn schema_name() -> Cow<'static, str> {
        "Cidr".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "format": "ipv4-cidr"})
    }
}
