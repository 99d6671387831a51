//! What follows the last step of `apply` and `create cluster`.

use eksact::{Config, ErrorKind, Outcome, Verification};
use serde_json::json;

use super::verify;
use crate::execution::{Execution, Finished};
use crate::failure::Failure;
use crate::kubeconfig::{self, Destination, Written};
use crate::streams::style;

/// The keys that [`AfterApply::conclude`] adds to the report.
pub const KEYS: &[&str] = &["kubeconfig", "verification"];

/// Writes the kubeconfig and verifies the cluster, once a run has ended.
pub struct AfterApply {
    /// `None` after a run of only a part of the file, which the cluster is not meant to match yet.
    pub config: Option<Config>,
    pub kubeconfig: Option<Destination>,
    pub aws_only: bool,
}

/// What has been done so far, which is reported even if the rest fails.
#[derive(Default)]
struct Results {
    kubeconfig: Option<Written>,
    verification: Option<Verification>,
}

impl AfterApply {
    pub async fn conclude(&self, execution: &Execution<'_>, mut finished: Finished) -> Result<(), Failure> {
        let mut results = Results::default();
        if finished.failure.is_none() {
            execution.output.say(&if execution.plan.is_empty() { String::new() } else { finished.summary() + "\n" })?;
            finished.failure = self.run(execution, &finished.outcome, &mut results).await.err();
        } else if finished.outcome.error.as_ref().is_some_and(|error| error.kind() == ErrorKind::Unhealthy) {
            // The kubeconfig and the checks help to find the cause. The run's own failure says more than theirs would.
            let _ = self.run(execution, &finished.outcome, &mut results).await;
        }
        let Results { kubeconfig, verification } = results;
        execution.conclude(finished, [("kubeconfig", json!(kubeconfig)), ("verification", json!(verification))])
    }

    /// The kubeconfig comes first: it is what the user needs to look into a check that fails.
    async fn run(&self, execution: &Execution<'_>, outcome: &Outcome, results: &mut Results) -> Result<(), Failure> {
        let Execution { cloud, plan, output, .. } = execution;
        if let Some(destination) = &self.kubeconfig {
            results.kubeconfig = Some(kubeconfig::write(cloud, &plan.cluster, destination).await?);
        }
        let Some(config) = &self.config else { return Ok(()) };
        let verification = verify::verify(cloud, config, self.aws_only, *output, Some(outcome)).await?;
        if let Some(Written { path, context, kubectl }) = results.kubeconfig.as_ref().filter(|_| cloud.has_kubernetes())
        {
            let next = style().bold().apply_to(format!("{kubectl} get nodes"));
            output.say(&format!("\nWrote the context {context} to {path}. Next:\n\n  {next}"))?;
        }
        verify::verdict(results.verification.insert(verification))
    }
}
