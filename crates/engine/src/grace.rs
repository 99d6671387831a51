//! How long a run waits for a problem of health to pass.

use std::time::Duration;

use eksact_model::Code;
use eksact_model::health::{CheckHealth, Mends};
use eksact_plan::health::{Part, Problem};

use crate::Settings;

/// For a problem that the run may have mended, or that more time is unlikely to. It also covers the 40 to 50 seconds after
/// which Kubernetes marks a silent node.
pub const BRIEFLY: Duration = Duration::from_secs(120);

/// How long the problem may take to pass.
pub fn time_allowed(check: &CheckHealth, problem: &Problem, before: &[Problem], settings: &Settings) -> Duration {
    if problem.code == Code::NodesDrifted {
        return settings.drain_timeout;
    }
    let longest = if problem.part == Part::Workload { settings.drain_timeout } else { settings.node_timeout };
    let is_within_reach = match (&check.mends, problem.part) {
        (Mends::Nothing, _) | (Mends::Groups(_), Part::Cluster) => false,
        (Mends::Groups(groups), Part::Group) => groups.contains(&problem.subject),
        (Mends::Groups(_) | Mends::Anything, _) => true,
    };
    let is_old = before.iter().any(|old| old.shares_subject(problem));
    let is_unlikely_to_pass = problem.is_lasting
        || problem.part == Part::Cluster
        || problem.code == Code::ReadFailed
        || (problem.part == Part::Addon && check.doubts_addons);
    match (is_old, is_within_reach) {
        (true, false) => Duration::ZERO,
        (false, true) if !is_unlikely_to_pass => longest,
        _ => longest.min(BRIEFLY),
    }
}
