//! `eksact associate` and `eksact disassociate`.

use clap::{Args, Subcommand};
use eksact::unstable::eksctl::Part;
use eksact::unstable::spec::ClusterConfig;

use super::{Plain, RunArgs, TargetArgs, required};
use crate::cloud::CloudArgs;
use crate::failure::Failure;

/// What `associate` takes.
#[derive(Debug, Subcommand)]
pub enum Associate {
    /// Add the file's identityProviders
    Identityprovider(Plain),
}

/// What `disassociate` takes.
#[derive(Debug, Subcommand)]
pub enum Disassociate {
    /// Remove the file's identityProviders, or the one of this name
    Identityprovider(Provider),
}

/// The flags of `disassociate identityprovider`.
#[derive(Debug, Args)]
pub struct Provider {
    #[command(flatten)]
    target: TargetArgs,
    /// The provider's name
    #[arg(long, conflicts_with = "config_file")]
    name: Option<String>,
    /// Its type
    #[arg(long, value_parser = ["oidc"], conflicts_with = "config_file")]
    r#type: Option<String>,
    #[command(flatten)]
    run_args: RunArgs,
}

impl Associate {
    pub async fn run(self, cloud: CloudArgs) -> Result<(), Failure> {
        let Self::Identityprovider(Plain { target, run_args }) = self;
        let (cloud, target) = target.open(cloud).await?;
        let identity_providers =
            Some(required("-f", target.entries("identityProviders", |it| it.identity_providers)?)?);
        run_args
            .apply_partial(&cloud, &target.config(ClusterConfig { identity_providers, ..Default::default() })?, true)
            .await
    }
}

impl Disassociate {
    pub async fn run(self, cloud: CloudArgs) -> Result<(), Failure> {
        let Self::Identityprovider(Provider { target, name, run_args, .. }) = self;
        let (cloud, target) = target.open(cloud).await?;
        let names = match target.entries("identityProviders", |it| it.identity_providers)? {
            Some(listed) => listed.into_iter().map(|entry| entry.name).collect(),
            None => vec![required("--name", name)?],
        };
        run_args
            .plan_and_run(&cloud, target.delete(names.into_iter().map(Part::IdentityProvider).collect(), true), true)
            .await
    }
}
