//! Destroying a cluster.

mod guards;
mod owned;

use eksact_model::spec::ClusterConfig;
use eksact_model::{Facts, Gate, Key, Scope, Task};

use crate::{Options, Plan, Planner};

/// The steps that remove the cluster and all that is provably its own. What stays is in [`Plan::unlisted`].
///
/// The file, if there is one, is read only to see that it is not a partial one.
pub fn plan(scope: &Scope, file: Option<&ClusterConfig>, facts: &Facts, options: &Options) -> Plan {
    let nothing = ClusterConfig::default();
    let mut cx = Planner::start(&nothing, scope, facts, options);
    // `None` means that a fact is still to come, or that an error has been reported.
    let _ = expand(&mut cx, file);
    Plan { keep_going: true, ..cx.finish() }
}

fn expand(cx: &mut Planner<'_>, file: Option<&ClusterConfig>) -> Option<()> {
    cx.ready()?;
    guards::check(cx, file)?;
    // With no UID nothing can be shown to be ours.
    cx.uid.as_ref()?;

    cx.task(compute_gone().name(), Gate { summary: "nodes are gone".to_owned() }).when_changed();
    let mut doomed = owned::resources(cx);
    doomed.extend(owned::additions(cx)?);
    owned::remove(cx, &doomed);
    Some(())
}

/// Opens once no node runs. Until then they need their roles, routes and control plane.
fn compute_gone() -> Key {
    Key::new(Gate::NAME, "compute-gone")
}
