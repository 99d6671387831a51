//! `create cluster` and `upgrade cluster`.

use eksact_model::spec::{ClusterConfig, FargateProfile, FargateSelector, NodeGroup};

use super::node_groups::{GroupKind, default_name};
use super::{Target, flags};
use crate::orders::Order;
use crate::unstable::live;
use crate::{Client, ClusterId, Config, Error, ErrorKind, Goal};

/// The file of a new cluster with these sections, and this node group. A group with no name gets `ng-1`.
pub fn create(
    target: &Target,
    mut sections: ClusterConfig,
    group: Option<(GroupKind, NodeGroup)>,
) -> Result<Config, Error> {
    if let Some((kind, mut group)) = group {
        if group.name.is_empty() {
            group.name = default_name(&[]);
        }
        *kind.list_in(&mut sections) = Some(vec![group]);
    }
    target.config(sections)
}

/// The profile of `--fargate`.
pub fn default_fargate_profile() -> FargateProfile {
    let selector = |namespace: &str| FargateSelector { namespace: namespace.to_owned(), labels: None };
    FargateProfile {
        name: "fp-default".to_owned(),
        selectors: ["default", "kube-system"].map(selector).into(),
        ..Default::default()
    }
}

/// The target's file, less its node groups.
pub fn without_node_groups(target: &Target) -> Result<Config, Error> {
    let spec = target.spec()?.cloned().unwrap_or_default();
    target.config(ClusterConfig { managed_node_groups: None, node_groups: None, ..spec })
}

/// Fails if the cluster exists, since `create cluster` never changes one.
pub async fn require_absent(client: &Client, cluster: &ClusterId) -> Result<(), Error> {
    if live::cluster(client, cluster).await?.is_none() {
        return Ok(());
    }
    Err(Error::new(ErrorKind::Refused, format!("cluster {} already exists in {}", cluster.name, cluster.region))
        .remedied_by("to finish or change it, add --dry-run and pipe that to `eksact apply -f -`"))
}

/// The control plane alone moves up by one minor version: to that of the target's file, or else to `version`, or else
/// to the next. `force` goes on even if EKS's upgrade insights object, as the file's `forceUpdateVersion` does.
pub fn upgrade(target: &Target, version: Option<&str>, force: bool) -> Result<Goal, Error> {
    let metadata = target.spec()?.map(|spec| &spec.metadata);
    let asked_for = flags::target_version(version.filter(|version| *version != "next"))?;
    Ok(target.goal(Order::UpgradeControlPlane {
        version: metadata.and_then(|metadata| metadata.version).or(asked_for),
        force: force || metadata.is_some_and(|metadata| metadata.force_update_version == Some(true)),
    }))
}
