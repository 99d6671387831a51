//! `eksact upgrade`.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use eksact::unstable::eksctl::{cluster, node_groups};

use super::{Approval, Name, RunArgs, TargetArgs, missing};
use crate::cloud::CloudArgs;
use crate::failure::Failure;

/// What `upgrade` takes.
#[derive(Debug, Subcommand)]
pub enum Upgrade {
    /// Move the control plane alone up by one minor version
    Cluster(Cluster),
    /// Replace a node group's nodes by ones with a newer image
    #[command(alias = "ng")]
    Nodegroup(Nodegroup),
}

/// The flags of `upgrade cluster`.
#[derive(Debug, Args)]
pub struct Cluster {
    #[command(flatten)]
    name: Name,
    /// A ClusterConfig file that gives the name and the version, or - for standard input
    #[arg(short = 'f', long, alias = "file", value_name = "FILE", conflicts_with_all = ["name", "bare_name", "version"])]
    config_file: Vec<PathBuf>,
    /// The Kubernetes version [default: next]
    #[arg(long)]
    version: Option<String>,
    /// Go on even if EKS's upgrade insights object
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    approval: Approval,
    #[command(flatten)]
    pub run_args: RunArgs,
}

/// The flags of `upgrade nodegroup`.
#[derive(Debug, Args)]
pub struct Nodegroup {
    /// The cluster's name
    #[arg(short, long, value_name = "NAME")]
    cluster: String,
    #[command(flatten)]
    name: Name,
    /// The Kubernetes version [default: the one that the group runs]
    #[arg(long, value_name = "VERSION")]
    kubernetes_version: Option<String>,
    /// The release of EKS's image [default: the newest]
    #[arg(long, value_name = "VERSION")]
    release_version: Option<String>,
    /// The version of your own launch template
    #[arg(long, value_name = "VERSION")]
    launch_template_version: Option<String>,
    /// Let EKS end pods whose disruption budgets block the roll
    #[arg(long)]
    force_upgrade: bool,
    #[command(flatten)]
    pub run_args: RunArgs,
}

impl Upgrade {
    pub async fn run(self, cloud: CloudArgs) -> Result<(), Failure> {
        match self {
            Self::Cluster(command) => command.run(cloud).await,
            Self::Nodegroup(command) => command.run(cloud).await,
        }
    }
}

impl Cluster {
    pub async fn run(self, cloud: CloudArgs) -> Result<(), Failure> {
        let (cloud, target) = TargetArgs::required(&self.name, self.config_file)?.open(cloud).await?;
        let goal = cluster::upgrade(&target, self.version.as_deref(), self.force)?;
        self.run_args.plan_and_run(&cloud, goal, self.approval.approve).await
    }
}

impl Nodegroup {
    async fn run(self, cloud: CloudArgs) -> Result<(), Failure> {
        let upgrade = node_groups::Upgrade {
            name: self.name.given().ok_or_else(|| missing("--name"))?,
            kubernetes_version: self.kubernetes_version,
            release_version: self.release_version,
            launch_template_version: self.launch_template_version,
            force: self.force_upgrade,
        };
        let (cloud, target) = TargetArgs { cluster: Some(self.cluster), config_file: Vec::new() }.open(cloud).await?;
        self.run_args.plan_and_run(&cloud, node_groups::upgrade(&target, upgrade)?, true).await
    }
}
