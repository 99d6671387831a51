//! eksctl's verbs, with its flags and its habits. They never ask: some preview unless `--approve` is given.

pub mod drain;
pub mod refused;
pub mod scale;
pub mod upgrade;

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use eksact::{ClusterId, Config, Goal, PlanOptions};

use crate::cloud::{Cloud, CloudArgs};
use crate::execution::{Execution, Output, Timeouts, duration};
use crate::failure::Failure;
use crate::render::summary::Framing;
use crate::{input, streams};

/// A cluster that is named by a flag or by a file.
#[derive(Debug, Args)]
pub struct Target {
    /// The cluster's name
    #[arg(short, long, value_name = "NAME", required_unless_present = "config_file")]
    cluster: Option<String>,
    /// A ClusterConfig file that names the cluster and its node groups, or - for standard input
    #[arg(short = 'f', long, alias = "file", value_name = "FILE", conflicts_with = "cluster")]
    config_file: Option<PathBuf>,
}

impl Target {
    /// The file is checked before anything is started or called.
    async fn open(self, cloud: CloudArgs) -> Result<(Cloud, ClusterId, Option<Config>), Failure> {
        let Some(path) = self.config_file else {
            let cloud = cloud.open().await?;
            let cluster = cloud.cluster(&self.cluster.unwrap_or_default()).await?;
            return Ok((cloud, cluster, None));
        };
        let config = input::read_config(&path, false)?;
        cloud.agree_with(&super::apply::goal(&config)?)?;
        Ok((cloud.open().await?, config.cluster()?, Some(config)))
    }
}

/// eksctl takes a name as a flag or as an argument.
#[derive(Debug, Args)]
pub struct Name {
    /// Its name, which may also be given with no flag
    #[arg(short, long)]
    name: Option<String>,
    #[arg(value_name = "NAME", hide = true, conflicts_with = "name")]
    bare_name: Option<String>,
}

impl Name {
    fn given(self) -> Option<String> {
        self.name.or(self.bare_name)
    }
}

fn missing(what: &str) -> Failure {
    Failure::new(format!("{what} must be given"))
}

/// How a verb's plan is run.
#[derive(Debug, Args)]
pub struct Manner {
    /// Stop, as Ctrl-C does, if it has not ended by then
    #[arg(long, value_name = "TIME", value_parser = duration)]
    timeout: Option<Duration>,
    #[command(flatten)]
    timeouts: Timeouts,
    /// Skip what needs the Kubernetes API
    #[arg(long)]
    aws_only: bool,
    #[arg(short, long, hide = true, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    wait: Option<bool>,
    #[command(flatten)]
    output: Output,
}

impl Manner {
    /// Plans, and runs the plan if it is approved.
    async fn pursue(self, cloud: &Cloud, goal: Goal, is_approved: bool) -> Result<(), Failure> {
        if self.wait == Some(false) {
            return Err(Failure::new("--wait=false is not supported: eksact always sees a change through")
                .remedy("drop the flag"));
        }
        let mut reach = PlanOptions::default();
        reach.aws_only = self.aws_only;
        let plan = cloud.plan(goal, reach).await?;
        let (output, options) = (self.output, self.timeouts.options());
        let mut execution = Execution { cloud, plan: &plan, framing: Framing::Change, output, options };
        execution.show()?;
        if !is_approved {
            if !plan.is_empty() {
                streams::log("Nothing was changed. To do this, run the command again with --approve.");
            }
            return output.report(&plan);
        }

        let cancellation = cloud.cancellation.clone();
        let alarm = tokio::spawn(async move {
            tokio::time::sleep(self.timeout.unwrap_or(Duration::MAX)).await;
            streams::log("The time that --timeout allows is up.");
            cancellation.cancel();
        });
        let finished = execution.run().await;
        alarm.abort();
        if finished.failure.is_none() && !plan.is_empty() {
            output.say(&finished.summary())?;
        }
        execution.conclude(finished, [])
    }
}
