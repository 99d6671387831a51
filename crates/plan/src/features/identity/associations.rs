//! `iam.podIdentityAssociations`.

use eksact_model::resources::addons::Addon;
use eksact_model::resources::cluster::Cluster;
use eksact_model::resources::iam::Role;
use eksact_model::resources::identity::PodIdentityAssociation;
use eksact_model::{Code, FieldPath, Finding, Key, Live, spec, tags};

use super::objects::{self, ASSOCIATIONS};
use super::service_accounts;
use crate::core::gates;
use crate::core::ownership::Ownership;
use crate::resolved::associations::{stated, unlisted};
use crate::resolved::karpenter;
use crate::resources::pod_roles::{self, Permissions, Purpose};
use crate::resources::{existing_roles, restrictions};
use crate::{Observed, Planner, Stop};

pub(super) fn expand(cx: &mut Planner<'_>) -> Result<(), Stop> {
    let (path, entries) = (FieldPath::of(ASSOCIATIONS), stated(cx).into_iter().flatten());
    let done: Vec<_> = entries.enumerate().map(|(index, entry)| want(cx, entry, &path.index(index))).collect();
    for live in unlisted(cx) {
        let is_of_list = live.is_owned_by(cx.uid.as_deref()) && !karpenter::is_controllers(cx, live);
        if is_of_list && objects::is_unlisted_and_pruned(cx, &key(&live.id), ASSOCIATIONS) {
            cx.remove(live).origin(&path);
        }
    }
    done.into_iter().collect()
}

pub(super) fn key(id: &str) -> Key {
    Key::of::<PodIdentityAssociation>(id)
}

fn want(cx: &mut Planner<'_>, entry: &spec::PodIdentityAssociation, origin: &FieldPath) -> Result<(), Stop> {
    let (id, cluster) = (entry.full_name(), Cluster::of(cx.scope));
    check_free(cx, entry, origin)?;
    let role = match &entry.role_arn {
        Some(arn) => open_to_pod_identity(cx, arn, origin).unwrap_or_else(|| pod_roles::named(cx, arn)),
        None => {
            let live = cx.listed::<PodIdentityAssociation>().into_iter().find(|live| live.id == id);
            let (logical, in_use) = (Purpose::PodIdentity.logical(&id), live.map(|live| live.spec.role.as_str()));
            let permissions = Permissions::of_association(cx.scope, entry);
            existing_roles::want(cx, &logical, in_use, pod_roles::trust_pod_identity(), permissions, origin)?
        }
    };
    let wanted = PodIdentityAssociation {
        namespace: entry.namespace().to_owned(),
        service_account: entry.service_account_name.clone(),
        role,
        target_role: entry.target_role_arn.clone(),
        disable_session_tags: entry.disable_session_tags == Some(true),
        policy: entry.policy.clone(),
        tags: cx.tags.clone().into_iter().chain(entry.tags.clone().unwrap_or_default()).collect(),
    };
    restrictions::on_association(cx, &wanted, origin);
    // A pod gets its credentials only if the association is older than the pod.
    cx.want(&id, &wanted, origin).after(cluster.key()).before(&gates::configured());

    let mut accounts = service_accounts::stated(cx).iter();
    let is_made = accounts.any(|other| other.metadata.full_name() == id && other.role_only != Some(true));
    if entry.create_service_account == Some(true) && !is_made {
        let object = objects::bare(&objects::service_account(&wanted.namespace, &wanted.service_account));
        objects::want(cx, ASSOCIATIONS, object, origin)?;
    }
    Ok(())
}

/// Has a role that eksact made for a service account trust Pod Identity too, and returns a link to it.
fn open_to_pod_identity(cx: &mut Planner<'_>, arn: &str, origin: &FieldPath) -> Option<String> {
    let live = cx.owned::<Role>().into_iter().find(|role| role.observed.arn == arn && cx.made(&role.tags))?;
    let logical = live.name().filter(|name| matches!(Purpose::of(name), Some((Purpose::ServiceAccount, _))))?;
    if !pod_roles::is_wanted(cx, &logical) && live.spec.trusted_services().next().is_none() {
        let mut wanted = Role { tags: tags::managed(&live.tags), ..live.spec.clone() };
        pod_roles::also_trust_pod_identity(&mut wanted.trust);
        cx.want(&logical, &wanted, origin);
    }
    Some(pod_roles::link(&logical))
}

/// A service account has one association.
fn check_free(cx: &Observed<'_>, entry: &spec::PodIdentityAssociation, origin: &FieldPath) -> Result<(), Stop> {
    let id = entry.full_name();
    let is_borrowed =
        |live: &Live<PodIdentityAssociation>| live.id == id && cx.ownership_of(live) == Ownership::Borrowed;
    let holder = cx.listed::<Addon>().into_iter().find(|addon| {
        let has =
            |associations: &std::collections::BTreeMap<_, _>| associations.contains_key(&entry.service_account_name);
        addon.spec.namespace.as_deref().unwrap_or("kube-system") == entry.namespace()
            && addon.spec.pod_identity_associations.as_ref().is_some_and(has)
    });
    let (whose, remedy) = match holder {
        Some(addon) => {
            (format!("belongs to the add-on {}", addon.id), "move the entry to that add-on's podIdentityAssociations")
        }
        None if cx.listed().into_iter().any(is_borrowed) => {
            ("eksact did not make".to_owned(), "delete that one, or remove this entry")
        }
        None => return Ok(()),
    };
    cx.refuse(
        Finding::error(Code::NameTaken, format!("{id} has an association that {whose}"))
            .at(origin.clone())
            .remedy(remedy),
    )
}
