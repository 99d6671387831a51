//! What a plan does to workloads, cut down to what a status can hold.

use eksact::{Impact, ImpactOutcome};

use crate::api::TouchedWorkload;
use crate::report::shortened;

/// A plan has the most harmful first, so those are what is kept.
const MOST_LISTED: usize = 50;
pub const MOST_NAMED: usize = 5;
const LONGEST_TEXT: usize = 256;

pub fn listed(impact: &[Impact]) -> Vec<TouchedWorkload> {
    let describe = |it: &Impact| TouchedWorkload {
        kind: plain(&it.kind),
        namespace: plain(&it.namespace),
        name: plain(&it.name),
        outcome: it.outcome.to_string(),
        reason: plain(&it.reason),
    };
    impact.iter().take(MOST_LISTED).map(describe).collect()
}

/// Lines for a condition's message: the worst by name, and then how many there are of each outcome.
pub fn lines(impact: &[Impact], unknown: Option<&str>) -> Vec<String> {
    let harmed = impact.iter().filter(|it| it.outcome != ImpactOutcome::Moves).take(MOST_NAMED);
    let runs = impact.chunk_by(|first, second| first.outcome == second.outcome);
    let totals: Vec<_> = runs.filter_map(|same| Some(format!("{} {}", same.first()?.outcome, same.len()))).collect();
    let totals = (!totals.is_empty()).then(|| format!("workloads by outcome: {}", totals.join(", ")));
    let unknown = unknown.map(|why| format!("the impact on workloads is unknown: {why}"));
    harmed.map(ToString::to_string).chain(totals).chain(unknown).map(|line| plain(&line)).collect()
}

/// Short and on one line, since the managed cluster's users chose the names in it.
pub fn plain(text: &str) -> String {
    shortened(&text.replace(char::is_control, " "), LONGEST_TEXT)
}
