//! `eksact apply`.

use std::path::{Path, PathBuf};

use clap::Args;
use eksact::{Approval, Config, Goal, Verification};
use serde_json::json;

use super::plan::Reach;
use super::verify;
use crate::cloud::{Cloud, CloudArgs};
use crate::execution::{Execution, Output, Timeouts};
use crate::failure::Failure;
use crate::input::FileArgs;
use crate::kubeconfig::{self, Written};
use crate::render::summary::Framing;
use crate::streams::style;

#[derive(Debug, Args)]
pub struct Apply {
    #[command(flatten)]
    file: FileArgs,
    /// Do not ask for confirmation
    #[arg(short, long)]
    yes: bool,
    /// Do no more than this plan, saved by `plan --out`, shows
    #[arg(long, value_name = "PLAN")]
    plan: Option<PathBuf>,
    #[command(flatten)]
    reach: Reach,
    /// Let the file's beforeNodes commands run on this machine
    #[arg(long)]
    allow_commands: bool,
    /// The kubeconfig to add the cluster to [default: the first in KUBECONFIG, or ~/.kube/config]
    #[arg(long, value_name = "PATH")]
    kubeconfig: Option<PathBuf>,
    #[command(flatten)]
    timeouts: Timeouts,
    #[command(flatten)]
    output: Output,
}

/// The goal of a file, or all of its errors.
pub fn goal(config: &Config) -> Result<Goal, Failure> {
    Goal::apply(config).map_err(|error| Failure::from(error).about(Some(config)))
}

impl Apply {
    pub async fn run(self, cloud: CloudArgs) -> Result<(), Failure> {
        let config = self.file.read()?;
        let goal = goal(&config)?;
        cloud.agree_with(&goal)?;
        let mut options = self.timeouts.options();
        options.allow_commands = self.allow_commands;
        options.approval = self.plan.as_deref().map(saved_plan).transpose()?;
        let mut reach = self.reach.options();
        reach.prune |= options.approval.as_ref().is_some_and(Approval::prunes);

        let cloud = cloud.open().await?;
        let kubeconfig = kubeconfig::choose(&cloud, self.kubeconfig.clone())?;
        let plan = cloud.plan(goal, reach).await?;
        let mut execution =
            Execution { cloud: &cloud, plan: &plan, framing: Framing::Change, output: self.output, options };
        execution.show()?;
        if !self.yes {
            execution.confirm().await?;
        }
        let mut finished = execution.run().await;
        let mut ending = Ending::default();
        if finished.failure.is_none() {
            self.output.say(&if plan.is_empty() { String::new() } else { finished.summary() + "\n" })?;
            finished.failure = self.end(&cloud, &config, &kubeconfig, &mut ending).await.err();
        }
        let Ending { kubeconfig, verification } = ending;
        execution.conclude(finished, [("kubeconfig", json!(kubeconfig)), ("verification", json!(verification))])
    }

    /// The kubeconfig comes first: it is what the user needs to look into a check that fails.
    async fn end(&self, cloud: &Cloud, config: &Config, path: &Path, ending: &mut Ending) -> Result<(), Failure> {
        let written = ending.kubeconfig.insert(kubeconfig::write(cloud, &config.cluster()?, path, true).await?);
        let verification = verify::verify(cloud, config, self.reach.aws_only, self.output).await?;
        if cloud.has_kubernetes() {
            let next = style().bold().apply_to(format!("{} get nodes", written.kubectl));
            self.output
                .say(&format!("\nWrote the context {} to {}. Next:\n\n  {next}", written.context, written.path))?;
        }
        verify::verdict(ending.verification.insert(verification))
    }
}

/// What follows the last step, as far as it got.
#[derive(Default)]
struct Ending {
    kubeconfig: Option<Written>,
    verification: Option<Verification>,
}

fn saved_plan(path: &Path) -> Result<Approval, Failure> {
    let text = std::fs::read_to_string(path).map_err(Failure::io(format!("read {}", path.display())))?;
    text.parse().map_err(|error: eksact::Error| {
        let mut failure = Failure::from(error);
        failure.message = format!("{}: {}", path.display(), failure.message);
        failure
    })
}
