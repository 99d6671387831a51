//! What a finished plan does to what runs.
//!
//! The judge takes the cluster as it will be, which is what is live plus the plan, and asks two things. Does each node keep
//! its way out, its way to the API and its access? Does each pod, displaced now or made later, have somewhere to run?
//! It knows no feature.

mod access;
mod addon_pods;
mod after;
mod autoscalers;
mod daemon_sets;
mod dependents;
mod evictions;
mod fargate;
mod hybrid;
mod inbound;
mod interim;
mod jobs;
mod karpenter;
mod launchable;
pub(crate) mod lint;
mod local_data;
mod movers;
mod new_node;
mod next_pods;
mod node_roles;
mod nodes;
mod placements;
mod pod_settings;
mod reach;
pub(crate) mod record_room;
mod restarts;
mod scheduler;
mod survey;
mod topology;
mod undrained;
mod verdicts;

use std::collections::BTreeMap;

use eksact_model::disruption::{DRAINING, ZoneNeed};
use eksact_model::workloads::{Baseline, Node, StoredBaseline, Workloads};
use eksact_model::{Code, Disturbs, Facts, Finding, Unanswered};

use after::After;
pub(crate) use evictions::is_hard_to_move;
pub use interim::{Turn, next_turn};
use movers::ByWorkload;
use next_pods::NextPods;
use nodes::Future;
pub(crate) use survey::Survey;
use verdicts::Verdicts;

use crate::core::outlook::Outlook;
use crate::{Options, Plan};

/// Gives the plan its impact, the findings that follow from it, and the terms on which its drains run.
pub(crate) fn judge(plan: &mut Plan, outlooks: &[Outlook], facts: &Facts, options: &Options) {
    let unfinished = unfinished(plan);
    if plan.steps.is_empty() {
        return;
    }
    let after = After { plan, facts };
    let cluster = after.live_cluster().filter(|cluster| cluster.observed.serving);
    let disturbs = outlooks.iter().any(Outlook::displaces)
        || plan.changes().any(|change| change.disturbs().iter().any(|what| *what != Disturbs::Nothing));
    let read = |vpc| Survey::read(facts, outlooks, vpc);
    let (survey, unknown) = match cluster.filter(|_| !options.aws_only).map(|it| read(it.observed.vpc.as_ref())) {
        Some(Ok(survey)) => (Some(survey), None),
        Some(Err(Unanswered::Pending)) => return,
        Some(Err(Unanswered::Unreadable(fault))) => (None, Some(fault.to_string())),
        None => (None, cluster.filter(|_| disturbs).map(|_| "--aws-only does not read the cluster".to_owned())),
    };

    // A drain that left no baseline behind may be why a workload is short of pods, so then none is excused.
    let is_draining = |cluster: &Workloads| cluster.nodes.iter().any(|node| node.metadata.label(DRAINING).is_some());
    let strict =
        survey.as_ref().filter(|it| is_draining(it.cluster)).map(|it| StoredBaseline::strict(it.cluster.read_at));
    let unfinished = unfinished.or(strict);
    let baseline = survey.as_ref().map(|survey| Baseline::of(survey.cluster, unfinished.as_ref()));
    let mut verdicts = Verdicts::new(&options.accept, baseline.clone().unwrap_or_default());
    if let Some(why) = &unknown {
        let finding =
            Finding::warning(Code::ImpactUnknown, format!("what this plan does to workloads is unknown: {why}"));
        verdicts.report(finding.remedy("plan with a caller that can list the cluster's nodes, pods and workloads"));
    }
    reach::judge(after, outlooks, survey.as_ref(), &mut verdicts);
    node_roles::judge(after, outlooks, &mut verdicts);
    access::judge(after, outlooks, survey.as_ref(), &mut verdicts);
    if let Some(survey) = &survey {
        inbound::judge(after, outlooks, &mut verdicts);
        hybrid::judge(after, survey, &mut verdicts);
        let workloads = survey.cluster.with_idle_daemon_sets();
        next_pods::with(survey, &workloads, |next| {
            judge_pods(after, outlooks, survey, (&workloads, next), &mut verdicts);
        });
    }

    plan.remember.baseline = verdicts.baseline().to_entry().filter(|_| disturbs);
    plan.impact_unknown = unknown;
    verdicts.conclude(plan, baseline.is_some());
}

/// The baseline of a change that has not ended healthy yet.
fn unfinished(plan: &Plan) -> Option<StoredBaseline> {
    let text = plan.record.as_ref()?.entries.baseline.as_ref()?;
    Some(StoredBaseline::from_entry(text))
}

fn judge_pods(
    after: After<'_>,
    outlooks: &[Outlook],
    survey: &Survey<'_>,
    (workloads, next): (&ByWorkload<'_>, &NextPods<'_>),
    verdicts: &mut Verdicts<'_>,
) {
    verdicts.note_recovering(workloads);
    let idle: Vec<_> = next.idle.iter().map(|pod| pod.workload).collect();
    dependents::judge(after, outlooks, survey, (workloads, &idle), verdicts);
    pod_settings::judge_later_pods(after, &idle, verdicts);

    karpenter::judge(after, survey, workloads, verdicts);

    let mut exits = nodes::exits(survey, outlooks);
    karpenter::add_exits(after, survey, &mut exits);
    undrained::add_exits(after, outlooks, survey, &mut exits, verdicts);
    let movers = movers::all(survey, workloads, &exits, verdicts.baseline());
    let mut future = Future::of(survey, outlooks, &exits, &movers, next);
    verdicts.count_on(&future.zones);
    addon_pods::judge(after, outlooks, &future, verdicts);
    if !exits.is_empty() || outlooks.iter().any(|outlook| outlook.relabelled.is_some()) {
        daemon_sets::judge(outlooks, survey, workloads, (&exits, &future), verdicts);
        jobs::judge(after, &movers, verdicts);
        let places = placements::find(after, outlooks, survey, workloads, &movers, &mut future);
        evictions::judge(survey, (&exits, &future), &movers, &places, verdicts);
        interim::judge(after, outlooks, (survey, workloads), (&movers, &future), verdicts);
        local_data::idle_volumes(survey, &exits, &future, &movers, verdicts);
    }
    restarts::judge(after, outlooks, survey, (workloads, next.all), (&exits, &future), verdicts);
}

/// By generation: the zones in which displaced pods and idle claims need its new nodes to be. The judge counts on nodes there.
pub(crate) fn zones_needed(survey: &Survey<'_>, outlooks: &[Outlook], resumes: bool) -> BTreeMap<String, ZoneNeed> {
    let (workloads, exits) = (survey.cluster.by_workload(), nodes::exits(survey, outlooks));
    let strict = resumes.then(|| StoredBaseline::strict(survey.cluster.read_at));
    let movers = movers::all(survey, &workloads, &exits, &Baseline::of(survey.cluster, strict.as_ref()));
    next_pods::with(survey, &workloads, |next| Future::of(survey, outlooks, &exits, &movers, next).zones)
}

/// Each zone that is the only one in which these nodes could take the next pod of something that has none now.
pub(crate) fn zones_of_idle_pods<'n>(survey: &Survey<'_>, nodes: &[&'n Node]) -> Vec<Option<&'n String>> {
    let hosts: Vec<_> = nodes.iter().filter_map(|node| Some((node.zone(), nodes::as_it_will_be(node, &[])?))).collect();
    let only_zone = |pod: &&movers::Mover<'_>| {
        let mut zones = hosts.iter().filter(|(_, host)| pod.obstacle(host).is_none()).map(|(zone, _)| *zone);
        zones.next().filter(|first| zones.all(|zone| zone == *first))
    };
    next_pods::with(survey, &survey.cluster.by_workload(), |next| next.idle.iter().filter_map(only_zone).collect())
}
