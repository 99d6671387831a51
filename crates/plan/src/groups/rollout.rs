//! Bringing a group to what the file says: by an edit, by a roll, or by a new generation.
//!
//! Nothing records how far a replacement has come. The oldest generation that can be edited into what is wanted stays,
//! and every other one goes. That alone resumes a replacement, and reverses one if the file is changed back.

use eksact_model::disruption::{AwaitNodes, ListGroupInstances, Nodes, RollInstances, Uncordon, plural};
use eksact_model::resources::nodes::AutoScalingGroup;
use eksact_model::spec::ScalingProcess;
use eksact_model::{Changes, Effect, FieldChange, Finding, Key, Ref, Status, Task};

use super::blueprint::{Blueprint, Parts, Wanted};
use super::image::Source;
use super::{Generation, Group, basis, fittings, generation, retire, role};
use crate::network::Network;
use crate::pods::Cni;
use crate::{Action, Planner, disruption, gates};

/// What is planned for one group of the file.
pub(super) struct Rollout<'g, 'a> {
    pub group: &'g Group<'a>,
    /// Of the generation that stays.
    pub blueprint: Blueprint,
    pub role: String,
    /// The steps that make that generation what is wanted.
    pub steps: Vec<Key>,
    /// It gets new nodes.
    pub launches: bool,
    /// The generations that go, each with why it cannot stay.
    pub leaving: Vec<(&'g Generation<'a>, Vec<FieldChange>)>,
}

pub(super) fn expand<'g, 'a>(
    cx: &mut Planner<'_>,
    network: &Network,
    group: &'g Group<'a>,
    cni: &Cni,
) -> Option<Rollout<'g, 'a>> {
    let (role, fittings) = (role::expand(cx, group, cni), fittings::expand(cx, network, group));
    let parts = Parts { role: role?, fittings: fittings? };

    let (mut staying, mut leaving) = (None, Vec::new());
    for live in &group.generations {
        if staying.is_some() || !live.is_usable() {
            leaving.push((live, Vec::new()));
            continue;
        }
        let blueprint = Blueprint::draw(cx, group, &parts, cni, &live.name, Source::Itself(live))?;
        match blueprint.obstacles(cx, group, &parts, live) {
            obstacles if obstacles.is_empty() => staying = Some((live, blueprint)),
            obstacles => leaving.push((live, [obstacles, other_changes(cx, &blueprint, live)].concat())),
        }
    }
    let (live, blueprint) = match staying {
        Some((live, blueprint)) => (Some(live), blueprint),
        None => {
            let name = match stillborn(cx, group)? {
                Some(failed) => failed.name.clone(),
                None => generation::next_name(cx, &group.spec.name, &group.generations),
            };
            leaving.retain(|(live, _)| live.name != name);
            (None, Blueprint::draw(cx, group, &parts, cni, &name, Source::Predecessor(basis(&group.generations)))?)
        }
    };
    blueprint.remarks.iter().for_each(|finding| cx.report(finding.clone()));

    let is_successor = live.is_none() && !leaving.is_empty();
    let key = want(cx, group, &parts, &blueprint, is_successor);
    let launches = live.is_none_or(|live| live.size() < blueprint.size || matches!(live.status(), Status::Pending(_)));
    let mut rollout = Rollout { group, blueprint, role: parts.role.arn, steps: vec![key.clone()], launches, leaving };
    if let Some(live) = live {
        let (restored, rolled) = (disruption::restore(cx, &live.nodes()), rollout.edit(cx, live, &key));
        restored.and(rolled)?;
    }
    if (rollout.launches || is_successor) && rollout.blueprint.size > 0 && live.is_some() {
        require_launching(cx, group)?;
    }
    Some(rollout)
}

/// The other changes that a successor brings, to show beside those that force it.
fn other_changes(cx: &Planner<'_>, blueprint: &Blueprint, live: &Generation<'_>) -> Vec<FieldChange> {
    let mut changes = Changes::default();
    if let Some((template, launch)) = blueprint.template.as_ref().zip(live.launch) {
        cx.filled(&template.data).diff(launch, &mut changes);
    }
    let own = match (&blueprint.wanted, live.compute) {
        (Wanted::Managed(wanted), super::Compute::Managed(live)) => cx.compare(&**wanted, live).fields,
        (Wanted::SelfManaged(wanted), super::Compute::SelfManaged(live)) => cx.compare(&**wanted, live).fields,
        _ => Vec::new(),
    };
    let is_news = |field: &FieldChange| {
        field.effect < Effect::Replace && !["launchTemplateVersion", "instanceType"].contains(&field.name.as_str())
    };
    own.into_iter().chain(changes.fields).filter(is_news).collect()
}

/// The newest generation, if its creation failed before any node joined. It is deleted and made again under its name.
fn stillborn<'g, 'a>(cx: &mut Planner<'_>, group: &'g Group<'a>) -> Option<Option<&'g Generation<'a>>> {
    let failed =
        |live: &&Generation<'_>| matches!(live.status(), Status::Failed(_)) && live.is_managed() == group.managed;
    let Some(newest) = group.generations.last().filter(failed) else { return Some(None) };
    let joined = disruption::check(cx, &newest.nodes(), &group.zones(), &group.path)?;
    Some(joined.is_empty().then_some(newest))
}

/// A successor is not shown: the plan has one `replace` for it, on the deletion of its predecessor.
fn want(cx: &mut Planner<'_>, group: &Group<'_>, parts: &Parts, blueprint: &Blueprint, is_successor: bool) -> Key {
    let name = &blueprint.nodes.generation;
    if let Some(template) = &blueprint.template {
        let entry = cx.want(name, template, &group.path);
        if is_successor {
            entry.unshown();
        }
    }
    let entry = match &blueprint.wanted {
        Wanted::Managed(wanted) => cx.want(name, &**wanted, &group.path),
        Wanted::SelfManaged(wanted) => cx.want(name, &**wanted, &group.path),
    };
    entry
        .after(&gates::configured())
        .after(&parts.role.access)
        .before(&gates::working())
        .before(&Key::new("await-addons", "healthy"));
    match entry.action() {
        Some(_) if is_successor => entry.unshown(),
        Some(action) if *name != group.spec.name => {
            let (shown, fields) = (Key::new(entry.key().kind(), &group.spec.name), entry.fields().to_vec());
            entry.shown_as(action, &shown, fields).note(format!("its live name is {name}"))
        }
        _ => entry,
    }
    .key()
}

fn require_launching(cx: &mut Planner<'_>, group: &Group<'_>) -> Option<()> {
    if !group.spec.asg_suspend_processes.iter().flatten().any(|process| *process == ScalingProcess::Launch) {
        return Some(());
    }
    let finding =
        Finding::error(format!("this change needs new nodes in {}, which has Launch suspended", group.spec.name));
    cx.refuse(finding.at(group.path.key("asgSuspendProcesses")).remedy("remove Launch from the list"))
}

impl Rollout<'_, '_> {
    /// Says which nodes an edit of the live generation disturbs, and plans the roll of a self-managed one.
    fn edit(&mut self, cx: &mut Planner<'_>, live: &Generation<'_>, key: &Key) -> Option<()> {
        let (group, size) = (self.group, self.blueprint.size);
        if size < live.size() {
            let (name, from) = (&group.spec.name, live.size());
            cx.entry(key)?.note(format!("ends {}, whatever their disruption budgets say", plural(from - size, "node")));
            let message =
                format!("{name} shrinks from {from} to {size}, and AWS ignores disruption budgets when it scales in");
            let remedy = "to keep to them, first drain the nodes that are to go, or let an autoscaler remove them";
            cx.report(Finding::warning(message).at(group.path.clone()).remedy(remedy));
        }
        if let Wanted::SelfManaged(wanted) = &self.blueprint.wanted {
            return self.roll_instances(cx, live, key, wanted.launch_template.version.clone());
        }
        if cx.entry(key)?.action() == Some(Action::Roll) {
            // A roll that is under way keeps budgets at their limit, and cannot be held back now.
            let under_way = matches!(live.status(), Status::Pending(_));
            let names =
                if under_way { Vec::new() } else { disruption::check(cx, &live.nodes(), &group.zones(), &group.path)? };
            let nodes = retire::describe_nodes(live.size(), &names);
            cx.entry(key)?
                .note(format!("EKS drains and replaces {nodes}"))
                .after(&Key::new(Uncordon::NAME, &live.name));
            self.launches = true;
        }
        Some(())
    }

    fn roll_instances(
        &mut self,
        cx: &mut Planner<'_>,
        live: &Generation<'_>,
        key: &Key,
        version: String,
    ) -> Option<()> {
        let group = self.group;
        let instances = cx.ask(ListGroupInstances { uid: cx.uid.clone()?, generation: live.name.clone() })?;
        let known = Some(cx.filled(&version));
        let outdated: Vec<_> = instances.iter().filter(|one| one.template_version != known || !one.attached).collect();
        if outdated.is_empty() {
            return Some(());
        }
        retire::require_kubernetes(cx, live, &group.path)?;
        let names = disruption::check(cx, &live.nodes(), &group.zones(), &group.path)?;

        let count = u32::try_from(outdated.len()).unwrap_or(u32::MAX);
        let limits = group.spec.update_config.clone().unwrap_or_default();
        let share = limits.max_unavailable_percentage.map(|percent| live.size().saturating_mul(percent).div_ceil(100));
        let batch = limits.max_unavailable.or(share).unwrap_or(1).max(1);
        let auto_scaling_group = Ref::<AutoScalingGroup>::new(&live.name).id();
        let task = RollInstances { nodes: live.nodes(), auto_scaling_group, template_version: version, batch, count };

        let ids: Vec<_> = outdated.iter().map(|one| one.id.clone()).collect();
        let nodes = retire::describe_nodes(count, if names.len() == ids.len() { &names } else { &ids });
        let entry = cx.entry(key)?;
        let fields = entry.fields().to_vec();
        entry.unshown();
        let entry = cx.task(&live.name, task).origin(&group.path).shown_as(Action::Roll, &live.group_key(), fields);
        entry.note(format!("drains and replaces {nodes}, {batch} at a time"));
        entry
            .after(&Key::new(Uncordon::NAME, &live.name))
            .after(&gates::configured())
            .before(&gates::working())
            .before(&Key::new("await-addons", "healthy"));
        self.steps.push(entry.key());
        self.launches = true;
        Some(())
    }
}

/// Waits for the nodes of each group that gets new ones or takes over workloads. Returns the steps after which all is in place.
pub(super) fn await_nodes(cx: &mut Planner<'_>, rollouts: &[Rollout<'_, '_>], pruning: bool) -> Vec<Key> {
    let mut settled = Vec::new();
    for Rollout { group, blueprint, steps, launches, leaving, .. } in rollouts {
        settled.extend(steps.iter().cloned());
        if blueprint.size == 0 || !(*launches || pruning || !leaving.is_empty()) {
            continue;
        }
        let nodes: Nodes = blueprint.nodes.clone();
        let restored = Key::new(Uncordon::NAME, &nodes.generation);
        let entry = cx.task(&blueprint.nodes.generation, AwaitNodes { nodes, count: blueprint.size });
        entry
            .origin(&group.path)
            .after(&restored)
            .before(&gates::working())
            .before(&Key::new("await-addons", "healthy"));
        for step in steps {
            entry.after(step);
        }
        settled.push(entry.key());
    }
    settled
}
