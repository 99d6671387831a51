use async_trait::async_trait;
use aws_sdk_ec2::types::{
    self, AttributeBooleanValue, Filter, ResourceType, VpcAttributeName, VpcCidrBlockStateCode, VpcState,
};
use eksact_model::resources::network::{ListEndpointServices, Vpc, VpcBlocks, VpcEdit};
use eksact_model::{Call, Driver, Fault, FaultClass, Handler, Live, Scope, Started, Status, Tolerate};
use futures::future::try_join_all;

use crate::Aws;
use crate::fault::{Called, required};
use crate::tagging::{filter, from_ec2, of_cluster, on_create};

const DESCRIBE: &str = "ec2:DescribeVpcs";

impl Aws {
    async fn vpcs(&self, filter: Filter) -> Result<Vec<Live<Vpc>>, Fault> {
        let found = self
            .ec2()
            .describe_vpcs()
            .filters(filter)
            .into_paginator()
            .items()
            .send()
            .try_collect()
            .await
            .called(DESCRIBE)?;
        Ok(try_join_all(found.iter().map(|vpc| self.read_vpc(vpc))).await?.into_iter().flatten().collect())
    }

    /// `None` if it has gone since it was listed.
    async fn read_vpc(&self, vpc: &types::Vpc) -> Result<Option<Live<Vpc>>, Fault> {
        let id = required(vpc.vpc_id(), DESCRIBE, "VpcId")?;
        let attribute = |name| async move {
            let reply = self.ec2().describe_vpc_attribute().vpc_id(id).attribute(name).send().await;
            reply.called("ec2:DescribeVpcAttribute").tolerate(FaultClass::NotFound)
        };
        let both = futures::try_join!(
            attribute(VpcAttributeName::EnableDnsSupport),
            attribute(VpcAttributeName::EnableDnsHostnames)
        )?;
        let (Some(support), Some(hostnames)) = both else { return Ok(None) };
        let is_on = |value: Option<AttributeBooleanValue>| value.and_then(|value| value.value) == Some(true);

        let cidr = required(vpc.cidr_block().and_then(|cidr| cidr.parse().ok()), DESCRIBE, "CidrBlock")?;
        let associated = vpc.cidr_block_association_set().iter().filter(|block| {
            block.cidr_block_state().and_then(|state| state.state()) == Some(&VpcCidrBlockStateCode::Associated)
        });
        let secondary = associated.filter_map(|block| block.cidr_block()?.parse().ok()).filter(|block| *block != cidr);
        let tags = from_ec2(vpc.tags());
        let (dns_support, dns_hostnames) = (is_on(support.enable_dns_support), is_on(hostnames.enable_dns_hostnames));
        Ok(Some(Live {
            id: id.to_owned(),
            spec: Vpc { cidr, dns_support, dns_hostnames, tags: tags.clone() },
            observed: VpcBlocks { cidrs: std::iter::once(cidr).chain(secondary).collect() },
            tags,
            status: if vpc.state() == Some(&VpcState::Pending) {
                Status::Pending("pending".into())
            } else {
                Status::Ready
            },
        }))
    }
}

#[async_trait]
impl Driver<Vpc> for Aws {
    async fn list(&self, scope: &Scope) -> Result<Vec<Live<Vpc>>, Fault> {
        self.vpcs(of_cluster(scope)).await
    }

    async fn get(&self, _: &Scope, id: &str) -> Result<Option<Live<Vpc>>, Fault> {
        Ok(self.vpcs(filter("vpc-id", id)).await?.pop())
    }

    async fn create(&self, call: &Call, wanted: &Vpc) -> Result<String, Fault> {
        const ACTION: &str = "ec2:CreateVpc";
        let request = self.ec2_once().create_vpc().cidr_block(wanted.cidr.to_string());
        let reply =
            request.tag_specifications(on_create(ResourceType::Vpc, call, &wanted.tags)).send().await.called(ACTION)?;
        required(reply.vpc.and_then(|vpc| vpc.vpc_id), ACTION, "VpcId")
    }

    async fn edit(&self, _: &Call, live: &Live<Vpc>, wanted: &Vpc, edit: &VpcEdit) -> Result<Started, Fault> {
        let modify = self.ec2().modify_vpc_attribute().vpc_id(&live.id);
        let value = |on| AttributeBooleanValue::builder().value(on).build();
        let modify = match edit {
            VpcEdit::DnsSupport => modify.enable_dns_support(value(wanted.dns_support)),
            VpcEdit::DnsHostnames => modify.enable_dns_hostnames(value(wanted.dns_hostnames)),
            VpcEdit::Tags(tags) => return self.edit_ec2_tags(&live.id, tags).await,
        };
        modify.send().await.called("ec2:ModifyVpcAttribute").map(|_| Started::Done)
    }

    async fn delete(&self, _: &Scope, live: &Live<Vpc>) -> Result<(), Fault> {
        self.ec2().delete_vpc().vpc_id(&live.id).send().await.called("ec2:DeleteVpc").map(drop)
    }
}

#[async_trait]
impl Handler<ListEndpointServices> for Aws {
    async fn handle(&self, _: &Scope, request: &ListEndpointServices) -> Result<Vec<String>, Fault> {
        let pages = self.ec2().describe_vpc_endpoints().filters(filter("vpc-id", &request.vpc)).into_paginator();
        let endpoints = pages.items().send().try_collect().await.called("ec2:DescribeVpcEndpoints")?;
        // The model spells the state with a capital, and EC2 sends it without.
        let works = |endpoint: &types::VpcEndpoint| {
            endpoint.state().is_some_and(|state| state.as_str().eq_ignore_ascii_case("available"))
        };
        Ok(endpoints.into_iter().filter(works).filter_map(|endpoint| endpoint.service_name).collect())
    }
}
