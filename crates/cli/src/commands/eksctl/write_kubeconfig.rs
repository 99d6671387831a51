//! `eksact utils write-kubeconfig`.

use clap::Args;

use super::kubeconfig_flags::KubeconfigFlags;
use super::{TargetArgs, or_name};
use crate::cloud::CloudArgs;
use crate::execution::Output;
use crate::failure::Failure;
use crate::kubeconfig;

/// The flags of `utils write-kubeconfig`.
#[derive(Debug, Args)]
#[command(mut_arg("cluster", or_name))]
pub struct WriteKubeconfig {
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    kubeconfig: KubeconfigFlags,
    #[command(flatten)]
    output: Output,
}

impl WriteKubeconfig {
    pub async fn run(self, cloud: CloudArgs) -> Result<(), Failure> {
        let (cloud, target) = self.target.open(cloud).await?;
        let written =
            kubeconfig::write(&cloud, &target.cluster, &self.kubeconfig.choose(&cloud, &target.cluster)?).await?;
        self.output.say(&format!("Wrote the context {} to {}.", written.context, written.path))?;
        self.output.report(&written)
    }
}
