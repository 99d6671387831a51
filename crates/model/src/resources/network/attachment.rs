//! What joins a VPC to a gateway of the user's.

use std::collections::BTreeSet;
use std::convert::Infallible;

use serde::{Deserialize, Serialize};

use super::{Subnet, Vpc};
use crate::permissions::{Permission, When};
use crate::users::Used;
use crate::{AnyLive, Changes, Claim, Disturbs, Kind, Listed, Live, Query, Request, Resource, TagEdit, Tags};

/// A VPC's attachment to a transit gateway.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TransitAttachment {
    pub vpc: String,
    pub gateway: String,
    /// One in each zone that the gateway is to serve.
    pub subnets: BTreeSet<String>,
    pub tags: Tags,
}

impl TransitAttachment {
    /// On a VPC that has, or has had, one of ours.
    pub const SIGN: &str = "eksact.dev/transit-gateway";
}

#[derive(Debug, PartialEq)]
pub enum TransitAttachmentEdit {
    Subnets,
    Tags(TagEdit),
}

fn is_attached_vpc(live: &AnyLive) -> bool {
    live.tags.contains_key(TransitAttachment::SIGN)
}

impl Resource for TransitAttachment {
    const KIND: Kind = Kind {
        listed: Listed::IfUsed(is_attached_vpc),
        duplicates: true,
        create_seconds: 60,
        delete_seconds: 60,
        permissions: &[
            Permission::to(When::List, &["ec2:DescribeTransitGatewayVpcAttachments"]),
            Permission::to(When::Create, &["ec2:CreateTransitGatewayVpcAttachment", "ec2:CreateTags"]),
            Permission::to(When::Create, &["iam:CreateServiceLinkedRole"]).perhaps(),
            Permission::to(When::Edit, &["ec2:ModifyTransitGatewayVpcAttachment"]).for_field("subnets"),
            Permission::to(When::Delete, &["ec2:DeleteTransitGatewayVpcAttachment"]),
        ],
        ..Kind::named("transit-gateway-attachment", Disturbs::Network)
    };
    type Edit = TransitAttachmentEdit;
    type Observed = ();

    fn diff(&self, live: &Live<Self>, changes: &mut Changes<TransitAttachmentEdit>) {
        let (Self { vpc, gateway, subnets, tags }, is) = (self, &live.spec);
        changes.field("vpc", vpc, &is.vpc).refuse("an attachment cannot move to another VPC");
        changes.field("gateway", gateway, &is.gateway).refuse("an attachment cannot move to another gateway");
        changes
            .field("subnets", subnets, &is.subnets)
            .takes(60)
            .edit(Disturbs::Network.when_reduced(subnets, &is.subnets), TransitAttachmentEdit::Subnets);
        changes.tags(tags, &live.tags, TransitAttachmentEdit::Tags);
    }

    fn references(&self) -> Vec<Used> {
        Used::each::<Subnet>(&self.subnets).chain([Used::of::<Vpc>(&self.vpc)]).collect()
    }
}

/// The transit gateways that a VPC is attached to, whoever attached it.
#[derive(Debug, Clone, Serialize)]
pub struct ListTransitGateways {
    pub vpc: String,
}

impl Request for ListTransitGateways {
    type Reply = BTreeSet<String>;
}
impl Query for ListTransitGateways {
    const NAME: &'static str = "ListTransitGateways";
}

/// A VPC's attachment to a virtual private gateway.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct VpnAttachment {
    pub vpc: String,
    pub gateway: String,
}

impl Resource for VpnAttachment {
    const KIND: Kind = Kind {
        claim: Claim::Part,
        listed: Listed::Never,
        create_seconds: 15,
        delete_seconds: 15,
        permissions: &[
            Permission::to(When::Read, &["ec2:DescribeVpnGateways"]),
            Permission::to(When::Create, &["ec2:AttachVpnGateway"]),
            Permission::to(When::Delete, &["ec2:DetachVpnGateway"]),
        ],
        ..Kind::named("vpn-gateway-attachment", Disturbs::Network)
    };
    type Edit = Infallible;
    type Observed = ();

    /// Both fields are the ID.
    fn diff(&self, _live: &Live<Self>, _changes: &mut Changes<Infallible>) {}

    fn natural_id(&self) -> Option<String> {
        Some(format!("{} {}", self.vpc, self.gateway))
    }

    fn references(&self) -> Vec<Used> {
        vec![Used::of::<Vpc>(&self.vpc)]
    }
}
