//! Which problems fail a command: those of what it manages, and whatever it has made worse.

use std::collections::BTreeSet;

use eksact_model::health::CheckHealth;
use eksact_model::workloads::{Baseline, Node, Workload, Workloads};
use eksact_model::{Code, Facts, Finding, Scope};

use super::nodes::{self, State};
use super::report::{Part, Problem};
use super::{Examination, closing, drift, examine, read};
use crate::commands::check::Check;
use crate::resolved::fargate::SYSTEM;
use crate::{Observed, Planner, Stop};

/// How many problems a check lists.
const LISTED: usize = 20;

#[derive(Debug, Clone, Default)]
pub struct Verdict {
    /// The command fails if there is any.
    pub problems: Vec<Problem>,
    pub ready_nodes: Vec<String>,
    /// The NodeClaims that Karpenter has yet to replace.
    pub drifted: BTreeSet<String>,
    read_kubernetes: bool,
    had_baseline: bool,
}

/// One look at the cluster on behalf of a run.
pub fn verdict(scope: &Scope, facts: &Facts, check: &CheckHealth, baseline: Option<&Baseline>) -> Verdict {
    let unread = |finding: Finding| {
        let remedy = finding.remedy.unwrap_or_else(|| "run the command again".to_owned());
        Problem::new(finding.code, Part::Cluster, &scope.cluster, finding.message, remedy)
    };
    read(scope, facts, check.aws_only, |cx| {
        let found = examine(cx, None, Some(&check.managed), None)?;
        let (awaited, drifted) =
            found.workloads.map(|it| drift::survey(cx, it, check)).transpose()?.unwrap_or_default();
        let mut verdict = Verdict { drifted, ..Verdict::of(found, Some(check), baseline) };
        verdict.problems.extend(awaited);
        Ok(verdict)
    })
    .unwrap_or_else(|findings| Verdict { problems: findings.into_iter().map(unread).collect(), ..Verdict::default() })
}

/// For `verify` with a file, which answers for as much as applying it would.
pub(crate) fn checks_of_file(cx: &Planner<'_>) -> Result<Vec<Check>, Stop> {
    let mut check = closing::check_of(cx, closing::managed_by_file(cx));
    check.accepted.extend(cx.spec.accept.iter().flatten().cloned());
    let found = examine(cx, Some(cx.spec), Some(&check.managed), None)?;
    let is_left_short = |it: &&Problem| it.part == Part::Workload && !check.accepted.covers(it.code, &it.subject);
    let left_short: Vec<Problem> = found.health.problems.iter().filter(is_left_short).cloned().collect();
    let mut verdict = Verdict::of(found, Some(&check), None);
    verdict.problems.extend(left_short);
    Ok(verdict.checks())
}

pub(crate) fn checks_of_everything(cx: &Observed<'_>) -> Result<Vec<Check>, Stop> {
    Ok(Verdict::of(examine(cx, None, None, None)?, None, None).checks())
}

impl Verdict {
    fn of(found: Examination<'_>, check: Option<&CheckHealth>, baseline: Option<&Baseline>) -> Self {
        let worse = check.zip(baseline).map(|(check, baseline)| made_worse(&found, check, baseline));
        let mut problems = found.health.problems;
        problems.retain(|problem| check.is_none_or(|check| answers_for(check, problem)));
        problems.extend(worse.into_iter().flatten());
        let ready_nodes = nodes::in_state(&found.nodes, State::Ready).iter().map(|it| it.name().to_owned()).collect();
        let (read_kubernetes, had_baseline) = (found.workloads.is_some(), baseline.is_some());
        Self { problems, ready_nodes, read_kubernetes, had_baseline, ..Self::default() }
    }

    /// The same, as `verify` shows it.
    pub fn checks(&self) -> Vec<Check> {
        let check = |name, summary, parts: &[Part]| {
            let found: Vec<&Problem> = self.problems.iter().filter(|it| parts.contains(&it.part)).collect();
            let mut details: Vec<String> = found.iter().take(LISTED).map(|it| it.message.clone()).collect();
            details.extend((found.len() > LISTED).then(|| format!("and {} more", found.len() - LISTED)));
            let check = Check::new(name, summary, details, found.first().map_or("", |problem| &problem.remedy));
            let is_whole = self.read_kubernetes || parts == [Part::Cluster] || !found.is_empty();
            if is_whole { check } else { check.not_checked("it needs the Kubernetes API") }
        };
        let mut checks = vec![
            check("cluster-health", "the control plane is healthy", &[Part::Cluster]),
            check("node-health", "the nodes are Ready", &[Part::Group, Part::Nodes]),
            check("addon-health", "the add-ons run", &[Part::Addon]),
        ];
        if self.problems.iter().any(|problem| problem.part == Part::Software) {
            checks.push(check("software-health", "the releases and the objects are ready", &[Part::Software]));
        }
        if self.had_baseline || self.problems.iter().any(|problem| problem.part == Part::Workload) {
            checks.push(check("workload-health", "every workload has the Ready pods that it had", &[Part::Workload]));
        }
        checks
    }
}

fn answers_for(check: &CheckHealth, problem: &Problem) -> bool {
    let name = &problem.subject;
    match problem.part {
        Part::Cluster => true,
        Part::Group => check.managed.groups.contains(name),
        Part::Addon => {
            // What the file accepts must hold in later runs too, whose plans have no finding to overrule.
            let is_accepted = check.excuses_addons
                || check.accepted.covers(Code::AddonCannotRun, name)
                || check.accepted.covers(Code::AddonInUse, name)
                || check.accepted.covers(Code::WorkloadStranded, &format!("{SYSTEM}/{name}"));
            check.managed.addons.contains(name) && !(problem.is_lack_of_pods && is_accepted)
        }
        // Only what the command manages was looked at.
        Part::Software => !check.excuses_addons && !check.accepted.covers(Code::AddonCannotRun, name),
        Part::Nodes | Part::Workload => false,
    }
}

fn made_worse(found: &Examination<'_>, check: &CheckHealth, baseline: &Baseline) -> Vec<Problem> {
    let Some(cluster) = found.workloads else { return Vec::new() };
    let is_named = |node: &Node| {
        let mut groups = found.generations.iter().filter(|live| check.managed.groups.contains(&live.group));
        groups.any(|live| live.nodes().has(node))
    };
    let lost = found.nodes.iter().filter(|seen| match seen.state {
        State::Ready | State::Leaving => false,
        // Its group's own problem names it.
        State::Broken if is_named(seen.node) => false,
        State::Broken | State::Starting | State::Cordoned => baseline.ready_nodes.contains(seen.node.name()),
    });
    let lost: Vec<&Node> = lost.map(|seen| seen.node).collect();
    let of_nodes = lost.first().map(|first| {
        let message = format!("{} turned NotReady during the run{}", nodes::some_of(&lost), nodes::complaint(&lost));
        let remedy = "give them back their access and their way to the endpoint, as by applying the earlier file";
        Problem::new(Code::NodesNotReady, Part::Nodes, first.name(), message, remedy)
    });

    let worse = |workload| degraded(&workload, baseline).or_else(|| unscheduled_daemon(&workload, cluster, baseline));
    let degraded = cluster.with_idle_daemon_sets().into_values().filter_map(worse);
    of_nodes.into_iter().chain(degraded.filter(|it| !check.accepted.covers(it.code, &it.subject))).collect()
}

pub(super) fn degraded(workload: &Workload<'_>, baseline: &Baseline) -> Option<Problem> {
    let needed = baseline.needed(workload);
    (workload.ready < needed).then(|| {
        let why = workload.complaint().map(|why| format!(": {why}")).unwrap_or_default();
        let message = format!("{} has {} of the {needed} Ready pods that it had{why}", workload.id, workload.ready);
        let remedy = "mend the cause or apply the earlier file, then run the command again";
        Problem::new(Code::WorkloadDegraded, Part::Workload, &workload.id.subject(), message, remedy)
    })
}

fn unscheduled_daemon(workload: &Workload<'_>, cluster: &Workloads, baseline: &Baseline) -> Option<Problem> {
    let message = format!("{} has no pod on {} yet", workload.id, baseline.awaits(workload, &cluster.nodes)?.name());
    let remedy = "kubectl describe shows why it makes none; mend that, then run the command again";
    Some(Problem::new(Code::WorkloadDegraded, Part::Workload, &workload.id.subject(), message, remedy))
}
