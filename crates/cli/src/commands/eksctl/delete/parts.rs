//! `eksact delete` of all but a cluster and its node groups.

use clap::Args;
use eksact::unstable::eksctl::entries::{self, Entry};
use eksact::unstable::eksctl::{Part, Target, identities};
use eksact::unstable::spec;

use crate::cloud::{Cloud, CloudArgs};
use crate::commands::eksctl::filter::FilterArgs;
use crate::commands::eksctl::{Name, RunArgs, TargetArgs, association, identity, or_name, required};
use crate::failure::Failure;

/// What a file lists may be gone already. What a flag names must be there.
async fn delete(run_args: &RunArgs, cloud: &Cloud, target: &Target, parts: Vec<Part>) -> Result<(), Failure> {
    run_args.plan_and_run(cloud, target.delete(parts, target.file.is_none()), true).await
}

/// The name that a flag gives, or else those of the file's entries.
fn names<E: Entry>(target: &Target, flag: &str, given: Option<String>) -> Result<Vec<String>, Failure> {
    match given {
        Some(name) => Ok(vec![name]),
        None => Ok(required(flag, entries::of_file::<E>(target)?)?.iter().map(Entry::name).collect()),
    }
}

/// The flags of `delete fargateprofile` and `delete capability`.
#[derive(Debug, Args)]
pub struct Named {
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    name: Name,
    #[command(flatten)]
    run_args: RunArgs,
}

impl Named {
    pub async fn run<E: Entry>(self, cloud: CloudArgs, part: fn(String) -> Part) -> Result<(), Failure> {
        let (cloud, target) = self.target.open(cloud).await?;
        let parts = names::<E>(&target, "--name", self.name.given())?.into_iter().map(part).collect();
        delete(&self.run_args, &cloud, &target, parts).await
    }
}

/// The flags of `delete addon`.
#[derive(Debug, Args)]
pub struct Addon {
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    name: Name,
    /// Leave its Kubernetes objects running
    #[arg(long)]
    preserve: bool,
    #[command(flatten)]
    run_args: RunArgs,
}

impl Addon {
    pub async fn run(self, cloud: CloudArgs) -> Result<(), Failure> {
        let (cloud, target) = self.target.open(cloud).await?;
        let names = match self.name.given() {
            Some(name) => vec![name],
            None => {
                required("--name", target.entries("addons", |it| it.addons)?)?.into_iter().map(|it| it.name).collect()
            }
        };
        let part = if self.preserve { Part::AddonAlone } else { Part::Addon };
        delete(&self.run_args, &cloud, &target, names.into_iter().map(part).collect()).await
    }
}

/// The flags of `delete accessentry`.
#[derive(Debug, Args)]
pub struct AccessEntry {
    #[command(flatten)]
    target: TargetArgs,
    /// The IAM role or user
    #[arg(long, value_name = "ARN", conflicts_with = "config_file")]
    principal_arn: Option<String>,
    #[command(flatten)]
    run_args: RunArgs,
}

impl AccessEntry {
    pub async fn run(self, cloud: CloudArgs) -> Result<(), Failure> {
        let (cloud, target) = self.target.open(cloud).await?;
        let principals = names::<spec::AccessEntry>(&target, "--principal-arn", self.principal_arn)?;
        delete(&self.run_args, &cloud, &target, principals.into_iter().map(Part::AccessEntry).collect()).await
    }
}

/// The flags of `delete podidentityassociation`.
#[derive(Debug, Args)]
#[command(mut_arg("cluster", or_name))]
pub struct Association {
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    account: association::Account,
    #[command(flatten)]
    run_args: RunArgs,
}

impl Association {
    pub async fn run(self, cloud: CloudArgs) -> Result<(), Failure> {
        let (cloud, target) = self.target.open(cloud).await?;
        let accounts = match entries::of_file::<spec::PodIdentityAssociation>(&target)? {
            Some(listed) => listed.into_iter().map(|it| (it.namespace().to_owned(), it.service_account_name)).collect(),
            None => vec![self.account.required()?],
        };
        let parts = accounts.into_iter().map(|(namespace, name)| Part::Association(namespace, name)).collect();
        delete(&self.run_args, &cloud, &target, parts).await
    }
}

/// The flags of `delete iamidentitymapping`.
#[derive(Debug, Args)]
#[command(mut_arg("cluster", or_name))]
pub struct Mapping {
    #[command(flatten)]
    target: TargetArgs,
    /// The IAM role or user
    #[arg(long, alias = "role")]
    arn: Option<String>,
    /// An account whose users are all mapped
    #[arg(long, value_name = "ID", conflicts_with = "arn")]
    account: Option<String>,
    /// Always so: an ARN has one entry
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    run_args: RunArgs,
}

impl Mapping {
    pub async fn run(self, cloud: CloudArgs) -> Result<(), Failure> {
        let principal = required("--arn or --account", self.arn.or(self.account))?;
        let (cloud, target) = self.target.open(cloud).await?;
        self.run_args.plan_and_run(&cloud, target.delete(vec![Part::Mapping(principal)], true), true).await
    }
}

/// The flags of `delete iamserviceaccount`.
#[derive(Debug, Args)]
pub struct ServiceAccount {
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    account: identity::Account,
    #[command(flatten)]
    filter: FilterArgs,
    /// With -f, eksact's service accounts that the file does not list
    #[arg(long, conflicts_with = "cluster")]
    only_missing: bool,
    /// With -f, delete them. Without this they are only shown
    #[arg(long)]
    approve: bool,
    #[command(flatten)]
    run_args: RunArgs,
}

impl ServiceAccount {
    pub async fn run(self, cloud: CloudArgs) -> Result<(), Failure> {
        let (cloud, target) = self.target.open(cloud).await?;
        let filter = self.filter.into();
        let accounts = match &target.file {
            Some(_) if self.only_missing => {
                cloud.read(identities::unlisted_service_accounts(&cloud.client, &target, &filter)).await?
            }
            Some(_) => identities::service_accounts_of_file(&target, &filter)?,
            None => vec![spec::ServiceAccount { metadata: self.account.required()?, ..Default::default() }],
        };
        let parts =
            accounts.into_iter().map(|it| Part::ServiceAccount(it.metadata.namespace().to_owned(), it.metadata.name));
        // As in eksctl, one that is not there is no error, and one that is named outright needs no approval.
        let is_approved = self.approve || target.file.is_none();
        self.run_args.plan_and_run(&cloud, target.delete(parts.collect(), false), is_approved).await
    }
}
