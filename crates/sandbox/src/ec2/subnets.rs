//! Subnets.

use std::collections::BTreeSet;

use ipnet::{Ipv4Net, Ipv6Net};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::describe::{Described, Listing, OWNER, STATE, SUBNET, TAGS, VPC, describe, show};
use super::reservations::Reservation;
use super::state::{add, has_dependencies};
use super::tags::tags_for;
use super::vpcs::{Block, one_attribute, overlap};
use super::{Interface, Vpc, done, flow_logs, usable_zones};
use crate::cloud::{ACCOUNT_ID, Cloud};
use crate::error::{AwsError, AwsResult, refuse};
use crate::operation::{Call, Operation};
use crate::region::Zone;
use crate::wire::Params;

pub const OPERATIONS: &[Operation] = &[
    Operation::transition("CreateSubnet", create),
    Operation::write("DeleteSubnet", delete),
    Operation::read("DescribeSubnets", describe::<Subnet>),
    Operation::write("ModifySubnetAttribute", modify_attribute),
    Operation::write("AssociateSubnetCidrBlock", associate_block),
    Operation::write("DisassociateSubnetCidrBlock", disassociate_block),
];

const DNS_SWITCHES: [&str; 3] =
    ["EnableDns64", "EnableResourceNameDnsARecordOnLaunch", "EnableResourceNameDnsAAAARecordOnLaunch"];
const HOSTNAME_TYPE: &str = "PrivateDnsHostnameTypeOnLaunch";

#[derive(Clone)]
pub struct Subnet {
    pub id: String,
    pub vpc_id: String,
    pub zone: String,
    pub zone_id: String,
    pub cidr: Ipv4Net,
    pub public_ips: bool,
    pub ipv6: Option<Block<Ipv6Net>>,
    pub assigns_ipv6: bool,
    /// Instances are named for their ID, not their address.
    pub resource_names: bool,
    /// Those of `DNS_SWITCHES` that are on.
    dns_switches: BTreeSet<&'static str>,
    ready_at: Timestamp,
}

impl Described for Subnet {
    const LISTING: Listing = Listing {
        id: ("SubnetId", "subnetId"),
        set: "subnetSet",
        pages: Some(5..=1000),
        filters: &[
            ("availability-zone", "availabilityZone"),
            ("availabilityZone", "availabilityZone"),
            ("availability-zone-id", "availabilityZoneId"),
            ("available-ip-address-count", "availableIpAddressCount"),
            ("cidr", "cidrBlock"),
            ("cidr-block", "cidrBlock"),
            ("cidrBlock", "cidrBlock"),
            ("default-for-az", "defaultForAz"),
            ("map-public-ip-on-launch", "mapPublicIpOnLaunch"),
            ("subnet-arn", "subnetArn"),
            OWNER,
            STATE,
            SUBNET,
            TAGS,
            VPC,
        ],
    };

    fn render(&self, cloud: &Cloud) -> Value {
        let [dns64, a_record, aaaa_record] = DNS_SWITCHES.map(|name| self.dns_switches.contains(name));
        json!({
            "subnetArn": cloud.arn("ec2", &format!("subnet/{}", self.id)),
            "ownerId": ACCOUNT_ID.as_str(),
            "vpcId": self.vpc_id,
            "state": if self.ready_at <= cloud.now { "available" } else { "pending" },
            "cidrBlock": self.cidr,
            "availabilityZone": self.zone,
            "availabilityZoneId": self.zone_id,
            "availableIpAddressCount": cloud.ec2.free_addresses(&self.id),
            "defaultForAz": false,
            "mapPublicIpOnLaunch": self.public_ips,
            "mapCustomerOwnedIpOnLaunch": false,
            "assignIpv6AddressOnCreation": self.assigns_ipv6,
            "ipv6CidrBlockAssociationSet": self.ipv6.iter().map(|block| block.render(cloud.now)).collect::<Value>(),
            "ipv6Native": false,
            "enableDns64": dns64,
            "privateDnsNameOptionsOnLaunch": {
                "hostnameType": if self.resource_names { "resource-name" } else { "ip-name" },
                "enableResourceNameDnsARecord": a_record,
                "enableResourceNameDnsAAAARecord": aaaa_record,
            },
        })
    }
}

/// The zone that a request gives by name or by ID.
pub struct ZoneChoice(Option<String>, Option<String>);

impl ZoneChoice {
    pub fn read(params: &Params) -> AwsResult<Self> {
        match (params.get("AvailabilityZone")?, params.get("AvailabilityZoneId")?) {
            (Some(_), Some(_)) => refuse!("InvalidParameterCombination", "Give a zone's name or its ID, not both."),
            (name, id) => Ok(Self(name, id)),
        }
    }

    /// With neither, EC2 picks one.
    pub fn resolve(self, cloud: &mut Cloud) -> AwsResult<Zone> {
        let mut zones = cloud.region.zones();
        let Some(given) = self.0.as_ref().or(self.1.as_ref()) else {
            return Ok(zones.swap_remove(cloud.ids.below(zones.len())));
        };
        let zones = usable_zones(cloud);
        let names: Vec<_> = zones.iter().map(|zone| zone.name.clone()).collect();
        let zone = zones.into_iter().find(|zone| *given == *if self.0.is_some() { &zone.name } else { &zone.id });
        zone.ok_or_else(|| {
            let message = format!(
                "Value ({given}) for parameter availabilityZone is invalid. The zones are: {}.",
                names.join(", ")
            );
            AwsError::bad("InvalidParameterValue", message)
        })
    }
}

fn ipv6_block(cloud: &mut Cloud, vpc_id: &str, cidr: Ipv6Net) -> AwsResult<Block<Ipv6Net>> {
    let parent = cloud.ec2.find::<Vpc>(vpc_id)?.ipv6.as_ref().filter(|block| block.ready_at <= cloud.now);
    if ![56, 60, 64].contains(&cidr.prefix_len()) || !parent.is_some_and(|block| block.cidr.contains(&cidr)) {
        refuse!("InvalidSubnet.Range", "The IPv6 CIDR '{cidr}' is invalid.");
    }
    let mut others = cloud.ec2.subnets.values().filter_map(|subnet| subnet.ipv6.as_ref());
    if others.any(|other| other.cidr.contains(&cidr) || cidr.contains(&other.cidr)) {
        refuse!("InvalidSubnet.Conflict", "The IPv6 CIDR '{cidr}' conflicts with another subnet");
    }
    Ok(Block::new(cloud, "subnet", cidr, cloud.now))
}

fn create(call: Call) -> AwsResult<Value> {
    let params = &call.params;
    let vpc_id: String = params.need("VpcId")?;
    let cidr: Ipv4Net = params.need("CidrBlock")?;
    let ipv6 = params.get("Ipv6CidrBlock")?;
    let zone = ZoneChoice::read(params)?;
    let tags = tags_for::<Subnet>(params)?;
    let cloud = &mut call.open()?;
    let Zone { name: zone, id: zone_id } = zone.resolve(cloud)?;
    // A block that is still associating is not yet part of the VPC.
    let mut blocks = cloud.ec2.find::<Vpc>(&vpc_id)?.blocks.iter().filter(|block| block.ready_at <= cloud.now);
    if cidr.prefix_len() > 28 || !blocks.any(|block| block.cidr.contains(&cidr)) {
        refuse!("InvalidSubnet.Range", "The CIDR '{cidr}' is invalid.");
    }
    if cloud.ec2.any(|other: &Subnet| other.vpc_id == vpc_id && overlap(&other.cidr, &cidr)) {
        refuse!("InvalidSubnet.Conflict", "The CIDR '{cidr}' conflicts with another subnet");
    }
    if cloud.ec2.ids_where(|other: &Subnet| other.vpc_id == vpc_id).len() >= 200 {
        refuse!("SubnetLimitExceeded", "The maximum number of subnets has been reached.");
    }
    let ipv6 = ipv6.map(|cidr| ipv6_block(cloud, &vpc_id, cidr)).transpose()?;
    let ready_at = cloud.deadline("ec2:CreateSubnet", 2.0);
    let (public_ips, assigns_ipv6, resource_names, dns_switches) = (false, false, false, BTreeSet::new());
    let id = add(cloud, tags, |id| Subnet {
        id,
        vpc_id,
        zone,
        zone_id,
        cidr,
        public_ips,
        ipv6,
        assigns_ipv6,
        resource_names,
        dns_switches,
        ready_at,
    });
    Ok(json!({"subnet": show::<Subnet>(cloud, &id)?}))
}

fn delete(call: Call) -> AwsResult<Value> {
    let id: String = call.params.need("SubnetId")?;
    let cloud = &mut call.open()?;
    let ec2 = &mut *cloud.ec2;
    ec2.find::<Subnet>(&id)?;
    if ec2.any(|interface: &Interface| interface.subnet_id == id) {
        return Err(has_dependencies("subnet", &id));
    }
    for table in ec2.route_tables.values_mut() {
        table.associations.retain(|_, subnet| subnet.as_ref() != Some(&id));
    }
    ec2.remove_where(|reservation: &Reservation| reservation.subnet_id == id);
    ec2.remove::<Subnet>(&id);
    flow_logs::expire_with(cloud, id);
    done()
}

fn modify_attribute(call: Call) -> AwsResult<Value> {
    let id: String = call.params.need("SubnetId")?;
    let names = [["MapPublicIpOnLaunch", "AssignIpv6AddressOnCreation", HOSTNAME_TYPE], DNS_SWITCHES].concat();
    let name = one_attribute(&call.params, &names)?;
    let value = match call.params.choice(HOSTNAME_TYPE, &["ip-name", "resource-name"])? {
        Some(kind) => kind == "resource-name",
        None => call.params.need::<Params>(name)?.need("Value")?,
    };
    let subnet = call.open()?.ec2.find_mut::<Subnet>(&id)?;
    match name {
        "MapPublicIpOnLaunch" => subnet.public_ips = value,
        HOSTNAME_TYPE => subnet.resource_names = value,
        _ if value && subnet.ipv6.is_none() && !name.contains("DnsARecord") => {
            refuse!("InvalidParameterValue", "The subnet {id} has no IPv6 block.")
        }
        "AssignIpv6AddressOnCreation" => subnet.assigns_ipv6 = value,
        _ if value => drop(subnet.dns_switches.insert(name)),
        _ => drop(subnet.dns_switches.remove(name)),
    }
    done()
}

fn disassociate_block(call: Call) -> AwsResult<Value> {
    let association: String = call.params.need("AssociationId")?;
    let ec2 = call.open()?.ec2;
    let Some(id) =
        ec2.ids_where(|it: &Subnet| it.ipv6.as_ref().is_some_and(|block| block.association == association)).pop()
    else {
        refuse!("InvalidSubnetCidrBlockAssociationID.NotFound", "The association ID '{association}' does not exist");
    };
    if ec2.find::<Subnet>(&id)?.assigns_ipv6 || ec2.any(|it: &Interface| it.subnet_id == id && it.ipv6.is_some()) {
        refuse!("InvalidCidrBlock.InUse", "The subnet {id} assigns or has addresses from its IPv6 block.");
    }
    ec2.find_mut::<Subnet>(&id)?.ipv6 = None;
    Ok(json!({"subnetId": id}))
}

fn associate_block(call: Call) -> AwsResult<Value> {
    let id: String = call.params.need("SubnetId")?;
    let cidr = call.params.need("Ipv6CidrBlock")?;
    let cloud = &mut call.open()?;
    let subnet = cloud.ec2.find::<Subnet>(&id)?;
    if subnet.ipv6.is_some() {
        refuse!("CidrLimitExceeded", "The subnet {id} already has an IPv6 block.");
    }
    let block = ipv6_block(cloud, &subnet.vpc_id.clone(), cidr)?;
    let reply = json!({"subnetId": id, "ipv6CidrBlockAssociation": block.render(cloud.now)});
    cloud.ec2.find_mut::<Subnet>(&id)?.ipv6 = Some(block);
    Ok(reply)
}
