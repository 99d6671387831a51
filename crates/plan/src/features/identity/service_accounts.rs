//! `iam.serviceAccounts`. The role and the ServiceAccount are two resources, each compared with what is live.

use eksact_model::resources::iam::Role;
use eksact_model::spec::ServiceAccount;
use eksact_model::{Code, FieldPath, Finding};
use serde_json::json;

use super::eksctl_roles;
use super::objects::{self, SERVICE_ACCOUNTS};
use crate::resolved::{addons, associations};
use crate::resources::pod_roles::{self, Permissions, Purpose};
use crate::resources::{addon_roles, existing_roles, oidc};
use crate::{Observed, Planner, Stop};

pub(crate) const ROLE_ANNOTATION: &str = "eks.amazonaws.com/role-arn";

pub(super) fn stated<'a>(cx: &Planner<'a>) -> &'a [ServiceAccount] {
    cx.spec.iam.as_ref().and_then(|iam| iam.service_accounts.as_deref()).unwrap_or_default()
}

pub(super) fn expand(cx: &mut Planner<'_>) -> Result<(), Stop> {
    let path = FieldPath::of(SERVICE_ACCOUNTS);
    if !stated(cx).is_empty() {
        oidc::require(cx, &path)?;
    }
    let done: Vec<_> =
        stated(cx).iter().enumerate().map(|(index, entry)| want(cx, entry, &path.index(index))).collect();
    done.into_iter().collect()
}

fn want(cx: &mut Planner<'_>, entry: &ServiceAccount, origin: &FieldPath) -> Result<(), Stop> {
    let role = match &entry.attach_role_arn {
        Some(arn) => pod_roles::named(cx, arn),
        None if is_out_of_sight(cx, entry) => {
            cx.skip(format!("compare the service account {} and its role", entry.metadata.full_name()));
            return Ok(());
        }
        None => want_role(cx, entry, origin)?,
    };
    let metadata = &entry.metadata;
    if entry.role_only == Some(true) {
        if metadata.labels.iter().chain(&metadata.annotations).any(|map| !map.is_empty()) {
            let finding = Finding::warning(
                Code::NoEffect,
                "with roleOnly there is no ServiceAccount for these labels and annotations",
            );
            cx.report(finding.at(origin.key("metadata")).remedy("set them where the ServiceAccount is made"));
        }
        return Ok(());
    }
    if is_an_addons(cx, entry, &role, origin)? {
        return Ok(());
    }
    let mut object = objects::bare(&objects::service_account(metadata.namespace(), &metadata.name));
    object["metadata"]["labels"] = json!(metadata.labels.clone().unwrap_or_default());
    object["metadata"]["annotations"] = json!(metadata.annotations.clone().unwrap_or_default());
    object["metadata"]["annotations"][ROLE_ANNOTATION] = json!(role);
    let step = objects::want(cx, SERVICE_ACCOUNTS, object, origin)?;
    if step.fields().iter().any(|field| field.name.ends_with(ROLE_ANNOTATION)) {
        step.note("its running pods get the role when they restart");
    }
    Ok(())
}

/// On a cluster that another tool made, only the ServiceAccount tells whether it has a role already.
fn is_out_of_sight(cx: &Observed<'_>, entry: &ServiceAccount) -> bool {
    let has_ours = cx.live::<Role>(&Purpose::ServiceAccount.logical(&entry.metadata.full_name())).is_some();
    cx.is_inherited() && cx.options.aws_only && entry.role_name.is_none() && entry.role_only != Some(true) && !has_ours
}

fn want_role(cx: &mut Planner<'_>, entry: &ServiceAccount, origin: &FieldPath) -> Result<String, Stop> {
    let metadata = &entry.metadata;
    let permissions = Permissions {
        name: entry.role_name.clone(),
        boundary: entry.permissions_boundary.clone(),
        tags: entry.tags.clone().unwrap_or_default(),
        ..Permissions::new(
            cx.scope,
            &entry.attach_policy_arns,
            ("attachPolicy", &entry.attach_policy),
            &entry.well_known_policies,
        )
    };
    let mut trust = oidc::trust(cx, metadata.namespace(), &[entry.subject_pattern.as_ref().unwrap_or(&metadata.name)]);
    let logical = Purpose::ServiceAccount.logical(&metadata.full_name());
    if cx.live::<Role>(&logical).is_some_and(|role| associations::acts_as(cx, role)) {
        pod_roles::also_trust_pod_identity(&mut trust);
    }
    let account = objects::service_account(metadata.namespace(), &metadata.name);
    let account = if cx.is_inherited() { cx.object(&account)? } else { None };
    let in_use = account.and_then(|account| account["metadata"]["annotations"][ROLE_ANNOTATION].as_str());
    let in_use = match in_use {
        None if entry.role_name.is_none() => eksctl_roles::find(cx, entry)?.map(|role| role.observed.arn.as_str()),
        in_use => in_use,
    };
    existing_roles::want(cx, &logical, in_use, trust, permissions, origin)
}

/// EKS writes the annotation of an add-on that has a role, and would write over ours. So that ServiceAccount is left to it.
fn is_an_addons(cx: &mut Planner<'_>, entry: &ServiceAccount, role: &str, origin: &FieldPath) -> Result<bool, Stop> {
    let (metadata, wanted) = (&entry.metadata, addons::wanted_names(cx));
    for (name, accounts) in addon_roles::KNOWN {
        let live = addons::live(cx, name).and_then(|live| live.spec.service_account_role.clone());
        let is_wanted = wanted.iter().any(|wanted| wanted == name);
        if !accounts.contains(&metadata.name.as_str()) || !(is_wanted || live.is_some()) {
            continue;
        }
        let stated = if is_wanted { addon_roles::for_addon(cx, name)?.service_account_role } else { None };
        let (is_stated, Some(its_role)) = (stated.is_some(), stated.or(live)) else { continue };
        if addon_roles::namespace(cx, name)? != metadata.namespace() {
            continue;
        }
        let message = format!("the add-on {name} gives {} a role of its own", metadata.full_name());
        let at = origin.field("metadata.name");
        if cx.filled(&its_role) == cx.filled(&role.to_owned()) {
            return Ok(true);
        } else if !is_stated {
            let remedy = format!("list {name} under addons too, with these policies or this role");
            return cx.refuse(Finding::error(Code::ConflictingFields, message).at(at).remedy(remedy));
        }
        cx.report(Finding::note(Code::NoEffect, format!("{message}, so its pods do not get this one")).at(at));
        return Ok(true);
    }
    Ok(false)
}
