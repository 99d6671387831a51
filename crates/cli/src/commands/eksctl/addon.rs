//! `eksact create addon`, `eksact update addon` and `eksact utils update-*`.

use clap::Args;
use eksact::unstable::eksctl::Target;
use eksact::unstable::eksctl::addons::{self, Addons};
use eksact::unstable::spec::{self, AddonNamespaceConfig};

use super::values::{list, section};
use super::{Approval, Name, RunArgs, TargetArgs, missing, or_name};
use crate::cloud::CloudArgs;
use crate::failure::Failure;

/// The flags of `create addon` and `update addon`.
#[derive(Debug, Args)]
pub struct Addon {
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    name: Name,
    /// A full version, its beginning, or latest
    #[arg(long, conflicts_with = "config_file")]
    version: Option<String>,
    /// An existing role for its service account
    #[arg(long, value_name = "ARN", conflicts_with = "config_file")]
    service_account_role_arn: Option<String>,
    /// Policies for a role that eksact makes for it
    #[arg(long, value_name = "ARN", value_delimiter = ',', conflicts_with = "config_file")]
    attach_policy_arn: Vec<String>,
    /// Give it the Pod Identity associations that EKS recommends
    #[arg(long, conflicts_with = "config_file")]
    auto_apply_pod_identity_associations: bool,
    /// Where it is installed
    #[arg(long, value_name = "namespace=NAME", value_parser = namespace, conflicts_with = "config_file")]
    namespace_config: Option<String>,
    /// Overwrite fields that someone else has edited
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    pub run_args: RunArgs,
}

fn namespace(text: &str) -> Result<String, &'static str> {
    text.strip_prefix("namespace=").map(str::to_owned).ok_or("expected namespace=NAME")
}

impl Addon {
    pub async fn create(self, cloud: CloudArgs) -> Result<(), Failure> {
        let (cloud, target) = self.target.open(cloud).await?;
        let partial = cloud.read(addons::create(&cloud.client, &target, self.addons(&target)?, self.force)).await?;
        self.run_args.apply_noting(&cloud, &partial, true).await
    }

    pub async fn update(self, cloud: CloudArgs) -> Result<(), Failure> {
        let (cloud, target) = self.target.open(cloud).await?;
        let config = cloud.read(addons::update(&cloud.client, &target, self.addons(&target)?, self.force)).await?;
        self.run_args.apply_partial(&cloud, &config, true).await
    }

    fn addons(&self, target: &Target) -> Result<Addons, Failure> {
        match (&target.file, self.name.given()) {
            (Some(_), Some(_)) => Err(Failure::new("--name cannot be used with -f")),
            (Some(_), None) => Ok(Addons::OfFile),
            (None, None) => Err(missing("--name")),
            (None, Some(name)) => Ok(Addons::Named(Box::new(spec::Addon {
                name,
                version: self.version.clone(),
                service_account_role_arn: self.service_account_role_arn.clone(),
                attach_policy_arns: list(self.attach_policy_arn.clone()),
                use_default_pod_identity_associations: self.auto_apply_pod_identity_associations.then_some(true),
                namespace_config: section(AddonNamespaceConfig { namespace: self.namespace_config.clone() }),
                ..spec::Addon::default()
            }))),
        }
    }
}

/// The flags of `utils update-coredns` and the like.
#[derive(Debug, Args)]
#[command(mut_arg("cluster", or_name))]
pub struct DefaultAddon {
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    approval: Approval,
    #[command(flatten)]
    pub run_args: RunArgs,
}

impl DefaultAddon {
    /// Moves it to the newest version for the cluster.
    pub async fn update(self, cloud: CloudArgs, name: &str) -> Result<(), Failure> {
        let (cloud, target) = self.target.open(cloud).await?;
        let config = cloud.read(addons::update_to_latest(&cloud.client, &target, name)).await?;
        self.run_args.apply_partial(&cloud, &config, self.approval.approve).await
    }
}
