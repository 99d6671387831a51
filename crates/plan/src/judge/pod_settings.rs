//! Workloads that will need a Secret or a ConfigMap, or one of its keys, and not have it once the plan is applied.

use std::collections::BTreeSet;

use eksact_model::kubernetes::{GetObject, ListObjects, ObjectRef};
use eksact_model::resources::software::{HelmRelease, KubernetesObject, NeededSettings, PodSetting};
use eksact_model::workloads::{Workload, WorkloadId};
use eksact_model::{Code, Finding, Unanswered};
use serde_json::Value;

use super::after::{After, Written};
use super::dependents::id_of;
use super::verdicts::{Verdicts, caused_by};
use crate::{ImpactOutcome, Operation, Step};

/// A Deployment shares this annotation's value with the ReplicaSet that it scales.
const REVISION: &str = "deployment.kubernetes.io/revision";

/// Each that the plan takes away, with the position of its step, given all the `objects` that go.
pub(super) fn removed(after: After<'_>, objects: &[(usize, ObjectRef)]) -> Vec<(usize, PodSetting)> {
    let objects = objects.iter().filter(|(_, at)| PodSetting::KINDS.contains(&at.kind.as_str()));
    let keys = after.plan.steps.iter().enumerate().flat_map(|(index, step)| {
        let Operation::Converge(converge) = &step.operation else { return Vec::new() };
        converge.dropped_keys.iter().map(|key| (index, key.clone())).collect()
    });
    objects.map(|(step, at)| (*step, PodSetting::whole(at.clone()))).chain(keys).collect()
}

/// A workload whose pods the plan replaces is judged as it is written, and any other of the `neighbours` as it is live.
pub(super) fn needing(
    after: After<'_>,
    setting: &PodSetting,
    mut neighbours: Vec<&Workload<'_>>,
) -> Result<BTreeSet<WorkloadId>, Unanswered> {
    let written: Vec<_> = as_written(after, &after.written()).into_iter().map(|(_, needs)| needs).collect();
    let releases = after.written::<HelmRelease>().into_iter().filter_map(|it| it.live);
    let of_releases = releases.flat_map(|live| &live.observed.objects);
    let mut rewritten: BTreeSet<_> = written.iter().map(|it| &it.by).chain(of_releases).map(id_of).collect();
    for kept in written.iter().filter(|it| it.keeps_pods) {
        rewritten.remove(&id_of(&kept.by));
    }
    neighbours.retain(|it| !rewritten.contains(&it.id));

    let has_new_pods = written.iter().any(|it| it.by.namespace == setting.at.namespace);
    let mut live = live_holders(after, setting, &neighbours, has_new_pods)?;
    live.retain(|it| !rewritten.contains(&id_of(&it.by)));
    let naming: Vec<_> = live.iter().chain(&written).filter(|it| it.include(setting)).map(|it| &it.by).collect();
    let is_needy = |it: &&NeededSettings| {
        let inherits_it = it.pulls_as.as_ref().is_some_and(|account| naming.contains(&account));
        it.by.kind != NeededSettings::ACCOUNT.1 && (it.include(setting) || inherits_it)
    };
    let needy: BTreeSet<_> = live.iter().filter(is_needy).map(|it| id_of(&it.by)).collect();
    let has_needy_part = |it: &&Workload<'_>| {
        let pod_id = |name| WorkloadId::of(&it.id.namespace, "Pod", name);
        needy.contains(&it.id) || it.pods.iter().any(|pod| needy.contains(&pod_id(&pod.metadata.name)))
    };
    let staying = neighbours.into_iter().filter(has_needy_part).map(|it| it.id.clone());
    Ok(staying.chain(written.iter().filter(is_needy).map(|it| id_of(&it.by))).collect())
}

/// Refuses an edit that names what will not be there, where no wait for pods would show it. The `idle` have no pod now.
pub(super) fn judge_later_pods(after: After<'_>, idle: &[&Workload<'_>], verdicts: &mut Verdicts<'_>) {
    let objects = after.written::<KubernetesObject>();
    let is_provided = |setting: &PodSetting| {
        let provides =
            |step: &Step| matches!(&step.operation, Operation::Converge(it) if it.provides.contains(setting));
        after.plan.steps.iter().any(provides) || objects.iter().any(|it| setting.is_in(&it.wanted.object))
    };
    for (step, needs) in as_written(after, &objects) {
        let id = id_of(&needs.by);
        if !needs.starts_later && idle.iter().all(|it| it.id != id) {
            continue;
        }
        match newly_missing(after, &needs, is_provided) {
            Ok(None) => {}
            Ok(Some(setting)) => {
                let reason = format!("its next pod would need {setting}, which does not exist");
                let finding = Finding::error(Code::ObjectMissing, format!("{id} would be stranded later: {reason}"));
                let remedy = "mend the name, or make that first; accept this if a command or a controller will make it";
                verdicts.report(caused_by(finding.about(id.subject()).remedy(remedy), step.origin.as_ref()));
                if id.kind != NeededSettings::ACCOUNT.1 {
                    verdicts.touch(&id, ImpactOutcome::Stranded, reason);
                }
            }
            Err(why) => verdicts.cannot_tell(&format!("whether the next pod of {id} would start"), &why),
        }
    }
}

/// A new workload has nothing to lose, and what a live one lacks already is not this plan's doing.
fn newly_missing<'n>(
    after: After<'_>,
    needs: &'n NeededSettings,
    is_provided: impl Fn(&PodSetting) -> bool,
) -> Result<Option<&'n PodSetting>, Unanswered> {
    // Of each choice, one is enough.
    let mut choices: Vec<&[PodSetting]> = needs.required.chunks(1).chain([needs.pull_secrets.as_slice()]).collect();
    choices.retain(|choice| !choice.is_empty() && !choice.iter().any(&is_provided));
    if choices.is_empty() {
        return Ok(None);
    }
    let read = |at: &ObjectRef| after.facts.ask(GetObject(at.clone()));
    let Some(before) = read(&needs.by)?.as_ref().and_then(|live| NeededSettings::of(live, "")) else { return Ok(None) };
    choices.retain(|choice| *choice != before.pull_secrets && !choice.iter().all(|it| before.required.contains(it)));
    let is_live = |setting: &PodSetting| Ok(read(&setting.at)?.as_ref().is_some_and(|object| setting.is_in(object)));
    let found: Vec<Vec<Result<bool, Unanswered>>> = choices.iter().map(|it| it.iter().map(is_live).collect()).collect();
    for (choice, found) in choices.into_iter().zip(found) {
        if !found.into_iter().collect::<Result<Vec<_>, _>>()?.contains(&true) {
            return Ok(choice.first());
        }
    }
    Ok(None)
}

fn as_written<'a>(after: After<'a>, objects: &[Written<'a, KubernetesObject>]) -> Vec<(&'a Step, NeededSettings)> {
    let of_charts = after.plan.steps.iter().flat_map(|step| match &step.operation {
        Operation::Converge(converge) => converge.needs.iter().map(|needs| (step, needs.clone())).collect(),
        _ => Vec::new(),
    });
    objects
        .iter()
        .filter_map(|it| Some((it.step, NeededSettings::of(&it.wanted.object, "default")?)))
        .chain(of_charts)
        .collect()
}

/// What the objects beside the setting need. Workloads are read without their variables, so this reads them again.
fn live_holders(
    after: After<'_>,
    setting: &PodSetting,
    neighbours: &[&Workload<'_>],
    has_new_pods: bool,
) -> Result<Vec<NeededSettings>, Unanswered> {
    let home = setting.at.namespace.as_deref().unwrap_or_default();
    let list = |(version, kind)| {
        after.facts.ask(ListObjects { namespace: Some(home.to_owned()), ..ListObjects::all(version, kind) })
    };
    let is_there = |(_, kind): &(&str, &str)| neighbours.iter().any(|it| *kind == "Pod" || it.id.kind == *kind);
    let may_be_pulled =
        setting.at.kind == "Secret" && setting.key.is_none() && (has_new_pods || !neighbours.is_empty());
    let accounts = may_be_pulled.then_some(NeededSettings::ACCOUNT);
    let listings: Vec<_> = NeededSettings::HOLDERS.into_iter().filter(is_there).chain(accounts).map(list).collect();
    let objects: Vec<&Value> = listings.into_iter().collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect();

    let mut holders: Vec<_> = objects.iter().filter_map(|object| NeededSettings::of(object, home)).collect();
    // While it is paused, a Deployment makes pods from the template that it had before.
    for paused in objects.iter().filter(|object| object["spec"]["paused"] == true) {
        let is_scaled = |set: &&Value| {
            let (its, own) = (&set["metadata"], &paused["metadata"]);
            its["ownerReferences"][0]["uid"] == own["uid"]
                && its["annotations"][REVISION] == own["annotations"][REVISION]
        };
        let set = list(("apps/v1", "ReplicaSet"))?.iter().find(is_scaled).and_then(|it| NeededSettings::of(it, home));
        holders.extend(set.zip(ObjectRef::of(paused)).map(|(set, deployment)| set.on_behalf_of(deployment)));
    }
    Ok(holders)
}
