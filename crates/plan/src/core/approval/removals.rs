//! Members of a list or map that an approved value would now remove, though the plan never showed them.

use serde_json::Value;

use super::Approval;
use crate::{Action, Change, Plan};

impl Approval {
    /// Each way in which a plan goes beyond this before the first step. Later, the run itself has moved pods and members.
    pub fn excess_at_start(&self, plan: &Plan) -> Vec<String> {
        let removals = plan.changes().filter_map(|change| self.unseen_removal(change)).collect();
        [self.excess(plan), self.excess_harm(plan), removals].concat()
    }

    fn unseen_removal(&self, new: &Change) -> Option<String> {
        let is_edit = |change: &Change| matches!(change.action, Action::Update | Action::Roll);
        // Format 1 has digests in place of some members.
        let approved = self.changes.iter().filter(|_| self.eksact_plan > 1 && is_edit(new));
        let approved = approved.filter(|it| is_edit(it)).find(|it| (&it.kind, &it.name) == (&new.kind, &new.name))?;
        let field = new.fields.iter().find(|now| {
            approved.fields.iter().any(|seen| seen.name == now.name && loses_unseen(&seen.from, &now.from, &now.to))
        })?;
        Some(format!("removing what was added to {} of {} {} since the plan", field.name, new.kind, new.name))
    }
}

fn loses_unseen(seen: &Value, now: &Value, wanted: &Value) -> bool {
    let has = |list: &Value, item| list.as_array().is_some_and(|items| items.contains(item));
    match now {
        Value::Array(items) => items.iter().any(|item| !has(seen, item) && !has(wanted, item)),
        Value::Object(map) => map.iter().any(|(key, value)| {
            (seen.get(key).is_none() && wanted.get(key).is_none()) || loses_unseen(&seen[key], value, &wanted[key])
        }),
        _ => false,
    }
}
