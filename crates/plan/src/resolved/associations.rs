//! The Pod Identity associations that the cluster will have.

use eksact_model::resources::iam::Role;
use eksact_model::resources::identity::PodIdentityAssociation;
use eksact_model::{Key, Live, spec};

use crate::Planner;
use crate::resolved::karpenter;

pub(crate) fn stated<'a>(cx: &Planner<'a>) -> Option<&'a [spec::PodIdentityAssociation]> {
    cx.spec.iam.as_ref()?.pod_identity_associations.as_deref()
}

/// The live ones that the file does not list, ours or not.
pub(crate) fn unlisted<'a>(cx: &Planner<'a>) -> Vec<&'a Live<PodIdentityAssociation>> {
    let mut live = cx.listed::<PodIdentityAssociation>();
    live.retain(|live| !stated(cx).into_iter().flatten().any(|entry| entry.full_name() == live.id));
    live
}

/// Those of them that this plan leaves in place.
pub(crate) fn staying<'a>(cx: &Planner<'a>) -> Vec<&'a Live<PodIdentityAssociation>> {
    let goes = |live: &Live<PodIdentityAssociation>| {
        stated(cx).is_some()
            && !karpenter::is_controllers(cx, live)
            && live.is_owned_by(cx.uid.as_deref())
            && cx.would_prune(&Key::of::<PodIdentityAssociation>(&live.id))
    };
    unlisted(cx).into_iter().filter(|live| !goes(live)).collect()
}

/// Whether an association will have this role.
pub(crate) fn acts_as(cx: &Planner<'_>, role: &Live<Role>) -> bool {
    let arn = &role.observed.arn;
    stated(cx).into_iter().flatten().any(|entry| entry.role_arn.as_ref() == Some(arn))
        || staying(cx).iter().any(|live| live.spec.role == *arn)
}
