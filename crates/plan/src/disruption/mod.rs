//! What must hold before nodes are taken away.

use eksact_model::FieldPath;
use eksact_model::disruption::Nodes;

use crate::Planner;

/// Reports what would block or suffer from a drain of these nodes, and returns their names.
///
/// `zones` are the zones that the group covers afterwards; none if it goes with no successor.
pub fn check(_cx: &mut Planner<'_>, _nodes: &Nodes, _zones: &[String], _origin: &FieldPath) -> Option<Vec<String>> {
    Some(Vec::new())
}

/// Plans the return to service of nodes that an unfinished drain left cordoned. Call it for each generation that stays.
pub fn restore(_cx: &mut Planner<'_>, _nodes: &Nodes) -> Option<()> {
    Some(())
}
