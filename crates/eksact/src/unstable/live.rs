//! What is live, for callers that only look. It works for any EKS cluster, whoever made it.

use std::collections::BTreeMap;

use eksact_model::resources::addons::Addon;
use eksact_model::resources::cluster::{Cluster, ListClusters};
use eksact_model::resources::iam::Role;
use eksact_model::{Live, Request, Resource, Status, Tags, kind_of, spec};
pub use eksact_plan::orders::{LiveServiceAccount, RoleFields};
use eksact_plan::{Compute, Generation};

use crate::{Client, ClusterId, Error, ErrorKind, Finding, Manager};

/// A control plane.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct LiveCluster {
    /// Its ARN.
    pub arn: String,
    /// Whether eksact made or adopted it.
    pub is_ours: bool,
    /// Who manages it.
    pub manager: Manager,
    /// In EKS's words, such as `ACTIVE`.
    pub status: String,
    /// Its Kubernetes version.
    pub version: String,
    /// The URL of its Kubernetes API, once it has one.
    pub endpoint: Option<String>,
    /// PEM, in base64.
    pub certificate_authority: Option<String>,
    /// The URL of its OpenID Connect issuer.
    pub oidc_issuer: Option<String>,
    /// The ARN of its role.
    pub role: String,
    /// The ID of its VPC.
    pub vpc: Option<String>,
    /// The IDs of the control plane's subnets.
    pub subnets: Vec<String>,
    /// The ID of the security group that EKS made for it.
    pub cluster_security_group: Option<String>,
    /// The IDs of its other security groups.
    pub security_groups: Vec<String>,
    /// When it was created.
    pub created: Option<jiff::Timestamp>,
    /// What can be set on it.
    pub settings: Cluster,
    /// All of its tags.
    pub tags: BTreeMap<String, String>,
}

/// A node group. One that is being replaced is listed once for each generation.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct LiveGroup {
    /// Its name in the file, such as `web`.
    pub name: String,
    /// The name of this generation, such as `web-g2`.
    pub generation: String,
    /// Whether EKS manages it.
    pub is_managed: bool,
    /// Whether eksact made or adopted it.
    pub is_ours: bool,
    /// Who manages it.
    pub manager: Manager,
    /// In EKS's words, such as `ACTIVE`.
    pub status: String,
    /// How many nodes it is meant to have.
    pub desired: u32,
    /// The fewest that it may have.
    pub min: u32,
    /// The most that it may have.
    pub max: u32,
    /// Its instance types.
    pub instance_types: Vec<String>,
    /// EKS's AMI type, or else the AMI's ID.
    pub image: Option<String>,
    /// Its Kubernetes version, unless the image is the user's own.
    pub version: Option<String>,
    /// The ARN of its nodes' role.
    pub role: Option<String>,
    /// The name of its Auto Scaling group.
    pub auto_scaling_group: Option<String>,
    /// The labels that EKS gives a managed group's nodes.
    pub labels: BTreeMap<String, String>,
    /// EKS's health issues of a managed group.
    pub issues: Vec<String>,
}

/// An EKS add-on.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct LiveAddon {
    /// Such as `coredns`.
    pub name: String,
    /// Who manages it.
    pub manager: Manager,
    /// Its version.
    pub version: String,
    /// In EKS's words, such as `ACTIVE`.
    pub status: String,
    /// The ARN of its service account's role.
    pub role: Option<String>,
    /// Its settings, as JSON.
    pub configuration_values: String,
    /// Where it is installed, if EKS says.
    pub namespace: Option<String>,
    /// The entry of a file's `addons` that keeps its settings and tags.
    pub entry: spec::Addon,
}

/// The region's clusters.
pub async fn clusters(client: &Client, region: &str) -> Result<Vec<(ClusterId, LiveCluster)>, Error> {
    let session = client.open(&ClusterId::new("any", region), None).await?;
    let mut found = Vec::new();
    for name in session.engine.send(&ListClusters).await.map_err(Error::of)? {
        let id = ClusterId::new(name, region);
        found.extend(cluster(client, &id).await?.map(|live| (id, live)));
    }
    Ok(found)
}

/// The control plane of this name, or `None` if there is none.
pub async fn cluster(client: &Client, cluster: &ClusterId) -> Result<Option<LiveCluster>, Error> {
    Ok(list(client, cluster, describe_cluster).await?.pop())
}

/// The control plane of this name. Fails if there is none.
pub async fn existing_cluster(client: &Client, id: &ClusterId) -> Result<LiveCluster, Error> {
    cluster(client, id).await?.ok_or_else(|| no_such_cluster(id))
}

/// The error for a cluster that must exist and does not.
pub fn no_such_cluster(cluster: &ClusterId) -> Error {
    Error::new(ErrorKind::NotFound, format!("there is no cluster {} in {}", cluster.name, cluster.region))
        .remedied_by("check the name, the region and the credentials")
}

/// A cluster's node groups, managed or not.
pub async fn node_groups(client: &Client, cluster: &ClusterId) -> Result<Vec<LiveGroup>, Error> {
    let session = client.open(cluster, None).await?;
    let groups = |facts: &_| eksact_plan::orders::list_nodegroups(session.scope(), facts, describe_group);
    session.solve(groups).await?.1.map_err(|findings| unlisted(cluster, "node groups", findings))
}

/// A cluster's service accounts that have IAM roles through its OIDC provider. With `aws_only`, it is known only
/// which roles eksact made for them.
pub async fn service_accounts(
    client: &Client,
    cluster: &ClusterId,
    aws_only: bool,
) -> Result<Vec<LiveServiceAccount>, Error> {
    let session = client.open(cluster, None).await?;
    let accounts = |facts: &_| eksact_plan::orders::list_service_accounts(session.scope(), facts, aws_only);
    session.solve(accounts).await?.1.map_err(|findings| unlisted(cluster, "service accounts", findings))
}

fn unlisted(cluster: &ClusterId, what: &str, findings: Vec<eksact_model::Finding>) -> Error {
    let findings = findings.into_iter().map(|finding| Finding::unplaced(finding, &cluster.name)).collect();
    Error::new(ErrorKind::Refused, format!("cannot list the {what}")).with(findings)
}

/// A cluster's resources of one kind. Fails if there is no such cluster.
pub(super) async fn listing<R: Resource>(client: &Client, cluster: &ClusterId) -> Result<Vec<Live<R>>, Error> {
    existing_cluster(client, cluster).await?;
    list(client, cluster, Live::<R>::clone).await
}

/// The fields that keep the role with this ARN as it is, if eksact made it.
pub async fn role_fields(client: &Client, cluster: &ClusterId, arn: Option<&str>) -> Result<RoleFields, Error> {
    let (scope, roles) = (cluster.scope()?, list(client, cluster, Live::<Role>::clone).await?);
    let role = roles.iter().find(|role| Some(role.observed.arn.as_str()) == arn);
    Ok(role.map(|role| RoleFields::of(&scope, role)).unwrap_or_default())
}

/// Makes one request that only reads.
pub(super) async fn send<Q: Request>(client: &Client, cluster: &ClusterId, request: Q) -> Result<Q::Reply, Error> {
    client.open(cluster, None).await?.engine.send(&request).await.map_err(Error::of)
}

/// A cluster's add-ons. Fails if there is no such cluster.
pub async fn addons(client: &Client, cluster: &ClusterId) -> Result<Vec<LiveAddon>, Error> {
    listing(client, cluster).await?.iter().map(describe_addon).collect()
}

async fn list<R: Resource, T>(
    client: &Client,
    cluster: &ClusterId,
    describe: fn(&Live<R>) -> T,
) -> Result<Vec<T>, Error> {
    let session = client.open(cluster, None).await?;
    let (_, listing) = session.solve(|facts| facts.list(kind_of::<R>()).map(<[_]>::to_vec)).await?;
    Ok(listing.map_err(Error::unanswered)?.iter().filter_map(|live| live.typed()).map(describe).collect())
}

fn describe_cluster(live: &Live<Cluster>) -> LiveCluster {
    LiveCluster {
        arn: live.observed.arn.clone(),
        is_ours: live.identity().is_some(),
        manager: manager(&live.tags),
        status: status(&live.status, "FAILED"),
        version: live.spec.version.to_string(),
        endpoint: live.observed.endpoint.clone(),
        certificate_authority: live.observed.certificate_authority.clone(),
        oidc_issuer: live.observed.oidc_issuer.clone(),
        role: live.spec.role.clone(),
        vpc: live.observed.vpc.clone(),
        subnets: live.spec.subnets.iter().cloned().collect(),
        cluster_security_group: live.observed.security_group.clone(),
        security_groups: live.spec.security_groups.iter().cloned().collect(),
        created: live.observed.created,
        settings: live.spec.clone(),
        tags: live.tags.clone(),
    }
}

fn describe_group(live: &Generation<'_>) -> LiveGroup {
    let scaling = live.scaling();
    let (auto_scaling_group, labels, issues) = match live.compute {
        Compute::Managed(it) => {
            (it.observed.auto_scaling_group.clone(), it.spec.labels.clone(), it.observed.issues.clone())
        }
        Compute::SelfManaged(it) => (Some(it.id.clone()), BTreeMap::new(), Vec::new()),
    };
    LiveGroup {
        name: live.group.clone(),
        generation: live.name.clone(),
        is_managed: live.is_managed(),
        is_ours: live.owned,
        manager: manager(live.tags()),
        status: status(live.status(), "CREATE_FAILED"),
        desired: scaling.desired_capacity,
        min: scaling.min_size,
        max: scaling.max_size,
        instance_types: live.instance_types(),
        image: live.ami_type().map(str::to_owned).or_else(|| live.launch?.image.clone()),
        version: live.version().map(|version| version.to_string()),
        role: live.role().map(str::to_owned),
        auto_scaling_group,
        labels,
        issues,
    }
}

fn describe_addon(live: &Live<Addon>) -> Result<LiveAddon, Error> {
    let entry = serde_json::from_value(eksact_plan::orders::addon_entry(live))
        .map_err(|error| Error::new(ErrorKind::Failed, format!("cannot describe the add-on {}: {error}", live.id)))?;
    Ok(LiveAddon {
        name: live.id.clone(),
        manager: manager(&live.tags),
        version: live.spec.version.clone(),
        status: status(&live.status, "CREATE_FAILED"),
        role: live.spec.service_account_role.clone(),
        configuration_values: serde_json::Value::from(live.spec.configuration_values.clone()).to_string(),
        namespace: live.spec.namespace.clone(),
        entry,
    })
}

fn manager(tags: &Tags) -> Manager {
    Manager::new(&eksact_model::Manager::of(tags))
}

/// `failed` is the kind's own word for a creation that failed.
pub(super) fn status(status: &Status, failed: &str) -> String {
    match status {
        Status::Pending(word) => word.as_str(),
        Status::Ready => "ACTIVE",
        Status::Degraded(_) => "DEGRADED",
        Status::Failed(_) => failed,
        Status::Deleting => "DELETING",
    }
    .to_owned()
}
