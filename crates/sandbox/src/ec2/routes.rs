//! Route tables, and whether a subnet can reach the internet through them.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use ipnet::{Ipv4Net, Ipv6Net};
use serde_json::{Value, json};

use super::describe::{Described, Listing, OWNER, TAGS, VPC, describe, show};
use super::endpoints::Endpoint;
use super::gateways::{EgressGateway, InternetGateway};
use super::nat_gateways::NatGateway;
use super::peering::Peering;
use super::state::{add, has_dependencies};
use super::tags::tags_for;
use super::transit_attachments::TransitAttachment;
use super::vpn_gateways::VpnGateway;
use super::{Interface, State, Subnet, Vpc, done};
use crate::cloud::{ACCOUNT_ID, Cloud, Tags};
use crate::error::{AwsError, AwsResult, refuse};
use crate::operation::{Call, Operation};
use crate::token::ClientToken;
use crate::wire::Params;

pub const OPERATIONS: &[Operation] = &[
    Operation::write("CreateRouteTable", create_table),
    Operation::write("DeleteRouteTable", delete_table),
    Operation::read("DescribeRouteTables", describe::<RouteTable>),
    Operation::write("AssociateRouteTable", associate),
    Operation::write("DisassociateRouteTable", disassociate),
    Operation::write("ReplaceRouteTableAssociation", replace_association),
    Operation::write("CreateRoute", put_route),
    Operation::write("ReplaceRoute", put_route),
    Operation::write("DeleteRoute", delete_route),
];

#[derive(Clone)]
pub struct RouteTable {
    pub id: String,
    pub vpc_id: String,
    /// The subnet of each association; `None` is the main association.
    pub associations: BTreeMap<String, Option<String>>,
    pub routes: BTreeMap<Destination, Target>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Destination {
    Ipv4(Ipv4Net),
    Ipv6(Ipv6Net),
    PrefixList(String),
}

#[derive(Clone, Copy, PartialEq)]
enum Via {
    Internet,
    EgressOnly,
    Nat,
    Transit,
    Interface,
    Peering,
    Vpn,
}

/// Each kind of target's parameter, member of a route, and error when it is missing.
const TARGETS: [(Via, &str, &str, &str); 6] = [
    (Via::Internet, "GatewayId", "gatewayId", "InvalidGatewayID.NotFound"),
    (Via::EgressOnly, "EgressOnlyInternetGatewayId", "egressOnlyInternetGatewayId", "InvalidGatewayID.NotFound"),
    (Via::Nat, "NatGatewayId", "natGatewayId", "InvalidNatGatewayID.NotFound"),
    (Via::Transit, "TransitGatewayId", "transitGatewayId", "InvalidTransitGatewayID.NotFound"),
    (Via::Interface, "NetworkInterfaceId", "networkInterfaceId", "InvalidNetworkInterfaceID.NotFound"),
    (Via::Peering, "VpcPeeringConnectionId", "vpcPeeringConnectionId", "InvalidVpcPeeringConnectionID.NotFound"),
];

#[derive(Clone)]
pub struct Target {
    via: Via,
    member: &'static str,
    not_found: &'static str,
    id: String,
}

impl Destination {
    fn read(params: &Params) -> AwsResult<Self> {
        match (
            params.get("DestinationCidrBlock")?,
            params.get("DestinationIpv6CidrBlock")?,
            params.get("DestinationPrefixListId")?,
        ) {
            (Some(cidr), None, None) => Ok(Self::Ipv4(cidr)),
            (None, Some(cidr), None) => Ok(Self::Ipv6(cidr)),
            (None, None, Some(id)) => Ok(Self::PrefixList(id)),
            _ => refuse!("InvalidParameterCombination", "The request must contain exactly one destination."),
        }
    }

    fn render(&self, member: &str, target: &str, origin: &str, active: bool) -> Value {
        let (name, cidr) = match self {
            Self::Ipv4(cidr) => ("destinationCidrBlock", cidr.to_string()),
            Self::Ipv6(cidr) => ("destinationIpv6CidrBlock", cidr.to_string()),
            Self::PrefixList(id) => ("destinationPrefixListId", id.clone()),
        };
        json!({name: cidr, member: target, "origin": origin, "state": if active { "active" } else { "blackhole" }})
    }
}

impl Target {
    fn read(params: &Params) -> AwsResult<Self> {
        match TARGETS.iter().filter(|(_, name, ..)| params.has(name)).collect::<Vec<_>>()[..] {
            [&(via, name, member, not_found)] => {
                let id: String = params.need(name)?;
                // GatewayId takes both kinds of gateway (ec2:CreateRoute).
                let via = if via == Via::Internet && id.starts_with("vgw-") { Via::Vpn } else { via };
                Ok(Self { via, member, not_found, id })
            }
            _ => refuse!(
                "InvalidParameterCombination",
                "The request must contain exactly one target that the sandbox knows."
            ),
        }
    }

    /// Whether the target is in this VPC, or `None` if it does not exist.
    fn is_in(&self, ec2: &State, vpc_id: &str) -> Option<bool> {
        let id = &self.id;
        match self.via {
            Via::Internet => ec2.find::<InternetGateway>(id).ok().map(|it| it.vpc_id.as_deref() == Some(vpc_id)),
            Via::EgressOnly => ec2.find::<EgressGateway>(id).ok().map(|it| it.vpc_id == vpc_id),
            Via::Nat => ec2.find::<NatGateway>(id).ok().filter(|it| it.is_live()).map(|it| it.vpc_id == vpc_id),
            Via::Interface => ec2.find::<Interface>(id).ok().map(|it| it.vpc_id == vpc_id),
            Via::Peering => ec2.find::<Peering>(id).ok().filter(|it| it.status == "active").map(|it| it.joins(vpc_id)),
            Via::Vpn => match &ec2.find::<VpnGateway>(id).ok().filter(|it| it.is_live())?.attachment {
                Some((_, "attaching")) => None,
                attachment => {
                    Some(attachment.as_ref().is_some_and(|(vpc, state)| vpc == vpc_id && *state == "attached"))
                }
            },
            // EC2 finds a transit gateway only through a finished attachment (aws-ia/terraform-aws-vpc#101).
            Via::Transit => ec2
                .any(|it: &TransitAttachment| it.carries_traffic() && it.gateway_id == *id && it.vpc_id == vpc_id)
                .then_some(true),
        }
    }
}

impl RouteTable {
    pub fn is_main(&self) -> bool {
        self.associations.values().any(Option::is_none)
    }

    fn serves(&self, subnet_id: &str) -> bool {
        self.associations.values().any(|subnet| subnet.as_deref() == Some(subnet_id))
    }
}

fn local_destinations(vpc: &Vpc) -> impl Iterator<Item = Destination> {
    vpc.cidrs().into_iter().map(Destination::Ipv4).chain(vpc.ipv6.as_ref().map(|block| Destination::Ipv6(block.cidr)))
}

impl Described for RouteTable {
    const LISTING: Listing = Listing {
        id: ("RouteTableId", "routeTableId"),
        set: "routeTableSet",
        pages: Some(5..=100),
        filters: &[
            ("association.main", "associationSet.main"),
            ("association.route-table-association-id", "associationSet.routeTableAssociationId"),
            ("association.route-table-id", "associationSet.routeTableId"),
            ("association.subnet-id", "associationSet.subnetId"),
            ("route-table-id", "routeTableId"),
            ("route.destination-cidr-block", "routeSet.destinationCidrBlock"),
            ("route.destination-prefix-list-id", "routeSet.destinationPrefixListId"),
            ("route.gateway-id", "routeSet.gatewayId"),
            ("route.nat-gateway-id", "routeSet.natGatewayId"),
            ("route.state", "routeSet.state"),
            ("route.transit-gateway-id", "routeSet.transitGatewayId"),
            ("route.vpc-peering-connection-id", "routeSet.vpcPeeringConnectionId"),
            OWNER,
            TAGS,
            VPC,
        ],
    };

    fn render(&self, cloud: &Cloud) -> Value {
        let ec2 = &*cloud.ec2;
        let local = ec2.vpcs.get(&self.vpc_id).into_iter().flat_map(local_destinations);
        let local = local.map(|destination| destination.render("gatewayId", "local", "CreateRouteTable", true));
        let added = self.routes.iter().map(|(destination, target)| {
            destination.render(target.member, &target.id, "CreateRoute", target.is_in(ec2, &self.vpc_id) == Some(true))
        });
        let endpoints = ec2.endpoints.values().filter(|endpoint| endpoint.route_tables.contains(&self.id)).map(|it| {
            json!({"destinationPrefixListId": it.prefix_list(), "gatewayId": it.id, "origin": "CreateRoute", "state": "active"})
        });
        let associations = self.associations.iter().map(|(id, subnet)| {
            json!({
                "routeTableAssociationId": id, "routeTableId": self.id, "subnetId": subnet, "main": subnet.is_none(),
                "associationState": {"state": "associated"},
            })
        });
        json!({
            "vpcId": self.vpc_id,
            "ownerId": ACCOUNT_ID.as_str(),
            "routeSet": local.chain(added).chain(endpoints).collect::<Value>(),
            "associationSet": associations.collect::<Value>(),
            "propagatingVgwSet": [],
        })
    }
}

impl State {
    /// The subnet's own table, or else its VPC's main one.
    pub fn route_table_of(&self, subnet_id: &str) -> Option<&RouteTable> {
        let vpc_id = &self.subnets.get(subnet_id)?.vpc_id;
        let tables = || self.route_tables.values().filter(|table| table.vpc_id == *vpc_id);
        tables().find(|table| table.serves(subnet_id)).or_else(|| tables().find(|table| table.is_main()))
    }

    fn default_route(&self, subnet_id: &str) -> Option<&Target> {
        let table = self.route_table_of(subnet_id)?;
        let target = table.routes.get(&Destination::Ipv4(Ipv4Net::default()))?;
        target.is_in(self, &table.vpc_id)?.then_some(target)
    }

    /// The address that the internet sees for an instance, which has `own` as its public one. Behind a transit gateway
    /// or an appliance it is unknown.
    pub fn public_source(&self, subnet_id: &str, own: Option<Ipv4Addr>) -> Option<Ipv4Addr> {
        let target = self.default_route(subnet_id)?;
        match target.via {
            Via::Internet => own,
            Via::Nat => Some(self.addresses.get(self.nat_gateways.get(&target.id)?.allocation.as_ref()?)?.public),
            Via::Transit | Via::Interface | Via::EgressOnly | Via::Peering | Via::Vpn => None,
        }
    }

    /// What lies behind a transit gateway, a virtual private gateway or an appliance is taken to work.
    pub fn has_route_out(&self, subnet_id: &str, has_public_ip: bool) -> bool {
        self.default_route(subnet_id).is_some_and(|target| match target.via {
            Via::Internet => has_public_ip,
            Via::Transit | Via::Interface | Via::Vpn => true,
            Via::EgressOnly | Via::Peering => false,
            Via::Nat => self.nat_gateways.get(&target.id).is_some_and(|nat| {
                let onward = if nat.allocation.is_some() { Via::Internet } else { Via::Transit };
                nat.state == "available" && self.default_route(&nat.subnet_id).is_some_and(|next| next.via == onward)
            }),
        })
    }
}

pub fn create_main_table(cloud: &mut Cloud, vpc_id: &str) {
    let associations = BTreeMap::from([(cloud.ids.resource("rtbassoc"), None)]);
    add(cloud, Tags::new(), |id| RouteTable { id, vpc_id: vpc_id.to_owned(), associations, routes: BTreeMap::new() });
}

fn create_table(call: Call) -> AwsResult<Value> {
    let token = ClientToken::read(&call, "ClientToken")?;
    let vpc_id: String = call.params.need("VpcId")?;
    let tags = tags_for::<RouteTable>(&call.params)?;
    let cloud = &mut call.open()?;
    let id = token.once(cloud, |cloud| {
        cloud.ec2.find::<Vpc>(&vpc_id)?;
        Ok(add(cloud, tags, |id| RouteTable { id, vpc_id, associations: BTreeMap::new(), routes: BTreeMap::new() }))
    })?;
    Ok(json!({"routeTable": show::<RouteTable>(cloud, &id)?}))
}

fn delete_table(call: Call) -> AwsResult<Value> {
    let id: String = call.params.need("RouteTableId")?;
    let ec2 = call.open()?.ec2;
    if !ec2.find::<RouteTable>(&id)?.associations.is_empty() || ec2.any(|it: &Endpoint| it.route_tables.contains(&id)) {
        return Err(has_dependencies("routeTable", &id));
    }
    ec2.remove::<RouteTable>(&id);
    done()
}

fn add_association(cloud: &mut Cloud, table_id: &str, vpc_id: &str, subnet: Option<String>) -> AwsResult<String> {
    let table = cloud.ec2.find_mut::<RouteTable>(table_id)?;
    if table.vpc_id != vpc_id {
        refuse!("InvalidParameterValue", "Route table {table_id} and its subnet belong to different networks");
    }
    let id = cloud.ids.resource("rtbassoc");
    table.associations.insert(id.clone(), subnet);
    Ok(id)
}

fn associate(call: Call) -> AwsResult<Value> {
    let (table_id, subnet_id): (String, String) = (call.params.need("RouteTableId")?, call.params.need("SubnetId")?);
    let cloud = &mut call.open()?;
    let vpc_id = cloud.ec2.find::<Subnet>(&subnet_id)?.vpc_id.clone();
    if cloud.ec2.any(|table: &RouteTable| table.serves(&subnet_id)) {
        refuse!(
            "Resource.AlreadyAssociated",
            "the specified association for route table {table_id} conflicts with an existing association"
        );
    }
    let id = add_association(cloud, &table_id, &vpc_id, Some(subnet_id))?;
    Ok(json!({"associationId": id, "associationState": {"state": "associated"}}))
}

fn table_with<'a>(ec2: &'a mut State, association: &str) -> AwsResult<&'a mut RouteTable> {
    ec2.route_tables.values_mut().find(|table| table.associations.contains_key(association)).ok_or_else(|| {
        AwsError::bad("InvalidAssociationID.NotFound", format!("The association ID '{association}' does not exist"))
    })
}

fn disassociate(call: Call) -> AwsResult<Value> {
    let id: String = call.params.need("AssociationId")?;
    let table = table_with(call.open()?.ec2, &id)?;
    if table.associations.get(&id) == Some(&None) {
        refuse!("InvalidParameterValue", "cannot disassociate the main route table association {id}");
    }
    table.associations.remove(&id);
    done()
}

fn replace_association(call: Call) -> AwsResult<Value> {
    let (old, table_id): (String, String) = (call.params.need("AssociationId")?, call.params.need("RouteTableId")?);
    let cloud = &mut call.open()?;
    let table = table_with(cloud.ec2, &old)?;
    let (vpc_id, subnet) = (table.vpc_id.clone(), table.associations.get(&old).cloned().flatten());
    let new = add_association(cloud, &table_id, &vpc_id, subnet)?;
    table_with(cloud.ec2, &old)?.associations.remove(&old);
    Ok(json!({"newAssociationId": new, "associationState": {"state": "associated"}}))
}

fn put_route(call: Call) -> AwsResult<Value> {
    let id: String = call.params.need("RouteTableId")?;
    let (destination, target) = (Destination::read(&call.params)?, Target::read(&call.params)?);
    let replacing = call.operation == "ReplaceRoute";
    let ec2 = call.open()?.ec2;
    let table = ec2.find::<RouteTable>(&id)?;
    let vpc = ec2.find::<Vpc>(&table.vpc_id)?;
    match target.is_in(ec2, &vpc.id) {
        None => refuse!(target.not_found, "The ID '{}' does not exist", target.id),
        Some(false) => refuse!(
            "InvalidParameterValue",
            "route table {id} and network gateway {} belong to different networks",
            target.id
        ),
        Some(true) => {}
    }
    // Amazon VPC User Guide, "DNS64 and NAT64": a NAT gateway takes IPv6 only at the well-known prefix.
    if target.via == Via::Nat && matches!(destination, Destination::Ipv6(cidr) if cidr.to_string() != "64:ff9b::/96") {
        refuse!("InvalidParameterValue", "A NAT gateway can be the target of no IPv6 destination but 64:ff9b::/96");
    }
    // Amazon VPC User Guide, "Route tables": only an appliance may take traffic within the VPC.
    if let Destination::Ipv4(cidr) = destination
        && (target.via == Via::EgressOnly || vpc.cidrs().iter().any(|block| block.contains(&cidr)))
    {
        refuse!("InvalidParameterValue", "The destination CIDR block {cidr} cannot be routed to {}", target.id);
    }
    if let Destination::PrefixList(list) = &destination {
        ec2.prefix_list_weight(list)?;
        if ec2.any(|it: &Endpoint| it.route_tables.contains(&id) && it.prefix_list() == Some(list)) {
            refuse!("RouteAlreadyExists", "A gateway endpoint has the route to {list} in {id}.");
        }
    }
    match (table.routes.contains_key(&destination), replacing) {
        (true, false) => {
            refuse!("RouteAlreadyExists", "The route identified by its destination already exists in {id}.")
        }
        (false, true) => refuse!(
            "InvalidParameterValue",
            "There is no route defined for that destination in {id}. Use CreateRoute instead."
        ),
        _ => ec2.find_mut::<RouteTable>(&id)?.routes.insert(destination, target),
    };
    done()
}

fn delete_route(call: Call) -> AwsResult<Value> {
    let id: String = call.params.need("RouteTableId")?;
    let destination = Destination::read(&call.params)?;
    if call.open()?.ec2.find_mut::<RouteTable>(&id)?.routes.remove(&destination).is_none() {
        refuse!("InvalidRoute.NotFound", "no route with that destination in route table {id}");
    }
    done()
}
