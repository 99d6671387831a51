//! The attachments of VPCs to transit gateways. No source gives the delays.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::describe::{Described, Listing, STATE, TAGS, VPC, describe, show};
use super::state::{Stored, add};
use super::tags::read_specifications;
use super::transit_gateways::{GATEWAY, TransitGateway};
use super::{NewInterface, State, Subnet, create_interface, remove_interface};
use crate::cloud::{ACCOUNT_ID, Cloud};
use crate::error::{AwsResult, refuse};
use crate::operation::{Call, Operation};
use crate::wire::iso;

pub const OPERATIONS: &[Operation] = &[
    Operation::transition("CreateTransitGatewayVpcAttachment", create),
    Operation::transition("ModifyTransitGatewayVpcAttachment", modify),
    Operation::transition("DeleteTransitGatewayVpcAttachment", delete),
    Operation::read("DescribeTransitGatewayVpcAttachments", describe::<TransitAttachment>),
];

#[derive(Clone)]
pub struct TransitAttachment {
    pub gateway_id: String,
    pub vpc_id: String,
    state: &'static str,
    /// By subnet.
    interfaces: BTreeMap<String, String>,
    created_at: Timestamp,
}

impl TransitAttachment {
    pub fn is_live(&self) -> bool {
        self.state != "deleted"
    }

    pub fn carries_traffic(&self) -> bool {
        ["available", "modifying"].contains(&self.state)
    }
}

impl Described for TransitAttachment {
    const LISTING: Listing = Listing {
        id: ("TransitGatewayAttachmentIds", "transitGatewayAttachmentId"),
        set: "transitGatewayVpcAttachments",
        pages: Some(5..=1000),
        filters: &[("transit-gateway-attachment-id", "transitGatewayAttachmentId"), GATEWAY, STATE, TAGS, VPC],
    };

    fn render(&self, _: &Cloud) -> Value {
        json!({
            "transitGatewayId": self.gateway_id, "vpcId": self.vpc_id, "vpcOwnerId": ACCOUNT_ID.as_str(),
            "subnetIds": Vec::from_iter(self.interfaces.keys()), "state": self.state, "creationTime": iso(self.created_at),
        })
    }
}

/// At least one subnet, and one in a zone (ec2:CreateTransitGatewayVpcAttachment).
fn check_subnets(ec2: &State, vpc_id: &str, kept: &[String], added: &[String]) -> AwsResult<()> {
    let mut zones = BTreeSet::new();
    for id in kept.iter().chain(added) {
        let subnet = ec2.find::<Subnet>(id)?;
        if subnet.vpc_id != vpc_id || (added.contains(id) && ec2.free_addresses(id) == 0) {
            refuse!("InvalidParameterValue", "The subnet {id} is full or is not in {vpc_id}.");
        }
        // Amazon VPC User Guide, "Extend a VPC to a Local Zone, Wavelength Zone, or Outpost".
        if subnet.local_zone().is_some() {
            refuse!("InvalidParameterValue", "The subnet {id} is in a Local Zone, which takes no attachment.");
        }
        if !zones.insert(&subnet.zone) {
            refuse!("DuplicateSubnetsInSameZone", "More than one subnet is in {}.", subnet.zone);
        }
    }
    if zones.is_empty() {
        refuse!("InvalidParameterValue", "An attachment needs at least one subnet.");
    }
    Ok(())
}

/// The description is as Cloud Custodian's `get_eni_resource_type` and published listings have it.
fn connect(cloud: &mut Cloud, id: &str, subnets: Vec<String>) -> AwsResult<BTreeMap<String, String>> {
    let interfaces = subnets.into_iter().map(|subnet_id| {
        let new = NewInterface {
            subnet_id: subnet_id.clone(),
            description: format!("Network Interface for Transit Gateway Attachment {id}"),
            kind: "transit_gateway".to_owned(),
            requester: Some("amazon-tgw".to_owned()),
            ..NewInterface::default()
        };
        Ok((subnet_id, create_interface(cloud, new)?))
    });
    interfaces.collect()
}

/// Answers the call. When its time is up, the attachment takes the state `then` and lets go of the interfaces `freed`.
fn settle(cloud: &mut Cloud, action: &str, id: String, then: &'static str, freed: Vec<String>) -> AwsResult<Value> {
    let reply = json!({"transitGatewayVpcAttachment": show::<TransitAttachment>(cloud, &id)?});
    let began_as = cloud.ec2.find::<TransitAttachment>(&id)?.state;
    cloud.finish(action, 60.0, move |cloud| {
        freed.iter().for_each(|interface| remove_interface(cloud, interface));
        if let Some(attachment) = cloud.ec2.transit_attachments.get_mut(&id).filter(|it| it.state == began_as) {
            attachment.state = then;
        }
    });
    Ok(reply)
}

fn available<'a>(ec2: &'a mut State, id: &str) -> AwsResult<&'a mut TransitAttachment> {
    let attachment = ec2.find_mut::<TransitAttachment>(id)?;
    match attachment.state {
        "available" => Ok(attachment),
        "deleted" => Err(TransitAttachment::KIND.not_found(id)),
        state => refuse!("IncorrectState", "{id} is {state}."),
    }
}

fn create(call: Call) -> AwsResult<Value> {
    let params = &call.params;
    let (gateway_id, vpc_id): (String, String) = (params.need("TransitGatewayId")?, params.need("VpcId")?);
    let subnets: Vec<String> = params.need("SubnetIds")?;
    let tags = read_specifications(params, "TagSpecifications", &[TransitAttachment::KIND.name])?;
    let cloud = &mut call.open()?;
    cloud.ec2.find::<TransitGateway>(&gateway_id)?;
    if cloud.ec2.any(|it: &TransitAttachment| it.is_live() && it.gateway_id == gateway_id && it.vpc_id == vpc_id) {
        refuse!("DuplicateTransitGatewayAttachment", "{gateway_id} has non-deleted attachments with the same VPC ID.");
    }
    check_subnets(cloud.ec2, &vpc_id, &[], &subnets)?;
    let (interfaces, created_at) = (BTreeMap::new(), cloud.now);
    let tags = tags.into_values().next().unwrap_or_default();
    // What a mirror copies was finished long ago.
    let state = if cloud.eks.mirroring.is_loading() { "available" } else { "pending" };
    let id = add(cloud, tags, |_| TransitAttachment { gateway_id, vpc_id, state, interfaces, created_at });
    let connected = connect(cloud, &id, subnets).inspect_err(|_| drop(cloud.ec2.transit_attachments.remove(&id)))?;
    cloud.ec2.transit_attachments.entry(id.clone()).and_modify(|made| made.interfaces = connected);
    settle(cloud, "ec2:CreateTransitGatewayVpcAttachment", id, "available", Vec::new())
}

fn modify(call: Call) -> AwsResult<Value> {
    let params = &call.params;
    let id: String = params.need("TransitGatewayAttachmentId")?;
    let (added, removed): (Vec<String>, Vec<String>) = (params.list("AddSubnetIds")?, params.list("RemoveSubnetIds")?);
    let cloud = &mut call.open()?;
    let mut next = available(cloud.ec2, &id)?.clone();
    let Some(freed) = removed.iter().map(|subnet| next.interfaces.remove(subnet)).collect() else {
        refuse!("InvalidParameterValue", "A subnet to remove is not one of {id}.");
    };
    check_subnets(cloud.ec2, &next.vpc_id, &Vec::from_iter(next.interfaces.keys().cloned()), &added)?;
    next.interfaces.extend(connect(cloud, &id, added)?);
    cloud.ec2.transit_attachments.insert(id.clone(), TransitAttachment { state: "modifying", ..next });
    settle(cloud, "ec2:ModifyTransitGatewayVpcAttachment", id, "available", freed)
}

fn delete(call: Call) -> AwsResult<Value> {
    let id: String = call.params.need("TransitGatewayAttachmentId")?;
    let cloud = &mut call.open()?;
    let attachment = available(cloud.ec2, &id)?;
    attachment.state = "deleting";
    let freed = attachment.interfaces.values().cloned().collect();
    settle(cloud, "ec2:DeleteTransitGatewayVpcAttachment", id, "deleted", freed)
}
