//! `eksact get`, with eksctl's columns and keys.

mod clusters;
mod columns;

use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};
use eksact::unstable::eksctl::listings;
use eksact::{Client, ClusterId};
use serde_json::Value;

use super::{Name, TargetArgs, or_name};
use crate::cloud::CloudArgs;
use crate::failure::Failure;
use crate::render::table::{Column, table};
use crate::{render, streams};

/// What `get` takes.
#[derive(Debug, Subcommand)]
pub enum Get {
    /// List the region's clusters, or describe one. It exits 1 if that one does not exist
    #[command(alias = "clusters")]
    Cluster {
        #[command(flatten)]
        name: Name,
        /// A ClusterConfig file that names the cluster, or - for standard input
        #[arg(short = 'f', long, alias = "file", value_name = "FILE", conflicts_with_all = ["name", "bare_name"])]
        config_file: Vec<PathBuf>,
        /// List those of every region that the account may use
        #[arg(short = 'A', long, conflicts_with_all = ["name", "bare_name", "config_file"])]
        all_regions: bool,
        #[command(flatten)]
        layout: Layout,
    },
    /// List a cluster's node groups
    #[command(aliases = ["ng", "nodegroups"])]
    Nodegroup(Named),
    /// List its add-ons
    #[command(alias = "addons")]
    Addon(Named),
    /// List its Fargate profiles
    #[command(alias = "fargateprofiles")]
    Fargateprofile(Named),
    /// List its EKS Capabilities
    #[command(alias = "capabilities")]
    Capability(Named),
    /// List its OIDC identity providers
    #[command(alias = "identityproviders")]
    Identityprovider(Named),
    /// List the labels of its managed node groups
    Labels {
        #[command(flatten)]
        parts: Parts,
        /// Only this group's
        #[arg(short, long, value_name = "NAME")]
        nodegroup: Option<String>,
    },
    /// List its access entries
    #[command(alias = "accessentries")]
    Accessentry {
        #[command(flatten)]
        parts: Parts,
        /// Only this role's or user's
        #[arg(long, value_name = "ARN")]
        principal_arn: Option<String>,
    },
    /// List the entries of its aws-auth
    #[command(alias = "iamidentitymappings", mut_arg("cluster", or_name))]
    Iamidentitymapping {
        #[command(flatten)]
        parts: Parts,
        /// Only this role's or user's
        #[arg(long, alias = "role")]
        arn: Option<String>,
    },
    /// List its service accounts that have IAM roles through the OIDC provider
    #[command(alias = "iamserviceaccounts")]
    Iamserviceaccount {
        #[command(flatten)]
        named: Named,
        /// Only those of this namespace
        #[arg(long)]
        namespace: Option<String>,
    },
    /// List its Pod Identity associations
    #[command(alias = "podidentityassociations")]
    Podidentityassociation {
        #[command(flatten)]
        parts: Parts,
        /// Only those of this namespace
        #[arg(long)]
        namespace: Option<String>,
        /// Only those of service accounts with this name
        #[arg(long, value_name = "NAME")]
        service_account_name: Option<String>,
    },
}

/// The flags of every listing of a cluster's parts.
#[derive(Debug, Args)]
pub struct Parts {
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    layout: Layout,
}

/// The same, for parts that have names.
#[derive(Debug, Args)]
pub struct Named {
    #[command(flatten)]
    parts: Parts,
    #[command(flatten)]
    name: Name,
}

/// The `-o` of a listing.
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

impl Get {
    pub async fn run(self, cloud: CloudArgs) -> Result<(), Failure> {
        match self {
            Self::Cluster { name, config_file, all_regions, layout } => {
                clusters::get(cloud, (&name, config_file), all_regions, &layout).await
            }
            Self::Nodegroup(Named { parts, name }) => {
                let rows = parts
                    .read(cloud, async |client, id| listings::node_groups(client, id, name.given().as_deref()).await)
                    .await?;
                parts.layout.print(&rows, columns::GROUPS)
            }
            Self::Addon(Named { parts, name }) => {
                let rows = parts
                    .read(cloud, async |client, id| listings::addons(client, id, name.given().as_deref()).await)
                    .await?;
                parts.layout.print(&rows, columns::ADDONS)
            }
            Self::Labels { parts, nodegroup } => {
                let rows = parts
                    .read(cloud, async |client, id| listings::labels(client, id, nodegroup.as_deref()).await)
                    .await?;
                parts.layout.print(&rows, columns::LABELS)
            }
            Self::Fargateprofile(Named { parts, name }) => {
                let rows = one(parts.read(cloud, listings::fargate_profiles).await?, &["/name"], name.given())?;
                let is_table = matches!(parts.layout.format, Format::Table);
                parts.layout.print(&if is_table { columns::by_selector(&rows) } else { rows }, columns::PROFILES)
            }
            Self::Capability(Named { parts, name }) => {
                let rows = one(parts.read(cloud, listings::capabilities).await?, &["/name"], name.given())?;
                parts.layout.print(&rows, columns::CAPABILITIES)
            }
            Self::Identityprovider(Named { parts, name }) => {
                let rows = one(parts.read(cloud, listings::identity_providers).await?, &["/Name"], name.given())?;
                parts.layout.print(&rows, columns::PROVIDERS)
            }
            Self::Accessentry { parts, principal_arn } => {
                let rows = one(parts.read(cloud, listings::access_entries).await?, &["/principalARN"], principal_arn)?;
                parts.layout.print(&rows, columns::ACCESS_ENTRIES)
            }
            Self::Iamidentitymapping { parts, arn } => {
                let rows = one(parts.read(cloud, listings::mappings).await?, &["/rolearn", "/userarn"], arn)?;
                parts.layout.print(&rows, columns::MAPPINGS)
            }
            Self::Iamserviceaccount { named: Named { parts, name }, namespace } => {
                let rows =
                    only(parts.read(cloud, listings::service_accounts).await?, &["/metadata/namespace"], &namespace);
                parts.layout.print(&one(rows, &["/metadata/name"], name.given())?, columns::SERVICE_ACCOUNTS)
            }
            Self::Podidentityassociation { parts, namespace, service_account_name } => {
                let rows = only(parts.read(cloud, listings::associations).await?, &["/Namespace"], &namespace);
                parts.layout.print(&only(rows, &["/ServiceAccountName"], &service_account_name), columns::ASSOCIATIONS)
            }
        }
    }
}

impl Parts {
    async fn read(
        &self,
        cloud: CloudArgs,
        list: impl AsyncFnOnce(&Client, &ClusterId) -> Result<Vec<Value>, eksact::Error>,
    ) -> Result<Vec<Value>, Failure> {
        let (cloud, target) = self.target.open(cloud).await?;
        cloud.read(list(&cloud.client, &target.cluster)).await
    }
}

/// The rows that have this value at one of these places, or all if no value is given.
fn only(mut rows: Vec<Value>, pointers: &[&str], value: &Option<String>) -> Vec<Value> {
    if let Some(value) = value {
        rows.retain(|row| pointers.iter().any(|pointer| row.pointer(pointer).is_some_and(|it| it == value)));
    }
    rows
}

/// The same for a name, which must be there.
fn one(rows: Vec<Value>, pointers: &[&str], name: Option<String>) -> Result<Vec<Value>, Failure> {
    match (only(rows, pointers, &name), name) {
        (rows, Some(name)) if rows.is_empty() => Err(Failure::new(format!("the cluster has none named {name}"))),
        (rows, _) => Ok(rows),
    }
}

impl Layout {
    fn print(&self, rows: &[Value], columns: &[Column<Value>]) -> Result<(), Failure> {
        match self.format {
            Format::Json => streams::json(&rows),
            Format::Yaml => streams::data(render::yaml(&rows).map_err(Failure::io("write YAML"))?),
            Format::Table => streams::data(table(rows, columns)),
        }
    }
}
