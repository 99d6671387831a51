//! `eksact create capability` and `eksact update capability`.

use clap::Args;
use eksact::unstable::eksctl::{entries, flags};
use eksact::unstable::{live, spec};
use serde_json::Value;

use super::values::{document, list, map, pair};
use super::{RunArgs, TargetArgs, required};
use crate::cloud::CloudArgs;
use crate::failure::Failure;

/// The flags of `create capability` and `update capability`.
#[derive(Debug, Args)]
pub struct Capability {
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    settings: CapabilityFlags,
    #[command(flatten)]
    run_args: RunArgs,
}

/// What they take in place of a file.
#[derive(Debug, Args)]
pub struct CapabilityFlags {
    /// The capability's name
    #[arg(long, conflicts_with = "config_file")]
    name: Option<String>,
    /// ACK, KRO or ARGOCD
    #[arg(long, conflicts_with = "config_file")]
    r#type: Option<String>,
    /// An existing role
    #[arg(long, value_name = "ARN", conflicts_with = "config_file")]
    role_arn: Option<String>,
    /// Policies for a role that eksact makes
    #[arg(long, value_name = "ARNS", value_delimiter = ',', conflicts_with = "config_file")]
    attach_policy_arns: Vec<String>,
    /// An inline policy for that role, as JSON
    #[arg(long, value_name = "JSON", value_parser = document, conflicts_with = "config_file")]
    attach_policy: Option<Value>,
    /// RETAIN, which is all that EKS has
    #[arg(long, value_name = "POLICY", conflicts_with = "config_file")]
    delete_propagation_policy: Option<String>,
    /// AWS tags for the capability
    #[arg(long, value_name = "KEY=VALUE", value_delimiter = ',', value_parser = pair, conflicts_with = "config_file")]
    tags: Vec<(String, String)>,
}

impl Capability {
    pub async fn create(self, cloud: CloudArgs) -> Result<(), Failure> {
        let (cloud, target) = self.target.open(cloud).await?;
        let wanted = match entries::of_file(&target)? {
            Some(listed) => listed,
            None => {
                let name = required("--name", self.settings.name.clone())?;
                required("--type", self.settings.r#type.as_ref())?;
                vec![self.settings.on(spec::Capability { name, ..spec::Capability::default() })?]
            }
        };
        self.run_args
            .apply_noting(&cloud, &cloud.read(entries::create(&cloud.client, &target, wanted)).await?, true)
            .await
    }

    pub async fn update(self, cloud: CloudArgs) -> Result<(), Failure> {
        let (cloud, target) = self.target.open(cloud).await?;
        let wanted = match entries::of_file(&target)? {
            Some(listed) => listed,
            None => {
                let name = required("--name", self.settings.name.clone())?;
                let mut live: spec::Capability = cloud.read(entries::live_entry(&cloud.client, &target, &name)).await?;
                if self.settings.states_policies() {
                    let kept = cloud
                        .read(live::role_fields(&cloud.client, &target.cluster, live.role_arn.take().as_deref()))
                        .await?;
                    (live.attach_policy_arns, live.attach_policy) = (kept.attach_policy_arns, kept.attach_policy);
                }
                vec![self.settings.on(live)?]
            }
        };
        self.run_args
            .apply_partial(&cloud, &cloud.read(entries::update(&cloud.client, &target, wanted)).await?, true)
            .await
    }
}

impl CapabilityFlags {
    fn states_policies(&self) -> bool {
        !self.attach_policy_arns.is_empty() || self.attach_policy.is_some()
    }

    fn on(self, entry: spec::Capability) -> Result<spec::Capability, Failure> {
        let policy = self.delete_propagation_policy.as_deref();
        Ok(spec::Capability {
            capability_type: flags::field("capabilities.type", self.r#type.as_deref())?
                .unwrap_or(entry.capability_type),
            role_arn: self.role_arn.or(entry.role_arn),
            attach_policy_arns: list(self.attach_policy_arns).or(entry.attach_policy_arns),
            attach_policy: self.attach_policy.or(entry.attach_policy),
            delete_propagation_policy: flags::field("capabilities.deletePropagationPolicy", policy)?,
            tags: map(entry.tags.into_iter().flatten().chain(self.tags).collect()),
            ..entry
        })
    }
}
