//! Keeping what something else still uses. AWS deletes a role or a launch template from under its users without a word.

use std::collections::{BTreeMap, BTreeSet};

use eksact_model::resources::iam::Role;
use eksact_model::resources::identity::OidcProvider;
use eksact_model::resources::karpenter::{POOL, POOL_KIND, named};
use eksact_model::resources::nodes::AutoScalingGroup;
use eksact_model::resources::software::KubernetesObject;
use eksact_model::users::{FindUsers, Used, User, UserKind, Users};
use eksact_model::{AnyLive, Arn, Code, Finding, Key, Live};
use serde_json::Value;

use crate::{Observed, PlanBuilder, Stop};

/// The services that eksact's own roles trust, each without its domain.
const OWN_SERVICES: [&str; 4] = ["ec2", "eks", "eks-fargate-pods", "pods.eks"];
/// Those that only the roles whose logical names start so trust.
const SERVICES_OF_ROLES: [(&str, &str); 4] = [
    ("capability:", "capabilities.eks"),
    ("flow-logs", "vpc-flow-logs"),
    ("hybrid-nodes:ira", "rolesanywhere"),
    ("hybrid-nodes:ssm", "ssm"),
];

/// Why each resource stays.
pub(crate) type Reasons = BTreeMap<Used, String>;

pub(crate) fn name_of(live: &AnyLive) -> Used {
    Used { kind: live.kind.info().name.to_owned(), id: live.id.clone() }
}

/// Takes out of the plan each deletion of something that is in use, and lists that as kept. Returns those.
pub(crate) fn spare(cx: &mut PlanBuilder<'_>) -> Result<Vec<Key>, Stop> {
    let to_delete = cx.removals();
    let users = find_users(cx, &to_delete)?;
    let is_of_going_pool = |user: &User| {
        let pool = user.tags.get(POOL).filter(|_| user.tags.get("eks:eks-cluster-name") == Some(&cx.scope.cluster));
        pool.is_some_and(|pool| {
            to_delete.iter().any(|live| live.id == KubernetesObject::id_of(&named(POOL_KIND, pool)))
        })
    };
    let mut reasons = reasons(cx, &to_delete, &users, is_of_going_pool);
    keep_what_they_name(&mut reasons, &to_delete);
    let mut kept = Vec::new();
    for live in &to_delete {
        if let Some(reason) = reasons.get(&name_of(live)) {
            cx.cancel_removal(live);
            cx.unlisted(&live.key(), Some(reason));
            kept.push(live.key());
        }
    }
    Ok(kept)
}

/// Looks for the users of those that can have any, and reports where it could not look.
pub(crate) fn find_users(cx: &Observed<'_>, to_delete: &[AnyLive]) -> Result<Users, Stop> {
    let shareable: BTreeSet<_> = to_delete.iter().filter(|live| live.kind.info().shareable).map(name_of).collect();
    if shareable.is_empty() {
        return Ok(Users::default());
    }
    let users = cx.ask(FindUsers(shareable))?.clone();
    let here = users.denied.iter().map(|fault| ("", fault));
    for (place, fault) in here.chain(users.denied_elsewhere.first().map(|fault| (" in other regions", fault))) {
        let message = format!("cannot check whether anything{place} uses what is to be deleted: {fault}");
        cx.report(Finding::warning(Code::NotChecked, message).remedy("allow what eksact iam-policy prints"));
    }
    Ok(users)
}

/// Why each of `to_delete` must stay, if it must. Our own groups do not count, and nor do users that `go_too`.
pub(crate) fn reasons(
    cx: &Observed<'_>,
    to_delete: &[AnyLive],
    users: &Users,
    go_too: impl Fn(&User) -> bool,
) -> Reasons {
    let mut others: Vec<_> = users.found.iter().filter(|user| !is_ours(cx, user) && !go_too(user)).collect();
    others.sort_by_key(|user| (user.kind, &user.region, &user.name));
    others.dedup_by_key(|user| user.to_string());
    let reason = |live: &AnyLive| {
        let (used, role) = (name_of(live), live.typed::<Role>());
        let trusts =
            |issuer: &String| role.is_some_and(|it| it.spec.trusted_providers().any(|arn| arn.ends_with(issuer)));
        let uses = |user: &&&User| user.uses.contains(&used) || user.issuer.as_ref().is_some_and(trusts);
        let its_users: Vec<_> = others.iter().filter(uses).collect();
        let named = its_users.iter().take_while(|user| its_users.first().is_some_and(|first| first.kind == user.kind));
        let reason = match named.map(ToString::to_string).collect::<Vec<_>>().as_slice() {
            [] => doubt_of_role(cx, role?, users)?,
            few @ ([_] | [_, _] | [_, _, _]) => format!("it is used by {}", few.join(", ")),
            [first, second, rest @ ..] => format!("it is used by {first}, {second} and {} more", rest.len()),
        };
        Some((used, reason))
    };
    to_delete.iter().filter_map(reason).collect()
}

/// What stays must go on working, so a profile keeps its role, and a launch template its security groups.
pub(crate) fn keep_what_they_name(reasons: &mut Reasons, to_delete: &[AnyLive]) {
    let mut open: Vec<_> = to_delete.iter().filter(|live| reasons.contains_key(&name_of(live))).collect();
    while let Some(kept) = open.pop() {
        for live in to_delete.iter().filter(|live| live.kind.info().shareable) {
            if kept.refers_to(live) && !reasons.contains_key(&name_of(live)) {
                reasons.insert(name_of(live), format!("{} {}, which stays, needs it", kept.kind.info().name, kept.id));
                open.push(live);
            }
        }
    }
}

/// The features know what the cluster's own groups and roles still need.
fn is_ours(cx: &Observed<'_>, user: &User) -> bool {
    let tag = |key: &str| user.tags.get(key);
    let is_our_group = |name: &String| cx.owned::<AutoScalingGroup>().iter().any(|group| group.id == *name);
    let is_managed_node = tag("eks:cluster-name") == Some(&cx.scope.cluster) && tag("eks:nodegroup-name").is_some();
    let is_here = match user.kind {
        UserKind::Instance => is_managed_node || tag("aws:autoscaling:groupName").is_some_and(is_our_group),
        UserKind::Role => cx.owned::<Role>().iter().any(|role| role.id == user.name),
        UserKind::Cluster | UserKind::AutoScalingGroup | UserKind::InstanceProfile => false,
    };
    user.region.is_none() && (is_here || cx.owns(&user.tags))
}

/// Why a role with no known user may have one all the same.
fn doubt_of_role(cx: &Observed<'_>, role: &Live<Role>, users: &Users) -> Option<String> {
    if !cx.made(&role.tags) {
        return None;
    }
    let own = SERVICES_OF_ROLES.iter().find(|(start, _)| role.name().is_some_and(|name| name.starts_with(start)));
    if let Some(principal) = foreign_principal(&role.spec.trust, own.map(|(_, service)| *service)) {
        return Some(format!("someone has let {principal} assume it"));
    }
    // A name is chosen so that others can refer to it.
    let denied = users.denied.first().filter(|_| !role.id.starts_with("eksact-"))?;
    Some(format!("it has a name of your choosing, and its users cannot be found without {}", denied.action))
}

/// A principal that the trust policy allows, and that eksact never writes into one.
fn foreign_principal<'a>(trust: &'a Value, own: Option<&str>) -> Option<&'a str> {
    fn items(value: &Value) -> &[Value] {
        value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
    }
    let is_own = |name: &str| {
        let service = name.split_once(".amazonaws.com").map(|(service, _)| service);
        let issuer = Arn::parse(name).and_then(|arn| arn.id_as(OidcProvider::RESOURCE_TYPE));
        issuer.is_some_and(|host| host.starts_with("oidc"))
            || service.is_some_and(|service| OWN_SERVICES.contains(&service) || Some(service) == own)
    };
    let allowed = items(&trust["Statement"]).iter().filter(|statement| statement["Effect"] == "Allow");
    let principals = allowed.filter_map(|statement| statement["Principal"].as_object()).flat_map(|of| of.values());
    principals.flat_map(items).filter_map(Value::as_str).find(|name| !is_own(name))
}
