//! What Karpenter needs in AWS beside its roles, and what it leaves there.

mod event_rule;
mod leftovers;
mod linked_role;
mod queue;
mod resource_tag;

pub use event_rule::{EventRule, EventRuleEdit};
pub use leftovers::{KarpenterLeftovers, ListKarpenterLeftovers, SweepKarpenter};
pub use linked_role::ServiceLinkedRole;
pub use queue::{Queue, QueueEdit};
pub use resource_tag::ResourceTag;

use crate::kubernetes::{ListObjects, ObjectRef};
use crate::resources::iam::Role;
use crate::{AnyLive, Key, Scope, digest, fit_name};

/// The tag by which a node class can select subnets and a security group.
pub const DISCOVERY_TAG: &str = "karpenter.sh/discovery";
/// The label of a pool's nodes, and the tag of their instances.
pub const POOL: &str = "karpenter.sh/nodepool";
/// The logical name of the controller's role.
pub const CONTROLLER: &str = "karpenter:controller";
/// The logical name of its nodes' role, instance profile and access entry.
pub const NODES: &str = "karpenter:node";

pub const POOL_KIND: (&str, &str) = ("karpenter.sh/v1", "NodePool");
pub const CLAIM_KIND: (&str, &str) = ("karpenter.sh/v1", "NodeClaim");
pub const CLASS_KIND: (&str, &str) = ("karpenter.k8s.aws/v1", "EC2NodeClass");

pub fn all_of((api_version, kind): (&str, &str)) -> ListObjects {
    ListObjects::all(api_version, kind)
}

pub fn named((api_version, kind): (&str, &str), name: &str) -> ObjectRef {
    ObjectRef::global(api_version, kind, name)
}

/// The start of the names of the cluster's queue and rules. The digest keeps it from being the start of another cluster's.
pub fn name_start(scope: &Scope) -> String {
    format!("eksact-{}-{}-", fit_name(&scope.cluster, 24), digest(&scope.cluster, 8))
}

fn is_controllers_role(live: &AnyLive) -> bool {
    live.identity().is_some_and(|identity| identity.key == Key::of::<Role>(CONTROLLER))
}

/// The least version of Karpenter for each minor version of Kubernetes (karpenter.sh/docs/upgrading/compatibility).
pub fn least_version(kubernetes: crate::spec::KubernetesVersion) -> [u64; 3] {
    let from = |minor| kubernetes >= crate::spec::KubernetesVersion::new(1, minor);
    let table = [(36, [1, 13, 0]), (35, [1, 9, 0]), (34, [1, 6, 0]), (33, [1, 5, 0]), (32, [1, 2, 0]), (31, [1, 0, 5])];
    table.into_iter().find(|(minor, _)| from(*minor)).map_or([1, 0, 0], |(_, least)| least)
}
