//! Transit gateways, as far as a VPC's routes need them. They are available at once.

use serde_json::{Value, json};

use super::describe::{Described, Listing, OWNER, STATE, TAGS, describe, show};
use super::state::add;
use super::tags::tags_for;
use super::transit_attachments::TransitAttachment;
use crate::cloud::{ACCOUNT_ID, Cloud};
use crate::error::{AwsResult, refuse};
use crate::operation::{Call, Operation};

pub const OPERATIONS: &[Operation] = &[
    Operation::write("CreateTransitGateway", create),
    Operation::write("DeleteTransitGateway", delete),
    Operation::read("DescribeTransitGateways", describe::<TransitGateway>),
];

pub const GATEWAY: (&str, &str) = ("transit-gateway-id", "transitGatewayId");

#[derive(Clone)]
pub struct TransitGateway {
    description: Option<String>,
}

impl Described for TransitGateway {
    const LISTING: Listing = Listing {
        id: ("TransitGatewayIds", "transitGatewayId"),
        set: "transitGatewaySet",
        pages: Some(5..=1000),
        filters: &[GATEWAY, OWNER, STATE, TAGS],
    };

    fn render(&self, _: &Cloud) -> Value {
        json!({"description": self.description, "ownerId": ACCOUNT_ID.as_str(), "state": "available"})
    }
}

fn create(call: Call) -> AwsResult<Value> {
    let (description, tags) = (call.params.get("Description")?, tags_for::<TransitGateway>(&call.params)?);
    let cloud = &mut call.open()?;
    let id = add(cloud, tags, |_| TransitGateway { description });
    Ok(json!({"transitGateway": show::<TransitGateway>(cloud, &id)?}))
}

fn delete(call: Call) -> AwsResult<Value> {
    let id: String = call.params.need("TransitGatewayId")?;
    let ec2 = call.open()?.ec2;
    ec2.find::<TransitGateway>(&id)?;
    if ec2.any(|attachment: &TransitAttachment| attachment.is_live() && attachment.gateway_id == id) {
        refuse!("IncorrectState", "{id} has non-deleted VPC Attachments.");
    }
    ec2.remove::<TransitGateway>(&id);
    Ok(json!({"transitGateway": {"transitGatewayId": id, "state": "deleting"}}))
}
