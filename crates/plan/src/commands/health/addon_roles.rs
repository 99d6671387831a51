//! Whether an add-on's next pod would get the role that the add-on has.

use eksact_model::kubernetes::ObjectRef;
use eksact_model::resources::addons::Addon;
use eksact_model::resources::identity::PodIdentityAssociation;
use eksact_model::{Code, Live, Status};

use super::report::{Part, Problem};
use crate::features::identity::ROLE_ANNOTATION;
use crate::resolved::fargate::SYSTEM;
use crate::resources::addon_roles::known_accounts;
use crate::{Observed, Stop};

pub(super) fn survey(cx: &Observed<'_>) -> Result<Vec<Problem>, Stop> {
    let found: Vec<_> = cx.listed::<Addon>().into_iter().map(|addon| lost_role(cx, addon)).collect();
    found.into_iter().filter_map(Result::transpose).collect()
}

/// Its running pods keep the role, so neither they nor EKS's status show this.
fn lost_role(cx: &Observed<'_>, addon: &Live<Addon>) -> Result<Option<Problem>, Stop> {
    let (name, home) = (&addon.id, addon.spec.namespace.as_deref().unwrap_or(SYSTEM));
    let is_settled = matches!(addon.status, Status::Ready | Status::Degraded(_));
    let has_associations = addon.spec.pod_identity_associations.as_ref().is_some_and(|found| !found.is_empty());
    let role = addon.spec.service_account_role.as_ref().filter(|_| is_settled && !has_associations);
    let Some((role, account)) = role.zip(known_accounts(name).and_then(<[_]>::first)) else { return Ok(None) };

    let object = cx.object(&ObjectRef::namespaced("v1", "ServiceAccount", home, account))?;
    if object.is_none_or(|it| it["metadata"]["annotations"][ROLE_ANNOTATION].is_string())
        || cx.get::<PodIdentityAssociation>(&format!("{home}/{account}"))?.is_some()
    {
        return Ok(None);
    }
    let message = format!(
        "the next pod of add-on {name} gets no role, since ServiceAccount {home}/{account} has lost its annotation"
    );
    let remedy = format!(
        "kubectl annotate -n {home} serviceaccount {account} {ROLE_ANNOTATION}={role}, and delete any of its pods that began without it"
    );
    Ok(Some(Problem { is_lasting: true, ..Problem::new(Code::Unhealthy, Part::Addon, name, message, remedy) }))
}
