//! What a plan does to workloads, as the lines of a list.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use eksact::{Impact, ImpactOutcome};

use super::words::{count, printable};

pub const TITLE: &str = "Impact on workloads";

/// A roll moves nearly every workload, and a line for each would bury the few that matter.
const MOST_MOVES: usize = 5;
const MOST_NAMESPACES: usize = 4;
const MOST_NAMES: usize = 3;

/// `impact` has the most harmful first, as a plan's does. Each item is one line, whatever the cluster's names hold.
pub fn lines(impact: &[Impact], unknown: Option<&str>) -> Vec<String> {
    let (moves, harms): (Vec<_>, Vec<_>) = impact.iter().partition(|it| it.outcome == ImpactOutcome::Moves);
    let moves = if moves.len() > MOST_MOVES { folded(&moves) } else { moves.iter().map(ToString::to_string).collect() };
    let unknown = unknown.map(|why| format!("unknown: {why}"));
    let lines = harms.iter().map(ToString::to_string).chain(unknown).chain(moves);
    lines.map(|line| printable(&line)).collect()
}

/// A line for each of the namespaces in which most moves, and one for the rest.
fn folded(moves: &[&Impact]) -> Vec<String> {
    let mut by_namespace: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    moves.iter().for_each(|it| by_namespace.entry(&it.namespace).or_default().push(&it.name));
    let mut namespaces: Vec<_> = by_namespace.into_iter().collect();
    namespaces.sort_by_key(|(_, names)| Reverse(names.len()));
    let rest = namespaces.split_off(namespaces.len().min(MOST_NAMESPACES));

    let line = |(namespace, names): &(&str, Vec<&str>)| {
        let named = names.iter().take(MOST_NAMES).copied().collect::<Vec<_>>().join(", ");
        let more = match names.len().saturating_sub(MOST_NAMES) {
            0 => String::new(),
            more => format!(" and {more} more"),
        };
        format!("moves: {} in {namespace}: {named}{more}", count(names.len(), "workload"))
    };
    let others = count(rest.iter().map(|(_, names)| names.len()).sum(), "workload");
    let others = (!rest.is_empty()).then(|| format!("moves: {others} in {}", count(rest.len(), "other namespace")));
    namespaces.iter().map(line).chain(others).collect()
}
