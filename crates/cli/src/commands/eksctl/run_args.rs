//! The flags that every verb which writes has, and what it does with its plan.

use std::time::Duration;

use clap::{ArgMatches, Args, Command, FromArgMatches};
use eksact::unstable::eksctl::Partial;
use eksact::unstable::live;
use eksact::{Config, Goal, Plan, PlanOptions};

use crate::accept::AcceptArgs;
use crate::cloud::Cloud;
use crate::commands::apply;
use crate::execution::{Execution, Output, Safeguards, duration};
use crate::failure::Failure;
use crate::render::summary::{Detail, PlanKind};
use crate::{interrupt, streams};

/// How a verb's plan is run.
#[derive(Debug, Args)]
pub struct RunArgs {
    /// Stop, as Ctrl-C does, if it has not ended by then
    #[arg(long, value_name = "TIME", value_parser = duration)]
    timeout: Option<Duration>,
    #[command(flatten)]
    safeguards: Safeguards,
    #[command(flatten)]
    accept: AcceptArgs,
    /// Skip what needs the Kubernetes API
    #[arg(long)]
    pub aws_only: bool,
    /// Set by the verbs that run the user's own programs.
    #[arg(skip)]
    pub runs_commands: bool,
    #[command(flatten)]
    detail: Detail,
    #[command(flatten)]
    pub output: Output,
}

impl RunArgs {
    /// The `-o` that was given, if the command has these flags.
    pub fn output_of(command: &Command, matches: &ArgMatches) -> Option<Output> {
        command.get_groups().find(|group| Some(group.get_id()) == Self::group_id().as_ref())?;
        Output::from_arg_matches(matches).ok()
    }

    pub fn is_aws_only(&self, cloud: &Cloud) -> bool {
        self.aws_only || !cloud.has_kubernetes()
    }

    pub async fn plan(&self, cloud: &Cloud, goal: Goal) -> Result<Plan, Failure> {
        interrupt::after(self.timeout, &cloud.cancellation);
        let mut options = PlanOptions::default();
        options.aws_only = self.aws_only;
        cloud.plan(self.accept.add_to(goal)?, options).await
    }

    pub fn execution<'a>(&self, cloud: &'a Cloud, plan: &'a Plan) -> Execution<'a> {
        let mut options = self.safeguards.options();
        options.allow_commands = self.runs_commands;
        Execution { cloud, plan, plan_kind: PlanKind::Change, detail: self.detail, output: self.output, options }
    }

    /// Plans, and runs the plan if it is approved.
    pub async fn plan_and_run(&self, cloud: &Cloud, goal: Goal, is_approved: bool) -> Result<(), Failure> {
        self.run_or_preview(cloud, &self.plan(cloud, goal).await?, is_approved).await
    }

    /// Applies a partial file. The cluster must exist, since a mistyped name would otherwise create one.
    pub async fn apply_partial(&self, cloud: &Cloud, config: &Config, is_approved: bool) -> Result<(), Failure> {
        self.run_or_preview(cloud, &self.plan_partial(cloud, config).await?, is_approved).await
    }

    async fn plan_partial(&self, cloud: &Cloud, config: &Config) -> Result<Plan, Failure> {
        let goal = apply::goal(config)?;
        cloud.read(live::existing_cluster(&cloud.client, goal.cluster())).await?;
        let mut plan = self.plan(cloud, goal).await?;
        // A partial file leaves most of the cluster unlisted, and these commands have no --prune, so that list is not
        // shown.
        plan.unlisted.clear();
        Ok(plan)
    }

    /// [`Self::run_first`], for a partial file.
    pub async fn apply_first(&self, cloud: &Cloud, config: &Config) -> Result<(), Failure> {
        self.run_first(cloud, &self.plan_partial(cloud, config).await?).await
    }

    /// The same, after saying what it leaves as it is.
    pub async fn apply_noting(&self, cloud: &Cloud, partial: &Partial, is_approved: bool) -> Result<(), Failure> {
        partial.notes.iter().for_each(|message| super::note(message));
        self.apply_partial(cloud, &partial.config, is_approved).await
    }

    /// Runs the first of a command's two goals. It prints a report only if it fails, since the second prints one.
    pub async fn run_first(&self, cloud: &Cloud, plan: &Plan) -> Result<(), Failure> {
        let mut execution = self.execution(cloud, plan);
        execution.show().await?;
        let finished = execution.run().await;
        if finished.failure.is_some() { execution.conclude(finished, []) } else { Ok(()) }
    }

    async fn run_or_preview(&self, cloud: &Cloud, plan: &Plan, is_approved: bool) -> Result<(), Failure> {
        let mut execution = self.execution(cloud, plan);
        if !is_approved {
            execution.preview()?;
            if !plan.is_empty() {
                streams::log("Nothing was changed. To do this, run the command again with --approve.");
            }
            return self.output.report(plan);
        }
        execution.show().await?;
        let finished = execution.run().await;
        if finished.failure.is_none() && !plan.is_empty() {
            self.output.say(&finished.summary())?;
        }
        execution.conclude(finished, [])
    }
}

/// The flag of a verb that otherwise only shows its plan.
#[derive(Debug, Args)]
pub struct Approval {
    /// Make the change. Without this it is only shown
    #[arg(long)]
    pub approve: bool,
}
