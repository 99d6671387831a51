//! What a later plan has against a removal that an earlier one allowed.

use eksact_model::{Code, Finding};

use crate::{Action, Operation, Plan, Step};

/// The refusals that say that something is in use, or may be.
const IN_USE: [Code; 4] = [Code::AddonInUse, Code::CredentialsInUse, Code::ObjectInUse, Code::ImpactUnknown];

impl Step {
    /// Whether it takes away what a pod or another resource could have come to use. A group's drain sees to its own pods.
    pub fn takes_away(&self) -> bool {
        match &self.operation {
            Operation::Converge(converge) => !(converge.drops.is_empty() && converge.dropped_keys.is_empty()),
            Operation::Delete { live, .. } => {
                !live.kind.info().compute && self.change.as_ref().is_some_and(|change| change.action == Action::Delete)
            }
            Operation::Task(_) => false,
        }
    }
}

impl Plan {
    /// Why this plan, made during a run, would not go on with the removals of the `running` one.
    pub fn objection_to(&self, running: &Plan) -> Option<String> {
        let is_in_use = |finding: &&Finding| finding.is_error() && IN_USE.contains(&finding.code);
        let refusal = self.findings.iter().find(is_in_use).map(|it| format!("{} [{}]", it.message, it.code));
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
