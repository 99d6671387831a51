//! `eksact create cluster`.

use std::path::PathBuf;

use clap::Args;
use eksact::Config;
use eksact::unstable::eksctl::{Target, catalogue, cluster, flags};
use eksact::unstable::spec::{
    AutoModeConfig, ClusterConfig, ClusterIam, Metadata, Nat, NodeGroup, Subnet, Subnets, UpgradePolicy, Vpc,
};
use eksact::unstable::spec_of;
use serde_json::json;

use super::group_flags::{GroupFlags, PluginFlags};
use super::kubeconfig_flags::KubeconfigFlags;
use super::values::{generated_name, list, map, pair, section};
use super::{Name, RunArgs, TargetArgs, note};
use crate::cloud::{Cloud, CloudArgs};
use crate::commands::after_apply::AfterApply;
use crate::commands::apply;
use crate::failure::Failure;
use crate::streams;

/// The flags of `create cluster`.
#[derive(Debug, Args)]
pub struct Cluster {
    #[command(flatten)]
    name: Name,
    /// A ClusterConfig file, or - for standard input
    #[arg(short = 'f', long, alias = "file", value_name = "FILE", conflicts_with_all = ["name", "bare_name"])]
    config_file: Vec<PathBuf>,
    #[command(flatten)]
    contents: ClusterFlags,
    /// Print the ClusterConfig, and make nothing
    #[arg(long)]
    dry_run: bool,
    /// Let the file's commands run on this machine
    #[arg(long)]
    allow_commands: bool,
    #[command(flatten)]
    kubeconfig: KubeconfigFlags,
    #[command(flatten)]
    plugins: PluginFlags,
    /// With =false, write no kubeconfig
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    write_kubeconfig: Option<bool>,
    #[command(flatten)]
    pub run_args: RunArgs,
    #[command(flatten)]
    group: GroupFlags,
}

/// What `create cluster` takes in place of a file.
#[derive(Debug, Args)]
struct ClusterFlags {
    /// The Kubernetes version, or latest
    #[arg(long, conflicts_with = "config_file")]
    version: Option<String>,
    /// The VPC's zones
    #[arg(long, value_delimiter = ',', conflicts_with = "config_file")]
    zones: Vec<String>,
    /// AWS tags for all that is made
    #[arg(long, value_name = "KEY=VALUE", value_delimiter = ',', value_parser = pair, conflicts_with = "config_file")]
    tags: Vec<(String, String)>,
    /// The VPC's block [default: 192.168.0.0/16]
    #[arg(long, value_name = "CIDR", conflicts_with = "config_file")]
    vpc_cidr: Option<String>,
    /// Single, HighlyAvailable or Disable
    #[arg(long, value_name = "MODE", conflicts_with = "config_file")]
    vpc_nat_mode: Option<String>,
    /// Add the IAM OIDC provider that service accounts' roles need
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    #[arg(conflicts_with = "config_file")]
    with_oidc: Option<bool>,
    /// Existing private subnets
    #[arg(long, value_name = "IDS", value_delimiter = ',', conflicts_with = "config_file")]
    vpc_private_subnets: Vec<String>,
    /// Existing public subnets
    #[arg(long, value_name = "IDS", value_delimiter = ',', conflicts_with = "config_file")]
    vpc_public_subnets: Vec<String>,
    /// STANDARD or EXTENDED
    #[arg(long, value_name = "TYPE", conflicts_with = "config_file")]
    support_type: Option<String>,
    /// Run the namespaces default and kube-system on Fargate, with no node group unless --managed is given
    #[arg(long, conflicts_with = "config_file")]
    fargate: bool,
    /// Use Auto Mode, with no node group
    #[arg(long, conflicts_with_all = ["config_file", "GroupFlags", "nodegroup_name", "fargate"])]
    enable_auto_mode: bool,
    /// The node group's name [default: ng-1]
    #[arg(long, value_name = "NAME", conflicts_with = "config_file")]
    nodegroup_name: Option<String>,
    /// Make no node group
    #[arg(long, conflicts_with_all = ["GroupFlags", "nodegroup_name"])]
    without_nodegroup: bool,
}

impl Cluster {
    pub async fn run(self, cloud: CloudArgs) -> Result<(), Failure> {
        let name = self.name.given().or_else(|| self.config_file.is_empty().then(|| generated_name("cluster")));
        if let Some(name) = name.as_ref().filter(|_| self.name.given().is_none()) {
            note(&format!("the cluster is named {name}"));
        }
        let (cloud, target) = TargetArgs { cluster: name, config_file: self.config_file }.open(cloud).await?;
        let config =
            self.contents.config(&cloud, &target, self.group).await.map_err(|it| it.with_cluster(&target.cluster))?;
        let config = self.plugins.on(&target, config)?;
        let goal = apply::goal(&config)?;
        if self.dry_run {
            return match self.run_args.output.is_json() {
                true => streams::json(&json!(spec_of(&config)?)),
                false => streams::data(config.text()),
            };
        }
        let wants_kubeconfig = self.write_kubeconfig != Some(false);
        let kubeconfig = wants_kubeconfig.then(|| self.kubeconfig.choose(&cloud, &target.cluster)).transpose()?;
        cloud.read(cluster::require_absent(&cloud.client, &target.cluster)).await?;

        let plan = self.run_args.plan(&cloud, goal).await?;
        let mut execution = self.run_args.execution(&cloud, &plan);
        execution.options.allow_commands = self.allow_commands;
        execution.show().await?;
        let mut finished = execution.run().await;
        if let Some(failure) = &mut finished.failure {
            failure.remedy =
                Some(format!("to resume {}, add --dry-run and pipe that to `eksact apply -f -`", target.cluster.name));
        }
        let after = AfterApply { config: Some(config), kubeconfig, aws_only: self.run_args.aws_only };
        after.conclude(&execution, finished).await
    }
}

impl ClusterFlags {
    async fn config(self, cloud: &Cloud, target: &Target, group: GroupFlags) -> Result<Config, Failure> {
        match &target.file {
            Some(_) if self.without_nodegroup => return Ok(cluster::without_node_groups(target)?),
            Some(file) => return Ok(file.clone()),
            None => {}
        }
        let version = match self.version.as_deref() {
            Some("latest") => cloud.read(catalogue::latest_version(&cloud.client, &target.cluster.region)).await?,
            stated => flags::field("metadata.version", stated.filter(|it| !["auto", "default"].contains(it)))?,
        };
        let cidr = flags::field("vpc.cidr", self.vpc_cidr.as_deref())?;
        let gateway = flags::field("vpc.nat.gateway", self.vpc_nat_mode.as_deref())?;
        let support_type = flags::field("upgradePolicy.supportType", self.support_type.as_deref())?;
        let by_id = |ids: Vec<String>| {
            Some(list(ids)?.into_iter().map(|id| (id.clone(), Subnet { id: Some(id), ..Subnet::default() })).collect())
        };
        let subnets =
            section(Subnets { private: by_id(self.vpc_private_subnets), public: by_id(self.vpc_public_subnets) });
        let has_group = !(self.without_nodegroup || self.enable_auto_mode || self.fargate && !group.states_kind());
        let sections = ClusterConfig {
            upgrade_policy: section(UpgradePolicy { support_type }),
            fargate_profiles: self.fargate.then(|| vec![cluster::default_fargate_profile()]),
            auto_mode_config: self
                .enable_auto_mode
                .then(|| AutoModeConfig { enabled: Some(true), ..Default::default() }),
            metadata: Metadata { version, tags: map(self.tags), ..Metadata::default() },
            availability_zones: list(self.zones),
            vpc: section(Vpc { cidr, subnets, nat: section(Nat { gateway }), ..Vpc::default() }),
            iam: section(ClusterIam { with_oidc: self.with_oidc, ..ClusterIam::default() }),
            ..ClusterConfig::default()
        };
        let (kind, group) = group.entry(self.nodegroup_name)?;
        if !has_group && group != NodeGroup::default() {
            return Err(Failure::new("with --fargate there is no node group for these flags")
                .remedy("add --managed to have one"));
        }
        Ok(cluster::create(target, sections, has_group.then_some((kind, group)))?)
    }
}
