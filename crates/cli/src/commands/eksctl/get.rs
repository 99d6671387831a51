//! `eksact get`, with the keys that eksctl prints.

use clap::{Args, Subcommand, ValueEnum};
use eksact::{ClusterId, LiveAddon, LiveCluster, LiveGroup};
use serde_json::{Value, json};

use super::existing::absent;
use super::{Name, Target};
use crate::cloud::{Cloud, CloudArgs};
use crate::failure::Failure;
use crate::render::table::table;
use crate::{render, streams};

const READING: &str = "reading what is live";

#[derive(Debug, Subcommand)]
pub enum Get {
    /// List the region's clusters, or describe one. It exits 1 if that one does not exist
    #[command(alias = "clusters")]
    Cluster {
        #[command(flatten)]
        name: Name,
        /// A ClusterConfig file that names the cluster, or - for standard input
        #[arg(short = 'f', long, alias = "file", value_name = "FILE", conflicts_with_all = ["name", "bare_name"])]
        config_file: Option<std::path::PathBuf>,
        #[command(flatten)]
        layout: Layout,
    },
    /// List a cluster's node groups
    #[command(aliases = ["ng", "nodegroups"])]
    Nodegroup(Parts),
    /// List a cluster's add-ons
    #[command(alias = "addons")]
    Addon(Parts),
}

#[derive(Debug, Args)]
pub struct Parts {
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    name: Name,
    #[command(flatten)]
    layout: Layout,
}

#[derive(Debug, Args)]
pub struct Layout {
    /// The listing's format
    #[arg(short = 'o', long = "output", value_enum, default_value_t)]
    format: Format,
}

#[derive(Debug, Clone, Copy, Default, ValueEnum)]
enum Format {
    #[default]
    #[value(alias = "text")]
    Table,
    Json,
    Yaml,
}

/// A table's headings, each with the JSON pointer of its cell.
type Columns = &'static [(&'static str, &'static str)];

const MANAGER: (&str, &str) = ("MANAGED BY", "/Manager/tool");
const CLUSTERS: Columns = &[("NAME", "/Name"), ("REGION", "/Region"), ("EKSACT CREATED", "/Owned"), MANAGER];
const CLUSTER: Columns = &[
    ("NAME", "/Name"),
    ("VERSION", "/Version"),
    ("STATUS", "/Status"),
    ("VPC", "/ResourcesVpcConfig/VpcId"),
    ("ENDPOINT", "/Endpoint"),
    MANAGER,
];
const GROUPS: Columns = &[
    ("CLUSTER", "/Cluster"),
    ("NODEGROUP", "/Name"),
    ("STATUS", "/Status"),
    ("MIN SIZE", "/MinSize"),
    ("MAX SIZE", "/MaxSize"),
    ("DESIRED CAPACITY", "/DesiredCapacity"),
    ("INSTANCE TYPE", "/InstanceType"),
    ("IMAGE ID", "/ImageID"),
    ("TYPE", "/Type"),
    MANAGER,
];
const ADDONS: Columns =
    &[("NAME", "/Name"), ("VERSION", "/Version"), ("STATUS", "/Status"), ("IAMROLE", "/IAMRole"), MANAGER];

impl Get {
    pub async fn run(self, cloud: CloudArgs) -> Result<(), Failure> {
        match self {
            Self::Cluster { name, config_file, layout } => match (Target { cluster: name.given(), config_file }) {
                Target { cluster: None, config_file: None } => {
                    layout.print(clusters(&cloud.open().await?).await?, CLUSTERS)
                }
                target => {
                    let (cloud, id, _) = target.open(cloud).await?;
                    layout.print(vec![cluster(&id, cloud.existing(&id).await?)], CLUSTER)
                }
            },
            Self::Nodegroup(Parts { target, name, layout }) => {
                let (cloud, id, _) = target.open(cloud).await?;
                let mut groups = cloud.wait(READING, cloud.client.node_groups(&id)).await?;
                if let Some(name) = name.given() {
                    let all: Vec<_> = groups.iter().map(|group| group.name.clone()).collect();
                    groups.retain(|group| group.name == name || group.generation == name);
                    groups.first().ok_or_else(|| absent(&id, &name, &all))?;
                }
                layout.print(groups.into_iter().map(|live| group(&id, live)).collect(), GROUPS)
            }
            Self::Addon(Parts { target, name, layout }) => {
                let (cloud, id, _) = target.open(cloud).await?;
                cloud.existing(&id).await?;
                let mut addons = cloud.wait(READING, cloud.client.addons(&id)).await?;
                if let Some(name) = name.given() {
                    addons.retain(|addon| addon.name == name);
                    addons.first().ok_or_else(|| super::addon::not_installed(&id, &name))?;
                }
                layout.print(addons.into_iter().map(addon).collect(), ADDONS)
            }
        }
    }
}

async fn clusters(cloud: &Cloud) -> Result<Vec<Value>, Failure> {
    let region = cloud.region().await?;
    let mut rows = Vec::new();
    for name in cloud.wait(READING, cloud.client.clusters(&region)).await? {
        if let Some(live) = cloud.wait(READING, cloud.client.cluster(&ClusterId::new(&name, &region))).await? {
            let owned = if live.is_ours { "True" } else { "False" };
            rows.push(json!({"Name": name, "Region": region, "Owned": owned, "Manager": live.manager}));
        }
    }
    Ok(rows)
}

fn cluster(id: &ClusterId, live: LiveCluster) -> Value {
    json!({
        "Name": id.name,
        "Arn": live.arn,
        "Status": live.status,
        "Version": live.version,
        "Endpoint": live.endpoint,
        "CertificateAuthority": {"Data": live.certificate_authority},
        "Identity": {"Oidc": {"Issuer": live.oidc_issuer}},
        "RoleArn": live.role,
        "ResourcesVpcConfig": {
            "VpcId": live.vpc,
            "SubnetIds": live.subnets,
            "ClusterSecurityGroupId": live.cluster_security_group,
            "SecurityGroupIds": live.security_groups,
        },
        "Tags": live.tags,
        "Manager": live.manager,
    })
}

fn group(cluster: &ClusterId, live: LiveGroup) -> Value {
    json!({
        "Cluster": cluster.name,
        "Name": live.name,
        "Generation": live.generation,
        "Status": live.status,
        "MinSize": live.min,
        "MaxSize": live.max,
        "DesiredCapacity": live.desired,
        "InstanceType": live.instance_types.join(","),
        "ImageID": live.image,
        "NodeInstanceRoleARN": live.role,
        "AutoScalingGroupName": live.auto_scaling_group,
        "Version": live.version,
        "Type": if live.is_managed { "managed" } else { "unmanaged" },
        "Manager": live.manager,
    })
}

fn addon(live: LiveAddon) -> Value {
    json!({
        "Name": live.name,
        "Version": live.version,
        "Status": live.status,
        "IAMRole": live.role.unwrap_or_default(),
        "ConfigurationValues": live.configuration_values,
        "Manager": live.manager,
    })
}

impl Layout {
    fn print(&self, rows: Vec<Value>, columns: Columns) -> Result<(), Failure> {
        match self.format {
            Format::Json => streams::json(&rows),
            Format::Yaml => streams::data(render::yaml(&rows).map_err(Failure::io("write YAML"))?),
            Format::Table => streams::data(table(&rows, columns)),
        }
    }
}
