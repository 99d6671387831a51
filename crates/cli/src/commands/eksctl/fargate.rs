//! `eksact create fargateprofile`.

use clap::Args;
use eksact::unstable::eksctl::entries;
use eksact::unstable::spec::{FargateProfile, FargateSelector};

use super::values::{generated_name, map, pair};
use super::{Name, RunArgs, TargetArgs, name_with_file, required};
use crate::cloud::CloudArgs;
use crate::failure::Failure;

/// The flags of `create fargateprofile`.
#[derive(Debug, Args)]
pub struct Create {
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    name: Name,
    /// The namespace of the pods that run on Fargate
    #[arg(long, conflicts_with = "config_file")]
    namespace: Option<String>,
    /// The labels that those pods must have
    #[arg(long, short, value_name = "KEY=VALUE", value_delimiter = ',', value_parser = pair, conflicts_with = "config_file")]
    labels: Vec<(String, String)>,
    /// AWS tags for the profile
    #[arg(long, short, value_name = "KEY=VALUE", value_delimiter = ',', value_parser = pair, conflicts_with = "config_file")]
    tags: Vec<(String, String)>,
    #[command(flatten)]
    run_args: RunArgs,
}

impl Create {
    pub async fn run(self, cloud: CloudArgs) -> Result<(), Failure> {
        let (cloud, target) = self.target.open(cloud).await?;
        let profiles = match (entries::of_file(&target)?, self.name.given()) {
            (Some(_), Some(_)) => return Err(name_with_file()),
            (Some(profiles), None) => profiles,
            (None, name) => {
                let selector =
                    FargateSelector { namespace: required("--namespace", self.namespace)?, labels: map(self.labels) };
                let name = name.unwrap_or_else(|| generated_name("fp"));
                vec![FargateProfile {
                    name,
                    selectors: vec![selector],
                    tags: map(self.tags),
                    ..FargateProfile::default()
                }]
            }
        };
        self.run_args
            .apply_noting(&cloud, &cloud.read(entries::create(&cloud.client, &target, profiles)).await?, true)
            .await
    }
}
