//! Why nodes do not join. It only explains a wait, so a read that fails here is passed over.

use async_trait::async_trait;
use aws_sdk_autoscaling::types::{AutoScalingGroup, ScalingActivityStatusCode};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use eksact_model::resources::nodes::{self, Console, DiagnoseNodes, Diagnosis, FailedLaunch};
use eksact_model::{Fault, Handler, Scope};
use jiff::Timestamp;

use super::{count, signed};
use crate::Aws;

/// The text without its colours, which systemd puts in the middle of its lines, or any other control character.
fn plain(text: &str) -> String {
    let mut pieces = text.split("\u{1b}[");
    let first = pieces.next().unwrap_or_default();
    let rest = pieces.map(|piece| piece.split_once(|c: char| c.is_ascii_alphabetic()).map_or("", |(_, after)| after));
    std::iter::once(first).chain(rest).flat_map(str::chars).filter(|c| *c == '\n' || !c.is_control()).collect()
}

impl Aws {
    pub(super) async fn diagnose(&self, group: &AutoScalingGroup, joined: &[String]) -> Diagnosis {
        let (failed_launch, console) = futures::join!(self.failed_launch(group), self.console(group, joined));
        Diagnosis { failed_launch, console }
    }

    async fn failed_launch(&self, group: &AutoScalingGroup) -> Option<FailedLaunch> {
        const LATEST: u32 = 20;
        let states = group.instances().iter().filter_map(|instance| Some(instance.lifecycle_state()?.as_str()));
        if states.filter(|state| *state == "InService" || state.starts_with("Pending")).count()
            >= count(group.desired_capacity)? as usize
        {
            return None;
        }
        let describe =
            self.autoscaling().describe_scaling_activities().auto_scaling_group_name(group.auto_scaling_group_name()?);
        let reply = describe.max_records(signed(LATEST)).send().await.ok()?;
        // A launch that EC2 accepts and then ends, as over a KMS key, is cancelled and not failed.
        let mut launches =
            reply.activities().iter().filter(|it| it.description().is_none_or(|it| it.starts_with("Launching")));
        let failed = launches.next().filter(|activity| {
            matches!(
                activity.status_code(),
                Some(ScalingActivityStatusCode::Failed | ScalingActivityStatusCode::Cancelled)
            )
        })?;
        let at = failed.start_time().and_then(|time| Timestamp::from_nanosecond(time.as_nanos()).ok());
        let has_alternatives = group.vpc_zone_identifier().is_some_and(|subnets| subnets.contains(','));
        Some(FailedLaunch { at, message: failed.status_message()?.to_owned(), has_alternatives })
    }

    async fn console(&self, group: &AutoScalingGroup, joined: &[String]) -> Option<Console> {
        let mut ids = group.instances().iter().filter_map(|instance| instance.instance_id.clone());
        let instance = ids.find(|id| !joined.contains(id))?;
        // The buffered output lags by minutes, but only Nitro instances give the latest (ec2:GetConsoleOutput).
        let request = self.ec2().get_console_output().instance_id(&instance);
        let output = match request.clone().latest(true).send().await {
            Ok(reply) => reply.output?,
            Err(_) => request.send().await.ok()?.output?,
        };
        let bytes = STANDARD.decode(output.split_whitespace().collect::<String>()).ok()?;
        let text = plain(&String::from_utf8_lossy(&bytes));
        (!text.trim().is_empty()).then_some(Console { instance, text })
    }

    async fn group_beneath(&self, scope: &Scope, request: &DiagnoseNodes) -> Option<AutoScalingGroup> {
        let generation = &request.nodes.generation;
        if request.nodes.managed {
            return self.auto_scaling_group_beneath(scope, generation).await.ok()?;
        }
        let name = if request.nodes.members.is_some() {
            // Another tool named it.
            generation.clone()
        } else {
            nodes::AutoScalingGroup::name_for(scope, generation)
        };
        self.auto_scaling_group(&name).await.ok()?
    }
}

#[async_trait]
impl Handler<DiagnoseNodes> for Aws {
    async fn handle(&self, scope: &Scope, request: &DiagnoseNodes) -> Result<Diagnosis, Fault> {
        Ok(match self.group_beneath(scope, request).await {
            Some(group) => self.diagnose(&group, &request.joined).await,
            None => Diagnosis::default(),
        })
    }
}
