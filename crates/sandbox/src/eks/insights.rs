//! Upgrade insights (EKS User Guide, "Prepare for Kubernetes version upgrades with cluster insights").

use std::collections::BTreeMap;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::errors::not_found;
use super::request::{Listing, on_cluster, within};
use super::{Cluster, versions};
use crate::cloud::Cloud;
use crate::error::AwsResult;
use crate::kubernetes::Json;
use crate::operation::Call;
use crate::ssm::Os;
use crate::wire::epoch;

pub(super) const STATUSES: [&str; 4] = ["PASSING", "WARNING", "ERROR", "UNKNOWN"];

/// The status and reason of insights by name. Those that a test plants are added to the computed ones.
pub(super) type Planted = BTreeMap<String, (String, String)>;

fn findings(cloud: &Cloud, cluster: &Cluster) -> Planted {
    let next = cluster.minor + 1;
    let images = || cluster.nodes.instances().map(|instance| &instance.image);
    let lag =
        images().filter_map(|image| versions::minor_of(&image.kubernetes)).map(|it| next.saturating_sub(it)).max();
    let al2 =
        images().any(|it| it.os == Os::AmazonLinux2) || cluster.nodegroups.values().any(|it| it.is_amazon_linux_2());
    let stale = cluster.addons.iter().any(|(name, it)| !cloud.eks.catalogue.fits(name, &it.release.version, next));
    let checks = [
        ("Kubelet version skew", lag > Some(3), "ERROR", "A node would be more than three minor versions behind."),
        ("Amazon Linux 2 compatibility", al2 && next > 32, "ERROR", "Amazon Linux 2 has no images after 1.32."),
        ("EKS add-on version compatibility", stale, "WARNING", "An add-on's version does not fit the next version."),
    ];
    let computed = checks.map(|(name, found, status, reason)| {
        let (status, reason) = if found { (status, reason) } else { ("PASSING", "No issue was found.") };
        (name.to_owned(), (status.to_owned(), reason.to_owned()))
    });
    computed.into_iter().chain(cluster.insights.clone()).collect()
}

/// Whether errors block an upgrade has changed over time. Here they do, unless it is forced (eks:UpdateClusterVersion).
pub(super) fn blocker(cloud: &Cloud, cluster: &Cluster) -> Option<String> {
    findings(cloud, cluster).into_iter().find(|(_, (status, _))| status == "ERROR").map(|(name, _)| name)
}

fn summaries(cloud: &Cloud, cluster: &Cluster) -> Vec<Value> {
    let summaries = findings(cloud, cluster).into_iter().map(|(name, (status, reason))| {
        let digest = Sha256::digest(format!("{}{name}", cluster.id));
        json!({
            "id": uuid::Uuid::from_slice(&digest[..16]).unwrap_or_default().to_string(),
            "name": name,
            "category": "UPGRADE_READINESS",
            "kubernetesVersion": versions::text(cluster.minor + 1),
            "lastRefreshTime": epoch(cloud.now),
            "lastTransitionTime": epoch(cloud.now),
            "description": format!("Checks the cluster for the next version: {name}."),
            "insightStatus": {"status": status, "reason": reason},
        })
    });
    summaries.collect()
}

pub(super) fn list(call: Call) -> AwsResult<Value> {
    let listing = Listing::read(&call.params)?;
    let mut filters = Vec::new();
    for (name, field) in [
        ("categories", "/category"),
        ("kubernetesVersions", "/kubernetesVersion"),
        ("statuses", "/insightStatus/status"),
    ] {
        filters.extend(within(&call.params, "filter", |it| it.get::<Vec<String>>(name))?.map(|values| (field, values)));
    }
    on_cluster(call, |cloud, cluster| {
        let passes = |insight: &Value| {
            filters.iter().all(|(field, values)| values.is_empty() || values.iter().any(|it| it == insight.text(field)))
        };
        Ok(listing.items("insights", "id", summaries(cloud, cluster).into_iter().filter(passes)))
    })
}

pub(super) fn describe(call: Call) -> AwsResult<Value> {
    let id: String = call.params.need("id")?;
    on_cluster(call, |cloud, cluster| {
        let insight = summaries(cloud, cluster).into_iter().find(|insight| insight["id"] == id);
        let mut insight = insight.ok_or_else(|| not_found(format!("No insight found for ID: {id}")))?;
        insight["recommendation"] = "Resolve what the reason names before upgrading the control plane.".into();
        insight["resources"] = json!([]);
        Ok(json!({"insight": insight}))
    })
}
