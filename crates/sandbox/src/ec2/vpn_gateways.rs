//! Virtual private gateways. Codes are from the EC2 API Reference, "Error codes", and moto's ec2/exceptions.py. No source
//! gives the delays.

use serde_json::{Value, json};

use super::describe::{Described, Listing, STATE, TAGS, describe, show};
use super::state::add;
use super::tags::tags_for;
use super::{Vpc, done};
use crate::cloud::Cloud;
use crate::error::{AwsResult, refuse};
use crate::operation::{Call, Operation};

pub const OPERATIONS: &[Operation] = &[
    Operation::transition("CreateVpnGateway", create),
    Operation::transition("DeleteVpnGateway", delete),
    Operation::transition("AttachVpnGateway", attach),
    Operation::transition("DetachVpnGateway", detach),
    Operation::read("DescribeVpnGateways", describe::<VpnGateway>),
];

/// Site-to-Site VPN User Guide, "Quotas".
const PER_REGION: usize = 5;

#[derive(Clone)]
pub struct VpnGateway {
    /// The VPC and the attachment's state. It stays in view once it is `detached` (ec2:DetachVpnGateway).
    pub attachment: Option<(String, &'static str)>,
    state: &'static str,
    asn: i64,
}

impl VpnGateway {
    pub fn is_live(&self) -> bool {
        self.state != "deleted"
    }

    /// The VPC that it is attached to, or is joining or leaving.
    pub fn vpc_id(&self) -> Option<&str> {
        self.attachment.as_ref().filter(|(_, state)| *state != "detached").map(|(vpc_id, _)| vpc_id.as_str())
    }
}

impl Described for VpnGateway {
    const LISTING: Listing = Listing {
        id: ("VpnGatewayId", "vpnGatewayId"),
        set: "vpnGatewaySet",
        pages: None,
        filters: &[
            ("amazon-side-asn", "amazonSideAsn"),
            ("attachment.state", "attachments.state"),
            ("attachment.vpc-id", "attachments.vpcId"),
            ("type", "type"),
            ("vpn-gateway-id", "vpnGatewayId"),
            STATE,
            TAGS,
        ],
    };

    fn render(&self, _: &Cloud) -> Value {
        let attachments: Value =
            self.attachment.iter().map(|(id, state)| json!({"vpcId": id, "state": state})).collect();
        json!({"state": self.state, "type": "ipsec.1", "amazonSideAsn": self.asn, "attachments": attachments})
    }
}

fn later(cloud: &mut Cloud, (action, seconds): (&str, f64), id: &str, change: fn(&mut VpnGateway)) {
    let id = id.to_owned();
    cloud.finish(action, seconds, move |cloud| cloud.ec2.vpn_gateways.get_mut(&id).into_iter().for_each(change));
}

fn create(call: Call) -> AwsResult<Value> {
    let params = &call.params;
    params.choice("Type", &["ipsec.1"])?.ok_or_else(|| params.missing("Type"))?;
    // ec2:CreateVpnGateway
    let is_private = |asn: &i64| (64_512..=65_534).contains(asn) || (4_200_000_000..=4_294_967_294).contains(asn);
    let asn = params.checked("AmazonSideAsn", is_private, || "be a private ASN".to_owned())?.unwrap_or(64_512);
    let tags = tags_for::<VpnGateway>(params)?;
    let cloud = &mut call.open()?;
    if cloud.ec2.ids_where(VpnGateway::is_live).len() >= PER_REGION {
        refuse!("VpnGatewayLimitExceeded", "The maximum number of virtual private gateways has been reached.");
    }
    let id = add(cloud, tags, |_| VpnGateway { attachment: None, state: "pending", asn });
    later(cloud, ("ec2:CreateVpnGateway", 5.0), &id, |it| it.state = "available");
    Ok(json!({"vpnGateway": show::<VpnGateway>(cloud, &id)?}))
}

/// It must be available, and a gateway and a VPC have one of each other at a time (ec2:AttachVpnGateway).
fn attach(call: Call) -> AwsResult<Value> {
    let (id, vpc_id): (String, String) = (call.params.need("VpnGatewayId")?, call.params.need("VpcId")?);
    let cloud = &mut call.open()?;
    cloud.ec2.find::<Vpc>(&vpc_id)?;
    let gateway = cloud.ec2.find::<VpnGateway>(&id)?;
    if gateway.state != "available" {
        refuse!("IncorrectState", "The virtual private gateway {id} is {}.", gateway.state);
    }
    if gateway.vpc_id().is_some() || cloud.ec2.any(|other: &VpnGateway| other.vpc_id() == Some(&vpc_id)) {
        refuse!("VpnGatewayAttachmentLimitExceeded", "{id} or {vpc_id} already has an attachment.");
    }
    let reply = json!({"attachment": {"vpcId": vpc_id, "state": "attaching"}});
    cloud.ec2.find_mut::<VpnGateway>(&id)?.attachment = Some((vpc_id, "attaching"));
    later(cloud, ("ec2:AttachVpnGateway", 30.0), &id, |it| it.attachment.iter_mut().for_each(|it| it.1 = "attached"));
    Ok(reply)
}

fn detach(call: Call) -> AwsResult<Value> {
    let (id, vpc_id): (String, String) = (call.params.need("VpnGatewayId")?, call.params.need("VpcId")?);
    let cloud = &mut call.open()?;
    let attachment = cloud.ec2.find_mut::<VpnGateway>(&id)?.attachment.as_mut();
    let Some((_, state)) = attachment.filter(|(vpc, state)| *vpc == vpc_id && *state != "detached") else {
        refuse!(
            "InvalidVpnGatewayAttachment.NotFound",
            "The attachment with vpn gateway ID '{id}' and vpc ID '{vpc_id}' does not exist"
        );
    };
    if *state != "attached" {
        refuse!("IncorrectState", "The attachment of {id} is {state}.");
    }
    *state = "detaching";
    later(cloud, ("ec2:DetachVpnGateway", 30.0), &id, |it| it.attachment.iter_mut().for_each(|it| it.1 = "detached"));
    done()
}

/// It must be detached first (ec2:DeleteVpnGateway).
fn delete(call: Call) -> AwsResult<Value> {
    let id: String = call.params.need("VpnGatewayId")?;
    let cloud = &mut call.open()?;
    let gateway = cloud.ec2.find_mut::<VpnGateway>(&id)?;
    if gateway.vpc_id().is_some() || gateway.state == "pending" {
        refuse!("IncorrectState", "The virtual private gateway {id} is pending or is not detached.");
    }
    if gateway.state == "available" {
        gateway.state = "deleting";
        later(cloud, ("ec2:DeleteVpnGateway", 5.0), &id, |it| it.state = "deleted");
    }
    done()
}
