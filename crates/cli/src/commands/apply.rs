//! `eksact apply`.

use std::path::{Path, PathBuf};

use clap::Args;
use eksact::{Approval, Config, Goal};

use super::after_apply::AfterApply;
use super::plan::PlanArgs;
use crate::accept::AcceptArgs;
use crate::cloud::CloudArgs;
use crate::execution::{Execution, Output, Safeguards};
use crate::failure::Failure;
use crate::input::FileArgs;
use crate::kubeconfig;
use crate::render::summary::PlanKind;
use crate::timeline::TimelineArgs;

/// The flags of `apply`.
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
    plan_args: PlanArgs,
    /// Change this although another tool manages it, such as addon/vpc-cni. Apply remembers it
    #[arg(long, value_name = "KIND/NAME")]
    take: Vec<String>,
    /// Only this part of the file and what it needs, such as node-group/web. It may be repeated
    #[arg(long, value_name = "KIND/NAME")]
    target: Vec<String>,
    #[command(flatten)]
    accept: AcceptArgs,
    /// Let the file's commands run on this machine
    #[arg(long)]
    allow_commands: bool,
    /// Roll the cluster back if the file states a lower Kubernetes version
    #[arg(long)]
    allow_rollback: bool,
    /// The kubeconfig to add the cluster to [default: the first in KUBECONFIG, or ~/.kube/config]
    #[arg(long, value_name = "PATH")]
    kubeconfig: Option<PathBuf>,
    #[command(flatten)]
    safeguards: Safeguards,
    #[command(flatten)]
    timeline: TimelineArgs,
    #[command(flatten)]
    pub output: Output,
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
        self.timeline.check()?;
        let mut options = self.safeguards.options();
        (options.allow_commands, options.allow_rollback) = (self.allow_commands, self.allow_rollback);
        options.approval = self.plan.as_deref().map(saved_plan).transpose()?;
        let goal = goal.taking(&self.take)?.taking(options.approval.as_ref().map_or(&[], Approval::takes))?;
        let goal = self.accept.add_to(goal)?.accepting(options.approval.as_ref().map_or(&[], Approval::accepts))?;
        let targets = [self.target.as_slice(), options.approval.as_ref().map_or(&[], Approval::targets)].concat();
        let (goal, is_whole) = (goal.targeting(&targets)?, targets.is_empty());
        let goal = options.approval.iter().fold(goal, Goal::with_defaults_of);
        let mut plan_options = self.plan_args.options();
        plan_options.prune |= options.approval.as_ref().is_some_and(Approval::prunes);

        let cloud = cloud.open().await?;
        let kubeconfig = kubeconfig::choose(&cloud, self.kubeconfig)?;
        let plan = cloud.plan(goal, plan_options).await?;
        let mut execution = Execution {
            cloud: &cloud,
            plan: &plan,
            plan_kind: PlanKind::Change,
            detail: self.plan_args.detail,
            output: self.output,
            options,
        };
        execution.show().await?;
        if !self.yes {
            execution.confirm().await?;
        }
        let finished = execution.run().await;
        self.timeline.draw("apply", &plan, &finished);
        let config = is_whole.then_some(config);
        let after = AfterApply { config, kubeconfig: Some(kubeconfig), aws_only: plan_options.aws_only };
        after.conclude(&execution, finished).await
    }
}

fn saved_plan(path: &Path) -> Result<Approval, Failure> {
    let text = std::fs::read_to_string(path).map_err(Failure::io(format!("read {}", path.display())))?;
    text.parse().map_err(|error: eksact::Error| {
        let mut failure = Failure::from(error);
        failure.message = format!("{}: {}", path.display(), failure.message);
        failure
    })
}
