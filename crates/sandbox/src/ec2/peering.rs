//! VPC peering connections within one account and region. No source gives the delays.

use serde_json::{Value, json};

use super::describe::{Described, Listing, TAGS, describe, show};
use super::state::add;
use super::tags::tags_for;
use super::vpcs::overlap;
use super::{Vpc, done};
use crate::cloud::{ACCOUNT_ID, Cloud};
use crate::error::{AwsResult, refuse};
use crate::operation::{Call, Operation};

pub const OPERATIONS: &[Operation] = &[
    Operation::transition("CreateVpcPeeringConnection", create),
    Operation::transition("AcceptVpcPeeringConnection", accept),
    Operation::write("DeleteVpcPeeringConnection", delete),
    Operation::read("DescribeVpcPeeringConnections", describe::<Peering>),
];

#[derive(Clone)]
pub struct Peering {
    pub status: &'static str,
    /// The requester and the accepter.
    vpcs: [String; 2],
}

impl Peering {
    pub fn is_live(&self) -> bool {
        !["deleted", "failed"].contains(&self.status)
    }

    pub fn joins(&self, vpc_id: &str) -> bool {
        self.is_live() && self.vpcs.iter().any(|id| id == vpc_id)
    }
}

impl Described for Peering {
    const LISTING: Listing = Listing {
        id: ("VpcPeeringConnectionId", "vpcPeeringConnectionId"),
        set: "vpcPeeringConnectionSet",
        pages: Some(5..=1000),
        filters: &[
            ("accepter-vpc-info.cidr-block", "accepterVpcInfo.cidrBlock"),
            ("accepter-vpc-info.vpc-id", "accepterVpcInfo.vpcId"),
            ("requester-vpc-info.cidr-block", "requesterVpcInfo.cidrBlock"),
            ("requester-vpc-info.vpc-id", "requesterVpcInfo.vpcId"),
            ("status-code", "status.code"),
            ("vpc-peering-connection-id", "vpcPeeringConnectionId"),
            TAGS,
        ],
    };

    fn render(&self, cloud: &Cloud) -> Value {
        let [requester, accepter] = self.vpcs.each_ref().map(|id| {
            let block = cloud.ec2.vpcs.get(id).and_then(|vpc| vpc.cidrs().first().copied());
            json!({"vpcId": id, "cidrBlock": block, "ownerId": ACCOUNT_ID.as_str(), "region": cloud.region.name})
        });
        json!({"requesterVpcInfo": requester, "accepterVpcInfo": accepter, "status": {"code": self.status}})
    }
}

/// Answers the call, and later moves the connection on to `then`.
fn settle(cloud: &mut Cloud, action: &str, id: String, then: &'static str) -> AwsResult<Value> {
    let reply = json!({"vpcPeeringConnection": show::<Peering>(cloud, &id)?});
    cloud.finish(action, 2.0, move |cloud| {
        cloud.ec2.peerings.entry(id).and_modify(|peering| peering.status = then);
    });
    Ok(reply)
}

/// A request between VPCs that overlap is taken, and then fails (ec2:CreateVpcPeeringConnection).
fn create(call: Call) -> AwsResult<Value> {
    let params = call.params.clone();
    let vpcs: [String; 2] = [params.need("VpcId")?, params.need("PeerVpcId")?];
    params.choice("PeerOwnerId", &[ACCOUNT_ID.as_str()])?;
    let tags = tags_for::<Peering>(&params)?;
    let cloud = &mut call.open()?;
    let [own, other] = vpcs.each_ref().map(|id| cloud.ec2.find::<Vpc>(id).map(Vpc::cidrs));
    let (own, other) = (own?, other?);
    let overlaps = own.iter().any(|left| other.iter().any(|right| overlap(left, right)));
    // EC2 API Reference, "Error codes".
    if !overlaps && cloud.ec2.any(|it: &Peering| vpcs.iter().all(|id| it.joins(id))) {
        refuse!("VpcPeeringConnectionAlreadyExists", "A VPC peering connection between the VPCs already exists.");
    }
    let id = add(cloud, tags, |_| Peering { status: "initiating-request", vpcs });
    settle(cloud, "ec2:CreateVpcPeeringConnection", id, if overlaps { "failed" } else { "pending-acceptance" })
}

/// The states that each call needs are in its API model. The code is moto's.
fn advance(cloud: &mut Cloud, id: &str, from: &[&str], to: &'static str) -> AwsResult<()> {
    let peering = cloud.ec2.find_mut::<Peering>(id)?;
    if !from.contains(&peering.status) {
        refuse!("InvalidStateTransition", "Invalid state transition for {id}, from {} to {to}", peering.status);
    }
    peering.status = to;
    Ok(())
}

fn accept(call: Call) -> AwsResult<Value> {
    let id: String = call.params.need("VpcPeeringConnectionId")?;
    let cloud = &mut call.open()?;
    advance(cloud, &id, &["pending-acceptance"], "provisioning")?;
    settle(cloud, "ec2:AcceptVpcPeeringConnection", id, "active")
}

fn delete(call: Call) -> AwsResult<Value> {
    let id: String = call.params.need("VpcPeeringConnectionId")?;
    advance(&mut call.open()?, &id, &["pending-acceptance", "active"], "deleted")?;
    done()
}
