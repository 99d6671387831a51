//! `eksact enable`.

use clap::Subcommand;
use eksact::unstable::spec::ClusterConfig;

use super::{Plain, required};
use crate::cloud::CloudArgs;
use crate::failure::Failure;

/// What `enable` takes.
#[derive(Debug, Subcommand)]
pub enum Enable {
    /// Run `flux bootstrap` as the file's gitops section says
    Flux(Plain),
}

impl Enable {
    pub async fn run(self, cloud: CloudArgs) -> Result<(), Failure> {
        let Self::Flux(Plain { target, mut run_args }) = self;
        let (cloud, target) = target.open(cloud).await?;
        let gitops = required("-f", target.section("gitops.flux", |it| it.gitops.filter(|it| it.flux.is_some()))?)?;
        // Running flux is all that the command is for.
        run_args.runs_commands = true;
        run_args
            .apply_partial(&cloud, &target.config(ClusterConfig { gitops: Some(gitops), ..Default::default() })?, true)
            .await
    }
}
