//! Access entries and aws-auth mappings.

use eksact_model::resources::cluster::{AccessEntry, Capability, FargateProfile, PolicyScope};
use eksact_model::resources::iam::{Role, name_in_arn, principal};
use eksact_model::resources::identity::{IdentityMapping, ListMappings};
use eksact_model::spec::AuthenticationMode;
use eksact_model::{Arn, Key, Live};
use jiff::SignedDuration;

use crate::features::control_plane::creator_is_admin;
use crate::resolved::cluster::authentication_mode;
use crate::resolved::generations;
use crate::{Kubernetes, Observed, Planner, Stop};

/// EKS does not mark the creator's entry. But it makes that with the cluster, and takes no other until minutes later.
const MADE_WITH_THE_CLUSTER: SignedDuration = SignedDuration::from_secs(5);
/// What EKS gives to the nodes of a group or of Fargate.
const GROUPS_OF_NODES: [&str; 4] =
    ["system:bootstrappers", IdentityMapping::NODES, "system:node-proxier", IdentityMapping::WINDOWS_PROXY];

/// The roles that the cluster's nodes have, or that eksact made.
pub(crate) struct NodeRoles<'a> {
    arns: Vec<&'a str>,
    /// The entry that EKS made for a group may outlive the group and its role.
    path: String,
    account: String,
}

impl<'a> NodeRoles<'a> {
    pub fn read(cx: &Observed<'a>) -> Result<Self, Stop> {
        let mut arns: Vec<&str> = generations::live(cx)?.iter().filter_map(generations::Generation::role).collect();
        arns.extend(cx.listed::<FargateProfile>().into_iter().map(|live| live.spec.role.as_str()));
        arns.extend(cx.cluster().and_then(|live| live.spec.features.auto_mode.as_ref()?.node_role.as_deref()));
        let made = cx.owned::<Role>().into_iter().filter(|role| role.spec.is_for_instances());
        arns.extend(made.map(|role| role.observed.arn.as_str()));
        Ok(Self { arns, path: format!("role{}", cx.scope.iam_path()), account: cx.account.clone() })
    }

    fn has(&self, arn: &str) -> bool {
        let Some(role) = Arn::parse(arn).filter(|arn| arn.id_as("role").is_some()) else { return false };
        let is_under_our_path = role.account == self.account && role.resource.starts_with(&self.path);
        is_under_our_path || self.arns.iter().any(|known| principal(known) == principal(arn))
    }

    /// Whether the entry lets those nodes join, and does no more.
    pub fn explain_entry(&self, entry: &AccessEntry) -> bool {
        let mut policies = entry.policies.iter().flatten();
        !entry.is_standard()
            && self.has(&entry.principal)
            && policies.all(|(arn, _)| name_in_arn(arn) == "AmazonEKSAutoNodePolicy")
    }

    pub fn explain_mapping(&self, mapping: &IdentityMapping) -> bool {
        mapping.admits_nodes(false)
            && mapping.groups.iter().all(|group| GROUPS_OF_NODES.contains(&group.as_str()))
            && self.has(&mapping.principal)
    }
}

/// Only AWS can make an entry for a service-linked role (EKS User Guide, "Create access entries").
pub(crate) fn is_of_a_service(entry: &AccessEntry) -> bool {
    Arn::parse(&entry.principal).is_some_and(Arn::is_service_linked_role)
}

pub(super) fn list(cx: &mut Planner<'_>) -> Result<(), Stop> {
    let nodes = NodeRoles::read(cx)?;
    let stated = cx.spec.access_config.iter().flat_map(|access| access.access_entries.iter().flatten());
    let stated: Vec<_> = stated.map(|entry| &entry.principal_arn).collect();
    for live in cx.listed::<AccessEntry>() {
        let is_of_a_section = is_of_a_section(cx, live);
        let is_known =
            stated.contains(&&live.id) || is_of_a_section || was_in_the_file(cx, live) || is_of_a_service(&live.spec);
        if !(is_known || nodes.explain_entry(&live.spec) || is_the_creators(cx, live)) {
            super::report(cx, &Key::of::<AccessEntry>(&live.id), grants_of_entry(&live.spec));
        }
    }
    list_mappings(cx, &nodes)
}

/// Whether it is the entry of a capability or of hybrid nodes that eksact manages.
pub(crate) fn is_of_a_section(cx: &Observed<'_>, live: &Live<AccessEntry>) -> bool {
    cx.owned::<Capability>().iter().any(|capability| capability.spec.role == live.id)
        || (live.spec.is_for_hybrid_nodes() && cx.owns(&live.tags) && !was_in_the_file(cx, live))
}

/// Such a one is listed with what `--prune` deletes. Those of node groups are named after their group.
fn was_in_the_file<R: eksact_model::Resource>(cx: &Observed<'_>, live: &Live<R>) -> bool {
    cx.owns(&live.tags) && live.name().is_some_and(|name| Arn::parse(&name).is_some() || name == live.id)
}

/// Whether it is the entry that EKS made for the cluster's creator, and is still as EKS made it.
fn is_the_creators(cx: &Planner<'_>, live: &Live<AccessEntry>) -> bool {
    let (is, born) = (&live.spec, cx.cluster().and_then(|cluster| cluster.observed.created));
    let Some((created, born)) = live.observed.created.zip(born) else { return false };
    let is_later = |other: &&Live<AccessEntry>| other.id == live.id || other.observed.created > Some(created);
    let is_first = cx
        .listed::<AccessEntry>()
        .iter()
        .filter(|it| it.spec.is_standard() && !is_of_a_service(&it.spec))
        .all(is_later);
    creator_is_admin(cx.spec)
        && is_first
        && created.duration_since(born) <= MADE_WITH_THE_CLUSTER
        && is.is_administrator()
        && is.chosen_username().is_none()
        && is.groups.iter().flatten().next().is_none()
}

fn list_mappings(cx: &mut Planner<'_>, nodes: &NodeRoles<'_>) -> Result<(), Stop> {
    if authentication_mode(cx) == AuthenticationMode::Api {
        return Ok(());
    }
    let mappings = match cx.kubernetes() {
        Kubernetes::NotYet => return Ok(()),
        Kubernetes::Skipped => {
            cx.skip("look for foreign mappings in aws-auth");
            return Ok(());
        }
        Kubernetes::Up => cx.try_ask(ListMappings)?,
    };
    let mappings = match mappings {
        Ok(mappings) => mappings,
        Err(fault) => {
            super::report_unread(cx, "aws-auth", fault);
            return Ok(());
        }
    };
    let stated = cx.spec.iam_identity_mappings.iter().flatten().filter_map(|entry| entry.arn.clone());
    let stated: Vec<_> =
        stated.map(|principal| IdentityMapping { principal, ..Default::default() }.subject()).collect();
    for live in mappings {
        let key = Key::of::<IdentityMapping>(&live.id);
        let is_stated = cx.has_entry(&key) || stated.iter().any(|arn| arn.eq_ignore_ascii_case(&live.id));
        if !(is_stated || was_in_the_file(cx, live) || nodes.explain_mapping(&live.spec)) {
            super::report(cx, &key, grants_of_mapping(&live.spec));
        }
    }
    Ok(())
}

fn grants_of_entry(entry: &AccessEntry) -> String {
    let policy = |(arn, scope): (&String, &PolicyScope)| match scope {
        PolicyScope::Cluster => format!("{} on the cluster", name_in_arn(arn)),
        PolicyScope::Namespaces(names) => {
            format!("{} in {}", name_in_arn(arn), Vec::from_iter(names.iter().map(String::as_str)).join(" and "))
        }
    };
    let mut grants: Vec<_> = entry.policies.iter().flatten().map(policy).collect();
    match entry.is_standard() {
        true => grants.extend(identity(entry.chosen_username(), entry.groups.iter().flatten())),
        false => grants.push(format!("access as a node of type {}", entry.entry_type)),
    }
    sentence(&grants)
}

fn grants_of_mapping(mapping: &IdentityMapping) -> String {
    match Arn::parse(&mapping.principal).is_some() {
        true => sentence(&identity(mapping.username.as_ref(), mapping.groups.iter())),
        false => "sign-in for every role and user of the account".to_owned(),
    }
}

fn identity<'a>(username: Option<&String>, groups: impl Iterator<Item = &'a String>) -> Vec<String> {
    let username = username.map(|name| format!("the username {name}"));
    groups.map(|group| format!("the group {group}")).chain(username).collect()
}

fn sentence(grants: &[String]) -> String {
    if grants.is_empty() { "sign-in, and whatever RBAC binds to it".to_owned() } else { grants.join(", ") }
}
