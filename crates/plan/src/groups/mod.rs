//! Node groups.

use eksact_model::resources::nodes::InstanceType;
use eksact_model::spec::{AmiFamily, ClusterConfig, NodeGroup};
use eksact_model::{FieldPath, Finding};

use crate::Planner;
use crate::network::{Network, PlacedSubnet};
use crate::pods::Cni;

/// A group of the file, with every open value pinned.
#[derive(Debug, Clone)]
pub struct Group<'a> {
    pub spec: &'a NodeGroup,
    pub managed: bool,
    pub path: FieldPath,
    pub family: AmiFamily,
    pub instance_types: Vec<InstanceType>,
    pub subnets: Vec<PlacedSubnet>,
    pub max_size: u32,
    /// How many nodes it has once the plan is applied.
    pub size: u32,
    /// How many it has now.
    pub live_size: u32,
}

/// A live group that the file does not list.
#[derive(Debug, Clone)]
pub struct UnlistedGroup {
    pub name: String,
    pub windows: bool,
    pub size: u32,
}

#[derive(Debug, Clone, Default)]
pub struct Groups<'a> {
    pub listed: Vec<Group<'a>>,
    /// Those that stay, which leaves out what `--prune` takes.
    pub unlisted: Vec<UnlistedGroup>,
}

pub(crate) fn check(_spec: &ClusterConfig) -> Vec<Finding> {
    Vec::new()
}

pub(crate) fn ask_early(_cx: &Planner<'_>) {}

pub(crate) fn resolve<'a>(_cx: &mut Planner<'a>, _network: &Network) -> Option<Groups<'a>> {
    Some(Groups::default())
}

pub(crate) fn expand(_cx: &mut Planner<'_>, _network: &Network, _groups: &Groups<'_>, _cni: &Cni) -> Option<()> {
    Some(())
}
