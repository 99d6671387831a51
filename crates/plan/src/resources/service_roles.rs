//! Roles that one of AWS's services assumes.

use eksact_model::FieldPath;
use eksact_model::resources::iam::Role;
use serde_json::Value;

use crate::Planner;
use crate::resources::pod_roles::{self, Permissions};
use crate::resources::restrictions;
use crate::resources::role_settings::{self, UsualPath};

/// Returns a link to its ARN.
pub(crate) fn want(
    cx: &mut Planner<'_>,
    (logical, usual): (&str, UsualPath),
    trust: Value,
    permissions: Permissions,
    origin: &FieldPath,
) -> String {
    let boundary = permissions.boundary.or_else(|| role_settings::stated_boundary(cx.spec));
    // Sticky: a partial file must not lift a boundary.
    let permissions_boundary = boundary.or_else(|| cx.live::<Role>(logical)?.spec.permissions_boundary.clone());
    let role = Role {
        name: pod_roles::generated_name(cx.scope, logical),
        path: None,
        trust,
        policies: permissions.policies,
        inline_policies: permissions.inline,
        permissions_boundary,
        detach: Default::default(),
        tags: cx.tags.clone().into_iter().chain(permissions.tags).collect(),
    };
    let role = role_settings::apply(cx, logical, role, usual);
    let role = restrictions::on_role(cx, cx.live(logical), role, origin);
    cx.want(logical, &role, origin);
    pod_roles::link(logical)
}

/// A policy document that allows these actions on these resources.
pub(crate) fn allow(actions: &[&str], resources: &[String]) -> Value {
    serde_json::json!({"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": actions, "Resource": resources}]})
}
