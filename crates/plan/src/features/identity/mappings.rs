//! `iamIdentityMappings`: one resource for each entry of aws-auth.

use std::collections::BTreeSet;

use eksact_model::resources::cluster::{AccessEntry, Cluster};
use eksact_model::resources::identity::{IdentityMapping, ListMappings};
use eksact_model::spec::AuthenticationMode;
use eksact_model::{Arn, Code, FieldPath, Finding, Key, Live};

use super::emr;
use super::objects::{self, MAPPINGS};
use crate::core::gates;
use crate::resolved::cluster::authentication_mode;
use crate::resources::aws_auth::{is_read, live_mappings, want};
use crate::{Observed, Planner, Stop};

pub(super) fn ask_early(cx: &Observed<'_>) {
    if is_read(cx) {
        cx.ask_early(ListMappings);
    }
}

pub(super) fn expand(cx: &mut Planner<'_>) -> Result<(), Stop> {
    let (path, stated) = (FieldPath::of(MAPPINGS), cx.spec.iam_identity_mappings.as_ref());
    if authentication_mode(cx) == AuthenticationMode::Api {
        let refused = stated.into_iter().flatten().enumerate().map(|(index, entry)| entry.unread(path.index(index)));
        return cx.refuse_all(refused);
    }
    // Someone else's broken aws-auth must not stop a file that says nothing of it.
    let is_beside_the_point = stated.is_none() && is_read(cx) && cx.try_ask(ListMappings)?.is_err();
    let live = if is_beside_the_point { &[] } else { live_mappings(cx)? };

    let (mut wanted, mut namespaces) = (Vec::<IdentityMapping>::new(), BTreeSet::new());
    let mut complete = Ok(());
    // They are all in one object, so each write waits for the one before.
    let mut previous = Cluster::of(cx.scope).key().clone();
    for (index, entry) in stated.into_iter().flatten().enumerate() {
        let origin = path.index(index);
        let mapping = match entry.arn.clone().or(entry.account.clone()) {
            Some(principal) => IdentityMapping {
                principal,
                username: entry.username.clone().filter(|name| !name.is_empty()),
                groups: entry.groups.iter().flatten().cloned().collect(),
            },
            None => emr::mapping(cx),
        };
        if let Some(namespace) = entry.namespace.as_ref().filter(|namespace| namespaces.insert(*namespace)) {
            complete = complete.and(emr::grant(cx, namespace, &origin));
        }
        let mapping = IdentityMapping { principal: mapping.subject(), ..mapping };
        if !wanted.contains(&mapping) {
            check(cx, &mapping, &wanted, live, &origin)?;
            previous =
                want(cx, &mapping.principal, &mapping, &origin).after(&previous).before(&gates::configured()).key();
            wanted.push(mapping);
        }
    }
    report_unlisted(cx, &wanted, live, previous)?;
    super::precedence::check(cx, &wanted, live);
    complete
}

fn is_same(one: &IdentityMapping, other: &IdentityMapping) -> bool {
    one.principal.eq_ignore_ascii_case(&other.principal)
}

fn check(
    cx: &Observed<'_>,
    mapping: &IdentityMapping,
    earlier: &[IdentityMapping],
    live: &[Live<IdentityMapping>],
    origin: &FieldPath,
) -> Result<(), Stop> {
    let is_of_nodes = |mapping: &IdentityMapping| mapping.groups.contains(IdentityMapping::NODES);
    let (problem, remedy) = if earlier.iter().any(|other| is_same(mapping, other)) {
        ("is mapped twice, since aws-auth ignores case and a role's path", "keep one of the entries")
    } else if !is_of_nodes(mapping) && live.iter().any(|live| is_same(mapping, &live.spec) && is_of_nodes(&live.spec)) {
        (
            "is a role of nodes, and this would cut them off",
            "keep its username and the groups system:bootstrappers and system:nodes",
        )
    } else {
        return Ok(());
    };
    cx.refuse(
        Finding::error(Code::AccessLost, format!("{} {problem}", mapping.principal)).at(origin.clone()).remedy(remedy),
    )
}

fn report_unlisted(
    cx: &mut Planner<'_>,
    wanted: &[IdentityMapping],
    live: &[Live<IdentityMapping>],
    mut previous: Key,
) -> Result<(), Stop> {
    let is_administrator = |mapping: &IdentityMapping| mapping.groups.contains(IdentityMapping::MASTERS);
    // Those of node groups are named after their group, and go with it.
    let is_of_file = |live: &&Live<IdentityMapping>| {
        live.is_owned_by(cx.uid.as_deref())
            && live.name().is_some_and(|name| Arn::parse(&name).is_some() || name == live.id)
    };
    let (unlisted, others): (Vec<_>, Vec<_>) =
        live.iter().filter(|live| !wanted.iter().any(|mapping| is_same(mapping, &live.spec))).partition(is_of_file);
    let mut has_administrator = wanted.iter().chain(others.iter().map(|live| &live.spec)).any(is_administrator)
        || cx.listed::<AccessEntry>().iter().any(|entry| entry.spec.is_administrator());
    for mapping in unlisted {
        let key = Key::of::<IdentityMapping>(&mapping.id);
        if !has_administrator && is_administrator(&mapping.spec) {
            has_administrator = true;
            cx.unlisted(&key, Some("it is the last administrator"));
        } else if objects::is_unlisted_and_pruned(cx, &key, MAPPINGS) {
            previous = cx.remove(mapping).after(&previous).after(&gates::working()).key();
        }
    }
    if !has_administrator && live.iter().any(|live| is_administrator(&live.spec)) {
        let finding = Finding::error(Code::AccessLost, "this would leave the cluster with no administrator")
            .at(FieldPath::of(MAPPINGS));
        return cx.refuse(
            finding.remedy("keep system:masters in one mapping, or add an access entry for an administrator first"),
        );
    }
    Ok(())
}
