//! What a later plan has against the steps that an earlier one allowed.

use eksact_model::{Code, Finding};

use crate::{Action, Operation, Plan, Step};

/// The refusals that a new pod, volume or workload can bring about, and those of a plan that could not look. A budget is
/// not among them: it holds a drain by itself.
const OF_WORKLOADS: [Code; 11] = [
    Code::AddonInUse,
    Code::CredentialsInUse,
    Code::EvictionForbidden,
    Code::ImpactUnknown,
    Code::LocalDataLost,
    Code::NoNodeAfterRestart,
    Code::ObjectInUse,
    Code::PodNotRecreated,
    Code::ReadFailed,
    Code::WorkloadInterrupted,
    Code::WorkloadStranded,
];

impl Step {
    /// Whether it takes away nodes, or anything else that could have come into use. A group is deleted after its drain.
    pub fn takes_away(&self) -> bool {
        match &self.operation {
            Operation::Converge(converge) => {
                converge.rolls.is_some() || !converge.drops.is_empty() || !converge.dropped_keys.is_empty()
            }
            Operation::Delete { live, .. } => {
                !live.kind.info().compute && self.change.as_ref().is_some_and(|change| change.action == Action::Delete)
            }
            Operation::Task(task) => task.evicts,
        }
    }
}

impl Plan {
    /// Why this plan, made during a run, would not go on with what the `running` one takes away.
    pub fn objection_to(&self, running: &Plan) -> Option<String> {
        // Only a plan that got to its end has a check of health. One that stopped short has judged nothing.
        let stopped_short = running.health.is_some() && self.health.is_none();
        let objects =
            |finding: &&Finding| finding.is_error() && (stopped_short || OF_WORKLOADS.contains(&finding.code));
        let refusal = self.findings.iter().find(objects).map(|finding| finding.message.clone());
        refusal.or_else(|| {
            running.steps.iter().filter(|step| step.takes_away()).find_map(|step| {
                let Operation::Delete { live, .. } = &step.operation else { return None };
                let key = live.key();
                let kept = self.unlisted.iter().find(|it| it.kind == key.kind() && it.name == key.name())?;
                Some(format!("{} {} must stay: {}", kept.kind, kept.name, kept.kept_because.as_ref()?))
            })
        })
    }
}
