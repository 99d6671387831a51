//! Moving workloads off nodes: the tasks, and what they read.

mod guards;
mod scaling;

use serde::{Deserialize, Serialize};

pub use guards::{
    AddTemporaryBudgets, AwaitTaints, DeleteOverruledPods, DrainTerms, EvictIntolerant, RemoveTemporaryBudgets,
};
pub use scaling::{CoverZones, EndMember, HandOver, ListMembers, Shrink, ZoneNeed};

use crate::kubernetes::ListObjects;
use crate::permissions::{Permission, When};
use crate::resources::nodes::AutoScalingGroup;
use crate::{Query, Request, Scope, Task, workloads};

/// On the nodes (as a label) and instances (as a tag) of a self-managed group: the name of its generation.
pub const GENERATION: &str = "eksact.dev/group";

/// On a node that a change is draining. Its value says what was done to the node, so that just that can be undone.
pub const DRAINING: &str = "eksact.dev/draining";

/// EKS's label on the nodes of a managed group: the name of its generation.
pub const MANAGED_GROUP: &str = "eks.amazonaws.com/nodegroup";

/// The nodes of one generation of a group.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Nodes {
    /// Such as `web` or `web-g2`.
    pub generation: String,
    pub managed: bool,
    /// For a self-managed group that another tool made, whose nodes have no label that names it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub members: Option<Vec<String>>,
}

impl Nodes {
    pub fn selector(&self) -> String {
        match self.members {
            Some(_) => format!("!{GENERATION},!{MANAGED_GROUP}"),
            None => format!("{}={}", self.label(), self.generation),
        }
    }

    /// With [`Self::members`] it lists other nodes too, which [`Self::has`] tells apart.
    pub fn list(&self) -> ListObjects {
        ListObjects::all("v1", "Node").labelled(self.selector())
    }

    pub fn has(&self, node: &workloads::Node) -> bool {
        match &self.members {
            Some(instances) => instances.iter().any(|id| node.instance() == id),
            None => node.metadata.labels.get(self.label()) == Some(&self.generation),
        }
    }

    /// The label, and its value, by which [`Self::has`] will know a node that is yet to be launched.
    pub fn label_of_new_nodes(&self) -> Option<(String, String)> {
        self.members.is_none().then(|| (self.label().to_owned(), self.generation.clone()))
    }

    /// The ID of their node group or Auto Scaling group.
    pub fn id(&self, scope: &Scope) -> String {
        if self.managed || self.members.is_some() {
            self.generation.clone()
        } else {
            AutoScalingGroup::name_for(scope, &self.generation)
        }
    }

    fn label(&self) -> &'static str {
        if self.managed { MANAGED_GROUP } else { GENERATION }
    }
}

/// Waits until this many nodes are Ready.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AwaitNodes {
    pub nodes: Nodes,
    pub count: u32,
}

impl Task for AwaitNodes {
    const NAME: &'static str = "await-nodes";
    const KUBERNETES: bool = true;

    fn summary(&self) -> String {
        format!("wait for {} Ready in {}", plural(self.count, "node"), self.nodes.generation)
    }
}

/// Takes nodes out of load balancers, cordons them, evicts their pods and waits for the workloads to be available again.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Drain {
    pub nodes: Nodes,
}

impl Task for Drain {
    const NAME: &'static str = "drain";
    const KUBERNETES: bool = true;
    const EVICTS: bool = true;

    fn summary(&self) -> String {
        format!("drain the nodes of {}", self.nodes.generation)
    }

    fn seconds(&self) -> u32 {
        90
    }
}

/// `eksact drain nodegroup`. Unlike a change's drain it leaves no mark, so no later apply undoes it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct OrderedDrain {
    pub nodes: Nodes,
    /// Delete pods whatever their budgets say. Only ever set by a flag.
    pub ignore_budgets: bool,
    /// Put the nodes back in service instead.
    pub undo: bool,
}

impl Task for OrderedDrain {
    const NAME: &'static str = "ordered-drain";
    const KUBERNETES: bool = true;
    const EVICTS: bool = true;

    fn summary(&self) -> String {
        let nodes = self.nodes.clone();
        if self.undo { Uncordon { nodes }.summary() } else { Drain { nodes }.summary() }
    }
}

/// Undoes what an unfinished [`Drain`] did to nodes that now stay.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Uncordon {
    pub nodes: Nodes,
}

impl Task for Uncordon {
    const NAME: &'static str = "uncordon";
    const KUBERNETES: bool = true;

    fn summary(&self) -> String {
        format!("put the nodes of {} back in service", self.nodes.generation)
    }
}

/// Replaces the instances of a self-managed group that were launched from another template version.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RollInstances {
    pub nodes: Nodes,
    pub auto_scaling_group: String,
    pub template_version: String,
    /// How many are replaced at a time.
    pub batch: u32,
    /// How many there are to replace, for the estimate.
    pub count: u32,
    /// A node in one of these zones is drained only once another is there.
    pub zones: Option<ZoneNeed>,
}

impl Task for RollInstances {
    const NAME: &'static str = "roll";
    const KUBERNETES: bool = true;
    const EVICTS: bool = true;
    const PERMISSIONS: &'static [Permission] = &[Permission::to(
        When::Run,
        &["autoscaling:UpdateAutoScalingGroup", "autoscaling:DetachInstances", "ec2:TerminateInstances"],
    )];

    fn summary(&self) -> String {
        format!("replace {} of {}", plural(self.count, "node"), self.nodes.generation)
    }

    fn seconds(&self) -> u32 {
        160 * self.count.div_ceil(self.batch.max(1))
    }
}

/// The pending and running instances that carry the cluster's UID and a generation's tag.
#[derive(Debug, Clone, Serialize)]
pub struct ListGroupInstances {
    pub uid: String,
    pub generation: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct GroupInstance {
    pub id: String,
    pub template_version: Option<String>,
    /// It is still a member of its Auto Scaling group.
    pub attached: bool,
}

impl Request for ListGroupInstances {
    type Reply = Vec<GroupInstance>;
}
impl Query for ListGroupInstances {
    const NAME: &'static str = "ListGroupInstances";
}

/// Takes an instance out of its group, which launches another. The instance keeps running.
#[derive(Debug, Clone)]
pub struct DetachInstance {
    pub auto_scaling_group: String,
    pub instance: String,
}

impl Request for DetachInstance {
    type Reply = ();
}

#[derive(Debug, Clone)]
pub struct TerminateInstance(pub String);

impl Request for TerminateInstance {
    type Reply = ();
}

/// "1 node", "3 nodes".
pub fn plural(count: u32, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
