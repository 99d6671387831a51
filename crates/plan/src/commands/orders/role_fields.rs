//! The fields of an entry that keep a role of eksact's as it is. A verb that sets one of them must state the others.

use eksact_model::resources::iam::Role;
use eksact_model::spec::WellKnownPolicies;
use eksact_model::{Live, Scope};
use serde_json::{Value, json};

use crate::resources::pod_roles::Permissions;
use crate::resources::role_settings::SHARED_BOUNDARY_TAG;

/// Those of `wellKnownPolicies` that may be inline policies.
const SWITCHES: [&str; 7] = [
    "autoScaler",
    "awsLoadBalancerController",
    "certManager",
    "ebsCSIController",
    "efsCSIController",
    "externalDNS",
    "imageBuilder",
];

#[derive(Debug, Clone, Default)]
pub struct RoleFields {
    pub attach_policy_arns: Option<Vec<String>>,
    pub attach_policy: Option<Value>,
    /// Only those with an inline policy. The others are among `attach_policy_arns`.
    pub well_known_policies: Option<WellKnownPolicies>,
    pub permissions_boundary: Option<String>,
}

impl RoleFields {
    pub fn of(scope: &Scope, role: &Live<Role>) -> Self {
        let policies = |switches: Value| serde_json::from_value::<WellKnownPolicies>(switches).ok();
        let is_on = |name: &&str| {
            let inline = Permissions::new(scope, &None, ("", &None), &policies(json!({*name: true}))).inline;
            inline.keys().any(|name| role.spec.inline_policies.contains_key(name))
        };
        let switches = SWITCHES.into_iter().filter(is_on).map(|name| (name, true)).collect();
        Self {
            attach_policy_arns: Some(Vec::from_iter(role.spec.policies.iter().cloned())).filter(|it| !it.is_empty()),
            attach_policy: role.spec.inline_policies.get("attachPolicy").cloned(),
            well_known_policies: policies(switches).filter(WellKnownPolicies::any),
            permissions_boundary: role
                .spec
                .permissions_boundary
                .clone()
                .filter(|_| !role.tags.contains_key(SHARED_BOUNDARY_TAG)),
        }
    }
}
