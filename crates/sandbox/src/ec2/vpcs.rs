//! VPCs and their CIDR blocks.

use std::net::{Ipv4Addr, Ipv6Addr};

use ipnet::{Ipv4Net, Ipv6Net};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::describe::{Described, Listing, OWNER, STATE, TAGS, VPC, describe, show};
use super::endpoints::Endpoint;
use super::gateways::{EgressGateway, InternetGateway};
use super::network_acls::{self, NetworkAcl};
use super::peering::Peering;
use super::routes::{Destination, RouteTable};
use super::state::{add, has_dependencies};
use super::tags::tags_for;
use super::vpn_gateways::VpnGateway;
use super::{SecurityGroup, Subnet, done, flow_logs, routes, security_groups};
use crate::cloud::{ACCOUNT_ID, Cloud};
use crate::error::{AwsError, AwsResult, refuse};
use crate::operation::{Call, Operation};
use crate::wire::Params;

pub const OPERATIONS: &[Operation] = &[
    Operation::transition("CreateVpc", create),
    Operation::write("DeleteVpc", delete),
    Operation::read("DescribeVpcs", describe::<Vpc>),
    Operation::write("ModifyVpcAttribute", modify_attribute),
    Operation::read("DescribeVpcAttribute", describe_attribute),
    Operation::transition("AssociateVpcCidrBlock", associate_block),
    Operation::write("DisassociateVpcCidrBlock", disassociate_block),
];

#[derive(Clone)]
pub struct Vpc {
    pub id: String,
    pub dns_support: bool,
    pub dns_hostnames: bool,
    usage_metrics: bool,
    tenancy: String,
    /// The first is the primary block.
    pub(super) blocks: Vec<Block<Ipv4Net>>,
    pub(super) ipv6: Option<Block<Ipv6Net>>,
    ready_at: Timestamp,
}

#[derive(Clone)]
pub struct Block<Net> {
    pub association: String,
    pub cidr: Net,
    pub ready_at: Timestamp,
}

impl<Net> Block<Net> {
    pub fn new(cloud: &mut Cloud, owner: &str, cidr: Net, ready_at: Timestamp) -> Self {
        Self { association: cloud.ids.resource(&format!("{owner}-cidr-assoc")), cidr, ready_at }
    }

    fn state(&self, now: Timestamp) -> Value {
        json!({"state": if self.ready_at <= now { "associated" } else { "associating" }})
    }
}

impl Block<Ipv4Net> {
    fn render(&self, now: Timestamp) -> Value {
        json!({"associationId": self.association, "cidrBlock": self.cidr, "cidrBlockState": self.state(now)})
    }
}

impl Block<Ipv6Net> {
    pub fn render(&self, now: Timestamp) -> Value {
        json!({"associationId": self.association, "ipv6CidrBlock": self.cidr, "ipv6CidrBlockState": self.state(now)})
    }
}

impl Vpc {
    pub fn cidrs(&self) -> Vec<Ipv4Net> {
        self.blocks.iter().map(|block| block.cidr).collect()
    }
}

impl Described for Vpc {
    const LISTING: Listing = Listing {
        id: ("VpcId", "vpcId"),
        set: "vpcSet",
        pages: Some(5..=1000),
        filters: &[
            ("cidr", "cidrBlock"),
            ("cidr-block", "cidrBlock"),
            ("cidr-block-association.association-id", "cidrBlockAssociationSet.associationId"),
            ("cidr-block-association.cidr-block", "cidrBlockAssociationSet.cidrBlock"),
            ("cidr-block-association.state", "cidrBlockAssociationSet.cidrBlockState.state"),
            ("ipv6-cidr-block-association.association-id", "ipv6CidrBlockAssociationSet.associationId"),
            ("is-default", "isDefault"),
            ("isDefault", "isDefault"),
            OWNER,
            STATE,
            TAGS,
            VPC,
        ],
    };

    fn render(&self, cloud: &Cloud) -> Value {
        json!({
            "ownerId": ACCOUNT_ID.as_str(),
            "state": if self.ready_at <= cloud.now { "available" } else { "pending" },
            "cidrBlock": self.cidrs().first(),
            "cidrBlockAssociationSet": self.blocks.iter().map(|block| block.render(cloud.now)).collect::<Value>(),
            "ipv6CidrBlockAssociationSet": self.ipv6.as_ref().map(|block| [block.render(cloud.now)]),
            "dhcpOptionsId": "default",
            "instanceTenancy": self.tenancy,
            "isDefault": false,
        })
    }
}

const fn net(a: u8, b: u8, length: u8) -> Ipv4Net {
    Ipv4Net::new_assert(Ipv4Addr::new(a, b, 0, 0), length)
}

pub fn overlap(left: &Ipv4Net, right: &Ipv4Net) -> bool {
    left.contains(right) || right.contains(left)
}

/// The sizes are from the Amazon VPC User Guide, "VPC CIDR blocks".
fn check_range(cidr: Ipv4Net) -> AwsResult<()> {
    let forbidden = [net(0, 0, 8), net(127, 0, 8), net(169, 254, 16), net(224, 0, 4)];
    if !(16..=28).contains(&cidr.prefix_len()) || forbidden.iter().any(|range| overlap(range, &cidr)) {
        refuse!("InvalidVpc.Range", "The CIDR '{cidr}' is invalid.");
    }
    Ok(())
}

/// Amazon VPC User Guide, "IPv4 CIDR block association restrictions".
fn may_join(existing: &[Ipv4Net], new: Ipv4Net) -> bool {
    let restricted = [net(10, 0, 8), net(172, 16, 12), net(192, 168, 16), net(198, 19, 16)];
    let uses = |range: Ipv4Net| existing.iter().any(|block| range.contains(block));
    restricted.iter().all(|range| !range.contains(&new) || uses(*range))
        && !(net(10, 0, 16).contains(&new) && uses(net(10, 0, 15)))
        && !(net(172, 31, 16).contains(&new) && uses(net(172, 16, 12)))
}

/// A /56 of the range for documentation (RFC 3849), which is nobody's.
fn amazon_ipv6_block(cloud: &mut Cloud, action: &str) -> Block<Ipv6Net> {
    let site = u16::try_from(cloud.ids.below(0xffff)).unwrap_or_default();
    let cidr = Ipv6Net::new_assert(Ipv6Addr::new(0x2001, 0xdb8, site, 0x100, 0, 0, 0, 0), 56);
    Block::new(cloud, "vpc", cidr, cloud.deadline(action, 10.0))
}

fn create(call: Call) -> AwsResult<Value> {
    let params = &call.params;
    let cidr = params.need("CidrBlock")?;
    let tenancy = params.choice("InstanceTenancy", &["default", "dedicated"])?.unwrap_or("default".into());
    let wants_ipv6 = params.flag("AmazonProvidedIpv6CidrBlock")?;
    let tags = tags_for::<Vpc>(params)?;
    let cloud = &mut call.open()?;
    check_range(cidr)?;
    if cloud.ec2.vpcs.len() >= cloud.ec2.quotas.vpcs {
        refuse!("VpcLimitExceeded", "The maximum number of VPCs has been reached.");
    }
    let blocks = vec![Block::new(cloud, "vpc", cidr, cloud.now)];
    let ipv6 = wants_ipv6.then(|| amazon_ipv6_block(cloud, "ec2:CreateVpc"));
    let ready_at = cloud.deadline("ec2:CreateVpc", 2.0);
    let (dns_support, dns_hostnames, usage_metrics) = (true, false, false);
    let id =
        add(cloud, tags, |id| Vpc { id, dns_support, dns_hostnames, usage_metrics, tenancy, blocks, ipv6, ready_at });
    routes::create_main_table(cloud, &id);
    security_groups::create_default_group(cloud, &id);
    network_acls::create_default(cloud.ec2, &id);
    Ok(json!({"vpc": show::<Vpc>(cloud, &id)?}))
}

fn delete(call: Call) -> AwsResult<Value> {
    let id: String = call.params.need("VpcId")?;
    let cloud = &mut call.open()?;
    let ec2 = &mut *cloud.ec2;
    ec2.find::<Vpc>(&id)?;
    if ec2.any(|subnet: &Subnet| subnet.vpc_id == id)
        || ec2.any(|gateway: &InternetGateway| gateway.vpc_id.as_ref() == Some(&id))
        || ec2.any(|gateway: &EgressGateway| gateway.vpc_id == id)
        || ec2.any(|gateway: &VpnGateway| gateway.vpc_id() == Some(&id))
        || ec2.any(|peering: &Peering| peering.joins(&id))
        || ec2.any(|endpoint: &Endpoint| endpoint.vpc_id == id)
        || ec2.any(|table: &RouteTable| table.vpc_id == id && !table.is_main())
        || ec2.any(|group: &SecurityGroup| group.vpc_id == id && !group.is_default())
    {
        return Err(has_dependencies("vpc", &id));
    }
    for group in ec2.ids_where(|group: &SecurityGroup| group.vpc_id == id) {
        ec2.remove_group(&group);
    }
    ec2.remove_where(|table: &RouteTable| table.vpc_id == id);
    ec2.remove_where(|acl: &NetworkAcl| acl.vpc_id == id);
    ec2.remove::<Vpc>(&id);
    flow_logs::expire_with(cloud, id);
    done()
}

/// The one attribute of `names` that the request sets: EC2 changes one at a time (ec2:ModifyVpcAttribute).
pub fn one_attribute(params: &Params, names: &[&'static str]) -> AwsResult<&'static str> {
    match names.iter().filter(|name| params.has(name)).collect::<Vec<_>>()[..] {
        [name] => Ok(name),
        [] => refuse!("InvalidParameterCombination", "No attributes specified."),
        _ => refuse!("InvalidParameterCombination", "Fields for multiple attribute types specified"),
    }
}

fn modify_attribute(call: Call) -> AwsResult<Value> {
    let id: String = call.params.need("VpcId")?;
    let names = ["EnableDnsSupport", "EnableDnsHostnames", "EnableNetworkAddressUsageMetrics"];
    let name = one_attribute(&call.params, &names)?;
    let value = call.params.need::<Params>(name)?.need("Value")?;
    let vpc = call.open()?.ec2.find_mut::<Vpc>(&id)?;
    match name {
        "EnableDnsSupport" => vpc.dns_support = value,
        "EnableDnsHostnames" => vpc.dns_hostnames = value,
        _ => vpc.usage_metrics = value,
    }
    done()
}

fn describe_attribute(call: Call) -> AwsResult<Value> {
    let id: String = call.params.need("VpcId")?;
    let name: String = call.params.need("Attribute")?;
    let vpc = call.open()?.ec2.find::<Vpc>(&id)?;
    let value = match name.as_str() {
        "enableDnsSupport" => vpc.dns_support,
        "enableDnsHostnames" => vpc.dns_hostnames,
        "enableNetworkAddressUsageMetrics" => vpc.usage_metrics,
        _ => refuse!("InvalidParameterValue", "Value ({name}) for parameter attribute is invalid."),
    };
    Ok(json!({"vpcId": id, name: {"value": value}}))
}

fn associate_block(call: Call) -> AwsResult<Value> {
    let id: String = call.params.need("VpcId")?;
    let cidr = call.params.get::<Ipv4Net>("CidrBlock")?;
    if cidr.is_some() == call.params.flag("AmazonProvidedIpv6CidrBlock")? {
        refuse!("InvalidParameterCombination", "Specify either CidrBlock or AmazonProvidedIpv6CidrBlock.");
    }
    let cloud = &mut call.open()?;
    let vpc = cloud.ec2.find::<Vpc>(&id)?;
    let Some(cidr) = cidr else {
        if vpc.ipv6.is_some() {
            refuse!("CidrLimitExceeded", "The sandbox gives a VPC one IPv6 block, and '{id}' has it.");
        }
        let block = amazon_ipv6_block(cloud, "ec2:AssociateVpcCidrBlock");
        let reply = json!({"vpcId": id, "ipv6CidrBlockAssociation": block.render(cloud.now)});
        cloud.ec2.find_mut::<Vpc>(&id)?.ipv6 = Some(block);
        super::rules::open_ipv6_egress(cloud, &id);
        return Ok(reply);
    };
    check_range(cidr)?;
    let existing = vpc.cidrs();
    let mut routes =
        cloud.ec2.route_tables.values().filter(|table| table.vpc_id == id).flat_map(|table| table.routes.keys());
    if existing.iter().any(|block| overlap(block, &cidr))
        || routes.any(|route| matches!(route, Destination::Ipv4(destination) if cidr.contains(destination)))
    {
        refuse!("CidrConflict", "CIDR range conflicts with {cidr}: it overlaps a block or a route of {id}");
    }
    if !may_join(&existing, cidr) {
        refuse!(
            "InvalidVpc.Range",
            "The CIDR '{cidr}' is restricted. Use a CIDR from the same private address range as the current VPC CIDR."
        );
    }
    if existing.len() >= 5 {
        refuse!("CidrLimitExceeded", "This network '{id}' has met its maximum number of allowed CIDRs: 5");
    }
    let block = Block::new(cloud, "vpc", cidr, cloud.deadline("ec2:AssociateVpcCidrBlock", 10.0));
    let reply = json!({"vpcId": id, "cidrBlockAssociation": block.render(cloud.now)});
    cloud.ec2.find_mut::<Vpc>(&id)?.blocks.push(block);
    Ok(reply)
}

fn disassociate_block(call: Call) -> AwsResult<Value> {
    let association: String = call.params.need("AssociationId")?;
    let cloud = call.open()?;
    let ec2 = cloud.ec2;
    if let Some(id) = ec2.ids_where(|it: &Vpc| it.ipv6.as_ref().is_some_and(|it| it.association == association)).pop() {
        if ec2.any(|subnet: &Subnet| subnet.vpc_id == id && subnet.ipv6.is_some()) {
            refuse!("InvalidCidrBlock.InUse", "The vpc {id} currently has a subnet within its IPv6 block");
        }
        ec2.find_mut::<Vpc>(&id)?.ipv6 = None;
        return Ok(json!({"vpcId": id}));
    }
    let found = ec2.vpcs.values().find_map(|vpc| {
        let (position, block) = vpc.blocks.iter().enumerate().find(|(_, block)| block.association == association)?;
        Some((vpc.id.clone(), position, block.clone()))
    });
    let (id, position, block) = found.ok_or_else(|| {
        let message = format!("The vpc CIDR block association ID '{association}' does not exist");
        AwsError::bad("InvalidVpcCidrBlockAssociationID.NotFound", message)
    })?;
    if position == 0 {
        refuse!(
            "OperationNotPermitted",
            "The vpc CIDR block {association} may not be disassociated. It is the primary IPv4 CIDR block of the VPC"
        );
    }
    if ec2.any(|subnet: &Subnet| subnet.vpc_id == id && block.cidr.contains(&subnet.cidr)) {
        refuse!("InvalidCidrBlock.InUse", "The vpc {id} currently has a subnet within CIDR block {}", block.cidr);
    }
    ec2.find_mut::<Vpc>(&id)?.blocks.remove(position);
    let mut shown = block.render(cloud.now);
    shown["cidrBlockState"]["state"] = "disassociating".into();
    Ok(json!({"vpcId": id, "cidrBlockAssociation": shown}))
}
