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
