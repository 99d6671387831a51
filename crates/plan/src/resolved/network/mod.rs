//! The VPC and its subnets as they will be.

pub(crate) mod blocks;
pub(crate) mod remote;
mod survey;
mod way_out;

use std::collections::{BTreeMap, BTreeSet};

use eksact_model::resources::network::{
    InternetGateway, Peer, Route, RouteTable, RouteTarget, SecurityGroup, Subnet, TrafficRule, Vpc,
};
use eksact_model::spec::ClusterConfig;
use eksact_model::{Code, FieldPath, Finding, Live, Tags};
use ipnet::Ipv4Net;

pub(crate) use survey::Survey;
pub(crate) use way_out::{gateway_routes, reaches};

use crate::resolved::karpenter;
use crate::{Observed, PlanBuilder, Planner, Stop};

/// The CNI also takes addresses from subnets of a node's zone that have this tag, unless its value is 0 (the CNI's README).
pub(crate) const CNI_TAG: &str = "kubernetes.io/role/cni";

/// The name of the VPC that we create.
pub const VPC: &str = "main";

/// The network as it will be once the plan is applied.
#[derive(Debug, Clone)]
pub struct Network {
    /// An ID or a link.
    pub vpc: String,
    /// `None` until the VPC exists.
    pub live_vpc: Option<String>,
    pub owned: bool,
    /// The primary block first, then the secondary ones: those that are live, and those of `vpc`'s lists.
    pub cidrs: Vec<Ipv4Net>,
    /// The subnets for the control plane and for nodes.
    pub subnets: Vec<PlacedSubnet>,
    /// Those in Local Zones, which only self-managed groups can use.
    pub local_subnets: Vec<PlacedSubnet>,
    /// Those of `vpc.extraPodCIDRs`.
    pub extra_pod_subnets: Vec<PlacedSubnet>,
    /// The user's security group for all nodes.
    pub shared_node_group: Option<String>,
    /// The services, such as `ecr.api`, that will have an endpoint of ours, each with the route tables that it serves.
    /// An interface endpoint has none, and serves the whole VPC.
    pub endpoints: BTreeMap<String, BTreeSet<String>>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct PlacedSubnet {
    /// Its key in the file, our logical name for it, or else its ID.
    pub name: String,
    /// Its key in the file, if that is not its name.
    pub key: Option<String>,
    /// An ID or a link.
    pub id: String,
    /// `None` until the subnet exists.
    pub live_id: Option<String>,
    pub owned: bool,
    pub zone: String,
    pub cidr: Ipv4Net,
    pub public: bool,
    /// It gives instances a public address.
    pub public_ips: bool,
    /// An ID or a link.
    pub route_table: String,
    pub has_default_route: bool,
    pub free_addresses: u32,
}

impl PlacedSubnet {
    pub fn is_called(&self, name: &str) -> bool {
        self.name == name || self.key.as_deref() == Some(name)
    }
}

impl Network {
    pub fn new(vpc: String, live: Option<&Live<Vpc>>, owned: bool, cidr: Ipv4Net, subnets: Vec<PlacedSubnet>) -> Self {
        let cidrs = live.map_or(vec![cidr], |live| live.observed.cidrs.clone());
        Self {
            vpc,
            live_vpc: live.map(|live| live.id.clone()),
            owned,
            cidrs,
            subnets,
            local_subnets: Vec::new(),
            extra_pod_subnets: Vec::new(),
            shared_node_group: None,
            endpoints: BTreeMap::new(),
        }
    }

    pub fn zones(&self) -> Vec<String> {
        let mut zones: Vec<String> = self.subnets.iter().map(|subnet| subnet.zone.clone()).collect();
        zones.sort();
        zones.dedup();
        zones
    }

    /// A subnet by its key in the file or by its ID. Any subnet of the VPC can be named by ID.
    pub fn subnet(&self, cx: &Observed<'_>, name: &str, origin: &FieldPath) -> Result<PlacedSubnet, Stop> {
        let mut all = self.subnets.iter().chain(&self.local_subnets);
        let known = all.find(|subnet| subnet.is_called(name) || subnet.live_id.as_deref() == Some(name));
        if let Some(subnet) = known {
            return Ok(subnet.clone());
        }
        if let Some(vpc) = &self.live_vpc {
            let survey = Survey::of(cx, vpc)?;
            if let Some(live) = survey.subnets.iter().find(|live| live.id == name) {
                return Ok(survey.place(name, live));
            }
        }
        let names: Vec<_> = self.subnets.iter().map(|subnet| subnet.name.as_str()).collect();
        let finding = Finding::error(Code::NotFound, format!("the cluster's VPC has no subnet {name}"))
            .about(name)
            .at(origin.clone());
        cx.refuse(finding.remedy(format!("give the ID of one of its subnets, or one of: {}", names.join(", "))))
    }
}

/// The user's tags, and a `Name` for the console.
pub fn named_tags(cx: &PlanBuilder<'_>, name: &str) -> Tags {
    let mut tags = Tags::from([("Name".to_owned(), format!("eksact-{}/{name}", cx.scope.cluster))]);
    tags.extend(cx.tags.clone());
    tags
}

/// What a new subnet has to give: AWS keeps five addresses of each.
pub fn usable_addresses(cidr: Ipv4Net) -> u32 {
    1_u32.checked_shl(32 - u32::from(cidr.prefix_len())).unwrap_or(u32::MAX).saturating_sub(5)
}

/// Where a table's default route leads, if it has one that works.
pub(crate) fn default_route(table: &Live<RouteTable>) -> Option<&RouteTarget> {
    let entry = table.observed.entries.iter().find(|entry| entry.destination == Route::ANYWHERE && !entry.blackhole);
    entry.map(|entry| &entry.target)
}

pub(crate) fn free_addresses(live: Option<&Live<Subnet>>, cidr: Ipv4Net) -> u32 {
    live.map_or(usable_addresses(cidr), |live| live.observed.free_addresses)
}

pub(crate) fn states_private(spec: &ClusterConfig) -> Option<bool> {
    spec.private_cluster.as_ref()?.enabled
}

/// Whether the cluster has no way to the internet. If the file does not say, a VPC of ours with no gateway tells.
pub fn is_private(cx: &Planner<'_>) -> bool {
    let no_gateway =
        cx.cluster().is_some() && cx.live::<Vpc>(VPC).is_some() && cx.live::<InternetGateway>(VPC).is_none();
    let no_public_subnet = || !cx.owned::<Subnet>().iter().any(|subnet| subnet.spec.public_ips);
    states_private(cx.spec).unwrap_or_else(|| no_gateway && no_public_subnet())
}

/// EKS takes no control plane subnet in these (EKS User Guide, "Subnet requirements for clusters").
pub(crate) const CLOSED_ZONE_IDS: [&str; 3] = ["use1-az3", "usw1-az2", "cac1-az3"];

pub(crate) fn https_group(
    cx: &PlanBuilder<'_>,
    network: &Network,
    name: &str,
    description: &str,
    peers: impl Iterator<Item = Peer>,
) -> SecurityGroup {
    SecurityGroup {
        vpc: network.vpc.clone(),
        name: format!("eksact:{}:{name}", cx.scope.cluster),
        description: description.to_owned(),
        ingress: peers.map(|peer| TrafficRule { protocol: "tcp".to_owned(), ports: Some((443, 443)), peer }).collect(),
        egress: BTreeSet::new(),
        tags: karpenter::undiscoverable::<SecurityGroup>(cx, name, named_tags(cx, name)),
    }
}
