//! The reasons to refuse a destroy, all found before any write.

use std::collections::BTreeSet;

use eksact_model::resources::cluster::{AccessEntry, Capability, FargateProfile, ListCapabilities};
use eksact_model::resources::nodes::group_tags;
use eksact_model::spec::ClusterConfig;
use eksact_model::{Code, FieldPath, Finding, tags};

use super::owned;
use crate::{Observed, Stop};

pub(super) fn check(cx: &Observed<'_>, file: Option<&ClusterConfig>) -> Result<(), Stop> {
    let refusals: Vec<_> = [foreign(cx).or_else(|| protected(cx)), file.and_then(|file| partial(cx, file))]
        .into_iter()
        .flatten()
        .collect();
    cx.refuse_all(refusals)?;
    if cx.is_guest() { Ok(()) } else { capabilities_of_others(cx) }
}

/// EKS deletes no cluster that has a capability, and would say so only once the nodes were gone.
fn capabilities_of_others(cx: &Observed<'_>) -> Result<(), Stop> {
    let mut all = cx.listed::<Capability>();
    if all.is_empty() && cx.listed::<AccessEntry>().iter().any(|entry| Capability::may_own(&entry.spec)) {
        all.extend(cx.try_ask(ListCapabilities)?.into_iter().flatten());
    }
    cx.refuse_all(all.into_iter().filter(|live| !cx.owns(&live.tags)).map(|live| {
        let message =
            format!("eksact did not make the capability {}, and EKS deletes no cluster that has one", live.id);
        Finding::error(Code::DeletionBlocked, message).about(&live.id).remedy("delete it with whatever made it")
    }))
}

fn foreign(cx: &Observed<'_>) -> Option<Finding> {
    let cluster = cx.cluster().filter(|cluster| !cluster.is_owned_by(cx.uid.as_deref()))?;
    let manager = tags::manager(&cluster.tags).map(|tool| format!("; it is managed by {tool}")).unwrap_or_default();
    let message = format!("cluster {} in {} was not made by eksact{manager}", cluster.id, cx.scope.region);
    let remedy =
        "check the name, region and account; then adopt the cluster first, or delete it with the tool that made it";
    Some(Finding::error(Code::NotOwned, message).at(FieldPath::of("metadata.name")).remedy(remedy))
}

fn protected(cx: &Observed<'_>) -> Option<Finding> {
    let cluster = cx.cluster().filter(|cluster| cluster.spec.deletion_protection)?;
    let finding = Finding::error(Code::DeletionBlocked, format!("cluster {} has deletion protection on", cluster.id));
    Some(finding.at(FieldPath::of("deletionProtection")).remedy("apply a file with `deletionProtection: false` first"))
}

/// eksctl's users keep a file for each node group, and may expect to destroy only what that file lists.
pub(super) fn partial(cx: &Observed<'_>, file: &ClusterConfig) -> Option<Finding> {
    let profiles = file.fargate_profiles.iter().flatten().map(|profile| profile.name.as_str());
    let listed: BTreeSet<&str> = file.groups().map(|group| group.spec.name.as_str()).chain(profiles).collect();
    let compute = owned::resources(cx).into_iter().filter(|live| live.kind.info().compute);
    let left_out: BTreeSet<String> = compute
        .map(|live| {
            live.tags.get(group_tags::NAME).or(live.tags.get(FargateProfile::NAME_TAG)).unwrap_or(&live.id).clone()
        })
        .filter(|name| !listed.contains(name.as_str()))
        .collect();
    if left_out.is_empty() || cx.options.prune {
        return None;
    }
    let names = Vec::from_iter(left_out).join(", ");
    let finding = Finding::error(
        Code::DeletionBlocked,
        format!(
            "destroy removes {}, but the file leaves out these node groups: {names}",
            if cx.is_guest() { "all that eksact added" } else { "the whole cluster" }
        ),
    );
    Some(finding.remedy(if cx.is_guest() {
        "add --prune to remove them too"
    } else {
        "add --prune to destroy the cluster with all its groups"
    }))
}
