//! `eksact create podidentityassociation` and `eksact update podidentityassociation`.

use clap::Args;
use eksact::unstable::eksctl::{entries, flags};
use eksact::unstable::spec::PodIdentityAssociation;
use serde_json::Value;

use super::values::{document, list, map, pair};
use super::{RunArgs, TargetArgs, or_name, required};
use crate::cloud::CloudArgs;
use crate::failure::Failure;

/// The flags that name an association.
#[derive(Debug, Args)]
pub struct Account {
    /// The service account's namespace
    #[arg(long, conflicts_with = "config_file")]
    namespace: Option<String>,
    /// The service account's name
    #[arg(long, value_name = "NAME", conflicts_with = "config_file")]
    service_account_name: Option<String>,
}

impl Account {
    /// The namespace and the name.
    pub fn required(self) -> Result<(String, String), Failure> {
        Ok((required("--namespace", self.namespace)?, required("--service-account-name", self.service_account_name)?))
    }
}

/// What `create` and `update` both set.
#[derive(Debug, Args)]
pub struct Settings {
    /// An existing role
    #[arg(long, value_name = "ARN", conflicts_with = "config_file")]
    role_arn: Option<String>,
    /// A role, perhaps of another account, that pods assume through the first
    #[arg(long, value_name = "ARN", conflicts_with = "config_file")]
    target_role_arn: Option<String>,
    /// Leave out the session's tags
    #[arg(long, conflicts_with = "config_file")]
    disable_session_tags: bool,
    /// A session policy, as JSON
    #[arg(long, value_name = "JSON", value_parser = document, conflicts_with = "config_file")]
    policy: Option<Value>,
}

impl Settings {
    fn on(self, entry: PodIdentityAssociation) -> PodIdentityAssociation {
        PodIdentityAssociation {
            role_arn: self.role_arn.or(entry.role_arn),
            target_role_arn: self.target_role_arn.or(entry.target_role_arn),
            disable_session_tags: self.disable_session_tags.then_some(true).or(entry.disable_session_tags),
            policy: self.policy.or(entry.policy),
            ..entry
        }
    }
}

/// The flags of `create podidentityassociation`.
#[derive(Debug, Args)]
pub struct Create {
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    account: Account,
    #[command(flatten)]
    settings: Settings,
    /// The new role's name
    #[arg(long, value_name = "NAME", conflicts_with = "config_file")]
    role_name: Option<String>,
    /// Policies for the new role
    #[arg(long, value_name = "ARNS", value_delimiter = ',', conflicts_with = "config_file")]
    permission_policy_arns: Vec<String>,
    /// Further policies for it, such as autoScaler
    #[arg(long, value_name = "NAMES", value_delimiter = ',', conflicts_with = "config_file")]
    well_known_policies: Vec<String>,
    /// The new role's permissions boundary
    #[arg(long, alias = "permissions-boundary-arn", value_name = "ARN", conflicts_with = "config_file")]
    permission_boundary_arn: Option<String>,
    /// Make the ServiceAccount too
    #[arg(long, conflicts_with = "config_file")]
    create_service_account: bool,
    /// AWS tags for the association and its role
    #[arg(long, value_name = "KEY=VALUE", value_delimiter = ',', value_parser = pair, conflicts_with = "config_file")]
    tags: Vec<(String, String)>,
    #[command(flatten)]
    run_args: RunArgs,
}

impl Create {
    pub async fn run(self, cloud: CloudArgs) -> Result<(), Failure> {
        let (cloud, target) = self.target.open(cloud).await?;
        let wanted = match entries::of_file(&target)? {
            Some(listed) => listed,
            None => {
                let (namespace, service_account_name) = self.account.required()?;
                vec![self.settings.on(PodIdentityAssociation {
                    namespace: Some(namespace),
                    service_account_name,
                    create_service_account: self.create_service_account.then_some(true),
                    role_name: self.role_name,
                    permission_policy_arns: list(self.permission_policy_arns),
                    well_known_policies: flags::well_known_policies(&self.well_known_policies)?,
                    permissions_boundary_arn: self.permission_boundary_arn,
                    tags: map(self.tags),
                    ..PodIdentityAssociation::default()
                })]
            }
        };
        self.run_args
            .apply_noting(&cloud, &cloud.read(entries::create(&cloud.client, &target, wanted)).await?, true)
            .await
    }
}

/// The flags of `update podidentityassociation`.
#[derive(Debug, Args)]
#[command(mut_arg("cluster", or_name))]
pub struct Update {
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    account: Account,
    #[command(flatten)]
    settings: Settings,
    /// Bring the session's tags back
    #[arg(long, conflicts_with_all = ["config_file", "disable_session_tags"])]
    no_disable_session_tags: bool,
    #[command(flatten)]
    run_args: RunArgs,
}

impl Update {
    pub async fn run(self, cloud: CloudArgs) -> Result<(), Failure> {
        let (cloud, target) = self.target.open(cloud).await?;
        let wanted = match entries::of_file(&target)? {
            Some(listed) => listed,
            None => {
                let (namespace, name) = self.account.required()?;
                let full_name = format!("{namespace}/{name}");
                let mut entry =
                    self.settings.on(cloud.read(entries::live_entry(&cloud.client, &target, &full_name)).await?);
                entry.disable_session_tags.take_if(|_| self.no_disable_session_tags);
                vec![entry]
            }
        };
        self.run_args
            .apply_partial(&cloud, &cloud.read(entries::update(&cloud.client, &target, wanted)).await?, true)
            .await
    }
}
