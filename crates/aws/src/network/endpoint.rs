use std::collections::BTreeSet;

use async_trait::async_trait;
use aws_sdk_ec2::types::{self, Filter, ResourceType, VpcEndpointType};
use eksact_model::resources::network::{
    EndpointEdit, EndpointService, FindEndpointService, ListEndpointServices, VpcEndpoint,
};
use eksact_model::{Call, Driver, Fault, FaultClass, Handler, Live, Scope, Started, Status, Tolerate};

use crate::Aws;
use crate::fault::{Called, first_refusal, required};
use crate::tagging::{filter, from_ec2, of_cluster, on_create};

impl Aws {
    pub(super) async fn vpc_endpoints(&self, filter: Filter) -> Result<Vec<Live<VpcEndpoint>>, Fault> {
        let pages = self.ec2().describe_vpc_endpoints().filters(filter).into_paginator();
        Ok(pages
            .items()
            .send()
            .try_collect()
            .await
            .called("ec2:DescribeVpcEndpoints")?
            .iter()
            .filter_map(read)
            .collect())
    }

    /// A refusal comes as an item of a successful reply (ec2:DeleteVpcEndpoints).
    pub(crate) async fn delete_vpc_endpoint(&self, id: &str) -> Result<(), Fault> {
        const ACTION: &str = "ec2:DeleteVpcEndpoints";
        let reply = self.ec2().delete_vpc_endpoints().vpc_endpoint_ids(id).send().await.called(ACTION)?;
        first_refusal(reply.unsuccessful(), ACTION).tolerate(FaultClass::NotFound).map(drop)
    }
}

fn read(endpoint: &types::VpcEndpoint) -> Option<Live<VpcEndpoint>> {
    // The model spells the states with a capital, and EC2 sends them without.
    let status = match endpoint.state()?.as_str().to_ascii_lowercase().as_str() {
        "deleted" => return None,
        "available" => Status::Ready,
        "deleting" => Status::Deleting,
        state @ ("failed" | "rejected" | "expired") => {
            Status::Failed(endpoint.failure_reason().unwrap_or(state).to_owned())
        }
        state => Status::Pending(state.to_owned()),
    };
    let tags = from_ec2(endpoint.tags());
    let spec = VpcEndpoint {
        vpc: endpoint.vpc_id.clone()?,
        service: endpoint.service_name.clone()?,
        route_tables: endpoint.route_table_ids().iter().cloned().collect(),
        subnets: endpoint.subnet_ids().iter().cloned().collect(),
        security_groups: endpoint.groups().iter().filter_map(|group| group.group_id.clone()).collect(),
        tags: tags.clone(),
    };
    Some(Live { id: endpoint.vpc_endpoint_id.clone()?, spec, observed: (), tags, status })
}

/// Those of `these` that `others` lacks, or `None` if there are none.
pub(super) fn beyond(these: &BTreeSet<String>, others: &BTreeSet<String>) -> Option<Vec<String>> {
    Some(these.difference(others).cloned().collect::<Vec<_>>()).filter(|ids| !ids.is_empty())
}

#[async_trait]
impl Driver<VpcEndpoint> for Aws {
    async fn list(&self, scope: &Scope) -> Result<Vec<Live<VpcEndpoint>>, Fault> {
        self.vpc_endpoints(of_cluster(scope)).await
    }

    async fn get(&self, _: &Scope, id: &str) -> Result<Option<Live<VpcEndpoint>>, Fault> {
        Ok(self.vpc_endpoints(filter("vpc-endpoint-id", id)).await?.pop())
    }

    async fn create(&self, call: &Call, wanted: &VpcEndpoint) -> Result<String, Fault> {
        const ACTION: &str = "ec2:CreateVpcEndpoint";
        let (is_interface, none) = (wanted.route_tables.is_empty(), BTreeSet::new());
        let request = self
            .ec2()
            .create_vpc_endpoint()
            .vpc_id(&wanted.vpc)
            .service_name(&wanted.service)
            .vpc_endpoint_type(if is_interface { VpcEndpointType::Interface } else { VpcEndpointType::Gateway })
            .set_private_dns_enabled(is_interface.then_some(true))
            .set_route_table_ids(beyond(&wanted.route_tables, &none))
            .set_subnet_ids(beyond(&wanted.subnets, &none))
            .set_security_group_ids(beyond(&wanted.security_groups, &none))
            .set_tag_specifications(on_create(ResourceType::VpcEndpoint, call, &wanted.tags))
            .client_token(&call.token);
        required(
            request.send().await.called(ACTION)?.vpc_endpoint.and_then(|made| made.vpc_endpoint_id),
            ACTION,
            "VpcEndpointId",
        )
    }

    async fn edit(
        &self,
        _: &Call,
        live: &Live<VpcEndpoint>,
        wanted: &VpcEndpoint,
        edit: &EndpointEdit,
    ) -> Result<Started, Fault> {
        if let EndpointEdit::Tags(tags) = edit {
            return self.edit_ec2_tags(&live.id, tags).await;
        }
        let is = &live.spec;
        let request = self
            .ec2()
            .modify_vpc_endpoint()
            .vpc_endpoint_id(&live.id)
            .set_add_route_table_ids(beyond(&wanted.route_tables, &is.route_tables))
            .set_remove_route_table_ids(beyond(&is.route_tables, &wanted.route_tables))
            .set_add_subnet_ids(beyond(&wanted.subnets, &is.subnets))
            .set_remove_subnet_ids(beyond(&is.subnets, &wanted.subnets))
            .set_add_security_group_ids(beyond(&wanted.security_groups, &is.security_groups))
            .set_remove_security_group_ids(beyond(&is.security_groups, &wanted.security_groups));
        request.send().await.called("ec2:ModifyVpcEndpoint").map(|_| Started::Done)
    }

    async fn delete(&self, _: &Scope, live: &Live<VpcEndpoint>) -> Result<(), Fault> {
        self.delete_vpc_endpoint(&live.id).await
    }
}

#[async_trait]
impl Handler<ListEndpointServices> for Aws {
    async fn handle(&self, _: &Scope, request: &ListEndpointServices) -> Result<Vec<String>, Fault> {
        let endpoints = self.vpc_endpoints(filter("vpc-id", &request.vpc)).await?;
        Ok(endpoints
            .into_iter()
            .filter(|endpoint| endpoint.status == Status::Ready)
            .map(|endpoint| endpoint.spec.service)
            .collect())
    }
}

#[async_trait]
impl Handler<FindEndpointService> for Aws {
    async fn handle(
        &self,
        scope: &Scope,
        FindEndpointService(service): &FindEndpointService,
    ) -> Result<Option<EndpointService>, Fault> {
        // In China most names start with `cn.`, and some do not.
        let name = format!("com.amazonaws.{}.{service}", scope.region);
        let names = Filter::builder().name("service-name").values(format!("cn.{name}")).values(name).build();
        let mut token = None;
        loop {
            let request = self.ec2().describe_vpc_endpoint_services().filters(names.clone()).set_next_token(token);
            let reply = request.send().await.called("ec2:DescribeVpcEndpointServices")?;
            let mut details = reply.service_details.into_iter().flatten();
            let found =
                details.find_map(|it| Some(EndpointService { name: it.service_name?, zones: it.availability_zones? }));
            token = reply.next_token;
            if found.is_some() || token.is_none() {
                return Ok(found);
            }
        }
    }
}
