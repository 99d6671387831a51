//! `scale`, `upgrade`, `drain` and `delete nodegroup`.

use eksact_model::Code;
use eksact_model::spec::NodeGroup;
use eksact_plan::orders::{GroupSettings, Part};
use eksact_plan::{group_verbs, verbs};

use crate::orders::Order;
use crate::unstable::eksctl::{Target, flags};
use crate::{Config, Error, ErrorKind, Goal};

/// A node group's name and sizes. A size that is `None` stays as it is.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Size {
    /// The group's name in the file.
    pub name: String,
    /// How many nodes it has.
    pub desired: Option<u32>,
    /// The fewest that it may have.
    pub min: Option<u32>,
    /// The most that it may have.
    pub max: Option<u32>,
}

/// What a group's nodes are upgraded to. With nothing set, it is the newest image of the version that the group runs.
#[derive(Debug, Clone)]
pub struct Upgrade {
    /// The group's name in the file.
    pub name: String,
    /// Such as `1.34`.
    pub kubernetes_version: Option<String>,
    /// A release of EKS's image.
    pub release_version: Option<String>,
    /// A version of the user's own launch template.
    pub launch_template_version: Option<String>,
    /// Let EKS end pods whose disruption budgets block the roll.
    pub force: bool,
}

/// Which groups are drained, and how.
#[derive(Debug, Clone)]
pub struct Drain {
    /// The groups' names in the file.
    pub groups: Vec<String>,
    /// Put the nodes back in service instead.
    pub undo: bool,
    /// Delete pods, where eviction would wait for their disruption budgets.
    pub ignore_budgets: bool,
}

/// The sizes that a file states for all its groups, or for the one of this name. Fails if there is no such group.
pub fn sizes_of_file(file: &Config, name: Option<&str>) -> Result<Vec<Size>, Error> {
    let size = |group: &NodeGroup| Size {
        name: group.name.clone(),
        desired: group.desired_capacity,
        min: group.min_size,
        max: group.max_size,
    };
    let groups = file.spec()?.groups().map(|group| group.spec);
    let sizes: Vec<_> = groups.filter(|group| name.is_none_or(|name| name == group.name)).map(size).collect();
    if sizes.is_empty() {
        let which = name.map(|name| format!(" named {name}")).unwrap_or_default();
        return Err(Error::new(ErrorKind::InvalidInput, format!("{} has no node group{which}", file.name())));
    }
    Ok(sizes)
}

/// Groups have these sizes.
pub fn scale(target: &Target, sizes: Vec<Size>) -> Goal {
    let scale = |Size { name, desired, min, max }| group_verbs::Scale { name, desired, min, max };
    target.goal(Order::Scale(sizes.into_iter().map(scale).collect()))
}

/// Groups have no nodes, and their pods were not drained first. It needs no Kubernetes API.
pub fn scale_to_zero(target: &Target, names: &[String]) -> Result<Goal, Error> {
    let zero = |name: &String| Size { name: name.clone(), desired: Some(0), min: Some(0), max: None };
    let undrained: Vec<_> = names.iter().map(|name| format!("{}:{name}", Code::DrainSkipped)).collect();
    scale(target, names.iter().map(zero).collect()).accepting(&undrained)
}

/// A group's nodes are replaced by ones with a newer image or launch template.
pub fn upgrade(target: &Target, upgrade: Upgrade) -> Result<Goal, Error> {
    let Upgrade { name, kubernetes_version, release_version, launch_template_version, force } = upgrade;
    let kubernetes_version = flags::target_version(kubernetes_version.as_deref())?;
    let upgrade = group_verbs::Upgrade { name, kubernetes_version, release_version, launch_template_version, force };
    Ok(target.goal(Order::UpgradeGroup(upgrade)))
}

/// Groups' nodes are cordoned, and their pods have left.
pub fn drain(target: &Target, drain: Drain) -> Goal {
    let Drain { groups, undo, ignore_budgets } = drain;
    target.goal(Order::Drain(verbs::DrainOrder { groups: verbs::GroupChoice::Named(groups), undo, ignore_budgets }))
}

/// Every group's nodes are cordoned, and their pods have left.
pub fn drain_all(target: &Target) -> Goal {
    let groups = verbs::GroupChoice::AllBut(Vec::new());
    target.goal(Order::Drain(verbs::DrainOrder { groups, undo: false, ignore_budgets: false }))
}

/// Managed groups have these labels and limits for rolls.
pub fn set(target: &Target, groups: Vec<GroupSettings>) -> Goal {
    target.goal(Order::Settings(groups))
}

/// These groups are drained and gone, with what only they used. A name that is not live is passed over.
pub fn delete(target: &Target, names: Vec<String>) -> Goal {
    target.delete(names.into_iter().map(Part::NodeGroup).collect(), false)
}
