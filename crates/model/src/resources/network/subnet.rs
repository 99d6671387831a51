use ipnet::Ipv4Net;
use serde::{Deserialize, Serialize};

use crate::{Changes, Kind, Live, Query, Request, Resource, TagEdit, Tags};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Subnet {
    pub vpc: String,
    pub zone: String,
    pub cidr: Ipv4Net,
    pub public_ips: bool,
    /// `None` is the VPC's main table.
    pub route_table: Option<String>,
    pub tags: Tags,
}

#[derive(Debug, Clone, Default)]
pub struct SubnetUsage {
    pub free_addresses: u32,
    pub zone_id: String,
    pub route_table_association: Option<String>,
}

#[derive(Debug, PartialEq)]
pub enum SubnetEdit {
    PublicIps,
    RouteTable,
    Tags(TagEdit),
}

impl Resource for Subnet {
    const KIND: Kind = Kind { outlives: &["cluster", "nat-gateway"], create_seconds: 2, ..Kind::named("subnet") };
    type Edit = SubnetEdit;
    type Observed = SubnetUsage;

    fn diff(&self, live: &Live<Self>, changes: &mut Changes<SubnetEdit>) {
        let Self { vpc, zone, cidr, public_ips, route_table, tags } = self;
        changes.field("vpc", vpc, &live.spec.vpc).refuse("a subnet cannot move to another VPC");
        changes.field("zone", zone, &live.spec.zone).refuse("a subnet cannot move to another zone");
        changes.field("cidr", cidr, &live.spec.cidr).refuse("a subnet's block is fixed");
        changes.field("publicIps", public_ips, &live.spec.public_ips).edit(SubnetEdit::PublicIps);
        changes.if_set("routeTable", route_table, &live.spec.route_table).edit(SubnetEdit::RouteTable);
        changes.tags(tags, &live.tags, SubnetEdit::Tags);
    }
}

/// Every subnet of a VPC, whoever owns it.
#[derive(Debug, Clone)]
pub struct ListSubnets {
    pub vpc: String,
}

impl Request for ListSubnets {
    type Reply = Vec<Live<Subnet>>;
}
impl Query for ListSubnets {}
