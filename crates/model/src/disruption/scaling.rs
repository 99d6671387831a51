//! Changing which nodes a group has, where Auto Scaling would choose for itself.

use std::borrow::Borrow;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Nodes, plural};
use crate::permissions::{Permission, When};
use crate::resources::nodes::Scaling;
use crate::workloads::Node;
use crate::{Request, Task};

/// Drains chosen nodes, and then ends just those. Left to itself, Auto Scaling ends any, whatever runs there.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Shrink {
    pub nodes: Nodes,
    pub size: u32,
    /// The names of the nodes to end.
    pub chosen: Vec<String>,
}

impl Task for Shrink {
    const NAME: &'static str = "shrink";
    const KUBERNETES: bool = true;
    const EVICTS: bool = true;
    const PERMISSIONS: &'static [Permission] =
        &[Permission::to(When::Run, &["autoscaling:TerminateInstanceInAutoScalingGroup"])];

    fn summary(&self) -> String {
        format!("drain and end all but {} of {}", plural(self.size, "node"), self.nodes.generation)
    }

    fn seconds(&self) -> u32 {
        90
    }
}

/// Grows a generation a few nodes at a time, and empties and ends as many of its predecessors' in between.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct HandOver {
    pub from: Vec<Nodes>,
    pub nodes: Nodes,
    /// What it has at the end.
    pub scaling: Scaling,
    /// The most nodes that they may have together.
    pub most: u32,
    /// How many times it grows, for the estimate.
    pub turns: u32,
}

impl Task for HandOver {
    const NAME: &'static str = "hand-over";
    const KUBERNETES: bool = true;
    const EVICTS: bool = true;
    const PERMISSIONS: &'static [Permission] = Shrink::PERMISSIONS;

    fn summary(&self) -> String {
        format!(
            "grow {} to {} as the old ones end",
            self.nodes.generation,
            plural(self.scaling.desired_capacity, "node")
        )
    }

    fn seconds(&self) -> u32 {
        160 * self.turns
    }
}

/// The zones in which pods need a generation's nodes to be.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ZoneNeed {
    /// How many, by zone.
    pub nodes: BTreeMap<String, u32>,
    /// How many zones the generation spans.
    pub of_zones: u32,
}

impl ZoneNeed {
    /// Each zone in which these nodes are too few, with how many more it needs.
    pub fn lacking<'n>(&'n self, nodes: &[impl Borrow<Node>]) -> impl Iterator<Item = (&'n String, u32)> {
        let short = |(zone, needed): (&'n String, &u32)| {
            let has = nodes.iter().filter(|node| Borrow::<Node>::borrow(*node).zone() == Some(zone)).count();
            Some((zone, needed.checked_sub(has as u32).filter(|more| *more > 0)?))
        };
        self.nodes.iter().filter_map(short)
    }
}

/// Sees to it that a generation has nodes in certain zones. Auto Scaling cannot be told a zone, but it fills them evenly.
/// So if one lacks a node, the group grows until each has one, and then ends those that it does not need.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CoverZones {
    pub nodes: Nodes,
    pub need: ZoneNeed,
    /// The names of the nodes that must not be ended.
    pub keep: Vec<String>,
}

impl Task for CoverZones {
    const NAME: &'static str = "cover-zones";
    const KUBERNETES: bool = true;
    const EVICTS: bool = true;

    fn summary(&self) -> String {
        let zones: Vec<&str> = self.need.nodes.keys().map(String::as_str).collect();
        format!("see that {} has nodes in {}", self.nodes.generation, zones.join(", "))
    }
}

/// The instances of an Auto Scaling group that count towards its size.
#[derive(Debug, Clone)]
pub struct ListMembers(pub String);

impl Request for ListMembers {
    type Reply = Vec<String>;
}

/// Ends an instance, and lowers its Auto Scaling group's size by one. A repeat may lower it again, so it is sent just once:
/// after a fault, look at [`ListMembers`] first.
#[derive(Debug, Clone)]
pub struct EndMember(pub String);

impl Request for EndMember {
    type Reply = ();
}
