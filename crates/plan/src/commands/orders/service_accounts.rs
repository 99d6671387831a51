//! The service accounts that have IAM roles through the cluster's OIDC provider.

use eksact_model::kubernetes::ListObjects;
use eksact_model::resources::iam::Role;
use eksact_model::spec::{ServiceAccount, ServiceAccountMetadata};
use eksact_model::{Facts, Finding, Live, Scope};

use super::RoleFields;
use crate::commands::export::{identity, own_tags};
use crate::resolved::cluster::live_cluster;
use crate::resources::objects::OF_IDENTITY;
use crate::resources::pod_roles::Purpose;
use crate::{Observed, Options, PlanBuilder, Stop};

#[derive(Debug, Clone)]
pub struct LiveServiceAccount {
    /// The ARN of its role.
    pub role: String,
    /// Whether eksact made the role or wrote the annotation.
    pub is_ours: bool,
    /// The entry that keeps it as it is.
    pub entry: ServiceAccount,
}

/// Those of add-ons are left out, and roles that eksact made for a ServiceAccount that is not there are included.
pub fn list_service_accounts(
    scope: &Scope,
    facts: &Facts,
    aws_only: bool,
) -> Result<Vec<LiveServiceAccount>, Vec<Finding>> {
    let options = Options { aws_only, ..Options::default() };
    let observed = Observed::read(scope, facts, &options);
    list(&PlanBuilder::new(&observed)).map_err(|_| observed.findings())
}

fn list(cx: &PlanBuilder<'_>) -> Result<Vec<LiveServiceAccount>, Stop> {
    live_cluster(cx)?;
    let mut all = Vec::new();
    for object in cx.objects(ListObjects::all("v1", "ServiceAccount"))? {
        let entry = identity::service_account(object).and_then(|it| serde_json::from_value::<ServiceAccount>(it).ok());
        let Some((role, entry)) = entry.and_then(|entry| Some((entry.attach_role_arn.clone()?, entry))) else {
            continue;
        };
        all.push(LiveServiceAccount { role, is_ours: object["metadata"]["labels"][OF_IDENTITY].is_string(), entry });
    }
    for role in cx.owned::<Role>() {
        let logical = role.name().unwrap_or_default();
        let Some((Purpose::ServiceAccount, whose)) = Purpose::of(&logical) else { continue };
        let Some((namespace, name)) = whose.split_once('/') else { continue };
        let position = all.iter().position(|it| it.entry.metadata.full_name() == whose);
        let account = position.map(|at| all.remove(at)).filter(|account| account.is_ours);
        let role_only = account.is_none().then_some(true);
        let bare =
            || ServiceAccountMetadata { name: name.into(), namespace: Some(namespace.into()), ..Default::default() };
        let RoleFields { attach_policy_arns, attach_policy, well_known_policies, permissions_boundary } =
            RoleFields::of(cx.scope, role);
        let entry = ServiceAccount {
            metadata: account.map_or_else(bare, |account| account.entry.metadata),
            attach_policy_arns,
            attach_policy,
            well_known_policies,
            permissions_boundary,
            subject_pattern: subject_pattern(role),
            tags: Some(own_tags(cx, &role.tags)).filter(|tags| !tags.is_empty()),
            role_only,
            ..ServiceAccount::default()
        };
        all.push(LiveServiceAccount { role: role.observed.arn.clone(), is_ours: true, entry });
    }
    all.sort_by_key(|it| it.entry.metadata.full_name());
    Ok(all)
}

fn subject_pattern(role: &Live<Role>) -> Option<String> {
    let patterns = role.spec.trust["Statement"][0]["Condition"]["StringLike"].as_object()?;
    Some(patterns.values().next()?.as_str()?.rsplit(':').next()?.to_owned())
}
