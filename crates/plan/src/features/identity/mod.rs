//! Roles for pods and add-ons, and the ways into the Kubernetes API other than access entries.

mod associations;
pub(crate) mod eksctl_roles;
mod emr;
mod identity_providers;
mod mappings;
mod objects;
mod precedence;
mod service_accounts;
mod sweep;
mod wants;

pub(crate) use service_accounts::ROLE_ANNOTATION;
pub(crate) use wants::may_want;

use crate::resources::oidc;
use crate::{Planner, Stop};

pub(crate) fn ask_early(cx: &Planner<'_>) {
    objects::ask_early(cx);
    mappings::ask_early(cx);
}

/// It comes after the add-ons, whose roles it must know of to find those that nothing uses.
pub(crate) fn expand(cx: &mut Planner<'_>) -> Result<(), Stop> {
    if oidc::is_on(cx) {
        oidc::want(cx);
    }
    // None of these reads another's result, so all their questions go in one round.
    let parts =
        [service_accounts::expand(cx), associations::expand(cx), mappings::expand(cx), identity_providers::expand(cx)];
    parts.into_iter().collect::<Result<(), _>>()?;
    let released = objects::report_unlisted(cx)?;
    sweep::expand(cx, &released)
}
