//! `eksact utils describe-*`, which print what EKS offers.

use std::path::PathBuf;

use clap::Args;
use eksact::unstable::eksctl::catalogue::{self, SearchAddons};
use eksact::unstable::live;
use serde_json::{Value, json};

use super::TargetArgs;
use crate::cloud::{Cloud, CloudArgs};
use crate::failure::Failure;
use crate::streams;

/// A cluster that may be named, for its region and its version.
#[derive(Debug, Args)]
struct AnyCluster {
    /// A cluster's name
    #[arg(short, long, value_name = "NAME")]
    cluster: Option<String>,
    /// A ClusterConfig file that names a cluster
    #[arg(short = 'f', long, alias = "file", value_name = "FILE", conflicts_with = "cluster")]
    config_file: Vec<PathBuf>,
}

impl AnyCluster {
    /// Also gives the region, and the cluster if one is named.
    async fn open(self, cloud: CloudArgs) -> Result<(Cloud, String, Option<eksact::ClusterId>), Failure> {
        let Self { cluster, config_file } = self;
        if cluster.is_none() && config_file.is_empty() {
            let cloud = cloud.open().await?;
            let region = cloud.region().await?;
            return Ok((cloud, region, None));
        }
        let (cloud, target) = TargetArgs { cluster, config_file }.open(cloud).await?;
        Ok((cloud, target.cluster.region.clone(), Some(target.cluster)))
    }
}

/// The flags of `utils describe-addon-versions`.
#[derive(Debug, Args)]
pub struct AddonVersions {
    #[command(flatten)]
    cluster: AnyCluster,
    /// The Kubernetes version [default: the cluster's]
    #[arg(long, short, value_name = "VERSION")]
    kubernetes_version: Option<String>,
    /// Only the add-on of this name
    #[arg(long)]
    name: Option<String>,
    /// Only those of these types
    #[arg(long, value_name = "TYPES", value_delimiter = ',')]
    types: Vec<String>,
    /// Only those of these owners
    #[arg(long, value_name = "OWNERS", value_delimiter = ',')]
    owners: Vec<String>,
    /// Only those of these publishers
    #[arg(long, value_name = "PUBLISHERS", value_delimiter = ',')]
    publishers: Vec<String>,
}

impl AddonVersions {
    pub async fn run(self, cloud: CloudArgs) -> Result<(), Failure> {
        let Self { cluster, kubernetes_version, name, types, owners, publishers } = self;
        let (cloud, region, cluster) = cluster.open(cloud).await?;
        let kubernetes = match (kubernetes_version, cluster) {
            (None, Some(cluster)) => Some(cloud.read(live::existing_cluster(&cloud.client, &cluster)).await?.version),
            (stated, _) => stated,
        };
        let search = SearchAddons { kubernetes, name, types, owners, publishers };
        streams::json(&cloud.read(catalogue::addons(&cloud.client, &region, search)).await?)
    }
}

/// The flags of `utils describe-addon-configuration`.
#[derive(Debug, Args)]
pub struct AddonConfiguration {
    /// The add-on's name
    #[arg(long)]
    name: String,
    /// Its full version
    #[arg(long)]
    version: String,
}

impl AddonConfiguration {
    pub async fn run(self, cloud: CloudArgs) -> Result<(), Failure> {
        let cloud = cloud.open().await?;
        let region = cloud.region().await?;
        streams::json(
            &cloud.read(catalogue::addon_configuration(&cloud.client, &region, &self.name, &self.version)).await?,
        )
    }
}

/// The flags of `utils describe-cluster-versions`.
#[derive(Debug, Args)]
pub struct ClusterVersions {
    #[command(flatten)]
    cluster: AnyCluster,
    /// The type of cluster
    #[arg(long, value_name = "TYPE", value_parser = ["eks"])]
    cluster_types: Option<String>,
    /// Only these versions
    #[arg(long, value_name = "VERSIONS", value_delimiter = ',')]
    cluster_versions: Vec<String>,
    /// Also those whose support has ended
    #[arg(long)]
    include_all: bool,
    /// Only those with this kind of support
    #[arg(long, value_parser = ["STANDARD_SUPPORT", "EXTENDED_SUPPORT", "UNSUPPORTED"])]
    status: Option<String>,
    /// Only EKS's default
    #[arg(long)]
    default_only: bool,
}

impl ClusterVersions {
    pub async fn run(self, cloud: CloudArgs) -> Result<(), Failure> {
        let Self { cluster, cluster_versions, include_all, status, default_only, .. } = self;
        let (cloud, region, _) = cluster.open(cloud).await?;
        let is_chosen = |row: &Value| {
            (cluster_versions.is_empty() || cluster_versions.iter().any(|version| row["ClusterVersion"] == **version))
                && status
                    .as_ref()
                    .map_or(include_all || row["Status"] != "UNSUPPORTED", |status| row["Status"] == **status)
                && (!default_only || row["DefaultVersion"] == true)
        };
        let mut rows = cloud.read(catalogue::cluster_versions(&cloud.client, &region)).await?;
        rows.retain(is_chosen);
        streams::json(&json!({"clusterVersions": rows}))
    }
}
