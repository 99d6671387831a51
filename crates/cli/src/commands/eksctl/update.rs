//! `eksact update`.

use clap::{Args, Subcommand};
use eksact::unstable::eksctl::node_groups;
use eksact::unstable::spec::ClusterConfig;

use super::{Plain, RunArgs, TargetArgs, addon, association, capability, group_settings, identity, required, upgrade};
use crate::cloud::CloudArgs;
use crate::failure::Failure;

/// What `update` takes.
#[derive(Debug, Subcommand)]
pub enum Update {
    /// Change an add-on that is installed
    Addon(addon::Addon),
    /// Change the policies of a service account's role
    Iamserviceaccount(identity::Policies),
    /// Change a Pod Identity association
    Podidentityassociation(association::Update),
    /// Change an EKS Capability
    Capability(capability::Capability),
    /// Give managed groups the updateConfig that the file states
    #[command(alias = "ng")]
    Nodegroup(Plain),
    /// Turn Auto Mode on or off, as the file says
    AutoModeConfig(AutoMode),
    /// eksctl's old name for `upgrade cluster`
    #[command(hide = true)]
    Cluster(upgrade::Cluster),
}

/// The flags of `update auto-mode-config`.
#[derive(Debug, Args)]
pub struct AutoMode {
    #[command(flatten)]
    target: TargetArgs,
    /// Then drain every node group, so that the pods move to Auto Mode's nodes
    #[arg(long)]
    drain_all_nodegroups: bool,
    #[command(flatten)]
    run_args: RunArgs,
}

impl Update {
    pub async fn run(self, cloud: CloudArgs) -> Result<(), Failure> {
        match self {
            Self::Addon(command) => command.update(cloud).await,
            Self::Iamserviceaccount(command) => command.update(cloud).await,
            Self::Podidentityassociation(command) => command.run(cloud).await,
            Self::Capability(command) => command.update(cloud).await,
            Self::Nodegroup(command) => group_settings::update(command, cloud).await,
            Self::AutoModeConfig(command) => command.run(cloud).await,
            Self::Cluster(command) => command.run(cloud).await,
        }
    }
}

impl AutoMode {
    async fn run(self, cloud: CloudArgs) -> Result<(), Failure> {
        let (cloud, target) = self.target.open(cloud).await?;
        let section = required("-f", target.section("autoModeConfig", |it| it.auto_mode_config)?)?;
        if self.drain_all_nodegroups && section.enabled != Some(true) {
            return Err(Failure::new("--drain-all-nodegroups needs autoModeConfig.enabled: true"));
        }
        let config = target.config(ClusterConfig { auto_mode_config: Some(section), ..Default::default() })?;
        if !self.drain_all_nodegroups {
            return self.run_args.apply_partial(&cloud, &config, true).await;
        }
        self.run_args.apply_first(&cloud, &config).await?;
        self.run_args.plan_and_run(&cloud, node_groups::drain_all(&target), true).await
    }
}
