//! Roles for pods and add-ons, aws-auth mappings and identity providers.
//!
//! Whether the cluster has an OIDC provider or the Pod Identity agent is left to the plan: a partial file need not say.

use eksact_model::spec::{
    Addon, AuthenticationMode, ClusterConfig, IdentityMapping, PodIdentityAssociation, ServiceAccount,
    WellKnownPolicies,
};
use eksact_model::{Code, FieldPath, Finding};

use super::{Checks, count, items};

const EXISTING_ROLE: &str = "eksact does not edit an existing role";

pub(super) fn check(spec: &ClusterConfig, checks: &mut Checks) {
    if let Some(iam) = &spec.iam {
        let path = FieldPath::of("iam");
        let accounts = || items(&iam.service_accounts, &path.key("serviceAccounts"));
        checks.unique(
            "service account",
            accounts().map(|(account, path)| (account.metadata.full_name(), path.field("metadata.name"))),
        );
        accounts().for_each(|(account, path)| service_account(spec, account, &path, checks));
        if iam.with_oidc == Some(false) && count(&iam.service_accounts) > 0 {
            let finding = Finding::error(
                Code::ConflictingFields,
                "`serviceAccounts` get their roles through OIDC, which is turned off",
            );
            checks.add(finding.at(path.key("withOIDC")).at(path.key("serviceAccounts")).remedy("set `withOIDC: true`"));
        }

        let list = path.key("podIdentityAssociations");
        associations(spec, &iam.pod_identity_associations, &list, checks);
        for (_, path) in items(&iam.pod_identity_associations, &list).filter(|(given, _)| given.namespace.is_none()) {
            checks.add(
                Finding::error(Code::MissingField, "an association needs a `namespace`")
                    .at(path.key("namespace"))
                    .remedy("add it"),
            );
        }

        let named = accounts().filter_map(|(account, path)| Some((account.role_name.as_ref()?, path)));
        let others = items(&iam.pod_identity_associations, &list)
            .filter_map(|(given, path)| Some((given.role_name.as_ref()?, path)));
        checks.unique("role name", named.chain(others).map(|(name, path)| (name.to_lowercase(), path.key("roleName"))));
    }
    items(&spec.addons, &FieldPath::of("addons")).for_each(|(given, path)| addon(spec, given, &path, checks));
    mappings(spec, checks);

    let path = FieldPath::of("identityProviders");
    checks.at_most(1, "identity providers", count(&spec.identity_providers), path.clone());
    items(&spec.identity_providers, &path)
        .for_each(|(provider, path)| checks.tags(spec, &provider.tags, &path.key("tags")));
}

fn any(policies: &Option<WellKnownPolicies>) -> bool {
    policies.as_ref().is_some_and(WellKnownPolicies::any)
}

/// A role is either named by `existing`, or made from at least one of `grants` with any of `settings`.
fn role(
    existing: (&str, bool),
    grants: &[(&str, bool)],
    settings: &[(&str, bool)],
    path: &FieldPath,
    checks: &mut Checks,
) {
    if existing.1 {
        checks.exclusive(path, &[&[existing], grants, settings].concat(), EXISTING_ROLE);
    } else if !grants.iter().any(|(_, is_given)| *is_given) {
        let fields = crate::wording::alternatives(grants.iter().chain([&existing]).map(|(name, _)| *name));
        checks.add(
            Finding::error(Code::MissingField, "this role would have no permissions")
                .at(path.clone())
                .remedy(format!("set {fields}")),
        );
    }
}

fn service_account(spec: &ClusterConfig, account: &ServiceAccount, path: &FieldPath, checks: &mut Checks) {
    let grants = [
        ("attachPolicyARNs", count(&account.attach_policy_arns) > 0),
        ("attachPolicy", account.attach_policy.is_some()),
        ("wellKnownPolicies", any(&account.well_known_policies)),
    ];
    let settings = [("roleOnly", account.role_only == Some(true))];
    role(("attachRoleARN", account.attach_role_arn.is_some()), &grants, &settings, path, checks);
    checks.unique("policy", items(&account.attach_policy_arns, &path.key("attachPolicyARNs")));
    checks.tags(spec, &account.tags, &path.key("tags"));
}

fn associations(
    spec: &ClusterConfig,
    list: &Option<Vec<PodIdentityAssociation>>,
    path: &FieldPath,
    checks: &mut Checks,
) {
    checks.unique(
        "association for",
        items(list, path).map(|(given, path)| (given.full_name(), path.key("serviceAccountName"))),
    );
    for (given, path) in items(list, path) {
        let is_existing = given.role_arn.is_some();
        let grants = [
            ("permissionPolicyARNs", count(&given.permission_policy_arns) > 0),
            ("permissionPolicy", given.permission_policy.is_some()),
            ("wellKnownPolicies", any(&given.well_known_policies)),
            // A role that eksact makes may do no more than assume the target.
            ("targetRoleARN", given.target_role_arn.is_some() && !is_existing),
        ];
        let settings = [
            ("roleName", given.role_name.is_some()),
            ("permissionsBoundaryARN", given.permissions_boundary_arn.is_some()),
        ];
        role(("roleARN", is_existing), &grants, &settings, &path, checks);
        if given.permission_policy_name.is_some() && given.permission_policy.is_none() {
            let finding = Finding::error(
                Code::MissingField,
                "`permissionPolicyName` names a `permissionPolicy`, and there is none",
            );
            checks
                .add(finding.at(path.key("permissionPolicyName")).at(path.key("permissionPolicy")).remedy("remove it"));
        }
        // eks:CreatePodIdentityAssociation
        if given.policy.is_some() && given.disable_session_tags != Some(true) {
            let finding =
                Finding::error(Code::ConflictingFields, "EKS takes a session `policy` only with session tags off")
                    .at(path.key("policy"));
            checks.add(finding.at(path.key("disableSessionTags")).remedy("set `disableSessionTags: true`"));
        }
        checks.tags(spec, &given.tags, &path.key("tags"));
    }
}

fn addon(spec: &ClusterConfig, addon: &Addon, path: &FieldPath, checks: &mut Checks) {
    let grants = [
        ("attachPolicyARNs", count(&addon.attach_policy_arns) > 0),
        ("attachPolicy", addon.attach_policy.is_some()),
        ("wellKnownPolicies", any(&addon.well_known_policies)),
    ];
    let ways = [
        ("serviceAccountRoleARN", addon.service_account_role_arn.is_some()),
        grants.into_iter().find(|(_, is_given)| *is_given).unwrap_or_default(),
        ("podIdentityAssociations", count(&addon.pod_identity_associations) > 0),
        ("useDefaultPodIdentityAssociations", addon.use_default_pod_identity_associations == Some(true)),
    ];
    checks.exclusive(path, &ways, "each gives the add-on its role");
    associations(spec, &addon.pod_identity_associations, &path.key("podIdentityAssociations"), checks);
}

fn mappings(spec: &ClusterConfig, checks: &mut Checks) {
    let path = FieldPath::of("iamIdentityMappings");
    let mode = spec.access_config.as_ref().and_then(|access| access.authentication_mode);
    let all = || items(&spec.iam_identity_mappings, &path);
    for (given, path) in all().filter(|_| mode == Some(AuthenticationMode::Api)) {
        checks.add(given.unread(path).at(FieldPath::of("accessConfig.authenticationMode")));
    }
    checks.unique("mapping for", all().filter_map(|(given, path)| Some((given.arn.as_ref()?, path.key("arn")))));
    checks
        .unique("mapping for", all().filter_map(|(given, path)| Some((given.account.as_ref()?, path.key("account")))));
    all().for_each(|(given, path)| mapping(given, &path, checks));
}

fn mapping(mapping: &IdentityMapping, path: &FieldPath, checks: &mut Checks) {
    let subjects = [
        ("arn", mapping.arn.is_some()),
        ("account", mapping.account.is_some()),
        ("serviceName", mapping.service_name.is_some()),
    ];
    checks.exclusive(path, &subjects, "a mapping is for one of them");
    let names = mapping.username.is_some() || count(&mapping.groups) > 0;
    let (message, remedy) = if !subjects.iter().any(|(_, is_given)| *is_given) {
        ("this mapping is for nobody", "set `arn`, `account` or `serviceName`")
    } else if mapping.arn.is_some() && !names {
        ("this mapping gives its `arn` no identity", "set `username` or `groups`")
    } else if mapping.arn.is_none() && names {
        ("only a mapping with an `arn` takes `username` and `groups`", "remove them")
    } else if mapping.service_name.is_some() != mapping.namespace.is_some() {
        ("`serviceName` and `namespace` go together", "set both, or neither")
    } else {
        return;
    };
    checks.add(Finding::error(Code::MissingField, message).at(path.clone()).remedy(remedy));
}
