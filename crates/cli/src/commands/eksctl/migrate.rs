//! `eksact utils migrate-to-access-entry` and `eksact utils migrate-to-pod-identity`.

use clap::Args;
use eksact::unstable::eksctl::{flags, migration};
use eksact::unstable::spec::AuthenticationMode;

use super::{Approval, RunArgs, TargetArgs};
use crate::cloud::CloudArgs;
use crate::failure::Failure;

/// The flags of `utils migrate-to-access-entry`.
#[derive(Debug, Args)]
pub struct AccessEntries {
    #[command(flatten)]
    target: TargetArgs,
    /// API_AND_CONFIG_MAP or API [default: API_AND_CONFIG_MAP]
    #[arg(long, value_name = "MODE")]
    target_authentication_mode: Option<String>,
    #[command(flatten)]
    approval: Approval,
    #[command(flatten)]
    run_args: RunArgs,
}

impl AccessEntries {
    pub async fn run(self, cloud: CloudArgs) -> Result<(), Failure> {
        let mode = flags::field("accessConfig.authenticationMode", self.target_authentication_mode.as_deref())?;
        let (cloud, target) = self.target.open(cloud).await?;
        let mode = mode.unwrap_or(AuthenticationMode::ApiAndConfigMap);
        let partial = cloud.read(migration::to_access_entries(&cloud.client, &target, mode)).await?;
        self.run_args.apply_noting(&cloud, &partial, self.approval.approve).await
    }
}

/// The flags of `utils migrate-to-pod-identity`.
#[derive(Debug, Args)]
pub struct PodIdentity {
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    approval: Approval,
    #[command(flatten)]
    run_args: RunArgs,
}

impl PodIdentity {
    pub async fn run(self, cloud: CloudArgs) -> Result<(), Failure> {
        let (cloud, target) = self.target.open(cloud).await?;
        let partial = cloud.read(migration::to_pod_identity(&cloud.client, &target)).await?;
        self.run_args.apply_noting(&cloud, &partial, self.approval.approve).await
    }
}
