use async_trait::async_trait;
use eksact_model::resources::cluster::{LogGroup, LogGroupEdit};
use eksact_model::{Call, Driver, Fault, FaultClass, Live, Scope, Started, Status, Tags};

use crate::Aws;
use crate::fault::Called;

/// It gets no tags of ours: it outlives the cluster, so it is never ours to delete.
#[async_trait]
impl Driver<LogGroup> for Aws {
    async fn get(&self, _: &Scope, name: &str) -> Result<Option<Live<LogGroup>>, Fault> {
        let pages = self.logs().describe_log_groups().log_group_name_prefix(name).into_paginator();
        let groups = pages.items().send().try_collect().await.called("logs:DescribeLogGroups")?;
        Ok(groups.into_iter().find(|group| group.log_group_name() == Some(name)).map(|group| {
            let spec = LogGroup { name: name.to_owned(), retention_days: group.retention_in_days };
            Live { id: name.to_owned(), spec, observed: (), tags: Tags::new(), status: Status::Ready }
        }))
    }

    async fn create(&self, _: &Call, wanted: &LogGroup) -> Result<String, Fault> {
        self.logs()
            .create_log_group()
            .log_group_name(&wanted.name)
            .send()
            .await
            .called("logs:CreateLogGroup")
            .map(|_| wanted.name.clone())
    }

    async fn edit(&self, _: &Call, live: &Live<LogGroup>, _: &LogGroup, edit: &LogGroupEdit) -> Result<Started, Fault> {
        let request = self.logs().put_retention_policy().log_group_name(&live.id).retention_in_days(edit.days);
        request.send().await.called("logs:PutRetentionPolicy").map(|_| Started::Done)
    }

    async fn delete(&self, _: &Scope, live: &Live<LogGroup>) -> Result<(), Fault> {
        Err(Fault::new(
            FaultClass::Rejected,
            "logs:DeleteLogGroup",
            format!("eksact never deletes logs, such as {}", live.id),
        ))
    }
}
