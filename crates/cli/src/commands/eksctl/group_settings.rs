//! `eksact set labels`, `eksact unset labels` and `eksact update nodegroup`.

use clap::{Args, Subcommand};
use eksact::unstable::eksctl::Target;
use eksact::unstable::eksctl::node_groups::{self, GroupSettings};
use eksact::unstable::spec::NodeGroup;

use super::values::{list, map, pair};
use super::{Plain, RunArgs, TargetArgs, required};
use crate::cloud::CloudArgs;
use crate::failure::Failure;

/// What `set` takes.
#[derive(Debug, Subcommand)]
pub enum Set {
    /// Add labels to a managed group, or change their values
    Labels(NewLabels),
}

/// What `unset` takes.
#[derive(Debug, Subcommand)]
pub enum Unset {
    /// Take labels off a managed group
    Labels(OldLabels),
}

/// The flags of `set labels`.
#[derive(Debug, Args)]
pub struct NewLabels {
    #[command(flatten)]
    target: TargetArgs,
    /// The node group
    #[arg(short, long, value_name = "NAME", conflicts_with = "config_file")]
    nodegroup: Option<String>,
    /// The labels
    #[arg(long, short, value_name = "KEY=VALUE", value_delimiter = ',', value_parser = pair, conflicts_with = "config_file")]
    labels: Vec<(String, String)>,
    #[command(flatten)]
    run_args: RunArgs,
}

/// The flags of `unset labels`.
#[derive(Debug, Args)]
pub struct OldLabels {
    #[command(flatten)]
    target: TargetArgs,
    /// The node group
    #[arg(short, long, value_name = "NAME", conflicts_with = "config_file")]
    nodegroup: Option<String>,
    /// The labels' keys
    #[arg(long, short, value_name = "KEYS", value_delimiter = ',', conflicts_with = "config_file")]
    labels: Vec<String>,
    #[command(flatten)]
    run_args: RunArgs,
}

impl Set {
    pub async fn run(self, cloud: CloudArgs) -> Result<(), Failure> {
        let Self::Labels(NewLabels { target, nodegroup, labels, run_args }) = self;
        let (cloud, target) = target.open(cloud).await?;
        let groups = match groups_with(&target, "labels", |group| group.labels.is_some())? {
            Some(groups) => groups,
            None => {
                let (name, labels) = (required("--nodegroup", nodegroup)?, required("--labels", map(labels))?);
                vec![NodeGroup { name, labels: Some(labels), ..NodeGroup::default() }]
            }
        };
        let settings = groups.into_iter().map(|NodeGroup { name, labels, .. }| {
            let labels = labels.into_iter().flatten().map(|(key, value)| (key, Some(value))).collect();
            GroupSettings { name, labels, update_config: None }
        });
        run_args.plan_and_run(&cloud, node_groups::set(&target, settings.collect()), true).await
    }
}

impl Unset {
    pub async fn run(self, cloud: CloudArgs) -> Result<(), Failure> {
        let Self::Labels(OldLabels { target, nodegroup, labels, run_args }) = self;
        let (name, keys) = (required("--nodegroup", nodegroup)?, required("--labels", list(labels))?);
        let (cloud, target) = target.open(cloud).await?;
        let settings =
            GroupSettings { name, labels: keys.into_iter().map(|key| (key, None)).collect(), update_config: None };
        run_args.plan_and_run(&cloud, node_groups::set(&target, vec![settings]), true).await
    }
}

/// As in eksctl, it takes `updateConfig` alone from the file.
pub async fn update(Plain { target, run_args }: Plain, cloud: CloudArgs) -> Result<(), Failure> {
    let (cloud, target) = target.open(cloud).await?;
    let groups = required("-f", groups_with(&target, "updateConfig", |group| group.update_config.is_some())?)?;
    let settings = groups.into_iter().map(|it| GroupSettings {
        name: it.name,
        update_config: it.update_config,
        ..Default::default()
    });
    run_args.plan_and_run(&cloud, node_groups::set(&target, settings.collect()), true).await
}

fn groups_with(
    target: &Target,
    field: &str,
    has_it: fn(&NodeGroup) -> bool,
) -> Result<Option<Vec<NodeGroup>>, Failure> {
    let what = format!("managed node group with {field}");
    Ok(target.entries(&what, |spec| Some(spec.managed_node_groups?.into_iter().filter(has_it).collect()))?)
}
