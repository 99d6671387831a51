//! A cluster's place in its VPC (EKS User Guide, "Networking requirements for VPC and subnets").

use std::collections::BTreeSet;
use std::net::Ipv4Addr;

use ipnet::{Ipv4Net, Ipv6Net};
use serde_json::{Value, json};

use crate::cloud::{Cloud, Tags};
use crate::ec2::{self, NewInterface};
use crate::eks::errors::{invalid, require};
use crate::eks::request::within;
use crate::error::{AwsError, AwsResult};
use crate::wire::Params;

const EVERYWHERE: &str = "0.0.0.0/0";
const AWS_MANAGED: &str = "AWS_MANAGED";
const UNSUPPORTED_ZONES: [&str; 3] = ["use1-az3", "usw1-az2", "cac1-az3"];

/// eks:VpcConfigRequest
pub(super) struct VpcRequest {
    pub subnets: Option<Vec<String>>,
    pub groups: Option<Vec<String>>,
    pub public: Option<bool>,
    pub private: Option<bool>,
    pub public_cidrs: Option<Vec<String>>,
    pub egress: Option<String>,
}

impl VpcRequest {
    pub(super) fn read(params: &Params) -> AwsResult<Self> {
        Ok(Self {
            subnets: params.get("subnetIds")?,
            groups: params.get("securityGroupIds")?,
            public: params.get("endpointPublicAccess")?,
            private: params.get("endpointPrivateAccess")?,
            public_cidrs: params.get("publicAccessCidrs")?.filter(|cidrs: &Vec<String>| !cidrs.is_empty()),
            egress: params.choice("controlPlaneEgressMode", &[AWS_MANAGED, "CUSTOMER_ROUTED", "CUSTOMER_ISOLATED"])?,
        })
    }
}

/// eks:KubernetesNetworkConfigRequest
pub(super) struct Ranges {
    service_cidr: Option<String>,
    ipv6: bool,
}

impl Ranges {
    pub(super) fn read(params: &Params) -> AwsResult<Self> {
        let family = within(params, "kubernetesNetworkConfig", |it| it.choice("ipFamily", &["ipv4", "ipv6"]))?;
        let service_cidr = within(params, "kubernetesNetworkConfig", |it| it.get("serviceIpv4Cidr"))?;
        Ok(Self { service_cidr, ipv6: family.as_deref() == Some("ipv6") })
    }

    fn service_cidr(&self, vpc: &[Ipv4Net]) -> AwsResult<String> {
        let overlaps = |block: &Ipv4Net| vpc.iter().any(|used| used.contains(block) || block.contains(used));
        let Some(text) = &self.service_cidr else {
            let in_ten = vpc.iter().any(|block| block.addr().octets()[0] == 10);
            let chosen = if in_ten { "172.20.0.0/16" } else { "10.100.0.0/16" };
            return Ok(if self.ipv6 { "fd30:1c53:5f8a::/108" } else { chosen }.to_owned());
        };
        require!(!self.ipv6, "serviceIpv4Cidr cannot be given when ipFamily is ipv6");
        let block = parse_cidr(text)?;
        let private = block.network().is_private() && block.broadcast().is_private();
        require!(private, "The service CIDR {text} must be within 10.0.0.0/8, 172.16.0.0/12 or 192.168.0.0/16");
        require!((12..=24).contains(&block.prefix_len()), "The service CIDR {text} must be between /24 and /12");
        require!(!overlaps(&block), "The service CIDR {text} overlaps with a CIDR block of the VPC");
        Ok(text.clone())
    }
}

pub(super) fn parse_cidr(text: &str) -> AwsResult<Ipv4Net> {
    let block = text.parse().ok().filter(|block: &Ipv4Net| block.trunc() == *block);
    block.ok_or_else(|| invalid(format!("{text} is not a valid CIDR block")))
}

#[derive(Clone, Default, PartialEq)]
pub(in crate::eks) struct Network {
    pub vpc_id: String,
    pub subnets: Vec<String>,
    /// The caller's own groups for the control plane.
    pub groups: Vec<String>,
    pub cluster_group: String,
    pub public: bool,
    pub private: bool,
    pub public_cidrs: Vec<String>,
    pub service_cidr: String,
    /// The control plane's egress mode, unless AWS manages it.
    pub egress: Option<String>,
    is_dual_stack: bool,
    zones: BTreeSet<String>,
    interfaces: Vec<String>,
}

impl Network {
    /// Checks the request, and makes nothing.
    pub(super) fn plan(cloud: &Cloud, request: VpcRequest, ranges: Ranges) -> AwsResult<Self> {
        // eks:VpcConfigRequest, on publicAccessCidrs.
        let public_cidrs = [EVERYWHERE].into_iter().chain(ranges.ipv6.then_some("::/0")).map(str::to_owned).collect();
        let defaults = Self { public: true, public_cidrs, is_dual_stack: ranges.ipv6, ..Self::default() };
        require!(request.subnets.is_some(), "Subnets specified must be in at least two different AZs");
        let mut network = defaults.edited(cloud, request)?;
        let blocks = cloud.ec2.vpcs.get(&network.vpc_id).map(|vpc| vpc.cidrs()).unwrap_or_default();
        network.service_cidr = ranges.service_cidr(&blocks)?;
        for id in network.subnets.iter().filter(|_| ranges.ipv6) {
            let has_ipv6 = cloud.ec2.subnets.get(id).is_some_and(|subnet| subnet.ipv6.is_some());
            require!(has_ipv6, "The subnet {id} has no IPv6 CIDR block, which ipFamily ipv6 requires");
        }
        Ok(network)
    }

    pub(super) fn build(&mut self, cloud: &mut Cloud, name: &str) -> AwsResult<()> {
        // EKS User Guide, "View Amazon EKS security group requirements for clusters".
        let group_name = format!("eks-cluster-sg-{name}-{}", cloud.ids.digits(9));
        let tags = Tags::from([
            ("Name".to_owned(), group_name.clone()),
            ("aws:eks:cluster-name".to_owned(), name.to_owned()),
            (format!("kubernetes.io/cluster/{name}"), "owned".to_owned()),
        ]);
        let description = "EKS created security group applied to ENI that is attached to EKS Control Plane master \
                           nodes, as well as any managed workloads.";
        self.cluster_group = ec2::create_security_group(cloud, &self.vpc_id, &group_name, description, tags)?;
        ec2::allow_from_group(cloud, &self.cluster_group, &self.cluster_group);
        self.place_interfaces(cloud, name)
    }

    /// This network as the request would leave it.
    pub(super) fn edited(&self, cloud: &Cloud, request: VpcRequest) -> AwsResult<Self> {
        let mut next = self.clone();
        if let Some(subnets) = request.subnets {
            next.set_subnets(cloud, subnets)?;
        }
        if let Some(groups) = request.groups {
            // The model says five; the quota in the AWS General Reference is four.
            require!(groups.len() <= 4, "A cluster can have at most 4 security groups of its own");
            for id in &groups {
                let known = cloud.ec2.security_groups.get(id).is_some_and(|group| group.vpc_id == next.vpc_id);
                require!(known, "The security group '{id}' does not exist in VPC '{}'", next.vpc_id);
            }
            next.groups = groups;
        }
        if let Some(mode) = request.egress {
            // eks:VpcConfigRequest says this of CUSTOMER_ROUTED, and nothing of CUSTOMER_ISOLATED.
            require!(
                mode != AWS_MANAGED || self.egress.is_none(),
                "controlPlaneEgressMode cannot be changed back to {AWS_MANAGED}"
            );
            next.egress = (mode != AWS_MANAGED).then_some(mode);
        }
        next.public = request.public.unwrap_or(next.public);
        next.private = request.private.unwrap_or(next.private);
        require!(next.public || next.private, "Private and public endpoint access cannot both be false");
        if let Some(cidrs) = request.public_cidrs {
            require!(cidrs.len() <= 40, "publicAccessCidrs can have at most 40 entries");
            for text in cidrs.iter().filter(|text| !(self.is_dual_stack && text.parse::<Ipv6Net>().is_ok())) {
                let reserved = parse_cidr(text)?.network().is_private();
                require!(!reserved, "The following CIDRs are not allowed in publicAccessCidrs: [{text}]");
            }
            next.public_cidrs = cidrs;
        }
        Ok(next)
    }

    fn set_subnets(&mut self, cloud: &Cloud, ids: Vec<String>) -> AwsResult<()> {
        let mut zones = BTreeSet::new();
        for id in &ids {
            let subnet =
                cloud.ec2.subnets.get(id).ok_or_else(|| invalid(format!("The subnet ID '{id}' does not exist")))?;
            if self.vpc_id.is_empty() {
                self.vpc_id = subnet.vpc_id.clone();
            }
            require!(subnet.vpc_id == self.vpc_id, "Subnets specified must belong to the same VPC");
            // EKS User Guide, "Launch low-latency EKS clusters with AWS Local Zones".
            if UNSUPPORTED_ZONES.contains(&subnet.zone_id.as_str()) || subnet.local_zone().is_some() {
                let usable = cloud.region.zones().into_iter().filter(|it| !UNSUPPORTED_ZONES.contains(&it.id.as_str()));
                let message = format!("Cannot create the cluster because EKS does not support {}", subnet.zone);
                let error = AwsError::bad("UnsupportedAvailabilityZoneException", message);
                return Err(error.with("validZones", usable.map(|zone| zone.name).collect::<Vec<_>>()));
            }
            let room = self.subnets.contains(id) || cloud.ec2.free_addresses(id) >= 6;
            require!(room, "The subnet {id} must have at least 6 free IP addresses");
            zones.insert(subnet.zone.clone());
        }
        require!(zones.len() >= 2, "Subnets specified must be in at least two different AZs");
        require!(
            self.zones.is_empty() || self.zones == zones,
            "Provided subnets must belong to the exact set of AZs {:?} that was provided during cluster creation",
            self.zones
        );
        (self.subnets, self.zones) = (ids, zones);
        Ok(())
    }

    /// One interface in each of two zones, in place of any that there were.
    pub(super) fn place_interfaces(&mut self, cloud: &mut Cloud, name: &str) -> AwsResult<()> {
        self.remove_interfaces(cloud);
        for zone in self.zones.iter().take(2) {
            let in_zone = |id: &&String| cloud.ec2.subnets.get(*id).is_some_and(|subnet| subnet.zone == *zone);
            let roomiest = self.subnets.iter().filter(in_zone).max_by_key(|id| cloud.ec2.free_addresses(id));
            let interface = NewInterface {
                subnet_id: roomiest.cloned().unwrap_or_default(),
                groups: self.control_plane_groups(),
                description: format!("Amazon EKS {name}"),
                requester: Some("amazon-eks".to_owned()),
                ..Default::default()
            };
            self.interfaces.push(ec2::create_interface(cloud, interface)?);
        }
        Ok(())
    }

    fn remove_interfaces(&mut self, cloud: &mut Cloud) {
        for id in self.interfaces.drain(..) {
            ec2::remove_interface(cloud, &id);
        }
    }

    /// The group survives if anything still uses it, and the cluster goes all the same (eksctl-io/eksctl#5135).
    pub(super) fn release(&mut self, cloud: &mut Cloud) {
        self.remove_interfaces(cloud);
        if let Err(error) = ec2::delete_security_group(cloud, &self.cluster_group) {
            tracing::info!(%error, "the cluster security group outlives its cluster");
        }
    }

    pub(in crate::eks) fn control_plane_groups(&self) -> Vec<String> {
        let own = self.groups.iter().filter(|group| **group != self.cluster_group);
        own.chain([&self.cluster_group]).cloned().collect()
    }

    pub(in crate::eks) fn is_ipv6(&self) -> bool {
        self.service_cidr.contains(':')
    }

    /// Whether the public endpoint answers this address (eks:VpcConfigRequest). An unknown one might be any.
    pub(in crate::eks) fn admits(&self, source: Option<Ipv4Addr>) -> bool {
        let holds = |cidr: &str| cidr.parse::<Ipv4Net>().ok().zip(source).is_some_and(|(net, it)| net.contains(&it));
        self.public && self.public_cidrs.iter().any(|cidr| cidr == EVERYWHERE || holds(cidr))
    }

    /// The tenth address of the service range (amazon-eks-ami nodeadm/internal/api/net.go).
    pub(in crate::eks) fn dns_address(&self) -> String {
        match self.service_cidr.parse::<Ipv4Net>() {
            Ok(block) => Ipv4Addr::from(u32::from(block.network()) + 10).to_string(),
            Err(_) => self.service_cidr.replace("/108", "a"),
        }
    }

    pub(super) fn vpc_json(&self, born: bool) -> Value {
        json!({
            "vpcId": self.vpc_id,
            "subnetIds": self.subnets,
            "securityGroupIds": self.groups,
            "clusterSecurityGroupId": born.then_some(&self.cluster_group),
            "endpointPublicAccess": self.public,
            "endpointPrivateAccess": self.private,
            "publicAccessCidrs": self.public_cidrs,
            "controlPlaneEgressMode": self.egress.as_deref().unwrap_or(AWS_MANAGED),
        })
    }

    pub(super) fn kubernetes_json(&self) -> Value {
        let (family, field) = if self.is_ipv6() { ("ipv6", "serviceIpv6Cidr") } else { ("ipv4", "serviceIpv4Cidr") };
        json!({"ipFamily": family, field: self.service_cidr})
    }
}
