use std::convert::Infallible;

use async_trait::async_trait;
use aws_sdk_ec2::types::{VpcCidrBlockAssociation, VpcCidrBlockStateCode};
use eksact_model::resources::pods::VpcBlock;
use eksact_model::{Call, Driver, Fault, FaultClass, Live, Resource, Scope, Started, Status, Tags};

use crate::Aws;
use crate::fault::Called;
use crate::tagging::filter;

/// EC2 goes on listing a block that is disassociated or has failed, which holds no addresses.
fn read(vpc: &str, association: &VpcCidrBlockAssociation) -> Option<Live<VpcBlock>> {
    let state = association.cidr_block_state()?;
    let status = match state.state()? {
        VpcCidrBlockStateCode::Associated => Status::Ready,
        VpcCidrBlockStateCode::Associating => Status::Pending("associating".to_owned()),
        VpcCidrBlockStateCode::Disassociating => Status::Deleting,
        VpcCidrBlockStateCode::Failing => Status::Failed(state.status_message().unwrap_or("failing").to_owned()),
        _ => return None,
    };
    let spec = VpcBlock { vpc: vpc.to_owned(), cidr: association.cidr_block()?.parse().ok()? };
    Some(Live {
        id: spec.natural_id()?,
        spec,
        observed: association.association_id.clone()?,
        tags: Tags::new(),
        status,
    })
}

#[async_trait]
impl Driver<VpcBlock> for Aws {
    async fn get(&self, _: &Scope, id: &str) -> Result<Option<Live<VpcBlock>>, Fault> {
        let vpc = id.split(' ').next().unwrap_or(id);
        let pages = self.ec2().describe_vpcs().filters(filter("vpc-id", vpc)).into_paginator();
        let found = pages.items().send().try_collect().await.called("ec2:DescribeVpcs")?;
        let associations = found.iter().flat_map(|found| found.cidr_block_association_set());
        Ok(associations.filter_map(|association| read(vpc, association)).find(|block| block.id == id))
    }

    async fn create(&self, _: &Call, wanted: &VpcBlock) -> Result<String, Fault> {
        let request = self.ec2().associate_vpc_cidr_block().vpc_id(&wanted.vpc).cidr_block(wanted.cidr.to_string());
        match request.send().await.called("ec2:AssociateVpcCidrBlock") {
            // The call has no token, so a repeat conflicts with the first try.
            Err(fault) if fault.has_code("CidrConflict") => Err(Fault { class: FaultClass::Exists, ..fault }),
            reply => reply.map(|_| wanted.natural_id().unwrap_or_default()),
        }
    }

    async fn edit(&self, _: &Call, _: &Live<VpcBlock>, _: &VpcBlock, edit: &Infallible) -> Result<Started, Fault> {
        match *edit {}
    }

    async fn delete(&self, _: &Scope, live: &Live<VpcBlock>) -> Result<(), Fault> {
        let request = self.ec2().disassociate_vpc_cidr_block().association_id(&live.observed);
        request.send().await.called("ec2:DisassociateVpcCidrBlock").map(drop)
    }
}
