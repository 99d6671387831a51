//! A principal with both an access entry and a mapping gets only what the entry gives
//! (<https://docs.aws.amazon.com/eks/latest/userguide/migrating-access-entries.html>).

use eksact_model::resources::cluster::AccessEntry;
use eksact_model::resources::iam::principal;
use eksact_model::resources::identity::IdentityMapping;
use eksact_model::{Code, FieldPath, Finding, Live};

use crate::Planner;
use crate::core::planner::removal_key;
use eksact_model::Resource;

/// `wanted` are the file's mappings. A pair that is live already is not told of again.
pub(super) fn check(cx: &Planner<'_>, wanted: &[IdentityMapping], live: &[Live<IdentityMapping>]) {
    let stays = |entry: &&Live<AccessEntry>| !cx.has_entry(&removal_key(AccessEntry::KIND.name, &entry.id));
    let old: Vec<_> = cx.listed::<AccessEntry>().into_iter().filter(stays).map(|entry| entry.spec.clone()).collect();
    let mut new: Vec<_> = cx.wanted_so_far::<AccessEntry>().into_iter().map(|(_, entry)| entry).collect();
    new.retain(|entry| old.iter().all(|old| old.principal != entry.principal));
    let entry_among = |entries: &[AccessEntry], mapping: &IdentityMapping| {
        let is_its =
            |entry: &&AccessEntry| entry.is_standard() && principal(&entry.principal) == principal(&mapping.principal);
        entries.iter().find(is_its).filter(|entry| !gives_as_much(entry, mapping)).cloned()
    };

    for mapping in wanted.iter().filter(|mapping| live.iter().all(|live| live.spec != **mapping)) {
        if entry_among(&old, mapping).or_else(|| entry_among(&new, mapping)).is_some() {
            let message = format!("{} has an access entry, so EKS does not use this mapping", mapping.principal);
            let finding = Finding::warning(Code::NoEffect, message)
                .about(&mapping.principal)
                .at(FieldPath::of("iamIdentityMappings"));
            cx.report(finding.remedy("grant the access on that entry"));
        }
    }
    for Live { spec: mapping, id, .. } in live {
        let Some(entry) =
            entry_among(&new, mapping).filter(|_| !cx.has_entry(&removal_key(IdentityMapping::KIND.name, id)))
        else {
            continue;
        };
        let groups = Vec::from_iter(mapping.groups.iter().map(String::as_str)).join(", ");
        let message =
            format!("the new access entry takes the place of the mapping of {id}, which loses the groups {groups}");
        // Policies may be meant to stand for the groups.
        let grants_something =
            entry.policies.iter().flatten().next().is_some() || entry.groups.iter().flatten().next().is_some();
        let finding = if grants_something { Finding::warning } else { Finding::error }(Code::AccessLost, message);
        cx.report(
            finding
                .about(id)
                .at(FieldPath::of("accessConfig.accessEntries"))
                .remedy("give the entry those groups, or policies in their place"),
        );
    }
}

fn gives_as_much(entry: &AccessEntry, mapping: &IdentityMapping) -> bool {
    entry.is_administrator() || mapping.groups.iter().all(|group| entry.groups.iter().flatten().any(|it| it == group))
}
