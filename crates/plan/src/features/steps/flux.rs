//! `gitops.flux`, as eksctl runs it (pkg/flux/flux.go and pkg/actions/flux/enable.go).

use eksact_model::kubernetes::ListObjects;
use eksact_model::spec::Timeout;
use eksact_model::{Code, FieldPath, Finding};

use super::command;
use crate::resources::sequence::Sequence;
use crate::{Planner, Stop};

/// Each runs again when the flags change, and Flux then looks after itself.
pub(super) fn expand(cx: &mut Planner<'_>, sequence: &mut Sequence) -> Result<(), Stop> {
    let Some(flux) = cx.spec.flux() else { return Ok(()) };
    let origin = FieldPath::of("gitops.flux");
    let words = |words: &[&str]| words.iter().map(|word| word.to_string()).collect::<Vec<_>>();
    // A switch takes its value only after an equals sign.
    let flags = flux.flags.iter().flatten().map(|(name, value)| format!("--{name}={value}"));
    let bootstrap = words(&["flux", "bootstrap", &flux.git_provider]).into_iter().chain(flags).collect();
    let mut is_due = false;
    for (name, command) in [("gitops:check", words(&["flux", "check", "--pre"])), ("gitops:bootstrap", bootstrap)] {
        if let Some(key) = command::want(cx, name.to_owned(), command, Timeout::USUAL, &origin) {
            sequence.push(cx, key);
            is_due = true;
        }
    }
    let deployments = if is_due { cx.objects(ListObjects::all("apps/v1", "Deployment"))? } else { &[] };
    if deployments.iter().any(|deployment| deployment["metadata"]["name"] == "flux") {
        let finding = Finding::error(Code::UnsuitableResource, "the cluster runs Flux 1, in a Deployment named flux");
        cx.report(finding.at(origin).remedy("migrate from it first: the two would undo each other's work"));
    }
    Ok(())
}
