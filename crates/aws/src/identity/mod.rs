//! The OIDC provider, Pod Identity associations and identity providers.

mod association;
mod identity_provider;
mod oidc_provider;
mod roles_anywhere;
