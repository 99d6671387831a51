//! `create nodegroup`.

use eksact_model::spec::{ClusterConfig, NodeGroup};

use super::select::require_match;
use crate::unstable::eksctl::{Filter, Partial, Target};
use crate::unstable::live::{self, LiveGroup};
use crate::{Client, Config, Error, ErrorKind};

/// Which of a file's two lists a node group is in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum GroupKind {
    /// `managedNodeGroups`.
    Managed,
    /// `nodeGroups`.
    SelfManaged,
}

impl GroupKind {
    pub(crate) fn list_in(self, spec: &mut ClusterConfig) -> &mut Option<Vec<NodeGroup>> {
        match self {
            Self::Managed => &mut spec.managed_node_groups,
            Self::SelfManaged => &mut spec.node_groups,
        }
    }
}

/// Adds one group, which must not exist yet. If it has no name, it gets the first free one of `ng-1`, `ng-2` and so on.
pub async fn create(client: &Client, target: &Target, kind: GroupKind, mut group: NodeGroup) -> Result<Config, Error> {
    let live = live::node_groups(client, &target.cluster).await?;
    if group.name.is_empty() {
        group.name = default_name(&live);
    }
    if exists(&live, &group.name) {
        let message = format!("cluster {} already has a node group {}", target.cluster.name, group.name);
        return Err(Error::new(ErrorKind::Refused, message)
            .remedied_by("to change it, write it in a file and run `eksact apply`"));
    }
    let mut sections = ClusterConfig::default();
    *kind.list_in(&mut sections) = Some(vec![group]);
    target.config(sections)
}

/// Adds the groups of the target's file that the filter matches and that do not exist yet.
pub async fn create_of_file(client: &Client, target: &Target, filter: &Filter) -> Result<Partial, Error> {
    let live = live::node_groups(client, &target.cluster).await?;
    let spec = target.spec()?.cloned().unwrap_or_default();
    require_match(&spec, filter)?;

    let (mut sections, mut notes) = (ClusterConfig::default(), Vec::new());
    for group in spec.groups().filter(|group| filter.matches(&group.spec.name)) {
        let kind = if group.managed { GroupKind::Managed } else { GroupKind::SelfManaged };
        match exists(&live, &group.spec.name) {
            true => notes.push(format!(
                "the node group {} exists and is left as it is; `eksact apply` changes it",
                group.spec.name
            )),
            false => kind.list_in(&mut sections).get_or_insert_default().push(group.spec.clone()),
        }
    }
    sections.vpc = target.subnets()?;
    Ok(Partial { config: target.config(sections)?, notes })
}

pub(crate) fn default_name(live: &[LiveGroup]) -> String {
    (1..).map(|number| format!("ng-{number}")).find(|name| !exists(live, name)).unwrap_or_default()
}

fn exists(live: &[LiveGroup], name: &str) -> bool {
    live.iter().any(|group| group.name == name)
}

/// Fails unless new nodes will run this version, which is always the cluster's. eksctl's words for a default pass.
pub async fn require_version(client: &Client, target: &Target, version: &str) -> Result<(), Error> {
    let runs = live::existing_cluster(client, &target.cluster).await?.version;
    if ["auto", "default", "latest", &runs].contains(&version) {
        return Ok(());
    }
    let message = format!("a new node group runs the cluster's version, {runs}, and not {version}");
    Err(Error::new(ErrorKind::InvalidInput, message).remedied_by("drop --version"))
}
