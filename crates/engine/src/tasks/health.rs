//! The check that ends a run. It waits for a problem only as long as the run gives reason to.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use async_trait::async_trait;
use eksact_model::disruption::plural;
use eksact_model::health::CheckHealth;
use eksact_model::kubernetes::ListObjects;
use eksact_model::record::{Entries, ListParameters};
use eksact_model::workloads::Baseline;
use eksact_model::{Code, Reading, Task};
use eksact_plan::Plan;
use eksact_plan::health::{Part, Problem, Verdict, verdict};

use crate::context::lock;
use crate::grace::{BRIEFLY, time_allowed};
use crate::solve::solve;
use crate::{Engine, Run, StepContext, StepError};

/// A look reads every pod, so looks are spaced out as the wait grows, up to this.
const LONGEST_GAP: Duration = Duration::from_secs(10);

impl Engine {
    /// One look, which writes nothing. `None` for a plan whose command answers for no health, such as a destroy.
    async fn look_at_health(&self, plan: &Plan) -> Option<Verdict> {
        let check = plan.health.as_ref()?;
        Some(self.solve(|facts| verdict(&self.scope, facts, check, plan.baseline.as_ref())).await)
    }

    /// The same, but it waits briefly for nodes that are starting: a run that resumes another may have nothing else to do.
    pub async fn check_health(&self, plan: &Plan) -> Option<Verdict> {
        let began = self.stopwatch();
        loop {
            let found = self.look_at_health(plan).await?;
            let is_starting = found.problems.iter().any(|problem| problem.is_start_up);
            if !is_starting || began.elapsed() >= BRIEFLY.min(self.settings.node_timeout) {
                return Some(found);
            }
            self.clock.sleep((began.elapsed() / 4).clamp(Duration::from_secs(1), LONGEST_GAP)).await;
        }
    }

    /// What is wrong before the plan's first step.
    pub(crate) async fn problems_before(&self, plan: &Plan) -> Vec<Problem> {
        if plan.health.as_ref().is_none_or(|check| check.cluster_is_new) {
            return Vec::new();
        }
        self.look_at_health(plan).await.map(|verdict| verdict.problems).unwrap_or_default()
    }
}

#[async_trait]
impl Run for CheckHealth {
    async fn run(&self, cx: &StepContext<'_>) -> Result<(), StepError> {
        let (mut poll, pause) = (cx.poll(Duration::MAX), self.pause.map_or(Duration::ZERO, |pause| pause.0));
        // Since when no problem has been seen, and whether one has come since the pause began.
        let (mut healthy_for, mut has_relapsed) = (None, false);
        let first_renewals = if self.awaits_heartbeats { renewals(cx).await? } else { BTreeMap::new() };
        let mut drifted = BTreeSet::new();
        loop {
            let began = cx.stopwatch();
            // The Leases come first: a node that falls silent between the two reads must not pass for renewed and Ready.
            let renewed = if first_renewals.is_empty() { BTreeMap::new() } else { renewals(cx).await? };
            let (mut found, facts) =
                solve(cx.shared.engine, |facts| verdict(cx.scope(), facts, self, cx.baseline())).await;
            let is_unheard =
                |node: &&String| first_renewals.get(*node).is_some_and(|at| renewed.get(*node) == Some(at));
            let unheard: Vec<String> = found.ready_nodes.iter().filter(is_unheard).cloned().collect();

            // Karpenter works at the pace of its own budgets, so the wait starts anew with each node that it replaces.
            if !std::mem::replace(&mut drifted, found.drifted.clone()).is_subset(&found.drifted) {
                poll = cx.poll(Duration::MAX);
            }
            // A relapse gets its time to pass once, so pods that keep crashing fail the wave.
            if !found.problems.is_empty() && healthy_for.take().is_some() && !std::mem::replace(&mut has_relapsed, true)
            {
                poll = cx.poll(Duration::MAX);
            }
            let is_overdue = |problem: &Problem| {
                poll.waited() >= time_allowed(self, problem, &cx.shared.problems_before, cx.settings())
            };
            if poll.waited() >= BRIEFLY {
                found.problems.extend(silence(&unheard));
            }
            let is_over = found.problems.iter().any(is_overdue) || (!unheard.is_empty() && poll.waited() >= BRIEFLY);
            let detail = match found.problems.first() {
                Some(problem) => problem.message.lines().next().unwrap_or_default().to_owned(),
                None if unheard.is_empty() => {
                    let watched = healthy_for.get_or_insert_with(|| cx.stopwatch()).elapsed();
                    if watched >= pause {
                        *lock(&cx.shared.health) = Some(found);
                        // The record has yet to change.
                        *lock(&cx.shared.last_reading) = Reading::from(facts).without(&ListParameters);
                        return conclude(cx, self.managed.ends_wave).await;
                    }
                    format!(
                        "it is healthy, and the next wave starts in {} min",
                        (pause - watched).as_secs().div_ceil(60)
                    )
                }
                None => format!("waiting to hear from {}", nodes(unheard.len())),
            };
            if is_over {
                // A plan that expected to disturb nothing has not stored its baseline yet.
                let has_harmed =
                    !drifted.is_empty() || found.problems.iter().any(|problem| problem.part == Part::Workload);
                if let Some(entry) = cx.baseline().filter(|_| has_harmed).and_then(Baseline::to_entry) {
                    cx.update_record(|entries| entries.baseline = Some(entry)).await?;
                }
                *lock(&cx.shared.health) = Some(found);
                return Err(StepError::plain(detail));
            }
            let gap = began.elapsed().max(poll.waited() / 15).min(LONGEST_GAP);
            poll.wait(detail).await?;
            cx.sleep(gap).await?;
        }
    }
}

/// Takes out of the record what a run that did not end healthy would have to go by.
async fn conclude(cx: &StepContext<'_>, ends_wave: bool) -> Result<(), StepError> {
    let clear = |entries: &mut Entries| {
        entries.pending.retain(|key| !ends_wave || key.kind() != CheckHealth::NAME);
        // With no baseline, the run has not shown that the workloads are back.
        entries.baseline.take_if(|_| cx.baseline().is_some());
    };
    cx.update_record(clear).await
}

/// When each node's kubelet last renewed its Lease, in the node's own time. It is only ever compared with itself.
async fn renewals(cx: &StepContext<'_>) -> Result<BTreeMap<String, String>, StepError> {
    let all = ListObjects::all("coordination.k8s.io/v1", "Lease");
    let leases = cx.send(&ListObjects { namespace: Some("kube-node-lease".to_owned()), ..all }).await?;
    let read = |lease: &serde_json::Value| {
        Some((lease["metadata"]["name"].as_str()?.to_owned(), lease["spec"]["renewTime"].as_str()?.to_owned()))
    };
    Ok(leases.iter().filter_map(read).collect())
}

fn silence(unheard: &[String]) -> Option<Problem> {
    let first = unheard.first()?;
    let message = format!("{} did not report after the change, {first} among them", nodes(unheard.len()));
    let remedy = "check that they reach the cluster's endpoint, and have access to it";
    Some(Problem::new(Code::NodesNotReady, Part::Nodes, first, message, remedy))
}

fn nodes(count: usize) -> String {
    plural(u32::try_from(count).unwrap_or(u32::MAX), "node")
}
