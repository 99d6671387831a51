//! Pod networking.

use eksact_model::spec::ClusterConfig;
use eksact_model::{FieldPath, Finding};

use crate::Planner;
use crate::groups::{Group, Groups};
use crate::network::Network;

/// The CNI's settings, from every source in the file and from what is live.
#[derive(Debug, Clone, Default)]
pub struct Cni {}

impl Cni {
    /// Why the cluster role needs `AmazonEKSVPCResourceController`, and where the file says so.
    pub fn resource_controller_need(&self) -> Option<(String, FieldPath)> {
        None
    }

    /// The most pods that the network can serve on each node of the group, or `None` under another CNI.
    pub fn max_pods(&self, _group: &Group<'_>) -> Option<u32> {
        None
    }

    /// The settings that a node keeps from the moment it joins, as short stable text. A change to it rolls the group.
    pub fn node_stamp(&self, _group: &Group<'_>) -> Option<String> {
        None
    }

    /// Whether the CNI takes its AWS permissions from the node's role.
    pub fn uses_node_role(&self) -> bool {
        true
    }
}

pub(crate) fn check(_spec: &ClusterConfig) -> Vec<Finding> {
    Vec::new()
}

pub(crate) fn ask_early(_cx: &Planner<'_>) {}

pub(crate) fn resolve(_cx: &mut Planner<'_>, _network: &Network, _groups: &Groups<'_>) -> Option<Cni> {
    Some(Cni::default())
}

pub(crate) fn expand(_cx: &mut Planner<'_>, _network: &Network, _groups: &Groups<'_>, _cni: &Cni) -> Option<()> {
    Some(())
}
