//! Access entries, and the guards against locking everyone out.

use std::collections::BTreeSet;

use eksact_model::resources::cluster::{AccessEntry, Cluster};
use eksact_model::resources::iam::principal;
use eksact_model::resources::identity::IdentityMapping;
use eksact_model::spec::{self, AccessEntryType, AuthenticationMode, ClusterConfig};
use eksact_model::{Arn, Code, FieldPath, Finding, Key, Tags, tags};

use crate::core::gates;
use crate::resolved::cluster::authentication_mode;
use crate::resources::{access_entries, aws_auth};
use crate::{Observed, PlanBuilder, Planner, Stop};

pub(crate) fn creator_is_admin(spec: &ClusterConfig) -> bool {
    spec.access_config.as_ref().and_then(|access| access.bootstrap_cluster_creator_admin_permissions).unwrap_or(true)
}

pub(crate) fn ask_for_roles(cx: &Planner<'_>) {
    let stated = cx.spec.access_config.iter().flat_map(|access| access.access_entries.iter().flatten());
    let stated: BTreeSet<&String> = stated.map(|entry| &entry.principal_arn).collect();
    for entry in cx.listed::<AccessEntry>().into_iter().filter(|entry| stated.contains(&entry.id)) {
        let _ = access_entries::role_of(cx, entry);
    }
}

pub(super) fn expand(cx: &mut Planner<'_>) -> Result<(), Stop> {
    let path = FieldPath::of("accessConfig.accessEntries");
    let stated = cx.spec.access_config.as_ref().and_then(|access| access.access_entries.as_ref());
    let wanted: Vec<AccessEntry> = stated.into_iter().flatten().map(|entry| translate(entry, &cx.tags)).collect();
    if !wanted.is_empty() && authentication_mode(cx) == AuthenticationMode::ConfigMap {
        let finding = Finding::error(
            Code::ConflictingFields,
            "access entries need the authentication mode API or API_AND_CONFIG_MAP",
        );
        return cx.refuse(finding.at(path).remedy("set accessConfig.authenticationMode: API_AND_CONFIG_MAP"));
    }
    let cluster = Cluster::of(cx.scope);
    let leaving = leaves_aws_auth(cx);
    let opened = if leaving { open_to_entries(cx) } else { None };
    let live = cx.listed::<AccessEntry>();
    let is_listed = |principal: &str| wanted.iter().any(|entry| entry.principal == principal);
    // All are asked about before any can stop the plan, so that they share a round.
    let ages: Vec<_> = live
        .iter()
        .filter(|old| is_listed(&old.id))
        .map(|old| access_entries::is_stale(cx, old).map(|is_stale| is_stale.then_some(*old)))
        .collect();
    let stale: Vec<_> = ages.into_iter().filter_map(Result::transpose).collect::<Result<_, Stop>>()?;
    for (index, entry) in wanted.iter().enumerate() {
        let (name, origin) = (&entry.principal, path.index(index));
        let step = match stale.iter().find(|old| old.id == *name) {
            Some(old) => access_entries::replace(cx, name, old, entry, &origin).note(access_entries::STALE),
            None => cx.want(name, entry, &origin),
        };
        step.before(&gates::configured());
        // aws-auth is turned off only once the entries that take its place are there.
        if leaving {
            step.before(cluster.key())
        } else {
            step.after(cluster.key())
        };
        if let Some(opened) = &opened {
            step.after(opened);
        }
    }

    // Those of node groups are named after their group, and go with it.
    let (unlisted, others): (Vec<_>, Vec<_>) = live.iter().filter(|entry| !is_listed(&entry.id)).partition(|entry| {
        entry.is_owned_by(cx.uid.as_deref()) && entry.name().is_some_and(|name| Arn::parse(&name).is_some())
    });
    let mut staying: Vec<_> =
        wanted.iter().chain(others.iter().map(|entry: &&&eksact_model::Live<AccessEntry>| &entry.spec)).collect();
    let mut has_administrator = staying.iter().any(|entry| entry.is_administrator());
    for entry in unlisted {
        let last_administrator = !has_administrator && entry.spec.is_administrator();
        has_administrator |= last_administrator;
        let kept_because = match stated {
            None => Some("the file has no accessConfig.accessEntries"),
            Some(_) => last_administrator.then_some("it is the last administrator"),
        };
        if cx.unlisted(&Key::of::<AccessEntry>(&entry.id), kept_because) {
            let removal = cx.remove(entry).after(&gates::working());
            for successor in &wanted {
                removal.after(&Key::of::<AccessEntry>(&successor.principal));
            }
        } else {
            staying.push(&entry.spec);
        }
    }
    if !has_administrator && live.iter().any(|entry| entry.spec.is_administrator()) {
        let finding = Finding::error(Code::AccessLost, "this would leave the cluster with no administrator").at(path);
        return cx.refuse(finding.remedy("give one entry AmazonEKSClusterAdminPolicy with the scope cluster"));
    }
    check_caller(cx, &wanted);
    if leaving { check_mappings(cx, &staying) } else { Ok(()) }
}

fn translate(entry: &spec::AccessEntry, tags: &Tags) -> AccessEntry {
    let entry_type = entry.entry_type.unwrap_or(AccessEntryType::Standard);
    let policies = entry.access_policies.iter().flatten().map(|it| (it.policy_arn.clone(), (&it.access_scope).into()));
    let standard = entry_type == AccessEntryType::Standard;
    AccessEntry {
        principal: entry.principal_arn.clone(),
        entry_type: entry_type.to_string(),
        username: entry.kubernetes_username.clone(),
        groups: standard.then(|| entry.kubernetes_groups.iter().flatten().cloned().collect()),
        policies: (standard || entry.access_policies.is_some()).then(|| policies.collect()),
        tags: tags.clone(),
    }
}

/// Without this, a caller with no access would learn of it only after the control plane's long wait.
fn check_caller(cx: &Planner<'_>, wanted: &[AccessEntry]) {
    let admitted =
        wanted.iter().any(|entry| entry.is_administrator() && principal(&entry.principal) == principal(&cx.caller));
    if cx.cluster().is_none() && !cx.options.aws_only && !creator_is_admin(cx.spec) && !admitted {
        let finding = Finding::error(
            Code::AccessLost,
            format!("{} would have no access to the new cluster, so the network cannot be read back", cx.caller),
        );
        let finding = finding.at(FieldPath::of("accessConfig.bootstrapClusterCreatorAdminPermissions"));
        cx.report(
            finding.remedy("give the caller an access entry with AmazonEKSClusterAdminPolicy, or use --aws-only"),
        );
    }
}

/// Whether this plan moves a live cluster to `API`, which is one-way and ends the access of whatever only aws-auth maps.
fn leaves_aws_auth(cx: &Planner<'_>) -> bool {
    authentication_mode(cx) == AuthenticationMode::Api
        && cx.cluster().is_some_and(|live| live.spec.authentication_mode != AuthenticationMode::Api.as_str())
}

/// A cluster under `CONFIG_MAP` takes no entries, so on its way to `API` it gets them in the mixed mode.
fn open_to_entries(cx: &mut PlanBuilder<'_>) -> Option<Key> {
    let live = cx.cluster().filter(|live| live.spec.authentication_mode == AuthenticationMode::ConfigMap.as_str())?;
    if cx.is_guest() {
        let finding =
            Finding::error(Code::AccessLost, "a guest cannot move the cluster from CONFIG_MAP to API in one run");
        cx.report(
            finding.at(FieldPath::of("accessConfig.authenticationMode")).remedy("go to API_AND_CONFIG_MAP first"),
        );
        return None;
    }
    let mixed = Cluster {
        authentication_mode: AuthenticationMode::ApiAndConfigMap.to_string(),
        tags: tags::managed(&live.tags),
        ..live.spec.clone()
    };
    let (cluster, origin) = (Cluster::of(cx.scope), FieldPath::of("accessConfig.authenticationMode"));
    Some(cx.want(&format!("{}/mixed-access", live.id), &mixed, &origin).before(cluster.key()).key())
}

/// `entries` are those that the cluster has once the plan is applied.
fn check_mappings(cx: &Observed<'_>, entries: &[&AccessEntry]) -> Result<(), Stop> {
    let path = FieldPath::of("accessConfig.authenticationMode");
    if cx.options.aws_only {
        let finding = Finding::error(
            Code::KubernetesNeeded,
            "the move to API cannot be undone, and --aws-only cannot read whom aws-auth still maps",
        );
        return cx.refuse(finding.at(path).remedy("run without --aws-only"));
    }
    let is_admitted = |mapping: &IdentityMapping| {
        // Nodes cannot join through a standard entry.
        let will_do = |entry: &AccessEntry| {
            !mapping.groups.contains(IdentityMapping::NODES) || entry.entry_type != AccessEntryType::Standard.as_str()
        };
        entries.iter().any(|entry| principal(&entry.principal) == principal(&mapping.principal) && will_do(entry))
    };
    let stranded = aws_auth::live_mappings(cx)?.iter().filter(|live| !is_admitted(&live.spec));
    let stranded: Vec<_> = stranded.map(|live| live.id.as_str()).collect();
    if stranded.is_empty() {
        return Ok(());
    }
    let finding = Finding::error(
        Code::AccessLost,
        format!("the move to API would lock out {}, which only aws-auth maps", stranded.join(", ")),
    );
    cx.refuse(finding.at(path).remedy(
        "give each an access entry (a role's ARN with its path; a type for nodes), or take it out of aws-auth; \
         until then use API_AND_CONFIG_MAP",
    ))
}
