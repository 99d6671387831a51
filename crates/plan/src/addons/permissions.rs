//! Where an add-on's pods get their AWS permissions.

use std::collections::BTreeMap;

use eksact_model::resources::addons::GetAddonSchema;

use super::version;
use crate::{Planner, identity};

/// `None` in a field means "as it is live". Roles are ARNs or links.
#[derive(Debug, Clone, Default)]
pub struct AddonIdentity {
    pub service_account_role: Option<String>,
    /// Pod Identity associations: the role of each service account.
    pub pod_identities: Option<BTreeMap<String, String>>,
}

pub(super) fn of(cx: &mut Planner<'_>, name: &str) -> Option<AddonIdentity> {
    identity::for_addon(cx, name)
}

/// Whether the file gives any pod a role through Pod Identity, which works only with its agent on the node.
pub(super) fn needs_agent(cx: &Planner<'_>) -> bool {
    let mut entries = cx.spec.addons.iter().flatten();
    identity::needs_agent(cx)
        || entries.any(|entry| {
            entry.use_default_pod_identity_associations == Some(true)
                || entry.pod_identity_associations.as_ref().is_some_and(|associations| !associations.is_empty())
        })
}

/// The managed policies that EKS recommends for each of the add-on's service accounts.
pub fn recommended<'a>(cx: &mut Planner<'a>, name: &str) -> Option<&'a BTreeMap<String, Vec<String>>> {
    let version = version::pin(cx, name)?;
    Some(&cx.ask(GetAddonSchema { name: name.to_owned(), version })?.recommended_policies)
}
