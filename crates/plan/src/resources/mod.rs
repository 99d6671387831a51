//! How to want the resources that several features need: roles, add-ons, access entries and aws-auth mappings.

pub(crate) mod access_entries;
pub(crate) mod addon;
pub(crate) mod addon_policies;
pub(crate) mod addon_roles;
pub(crate) mod address_space;
pub(crate) mod aws_auth;
pub(crate) mod existing_roles;
pub(crate) mod hybrid;
pub(crate) mod objects;
pub(crate) mod oidc;
pub(crate) mod outputs;
pub(crate) mod pod_roles;
pub(crate) mod preview;
pub(crate) mod recorded;
pub(crate) mod releases;
pub(crate) mod restrictions;
pub(crate) mod role_settings;
pub(crate) mod sequence;
pub(crate) mod service_roles;
