//! The OIDC provider, Pod Identity associations and identity providers.

mod association;
mod identity_provider;
mod oidc_provider;
mod roles_anywhere;

use eksact_model::Ports;
use eksact_model::resources::identity::{
    AnywhereProfile, IdentityProviderConfig, OidcProvider, PodIdentityAssociation, TrustAnchor,
};

use crate::Aws;

pub(crate) fn register(aws: &Aws, ports: &mut Ports) {
    ports.add_driver::<TrustAnchor>(aws.clone());
    ports.add_driver::<AnywhereProfile>(aws.clone());
    ports.add_driver::<OidcProvider>(aws.clone());
    ports.add_driver::<PodIdentityAssociation>(aws.clone());
    ports.add_driver::<IdentityProviderConfig>(aws.clone());
}
