//! `eksact create` and `update iamserviceaccount`, `create iamidentitymapping` and `utils associate-iam-oidc-provider`.

use clap::Args;
use eksact::unstable::eksctl::{flags, identities};
use eksact::unstable::spec::{self, IdentityMapping, ServiceAccountMetadata};

use super::filter::FilterArgs;
use super::values::{list, map, pair};
use super::{Approval, RunArgs, TargetArgs, missing, or_name, required};
use crate::cloud::CloudArgs;
use crate::failure::Failure;

/// The flags that name a service account.
#[derive(Debug, Args)]
pub struct Account {
    /// The service account's name
    #[arg(long, conflicts_with = "config_file")]
    name: Option<String>,
    /// Its namespace [default: default]
    #[arg(long, conflicts_with = "config_file")]
    namespace: Option<String>,
}

impl Account {
    pub fn required(self) -> Result<ServiceAccountMetadata, Failure> {
        Ok(ServiceAccountMetadata {
            name: required("--name", self.name)?,
            namespace: self.namespace,
            ..Default::default()
        })
    }
}

/// The flags of `create iamserviceaccount`.
#[derive(Debug, Args)]
pub struct ServiceAccount {
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    account: Account,
    /// Policies for its role
    #[arg(long, value_name = "ARN", value_delimiter = ',', conflicts_with = "config_file")]
    attach_policy_arn: Vec<String>,
    /// An existing role, in place of a new one
    #[arg(long, value_name = "ARN", conflicts_with = "config_file")]
    attach_role_arn: Option<String>,
    /// The new role's name
    #[arg(long, value_name = "NAME", conflicts_with = "config_file")]
    role_name: Option<String>,
    /// Make the role, and leave the ServiceAccount to something else
    #[arg(long, conflicts_with = "config_file")]
    role_only: bool,
    /// The names of the service accounts that may assume the role, with * and ?
    #[arg(long, value_name = "PATTERN", conflicts_with = "config_file")]
    subject_pattern: Option<String>,
    /// AWS tags for the role
    #[arg(long, value_name = "KEY=VALUE", value_delimiter = ',', value_parser = pair, conflicts_with = "config_file")]
    tags: Vec<(String, String)>,
    /// Always so: a ServiceAccount that exists is given the role
    #[arg(long)]
    override_existing_serviceaccounts: bool,
    #[command(flatten)]
    filter: FilterArgs,
    #[command(flatten)]
    approval: Approval,
    #[command(flatten)]
    pub run_args: RunArgs,
}

impl ServiceAccount {
    pub async fn create(self, cloud: CloudArgs) -> Result<(), Failure> {
        let (cloud, target) = self.target.open(cloud).await?;
        let accounts = if target.file.is_some() {
            identities::service_accounts_of_file(&target, &self.filter.into())?
        } else {
            vec![spec::ServiceAccount {
                metadata: self.account.required()?,
                attach_policy_arns: list(self.attach_policy_arn),
                attach_role_arn: self.attach_role_arn,
                role_name: self.role_name,
                role_only: self.role_only.then_some(true),
                subject_pattern: self.subject_pattern,
                tags: map(self.tags),
                ..Default::default()
            }]
        };
        let partial =
            identities::create_service_accounts(&cloud.client, &target, accounts, self.run_args.is_aws_only(&cloud));
        self.run_args.apply_noting(&cloud, &cloud.read(partial).await?, self.approval.approve).await
    }
}

/// The flags of `update iamserviceaccount`.
#[derive(Debug, Args)]
pub struct Policies {
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    account: Account,
    /// The policies that its role has from now on
    #[arg(long, value_name = "ARN", value_delimiter = ',', conflicts_with = "config_file")]
    attach_policy_arn: Vec<String>,
    #[command(flatten)]
    filter: FilterArgs,
    #[command(flatten)]
    approval: Approval,
    #[command(flatten)]
    run_args: RunArgs,
}

impl Policies {
    pub async fn update(self, cloud: CloudArgs) -> Result<(), Failure> {
        let (cloud, target) = self.target.open(cloud).await?;
        let accounts = if target.file.is_some() {
            identities::service_accounts_of_file(&target, &self.filter.into())?
        } else {
            let (name, policies) = (self.account.required()?.full_name(), list(self.attach_policy_arn));
            let attach_policy_arns = Some(required("--attach-policy-arn", policies)?);
            let live = cloud.read(identities::service_account(&cloud.client, &target, &name)).await?;
            vec![spec::ServiceAccount { attach_policy_arns, ..live }]
        };
        self.run_args
            .apply_partial(&cloud, &identities::update_service_accounts(&target, accounts)?, self.approval.approve)
            .await
    }
}

/// The flags of `create iamidentitymapping`.
#[derive(Debug, Args)]
#[command(mut_arg("cluster", or_name))]
pub struct Mapping {
    #[command(flatten)]
    target: TargetArgs,
    /// The IAM role or user
    #[arg(long, alias = "role", conflicts_with = "config_file")]
    arn: Option<String>,
    /// Its Kubernetes groups
    #[arg(long, value_delimiter = ',', conflicts_with = "config_file")]
    group: Vec<String>,
    /// Its Kubernetes user name
    #[arg(long, value_name = "NAME", conflicts_with = "config_file")]
    username: Option<String>,
    /// An account whose users are all mapped
    #[arg(long, value_name = "ID", conflicts_with = "config_file")]
    account: Option<String>,
    /// An AWS service to let in: emr-containers
    #[arg(long, value_name = "NAME", conflicts_with = "config_file")]
    service_name: Option<String>,
    /// The namespace that the service may use
    #[arg(long, conflicts_with = "config_file")]
    namespace: Option<String>,
    /// Fail if the ARN has another entry, which is otherwise replaced
    #[arg(long, conflicts_with = "config_file")]
    no_duplicate_arns: bool,
    #[command(flatten)]
    pub run_args: RunArgs,
}

impl Mapping {
    pub async fn run(self, cloud: CloudArgs) -> Result<(), Failure> {
        let (cloud, target) = self.target.open(cloud).await?;
        let mappings = if let Some(listed) = target.entries("iamIdentityMappings", |it| it.iam_identity_mappings)? {
            listed
        } else if self.arn.is_none() && self.account.is_none() && self.service_name.is_none() {
            return Err(missing("--arn, --account or --service-name"));
        } else {
            let mapping = IdentityMapping {
                arn: self.arn,
                groups: list(self.group),
                username: self.username,
                account: self.account,
                no_duplicate_arns: self.no_duplicate_arns.then_some(true),
                service_name: flags::field("iamIdentityMappings.serviceName", self.service_name.as_deref())?,
                namespace: self.namespace,
            };
            vec![mapping]
        };
        let config = cloud.read(identities::create_mappings(&cloud.client, &target, mappings)).await?;
        self.run_args.apply_partial(&cloud, &config, true).await
    }
}

/// The flags of `utils associate-iam-oidc-provider`.
#[derive(Debug, Args)]
#[command(mut_arg("cluster", or_name))]
pub struct OidcProvider {
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    approval: Approval,
    #[command(flatten)]
    pub run_args: RunArgs,
}

impl OidcProvider {
    pub async fn run(self, cloud: CloudArgs) -> Result<(), Failure> {
        let (cloud, target) = self.target.open(cloud).await?;
        self.run_args.apply_partial(&cloud, &identities::associate_oidc_provider(&target)?, self.approval.approve).await
    }
}
