//! What each task writes to, so that the linter can check whose that is.

use crate::Gate;
use crate::adoption::Adopt;
use crate::disruption::{
    AddTemporaryBudgets, AwaitNodes, AwaitTaints, CoverZones, DeleteOverruledPods, Drain, EvictIntolerant, HandOver,
    Nodes, OrderedDrain, RemoveTemporaryBudgets, RollInstances, Shrink, Uncordon,
};
use crate::health::CheckHealth;
use crate::kubernetes::ObjectRef;
use crate::leftovers::{
    Audit, CheckVacancy, FreeSecurityGroup, ReleaseLoadBalancers, RemoveCompute, StopKarpenter, Sweep, SweepNodes,
    TerminateStrays, Unblock,
};
use crate::resources::addons::{AwaitAddons, ReapplyAddon, ReleaseAddon};
use crate::resources::cluster::{AwaitUpdates, RescheduleOnFargate};
use crate::resources::iam::CreateRoleEarly;
use crate::resources::identity::AwaitWithdrawal;
use crate::resources::karpenter::SweepKarpenter;
use crate::resources::nodes::TagNodes;
use crate::resources::pods::{ApplyFields, AwaitCni};
use crate::resources::software::{AwaitReady, RunCommand};
use crate::stacks::{DissolveStack, RetainStack};

/// What a task writes to.
#[derive(Debug, Clone, PartialEq)]
pub enum Target {
    /// It only reads and waits.
    Nothing,
    /// Only what it makes itself, or finds by the cluster's UID or by our own instances.
    Own,
    /// The nodes of one group, or their number.
    Nodes(Nodes),
    /// The same, where every node is to go.
    ReplacedNodes(Nodes),
    /// The add-on of this name.
    Addon(String),
    /// Fields of a Kubernetes object that is not ours. `None` if the task names none.
    Object(Option<ObjectRef>),
    /// Pods that have never run, and that their controllers make again.
    UnscheduledPods,
    /// Whatever belongs to the cluster, whoever made it.
    Cluster,
    /// The tags and the stacks of what is being adopted.
    Adoption,
    /// Just what the user has asked for by name, such as a command of the file.
    Requested,
}

/// Every [`Task`](crate::Task) says what it writes to.
pub trait Writes {
    fn target(&self) -> Target;
}

macro_rules! targets {
    ($($($task:ty),+ => $target:expr;)+) => {
        $($(impl Writes for $task {
            fn target(&self) -> Target {
                let target: fn(&Self) -> Target = $target;
                target(self)
            }
        })+)+
    };
}

targets! {
    Gate, AwaitCni, AwaitNodes, AwaitReady, AwaitUpdates, AwaitWithdrawal => |_| Target::Nothing;
    Audit, CheckVacancy => |_| Target::Nothing;
    CheckHealth, AddTemporaryBudgets, RemoveTemporaryBudgets => |_| Target::Own;
    TagNodes, FreeSecurityGroup, SweepNodes, CreateRoleEarly => |_| Target::Own;
    Shrink, HandOver, CoverZones, EvictIntolerant, AwaitTaints, Uncordon => |task| Target::Nodes(task.nodes.clone());
    Drain, RollInstances, DeleteOverruledPods => |task| Target::ReplacedNodes(task.nodes.clone());
    ReapplyAddon, ReleaseAddon => |task| Target::Addon(task.name.clone());
    ApplyFields => |task| Target::Object(ObjectRef::of(&task.object));
    RescheduleOnFargate => |_| Target::UnscheduledPods;
    AwaitAddons => |task| if task.restarts_in.is_some() { Target::UnscheduledPods } else { Target::Nothing };
    ReleaseLoadBalancers, StopKarpenter, SweepKarpenter, RemoveCompute, TerminateStrays, Sweep, Unblock => |_| Target::Cluster;
    Adopt, RetainStack, DissolveStack => |_| Target::Adoption;
    OrderedDrain, RunCommand => |_| Target::Requested;
}
