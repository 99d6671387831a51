//! The vpc-cni add-on, its overrides, and the reading back that the first gate waits for.

use eksact_model::resources::addons::{Addon, ReapplyAddon};
use eksact_model::resources::pods::AwaitCni;
use eksact_model::resources::pods::cni::{self, Container, Expectation, Spot};
use eksact_model::spec::ResolveConflicts;
use eksact_model::{Code, Disturbs, Effect, FieldChange, FieldPath, Finding, Key, Status};
use serde_json::{Value, json};

use super::{early_role, hand_edits, images, merge, plain};
use crate::core::gates;
use crate::resolved::addons::{self, VPC_CNI};
use crate::resolved::cni::Cni;
use crate::resolved::cni::overrides::Overrides;
use crate::resolved::cni::settings::{PROXY, Settings};
use crate::resources::addon::{self, schema};
use crate::{Action, Kubernetes, Observed, PlanBuilder, Planner, Stop};

pub(super) fn expand(cx: &mut Planner<'_>, cni: &Cni) -> Result<(), Stop> {
    let origin = addons::origin(cx.spec, VPC_CNI);
    let version = images::addon_version(cx, &cni.overrides)?;
    let mut wanted = addon::describe(cx, VPC_CNI, version)?;
    early_role::expand(cx, &origin);
    wanted.configuration_values = cni.values();
    wanted.tags.remove(merge::SECTION_TAG);
    wanted.tags.extend(
        Some(merge::marks(&cni.settings))
            .filter(|marks| !marks.is_empty())
            .map(|marks| (merge::SECTION_TAG.to_owned(), marks)),
    );

    let locate = |path: &str| {
        let within = |key: &&String| {
            path.strip_prefix(key.as_str()).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        cni.settings.0.keys().find(within).and_then(|key| cni.settings.stated_at(key)).unwrap_or(&origin).clone()
    };
    let checked = schema::check_values(cx, &wanted, &locate);
    let live = Objects::read(cx, cni, &wanted)?;
    checked?;
    for finding in images::misfits(cx.spec, &cni.overrides, Some(&wanted.version)) {
        cx.report(finding);
    }

    let anew = addons::is_applied_anew(cx, &wanted);
    wanted.resolve_conflicts = resolve_conflicts(cx, wanted.resolve_conflicts, &live, anew, &origin);
    let addon = addon::want(cx, &wanted).key();
    let changes_objects = !live.drift.is_empty() || Overrides::in_force(live.daemon_set) != cni.overrides;
    let line = match (addons::live(cx, VPC_CNI), live.daemon_set) {
        (Some(theirs), _) => {
            cx.hold_edit(&addon, &theirs.tags, changes_objects, &origin);
            None
        }
        // The add-on would take over a DaemonSet that was installed in another way.
        (None, Some(_)) => cx.hold_edit(&plain::key(), &Default::default(), true, &origin),
        (None, None) => None,
    };
    line.into_iter().fold(cx.declared(&addon)?, |entry, line| entry.note(line));
    let mut last = addon.clone();
    if !anew && !live.drift.is_empty() {
        let task = cx.task(VPC_CNI, ReapplyAddon { name: VPC_CNI.to_owned() });
        last = task.after(&addon).origin(&origin).shown_as(Action::Update, &addon, live.drift.clone()).key();
    }
    let rewritten = anew || !live.drift.is_empty();
    if let Some(overridden) = apply_overrides(cx, cni, &live, rewritten, &last) {
        last = overridden;
        if let Some(theirs) = addons::live(cx, VPC_CNI) {
            cx.hold_edit(&addon, &theirs.tags, true, &origin);
        }
    }

    let task = cx.task(VPC_CNI, AwaitCni { expected: cni.expectations() });
    task.after(&last).before(&gates::configured()).origin(&origin);
    if !anew {
        task.when_needed();
    }
    Ok(())
}

/// How the CNI's objects stand against the file.
#[derive(Default)]
struct Objects<'a> {
    daemon_set: Option<&'a Value>,
    /// What only an overwrite by EKS puts right.
    drift: Vec<FieldChange>,
    /// Edits to settings of which the file says nothing.
    unstated: Vec<Expectation>,
}

impl<'a> Objects<'a> {
    fn read(cx: &PlanBuilder<'a>, cni: &Cni, wanted: &Addon) -> Result<Self, Stop> {
        if cx.kubernetes() != Kubernetes::Up {
            return Ok(Self::default());
        }
        // While EKS is at work, the objects may show anything.
        let settled =
            addons::live(cx, VPC_CNI).filter(|live| matches!(live.status, Status::Ready | Status::Degraded(_)));
        let applied = settled.map(|live| Settings::from_values(&live.spec.configuration_values, None).expectations());
        let expected = cx.filled(&cni.settings.expectations());
        let readings: Vec<_> = expected.iter().map(|expected| cx.object(&expected.spot.object())).collect();
        let (daemon_set, config_map) = (cx.object(&cni::daemon_set()), cx.object(&cni::config_map()));
        let (daemon_set, config_map) = (daemon_set?, config_map?);
        let edits: Vec<_> = daemon_set.into_iter().chain(config_map).flat_map(hand_edits::of).collect();

        let mut drift = Vec::new();
        for (expected, object) in expected.iter().zip(readings) {
            let (object, Some(applied)) = (object?, &applied) else { continue };
            let stands_in_the_way = applied.contains(expected) || edits.iter().any(|edit| edit.spot == expected.spot);
            if stands_in_the_way && expected.unmet(object).is_some() {
                let from = object.and_then(|object| expected.spot.read(object));
                drift.push(change(expected.spot.to_string(), from, Some(&expected.value), "changed in the cluster"));
            }
        }
        // Only EKS knows its own images. They are needed back when an override ends, and for as long as new probes would
        // meet an old image.
        let (in_force, moves) =
            (Overrides::in_force(daemon_set), settled.is_some_and(|live| live.spec.version != wanted.version));
        for spot in Container::ALL.map(Spot::Image) {
            let (from, to) = (in_force.value(&spot), cni.overrides.value(&spot));
            if from.is_some() && (to.is_none() || moves && from != to) {
                drift.push(change(spot.to_string(), from, None, "back to the add-on's own"));
            }
        }
        let stated = cni.expectations();
        let unstated = edits.into_iter().filter(|edit| stated.iter().all(|stated| stated.spot != edit.spot)).collect();
        Ok(Self { daemon_set, drift, unstated })
    }
}

fn change(name: String, from: Option<String>, to: Option<&String>, reason: &str) -> FieldChange {
    let reason = (!reason.is_empty()).then(|| reason.to_owned());
    FieldChange { name, from: json!(from), to: json!(to), effect: Effect::Update, disturbs: Disturbs::Pods, reason }
}

/// Unless the file says otherwise, EKS overwrites only when it must, and only if that loses no edit.
fn resolve_conflicts(
    cx: &Observed<'_>,
    stated: Option<ResolveConflicts>,
    live: &Objects<'_>,
    anew: bool,
    origin: &FieldPath,
) -> Option<ResolveConflicts> {
    use ResolveConflicts::{Overwrite, Preserve};
    let at = origin.key("resolveConflicts");
    let drift = live.drift.iter().map(|field| field.name.as_str()).collect::<Vec<_>>().join(", ");
    if let Some(mode) = stated.filter(|mode| *mode != Overwrite && !drift.is_empty()) {
        let finding =
            Finding::error(Code::HandEdit, format!("with resolveConflicts {mode}, EKS will not put right {drift}"));
        cx.report(finding.at(at).remedy("set it to overwrite or leave it out, or state the live values in the file"));
        return stated;
    }
    let installed = addons::live(cx, VPC_CNI).is_some();
    if !live.unstated.is_empty() {
        let (edits, lines) = (hand_edits::describe(&live.unstated), hand_edits::keeping(&live.unstated));
        let consent = "or consent to the loss with `resolveConflicts: overwrite` on the vpc-cni add-on";
        let finding = match stated {
            Some(Overwrite) if anew || !drift.is_empty() => {
                Finding::warning(Code::HandEdit, format!("this plan may overwrite what was set by hand: {edits}"))
                    .at(at)
            }
            None if !drift.is_empty() => Finding::error(
                Code::HandEdit,
                format!("putting right {drift} would overwrite what was set by hand: {edits}"),
            )
            .at(origin.clone()),
            _ if anew && (stated == Some(ResolveConflicts::None) || !installed) => Finding::warning(
                Code::HandEdit,
                format!("EKS may stop at a conflict with what was set by hand: {edits}"),
            )
            .at(at),
            _ => {
                Finding::warning(Code::HandEdit, format!("set by hand and not in the file, so left as it is: {edits}"))
                    .at(origin.clone())
            }
        };
        let remedy = if finding.is_error() {
            format!("keep it with {lines}; {consent}")
        } else {
            format!("keep it with {lines}")
        };
        cx.report(finding.remedy(remedy));
    }
    stated.or(installed.then_some(if drift.is_empty() { Preserve } else { Overwrite }))
}

/// Returns the step's key, if there is one.
fn apply_overrides(
    cx: &mut PlanBuilder<'_>,
    cni: &Cni,
    live: &Objects<'_>,
    rewritten: bool,
    after: &Key,
) -> Option<Key> {
    let (wanted, in_force) = (cni.overrides.each(), Overrides::in_force(live.daemon_set));
    if cx.options.aws_only {
        // A node needs no replacing to take up a proxy, so a later run can still add it.
        let (proxy, others): (Vec<_>, Vec<_>) = wanted.iter().partition(|(field, _)| PROXY.contains(field));
        proxy.iter().for_each(|(field, _)| cx.skip(format!("write vpcCni.{field} to DaemonSet aws-node")));
        let (field, _) = others.first()?;
        let finding = Finding::error(
            Code::KubernetesNeeded,
            format!("vpcCni.{field} is written to the DaemonSet, which --aws-only cannot reach"),
        );
        cx.report(finding.at(FieldPath::of("vpcCni").key(field)).remedy("run without --aws-only, or remove it"));
        return None;
    }
    let mut fields = Vec::new();
    for (field, Expectation { spot, value }) in &wanted {
        let from = live.daemon_set.and_then(|object| spot.read(object));
        if from.as_ref() != Some(value) || in_force.value(spot) != from {
            fields.push(change((*field).to_owned(), from, Some(value), ""));
        }
    }
    let ended = in_force.each().into_iter().filter(|(_, set)| cni.overrides.value(&set.spot).is_none());
    fields.extend(ended.map(|(field, set)| change(field.to_owned(), Some(set.value), None, "")));
    if fields.is_empty() && (wanted.is_empty() || !rewritten) {
        return None;
    }
    let task = cni.overrides.task();
    let entry = cx.task("aws-node", task).after(after).before(&gates::configured()).origin(&FieldPath::of("vpcCni"));
    if !fields.is_empty() {
        entry.shown_as(Action::Update, &Key::new("cni-overrides", "aws-node"), fields);
    }
    Some(entry.key())
}
