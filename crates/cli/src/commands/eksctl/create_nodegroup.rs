//! `eksact create nodegroup`.

use clap::Args;
use eksact::unstable::eksctl::node_groups;
use eksact::unstable::spec::NodeGroup;

use super::filter::FilterArgs;
use super::group_flags::{GroupFlags, PluginFlags};
use super::values::{list, map, pair};
use super::{Name, RunArgs, TargetArgs, name_with_file, note};
use crate::cloud::CloudArgs;
use crate::commands::apply;
use crate::failure::Failure;
use crate::streams;

/// The flags of `create nodegroup`.
#[derive(Debug, Args)]
pub struct Nodegroup {
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    name: Name,
    #[command(flatten)]
    filter: FilterArgs,
    /// AWS tags for the group
    #[arg(long, value_name = "KEY=VALUE", value_delimiter = ',', value_parser = pair, conflicts_with = "config_file")]
    tags: Vec<(String, String)>,
    /// The IDs of the nodes' subnets
    #[arg(long, value_name = "IDS", value_delimiter = ',', conflicts_with = "config_file")]
    subnet_ids: Vec<String>,
    /// The cluster's version, which new nodes always have
    #[arg(long, conflicts_with = "config_file")]
    version: Option<String>,
    #[command(flatten)]
    plugins: PluginFlags,
    /// Print the ClusterConfig, and make nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    pub run_args: RunArgs,
    #[command(flatten)]
    group: GroupFlags,
}

impl Nodegroup {
    pub async fn run(self, cloud: CloudArgs) -> Result<(), Failure> {
        let (cloud, target) = self.target.open(cloud).await?;
        if let Some(version) = &self.version {
            cloud.read(node_groups::require_version(&cloud.client, &target, version)).await?;
        }
        let config = match (&target.file, self.name.given()) {
            (Some(_), Some(_)) => return Err(name_with_file()),
            (Some(_), None) => {
                let filter = self.filter.into();
                let partial = cloud.read(node_groups::create_of_file(&cloud.client, &target, &filter)).await?;
                partial.notes.iter().for_each(|message| note(message));
                partial.config
            }
            (None, name) => {
                let (kind, group) = self.group.entry(name).map_err(|it| it.with_cluster(&target.cluster))?;
                let group = NodeGroup { tags: map(self.tags), subnets: list(self.subnet_ids), ..group };
                cloud.read(node_groups::create(&cloud.client, &target, kind, group)).await?
            }
        };
        let config = self.plugins.on(&target, config)?;
        if self.dry_run {
            apply::goal(&config)?;
            return streams::data(config.text());
        }
        self.run_args.apply_partial(&cloud, &config, true).await
    }
}
