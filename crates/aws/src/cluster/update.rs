//! EKS's updates, for clusters, node groups and add-ons alike.

use aws_sdk_eks::operation::describe_update::builders::DescribeUpdateFluentBuilder;
use aws_sdk_eks::types::{ErrorDetail, Update, UpdateStatus};
use eksact_model::{Fault, Progress, Scope, Started};

use crate::Aws;
use crate::fault::{Called, required};

/// The update in an `Update…` call's reply.
pub(crate) fn started(update: Option<Update>, action: &str) -> Result<Started, Fault> {
    required(update.and_then(|update| update.id), action, "update ID").map(Started::Update)
}

impl Aws {
    /// `of` names the node group or add-on that the update belongs to, if any.
    pub(crate) async fn update_progress(
        &self,
        scope: &Scope,
        update: &str,
        of: impl FnOnce(DescribeUpdateFluentBuilder) -> DescribeUpdateFluentBuilder,
    ) -> Result<Progress, Fault> {
        const ACTION: &str = "eks:DescribeUpdate";
        let reply =
            of(self.eks().describe_update().name(&scope.cluster).update_id(update)).send().await.called(ACTION)?;
        let update = required(reply.update, ACTION, "update")?;
        Ok(match update.status() {
            Some(UpdateStatus::Successful) => Progress::Done,
            Some(UpdateStatus::Cancelled) => Progress::Failed("it was cancelled".to_owned()),
            Some(UpdateStatus::Failed) => {
                Progress::Failed(update.errors().iter().map(describe).collect::<Vec<_>>().join("; "))
            }
            _ => Progress::Running,
        })
    }
}

fn describe(error: &ErrorDetail) -> String {
    let code = error.error_code().map_or("Unknown", |code| code.as_str());
    let ids =
        if error.resource_ids().is_empty() { String::new() } else { format!(" ({})", error.resource_ids().join(", ")) };
    format!("{code}: {}{ids}", error.error_message().unwrap_or("no reason was given"))
}
