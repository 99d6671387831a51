//! Goals that need no file: each starts from what is live and changes one thing, as eksctl's verbs do.

use eksact_model::spec::KubernetesVersion;
use eksact_model::{Facts, Scope};
use eksact_plan::{Options, Plan, group_verbs, orders, verbs};

/// One change to a live cluster, with the planner's function for it.
#[derive(Debug, Clone)]
pub(crate) enum Order {
    UpgradeControlPlane { version: Option<KubernetesVersion>, force: bool },
    UpgradeGroup(group_verbs::Upgrade),
    Scale(Vec<group_verbs::Scale>),
    Drain(verbs::DrainOrder),
    Settings(Vec<orders::GroupSettings>),
    Delete(orders::Deletion),
}

impl Order {
    pub fn plan(&self, scope: &Scope, facts: &Facts, options: &Options) -> Plan {
        match self {
            Self::UpgradeControlPlane { version, force } => {
                verbs::upgrade_cluster(scope, facts, options, *version, *force)
            }
            Self::UpgradeGroup(upgrade) => group_verbs::upgrade_nodegroup(scope, facts, options, upgrade),
            Self::Scale(sizes) => group_verbs::scale_nodegroups(scope, facts, options, sizes),
            Self::Settings(groups) => orders::set_group_settings(scope, facts, options, groups),
            Self::Delete(deletion) => orders::delete(scope, facts, options, deletion),
            Self::Drain(drain) => verbs::drain_nodegroups(scope, facts, options, drain),
        }
    }
}
