use std::collections::BTreeSet;
use std::convert::Infallible;

use async_trait::async_trait;
use aws_sdk_ec2::types::{
    AttachmentStatus, Filter, ResourceType, TransitGatewayAttachmentState as State, TransitGatewayVpcAttachment,
};
use eksact_model::resources::network::{ListTransitGateways, TransitAttachment, TransitAttachmentEdit, VpnAttachment};
use eksact_model::{Call, Driver, Fault, Handler, Live, Resource, Scope, Started, Status, Tags};

use super::endpoint::beyond;
use crate::Aws;
use crate::fault::{Called, required};
use crate::tagging::{filter, from_ec2, of_cluster, on_create};

fn read(attachment: &TransitGatewayVpcAttachment) -> Option<Live<TransitAttachment>> {
    let status = match attachment.state()? {
        State::Deleted | State::Failed | State::Rejected => return None,
        State::Available => Status::Ready,
        State::Deleting => Status::Deleting,
        State::PendingAcceptance => Status::Pending("the gateway's owner has yet to accept it".to_owned()),
        state => Status::Pending(state.as_str().to_owned()),
    };
    let tags = from_ec2(attachment.tags());
    let spec = TransitAttachment {
        vpc: attachment.vpc_id.clone()?,
        gateway: attachment.transit_gateway_id.clone()?,
        subnets: attachment.subnet_ids().iter().cloned().collect(),
        tags: tags.clone(),
    };
    Some(Live { id: attachment.transit_gateway_attachment_id.clone()?, spec, observed: (), tags, status })
}

impl Aws {
    async fn transit_attachments(&self, filter: Filter) -> Result<Vec<Live<TransitAttachment>>, Fault> {
        let pages = self.ec2().describe_transit_gateway_vpc_attachments().filters(filter).into_paginator();
        let found = pages.items().send().try_collect().await.called("ec2:DescribeTransitGatewayVpcAttachments")?;
        Ok(found.iter().filter_map(read).collect())
    }
}

#[async_trait]
impl Handler<ListTransitGateways> for Aws {
    async fn handle(&self, _: &Scope, query: &ListTransitGateways) -> Result<BTreeSet<String>, Fault> {
        let found = self.transit_attachments(filter("vpc-id", &query.vpc)).await?;
        Ok(found.into_iter().filter(|it| it.status != Status::Deleting).map(|it| it.spec.gateway).collect())
    }
}

#[async_trait]
impl Driver<TransitAttachment> for Aws {
    async fn list(&self, scope: &Scope) -> Result<Vec<Live<TransitAttachment>>, Fault> {
        self.transit_attachments(of_cluster(scope)).await
    }

    async fn get(&self, _: &Scope, id: &str) -> Result<Option<Live<TransitAttachment>>, Fault> {
        Ok(self.transit_attachments(filter("transit-gateway-attachment-id", id)).await?.pop())
    }

    async fn create(&self, call: &Call, wanted: &TransitAttachment) -> Result<String, Fault> {
        const ACTION: &str = "ec2:CreateTransitGatewayVpcAttachment";
        let request = self
            .ec2_once()
            .create_transit_gateway_vpc_attachment()
            .transit_gateway_id(&wanted.gateway)
            .vpc_id(&wanted.vpc)
            .set_subnet_ids(Some(wanted.subnets.iter().cloned().collect()))
            .set_tag_specifications(on_create(ResourceType::TransitGatewayAttachment, call, &wanted.tags));
        let made = request.send().await.called(ACTION)?.transit_gateway_vpc_attachment;
        required(made.and_then(|made| made.transit_gateway_attachment_id), ACTION, "TransitGatewayAttachmentId")
    }

    async fn edit(
        &self,
        _: &Call,
        live: &Live<TransitAttachment>,
        wanted: &TransitAttachment,
        edit: &TransitAttachmentEdit,
    ) -> Result<Started, Fault> {
        if let TransitAttachmentEdit::Tags(tags) = edit {
            return self.edit_ec2_tags(&live.id, tags).await;
        }
        let request = self
            .ec2()
            .modify_transit_gateway_vpc_attachment()
            .transit_gateway_attachment_id(&live.id)
            .set_add_subnet_ids(beyond(&wanted.subnets, &live.spec.subnets))
            .set_remove_subnet_ids(beyond(&live.spec.subnets, &wanted.subnets));
        request.send().await.called("ec2:ModifyTransitGatewayVpcAttachment").map(|_| Started::Done)
    }

    async fn delete(&self, _: &Scope, live: &Live<TransitAttachment>) -> Result<(), Fault> {
        let request = self.ec2().delete_transit_gateway_vpc_attachment().transit_gateway_attachment_id(&live.id);
        request.send().await.called("ec2:DeleteTransitGatewayVpcAttachment").map(drop)
    }
}

#[async_trait]
impl Driver<VpnAttachment> for Aws {
    async fn get(&self, _: &Scope, id: &str) -> Result<Option<Live<VpnAttachment>>, Fault> {
        let Some((vpc, gateway)) = id.split_once(' ') else { return Ok(None) };
        let request = self.ec2().describe_vpn_gateways().filters(filter("vpn-gateway-id", gateway));
        let reply = request.send().await.called("ec2:DescribeVpnGateways")?;
        let attachments = reply.vpn_gateways().iter().flat_map(|gateway| gateway.vpc_attachments());
        let status = attachments.filter(|it| it.vpc_id() == Some(vpc)).find_map(|it| match it.state()? {
            AttachmentStatus::Attached => Some(Status::Ready),
            AttachmentStatus::Attaching => Some(Status::Pending("attaching".to_owned())),
            AttachmentStatus::Detaching => Some(Status::Deleting),
            _ => None,
        });
        let spec = VpnAttachment { vpc: vpc.to_owned(), gateway: gateway.to_owned() };
        Ok(status.map(|status| Live { id: id.to_owned(), spec, observed: (), tags: Tags::new(), status }))
    }

    async fn create(&self, _: &Call, wanted: &VpnAttachment) -> Result<String, Fault> {
        let request = self.ec2().attach_vpn_gateway().vpn_gateway_id(&wanted.gateway).vpc_id(&wanted.vpc);
        request.send().await.called("ec2:AttachVpnGateway").map(|_| wanted.natural_id().unwrap_or_default())
    }

    async fn edit(
        &self,
        _: &Call,
        _: &Live<VpnAttachment>,
        _: &VpnAttachment,
        edit: &Infallible,
    ) -> Result<Started, Fault> {
        match *edit {}
    }

    async fn delete(&self, _: &Scope, live: &Live<VpnAttachment>) -> Result<(), Fault> {
        let request = self.ec2().detach_vpn_gateway().vpn_gateway_id(&live.spec.gateway).vpc_id(&live.spec.vpc);
        request.send().await.called("ec2:DetachVpnGateway").map(drop)
    }
}
