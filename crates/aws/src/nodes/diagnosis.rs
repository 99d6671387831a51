//! Why nodes do not join. It only adds to an error, so a read that fails here is passed over.

use async_trait::async_trait;
use aws_sdk_autoscaling::types::{AutoScalingGroup, ScalingActivityStatusCode};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use eksact_model::resources::nodes::{self, DiagnoseNodes};
use eksact_model::{Fault, Handler, Scope};

use super::node_group::auto_scaling_name;
use crate::Aws;

const CONSOLE_LINES: usize = 8;

impl Aws {
    pub(super) async fn diagnose(&self, group: &AutoScalingGroup) -> Vec<String> {
        let (launch, console) = futures::join!(self.failed_launch(group), self.console_tail(group));
        launch.into_iter().chain(console).collect()
    }

    async fn failed_launch(&self, group: &AutoScalingGroup) -> Option<String> {
        let describe =
            self.autoscaling().describe_scaling_activities().auto_scaling_group_name(group.auto_scaling_group_name()?);
        let reply = describe.max_records(20).send().await.ok()?;
        let failed = reply
            .activities()
            .iter()
            .find(|activity| activity.status_code() == Some(&ScalingActivityStatusCode::Failed))?;
        Some(format!("Auto Scaling reports: {}", failed.status_message()?))
    }

    async fn console_tail(&self, group: &AutoScalingGroup) -> Option<String> {
        let id = group.instances().first()?.instance_id()?;
        // The buffered output lags by minutes, but only Nitro instances give the latest (ec2:GetConsoleOutput).
        let request = self.ec2().get_console_output().instance_id(id);
        let output = match request.clone().latest(true).send().await {
            Ok(reply) => reply.output?,
            Err(_) => request.send().await.ok()?.output?,
        };
        let bytes = STANDARD.decode(output.split_whitespace().collect::<String>()).ok()?;
        let text: String = String::from_utf8_lossy(&bytes).chars().filter(|c| *c == '\n' || !c.is_control()).collect();
        let mut tail: Vec<&str> =
            text.lines().rev().filter(|line| !line.trim().is_empty()).take(CONSOLE_LINES).collect();
        tail.reverse();
        (!tail.is_empty()).then(|| format!("the console of {id} ends:\n  {}", tail.join("\n  ")))
    }

    async fn group_beneath(&self, scope: &Scope, request: &DiagnoseNodes) -> Option<AutoScalingGroup> {
        let generation = &request.0.generation;
        let name = if request.0.managed {
            auto_scaling_name(&self.node_group(scope, generation).await.ok()??)?.to_owned()
        } else {
            nodes::AutoScalingGroup::name_for(scope, generation)
        };
        self.auto_scaling_group(&name).await.ok()?
    }
}

#[async_trait]
impl Handler<DiagnoseNodes> for Aws {
    async fn handle(&self, scope: &Scope, request: &DiagnoseNodes) -> Result<Vec<String>, Fault> {
        Ok(match self.group_beneath(scope, request).await {
            Some(group) => self.diagnose(&group).await,
            None => Vec::new(),
        })
    }
}
