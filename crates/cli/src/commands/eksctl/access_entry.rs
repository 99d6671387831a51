//! `eksact create accessentry`.

use clap::Args;
use eksact::unstable::eksctl::{entries, flags};
use eksact::unstable::spec::AccessEntry;

use super::values::list;
use super::{RunArgs, TargetArgs, required};
use crate::cloud::CloudArgs;
use crate::failure::Failure;

/// The flags of `create accessentry`.
#[derive(Debug, Args)]
pub struct Create {
    #[command(flatten)]
    target: TargetArgs,
    /// The IAM role or user
    #[arg(long, value_name = "ARN", conflicts_with = "config_file")]
    principal_arn: Option<String>,
    /// Such as STANDARD or EC2_LINUX
    #[arg(long, conflicts_with = "config_file")]
    r#type: Option<String>,
    /// Its Kubernetes groups
    #[arg(long, value_name = "GROUPS", value_delimiter = ',', conflicts_with = "config_file")]
    kubernetes_groups: Vec<String>,
    /// Its Kubernetes user name
    #[arg(long, value_name = "NAME", conflicts_with = "config_file")]
    kubernetes_username: Option<String>,
    #[command(flatten)]
    run_args: RunArgs,
}

impl Create {
    pub async fn run(self, cloud: CloudArgs) -> Result<(), Failure> {
        let (cloud, target) = self.target.open(cloud).await?;
        let wanted = match entries::of_file(&target)? {
            Some(listed) => listed,
            None => vec![AccessEntry {
                principal_arn: required("--principal-arn", self.principal_arn)?,
                entry_type: flags::field("accessConfig.accessEntries.type", self.r#type.as_deref())?,
                kubernetes_groups: list(self.kubernetes_groups),
                kubernetes_username: self.kubernetes_username,
                access_policies: None,
            }],
        };
        self.run_args
            .apply_noting(&cloud, &cloud.read(entries::create(&cloud.client, &target, wanted)).await?, true)
            .await
    }
}
