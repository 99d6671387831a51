//! Who may use the cluster, and who its pods are. Roles are named by their ARNs, and not described.

use eksact_model::kubernetes::ListObjects;
use eksact_model::resources::cluster::{AccessEntry, Cluster};
use eksact_model::resources::identity::{
    IdentityMapping, IdentityProviderConfig, OidcProvider, PodIdentityAssociation,
};
use eksact_model::resources::software::KubernetesObject;
use eksact_model::{Arn, Live, Tags, tags};
use serde_json::{Value, json};

use super::cluster::is_of_our_making;
use super::{Draft, own_tags};
use crate::commands::foreign::principals::{NodeRoles, is_of_a_section, is_of_a_service};
use crate::features::identity::ROLE_ANNOTATION;
use crate::resources::aws_auth;
use crate::{PlanBuilder, Stop};

pub(super) fn describe(cx: &PlanBuilder<'_>, live: &Live<Cluster>, draft: &mut Draft) -> Result<(), Stop> {
    let (accounts, mappings) = (cx.objects(ListObjects::all("v1", "ServiceAccount")), aws_auth::live_mappings(cx));
    let (nodes, accounts, mappings) = (NodeRoles::read(cx)?, accounts?, mappings?);
    let has_provider = !cx.listed::<OidcProvider>().is_empty();
    let accounts: Vec<_> = accounts.iter().filter(|_| has_provider).filter_map(service_account).collect();
    let associations: Vec<_> = cx.listed().into_iter().map(|live| association(cx, live)).collect();
    draft.file["iam"] = json!({
        "serviceRoleARN": Some(&live.spec.role).filter(|arn| !is_of_our_making(cx, arn)),
        "withOIDC": has_provider.then_some(true),
        "serviceAccounts": accounts,
        "podIdentityAssociations": associations,
    });
    // Groups and profiles bring the access of their nodes, and EKS that of its own role.
    let is_needed = |live: &&Live<AccessEntry>| {
        !nodes.explain_entry(&live.spec) && !is_of_a_service(&live.spec) && !is_of_a_section(cx, live)
    };
    let entries: Vec<_> = cx.listed().into_iter().filter(is_needed).map(|live| access_entry(&live.spec)).collect();
    let mode = Some(&live.spec.authentication_mode).filter(|mode| *mode != "API_AND_CONFIG_MAP");
    draft.file["accessConfig"] = json!({"authenticationMode": mode, "accessEntries": entries});
    let mappings = mappings.iter().map(|live| &live.spec).filter(|it| !nodes.explain_mapping(it));
    draft.file["iamIdentityMappings"] = mappings.map(mapping).collect();
    draft.file["identityProviders"] = cx.listed().into_iter().map(|live| provider(cx, live)).collect();
    if names_a_role(&draft.file) {
        draft.omitted.push("the policies of the roles that the file names by their ARNs".to_owned());
    }
    Ok(())
}

/// Whether any value in it is a role's ARN.
fn names_a_role(value: &Value) -> bool {
    match value {
        Value::String(text) => Arn::is_of_type(text, "role"),
        Value::Array(items) => items.iter().any(names_a_role),
        Value::Object(map) => map.values().any(names_a_role),
        Value::Null | Value::Bool(_) | Value::Number(_) => false,
    }
}

/// `None` for one with no role, or with an add-on's.
pub(crate) fn service_account(object: &Value) -> Option<Value> {
    let (metadata, live) = (&object["metadata"], KubernetesObject::live(object.clone())?);
    let role = live.tags.get(ROLE_ANNOTATION).filter(|_| live.observed.writers.iter().all(|writer| writer != "eks"))?;
    let stated = |map: &str| {
        let mut entries: Tags = serde_json::from_value(metadata[map].clone()).unwrap_or_default();
        entries.retain(|key, _| live.identity().is_some() && !key.starts_with(tags::PREFIX) && key != ROLE_ANNOTATION);
        entries
    };
    let metadata = json!({
        "name": metadata["name"], "namespace": metadata["namespace"], "labels": stated("labels"), "annotations": stated("annotations"),
    });
    Some(json!({"metadata": metadata, "attachRoleARN": role}))
}

fn association(cx: &PlanBuilder<'_>, live: &Live<PodIdentityAssociation>) -> Value {
    let is = &live.spec;
    json!({
        "namespace": is.namespace,
        "serviceAccountName": is.service_account,
        "roleARN": is.role,
        "targetRoleARN": is.target_role,
        "disableSessionTags": is.disable_session_tags.then_some(true),
        "policy": is.policy.as_ref().map(Value::to_string),
        "tags": own_tags(cx, &live.tags),
    })
}

fn access_entry(is: &AccessEntry) -> Value {
    json!({
        "principalARN": is.principal,
        "type": (!is.is_standard()).then_some(&is.entry_type),
        "kubernetesUsername": is.chosen_username(),
        "kubernetesGroups": is.groups.as_ref().filter(|_| is.is_standard()),
        "accessPolicies": is.stated_policies(),
    })
}

fn mapping(is: &IdentityMapping) -> Value {
    match Arn::parse(&is.principal).is_some() {
        true => json!({"arn": is.principal, "username": is.username, "groups": is.groups}),
        false => json!({"account": is.principal}),
    }
}

fn provider(cx: &PlanBuilder<'_>, live: &Live<IdentityProviderConfig>) -> Value {
    let is = &live.spec.settings;
    json!({
        "type": "oidc",
        "name": is.name,
        "issuerURL": is.issuer_url,
        "clientID": is.client_id,
        "usernameClaim": is.username_claim,
        "usernamePrefix": is.username_prefix,
        "groupsClaim": is.groups_claim,
        "groupsPrefix": is.groups_prefix,
        "requiredClaims": is.required_claims,
        "tags": own_tags(cx, &live.tags),
    })
}
