//! Who pods are to AWS, and who AWS principals and other users are to Kubernetes.

mod association;
mod identity_provider;
mod mapping;
mod oidc_provider;
mod roles_anywhere;
mod withdrawal;

pub use association::{AssociationEdit, AssociationFacts, PodIdentityAssociation};
pub use identity_provider::{IdentityProviderConfig, OidcSettings};
pub use mapping::{IdentityMapping, ListMappings};
pub use oidc_provider::{OidcProvider, OidcProviderEdit};
pub use roles_anywhere::{AnywhereEdit, AnywhereProfile, TrustAnchor};
pub use withdrawal::AwaitWithdrawal;

use crate::{AnyKind, kind_of};

pub const KINDS: &[&dyn AnyKind] = &[
    kind_of::<PodIdentityAssociation>(),
    kind_of::<IdentityProviderConfig>(),
    kind_of::<OidcProvider>(),
    kind_of::<IdentityMapping>(),
    kind_of::<TrustAnchor>(),
    kind_of::<AnywhereProfile>(),
];
