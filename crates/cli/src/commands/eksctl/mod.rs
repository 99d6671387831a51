//! The flags of eksctl's verbs, whose logic is in `eksact::unstable::eksctl`.
//!
//! As in eksctl, they never ask for confirmation: some only preview unless `--approve` is given.

mod about;
mod access_entry;
mod addon;
mod association;
mod capability;
mod catalogue;
mod control_plane;
mod create_cluster;
mod create_nodegroup;
pub mod delete;
mod drain;
mod fargate;
mod filter;
mod flux;
mod get;
mod group_flags;
mod group_settings;
mod identity;
mod identity_provider;
mod kubeconfig_flags;
mod migrate;
pub mod refused;
mod run_args;
mod scale;
mod selection;
mod update;
mod upgrade;
mod utilities;
mod values;
mod vpc_controllers;
pub mod without_effect;
mod write_kubeconfig;

use std::path::PathBuf;

use clap::{Args, Subcommand};
use eksact::Severity;
use eksact::unstable::eksctl::Target;

use self::run_args::Approval;
pub use self::run_args::RunArgs;
use crate::cloud::{Cloud, CloudArgs};
use crate::execution::Output;
use crate::failure::Failure;
use crate::render::findings::heading;
use crate::{input, streams};

/// eksctl's commands.
#[derive(Debug, Subcommand)]
pub enum Verb {
    /// Create a cluster or a part of one, as eksctl does
    #[command(subcommand)]
    Create(Create),
    /// List clusters or their parts, as eksctl does
    #[command(subcommand)]
    Get(get::Get),
    /// Change a part of a cluster, as eksctl does
    #[command(subcommand)]
    Update(update::Update),
    /// Delete a cluster or a part of one, as eksctl does
    #[command(subcommand)]
    Delete(delete::Delete),
    /// Upgrade the control plane or a node group, as eksctl does
    #[command(subcommand)]
    Upgrade(upgrade::Upgrade),
    /// Resize a node group, as eksctl does
    #[command(subcommand)]
    Scale(scale::Scale),
    /// Drain a node group, as eksctl does
    #[command(subcommand)]
    Drain(drain::Drain),
    /// Put labels on a managed node group, as eksctl does
    #[command(subcommand)]
    Set(group_settings::Set),
    /// Take labels off a managed node group, as eksctl does
    #[command(subcommand)]
    Unset(group_settings::Unset),
    /// Add an OIDC identity provider, as eksctl does
    #[command(subcommand)]
    Associate(identity_provider::Associate),
    /// Remove an OIDC identity provider, as eksctl does
    #[command(subcommand)]
    Disassociate(identity_provider::Disassociate),
    /// Bootstrap Flux, as eksctl does
    #[command(subcommand)]
    Enable(flux::Enable),
    /// Write a kubeconfig, and eksctl's other utilities
    #[command(subcommand)]
    Utils(utilities::Utility),
    /// Print eksact's version
    Version(Output),
    /// Print the versions of eksact and kubectl, and the operating system
    Info(Output),
}

impl Verb {
    pub async fn run(self, cloud: CloudArgs) -> Result<(), Failure> {
        // Boxed, since together these futures would overflow the stack.
        match self {
            Self::Create(command) => Box::pin(command.run(cloud)).await,
            Self::Get(command) => Box::pin(command.run(cloud)).await,
            Self::Update(command) => Box::pin(command.run(cloud)).await,
            Self::Delete(command) => Box::pin(command.run(cloud)).await,
            Self::Upgrade(command) => Box::pin(command.run(cloud)).await,
            Self::Scale(command) => Box::pin(command.run(cloud)).await,
            Self::Drain(command) => Box::pin(command.run(cloud)).await,
            Self::Set(command) => Box::pin(command.run(cloud)).await,
            Self::Unset(command) => Box::pin(command.run(cloud)).await,
            Self::Associate(command) => Box::pin(command.run(cloud)).await,
            Self::Disassociate(command) => Box::pin(command.run(cloud)).await,
            Self::Enable(command) => Box::pin(command.run(cloud)).await,
            Self::Utils(command) => Box::pin(command.run(cloud)).await,
            Self::Version(output) => about::version(output),
            Self::Info(output) => about::info(output),
        }
    }
}

/// What `create` takes.
#[derive(Debug, Subcommand)]
pub enum Create {
    /// Make a new cluster from flags or a file
    Cluster(Box<create_cluster::Cluster>),
    /// Add node groups
    #[command(alias = "ng")]
    Nodegroup(Box<create_nodegroup::Nodegroup>),
    /// Install add-ons
    Addon(addon::Addon),
    /// Add Fargate profiles
    Fargateprofile(fargate::Create),
    /// Give a service account an IAM role through the OIDC provider
    Iamserviceaccount(identity::ServiceAccount),
    /// Give a service account an IAM role through Pod Identity
    Podidentityassociation(association::Create),
    /// Let an IAM role or user into the cluster, through an access entry
    Accessentry(access_entry::Create),
    /// Let an IAM role or user into the cluster, through aws-auth
    Iamidentitymapping(identity::Mapping),
    /// Add EKS Capabilities
    Capability(capability::Capability),
}

impl Create {
    async fn run(self, cloud: CloudArgs) -> Result<(), Failure> {
        match self {
            Self::Cluster(command) => command.run(cloud).await,
            Self::Nodegroup(command) => command.run(cloud).await,
            Self::Addon(command) => command.create(cloud).await,
            Self::Fargateprofile(command) => command.run(cloud).await,
            Self::Iamserviceaccount(command) => command.create(cloud).await,
            Self::Podidentityassociation(command) => command.run(cloud).await,
            Self::Accessentry(command) => command.run(cloud).await,
            Self::Iamidentitymapping(command) => command.run(cloud).await,
            Self::Capability(command) => command.create(cloud).await,
        }
    }
}

/// A cluster that is named by a flag or by a file.
#[derive(Debug, Args)]
pub struct TargetArgs {
    /// The cluster's name
    #[arg(short, long, value_name = "NAME", required_unless_present = "config_file")]
    cluster: Option<String>,
    /// A ClusterConfig file that names the cluster and its node groups, or - for standard input
    #[arg(short = 'f', long, alias = "file", value_name = "FILE", conflicts_with = "cluster")]
    config_file: Vec<PathBuf>,
}

impl TargetArgs {
    /// For a verb on the cluster itself, which takes `--name` in place of `--cluster`.
    fn required(name: &Name, config_file: Vec<PathBuf>) -> Result<Self, Failure> {
        match (name.given(), config_file) {
            (None, files) if files.is_empty() => Err(missing("--name or -f")),
            (cluster, config_file) => Ok(Self { cluster, config_file }),
        }
    }

    /// The file is checked before anything is started or called.
    async fn open(&self, cloud: CloudArgs) -> Result<(Cloud, Target), Failure> {
        if self.config_file.is_empty() {
            let cloud = cloud.open().await?;
            let cluster = cloud.cluster(self.cluster.as_deref().unwrap_or_default()).await?;
            return Ok((cloud, Target { cluster, file: None }));
        }
        let config = input::read_config(&self.config_file, false)?;
        cloud.agree_with(&super::apply::goal(&config)?)?;
        let cloud = cloud.open().await?;
        cloud.check_account(&config).await?;
        Ok((cloud, Target { cluster: config.cluster()?, file: Some(config) }))
    }
}

/// The flags of a verb that needs nothing but its cluster.
#[derive(Debug, Args)]
pub struct Plain {
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    run_args: RunArgs,
}

/// For `mut_arg`: some of eksctl's verbs also take their cluster as `--name`.
fn or_name(cluster: clap::Arg) -> clap::Arg {
    cluster.alias("name").short_alias('n')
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
    fn given(&self) -> Option<String> {
        self.name.as_ref().or(self.bare_name.as_ref()).cloned()
    }
}

fn missing(what: &str) -> Failure {
    Failure::new(format!("{what} must be given"))
}

fn required<T>(flag: &str, value: Option<T>) -> Result<T, Failure> {
    value.ok_or_else(|| missing(flag))
}

fn name_with_file() -> Failure {
    Failure::new("--name cannot be used with -f").remedy("use --include")
}

pub fn note(message: &str) {
    streams::log(&heading(Severity::Note, message));
}
