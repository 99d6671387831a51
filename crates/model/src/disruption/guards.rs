//! Keeping workloads up where it is EKS, and not a drain of ours, that ends their pods.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Nodes;
use crate::Task;
use crate::workloads::{NodeTaint, WorkloadId};

/// What a plan's drains make of its findings. Only what the user has accepted by name loosens a guard.
#[derive(Debug, Clone, Default)]
pub struct DrainTerms {
    /// No budget holds their pods back, and they are held only to their lowered baseline.
    pub given_up: BTreeSet<WorkloadId>,
    /// The budgets, as `namespace/name`, whose pods are deleted one at a time if they cannot be evicted.
    pub budgets: BTreeSet<String>,
    /// Their pods are evicted although an annotation forbids it.
    pub unprotected: BTreeSet<WorkloadId>,
    /// An unfinished run left them short of pods, so no drain ends before they have recovered.
    pub recovering: BTreeSet<WorkloadId>,
}

/// Evicts the pods that new `NoExecute` taints would end all at once. The nodes stay cordoned until [`AwaitTaints`].
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct EvictIntolerant {
    pub nodes: Nodes,
    pub taints: Vec<NodeTaint>,
}

impl Task for EvictIntolerant {
    const NAME: &'static str = "evict-intolerant";
    const KUBERNETES: bool = true;
    const EVICTS: bool = true;

    fn summary(&self) -> String {
        format!("move the pods that do not tolerate the new taints of {}", self.nodes.generation)
    }

    fn seconds(&self) -> u32 {
        90
    }
}

/// Waits until the nodes have these taints, and then uncordons them.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AwaitTaints {
    pub nodes: Nodes,
    pub taints: Vec<NodeTaint>,
}

impl Task for AwaitTaints {
    const NAME: &'static str = "await-taints";
    const KUBERNETES: bool = true;

    fn summary(&self) -> String {
        format!("uncordon the nodes of {} once they have their taints", self.nodes.generation)
    }
}

/// Gives each workload of several replicas that has a pod on these nodes, and no budget, one that keeps a pod Ready.
/// Budgets are the only thing that EKS heeds when it rolls a group.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AddTemporaryBudgets {
    /// The generations that lose pods in this plan. A pod may pass from one of them to another.
    pub nodes: Vec<Nodes>,
}

impl Task for AddTemporaryBudgets {
    const NAME: &'static str = "add-budgets";
    const KUBERNETES: bool = true;

    fn summary(&self) -> String {
        "give workloads that have no disruption budget one for the length of the roll".to_owned()
    }
}

/// Removes those again, unless EKS is still rolling one of these groups.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RemoveTemporaryBudgets {
    pub rolled: Vec<String>,
}

impl Task for RemoveTemporaryBudgets {
    const NAME: &'static str = "remove-budgets";
    const KUBERNETES: bool = true;
    const CLEANS_UP: bool = true;

    fn summary(&self) -> String {
        "remove the temporary disruption budgets".to_owned()
    }
}

/// While EKS rolls a group: deletes, from the nodes that it has cordoned, the pods whose budget the user has overruled.
/// EKS's own `force` would pass over every budget.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct DeleteOverruledPods {
    pub nodes: Nodes,
}

impl Task for DeleteOverruledPods {
    const NAME: &'static str = "delete-overruled-pods";
    const KUBERNETES: bool = true;

    fn summary(&self) -> String {
        format!("delete the pods on {} whose budget is overruled", self.nodes.generation)
    }
}
