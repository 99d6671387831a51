use async_trait::async_trait;
use aws_sdk_ec2::types::{self, FlowLogsResourceType, LogDestinationType, ResourceType};
use eksact_model::resources::network::FlowLog;
use eksact_model::{Call, Driver, Fault, Live, Resource, Scope, Started, Status, TagEdit};

use crate::Aws;
use crate::fault::{Called, first_refusal};
use crate::tagging::{filter, from_ec2, on_create};

fn read(log: &types::FlowLog) -> Option<Live<FlowLog>> {
    let tags = from_ec2(log.tags());
    let spec = FlowLog {
        vpc: log.resource_id.clone()?,
        traffic_type: log.traffic_type()?.as_str().to_owned(),
        destination: log.log_group_name().or(log.log_destination())?.to_owned(),
        role: log.deliver_logs_permission_arn.clone(),
        tags: tags.clone(),
    };
    Some(Live { id: spec.natural_id()?, spec, observed: log.flow_log_id.clone()?, tags, status: Status::Ready })
}

#[async_trait]
impl Driver<FlowLog> for Aws {
    async fn get(&self, _: &Scope, id: &str) -> Result<Option<Live<FlowLog>>, Fault> {
        let vpc = id.split(' ').next().unwrap_or(id);
        let pages = self.ec2().describe_flow_logs().filter(filter("resource-id", vpc)).into_paginator();
        let found = pages.items().send().try_collect().await.called("ec2:DescribeFlowLogs")?;
        Ok(found.iter().filter_map(read).find(|log| log.id == id))
    }

    async fn create(&self, call: &Call, wanted: &FlowLog) -> Result<String, Fault> {
        const ACTION: &str = "ec2:CreateFlowLogs";
        let request = self
            .ec2()
            .create_flow_logs()
            .resource_type(FlowLogsResourceType::Vpc)
            .resource_ids(&wanted.vpc)
            .traffic_type(wanted.traffic_type.as_str().into())
            .set_tag_specifications(on_create(ResourceType::VpcFlowLog, call, &wanted.tags))
            .client_token(&call.token);
        let request = match &wanted.role {
            Some(role) => request.log_group_name(&wanted.destination).deliver_logs_permission_arn(role),
            None => request.log_destination_type(LogDestinationType::S3).log_destination(&wanted.destination),
        };
        first_refusal(request.send().await.called(ACTION)?.unsuccessful(), ACTION)?;
        Ok(wanted.natural_id().unwrap_or_default())
    }

    async fn edit(&self, _: &Call, live: &Live<FlowLog>, _: &FlowLog, tags: &TagEdit) -> Result<Started, Fault> {
        self.edit_ec2_tags(&live.observed, tags).await
    }

    async fn delete(&self, _: &Scope, live: &Live<FlowLog>) -> Result<(), Fault> {
        const ACTION: &str = "ec2:DeleteFlowLogs";
        let reply = self.ec2().delete_flow_logs().flow_log_ids(&live.observed).send().await.called(ACTION)?;
        first_refusal(reply.unsuccessful(), ACTION)
    }
}
