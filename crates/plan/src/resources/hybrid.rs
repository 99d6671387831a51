//! The names of what hybrid nodes get their credentials through.

use eksact_model::resources::iam::Role;
use eksact_model::resources::identity::{AnywhereProfile, TrustAnchor};
use eksact_model::spec::CredentialProvider;
use eksact_model::{Key, Ref};

use crate::Planner;
use crate::resources::pod_roles;

/// The logical name of the trust anchor and of the profile.
pub(crate) const NAME: &str = "hybrid-nodes";
pub(crate) const PROVIDERS: [CredentialProvider; 2] = [CredentialProvider::RolesAnywhere, CredentialProvider::Ssm];

/// The logical name of a provider's role and of its access entry. Each has its own, so that nodes can move between them.
pub(crate) fn role_of(provider: CredentialProvider) -> &'static str {
    match provider {
        CredentialProvider::Ssm => "hybrid-nodes:ssm",
        CredentialProvider::RolesAnywhere => "hybrid-nodes:ira",
    }
}

/// The ARNs of the role, the trust anchor and the profile, or links to them.
pub(crate) fn arns(cx: &Planner<'_>) -> [Option<String>; 3] {
    let names = || PROVIDERS.into_iter().map(role_of);
    let role = (names().find(|name| cx.has_entry(&Key::of::<Role>(*name))))
        .or_else(|| names().find(|name| cx.live::<Role>(name).is_some()));
    let has_anchor = role == Some(role_of(CredentialProvider::RolesAnywhere));
    [
        role.map(pod_roles::link),
        has_anchor.then(|| Ref::<TrustAnchor>::new(NAME).get(TrustAnchor::ARN)),
        has_anchor.then(|| Ref::<AnywhereProfile>::new(NAME).get(AnywhereProfile::ARN)),
    ]
}
