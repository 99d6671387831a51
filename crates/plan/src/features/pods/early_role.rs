//! The CNI's role on a new cluster, which is made while the control plane is.
//!
//! Its trust policy names the cluster's issuer, which is not known until then. EKS refuses an add-on whose role has not
//! propagated, and every node waits for this add-on.

use eksact_model::resources::iam::{CreateRoleEarly, Role};
use eksact_model::{FieldPath, Key};

use crate::resolved::addons::VPC_CNI;
use crate::resources::oidc;
use crate::resources::pod_roles::{self, Purpose};
use crate::{Action, Planner};

pub(super) fn expand(cx: &mut Planner<'_>, origin: &FieldPath) {
    let name = Purpose::Addon.logical(VPC_CNI);
    let key = Key::of::<Role>(&name);
    if cx.cluster().is_some() || cx.entry(&key).and_then(|entry| entry.action()) != Some(Action::Create) {
        return;
    }
    let wanted = cx.wanted_so_far::<Role>().into_iter().find(|(it, role)| *it == key && oidc::is_trusted(&role.trust));
    let Some((_, role)) = wanted else { return };
    // A role must trust someone. This one can do nothing, and no association names it.
    let (trust, (policies, inline_policies)) = (pod_roles::trust_pod_identity(), Default::default());
    let role = Role { trust, policies, inline_policies, ..role };
    cx.task(&name, CreateRoleEarly { name: name.clone(), role }).before(&key).origin(origin);
}
