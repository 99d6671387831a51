//! The `addons` and `addonsConfig` sections.

use std::collections::BTreeMap;

use serde_json::Value;

use super::declare::{choices, sections};
use super::{PodIdentityAssociation, WellKnownPolicies};

sections! {
    /// Settings for all add-ons.
    pub struct AddonsConfig {
        /// Installs only the add-ons that `addons` lists.
        pub disable_default_addons: Option<bool>,
        /// Gives every add-on with no role of its own the Pod Identity associations that EKS recommends.
        pub auto_apply_pod_identity_associations: Option<bool>,
    }

    /// An EKS add-on.
    pub struct Addon {
        /// Such as `vpc-cni` or `coredns`.
        pub name: String,
        /// A full version, its beginning (`1.18.2`), or `latest`. Default: the one that EKS recommends.
        pub version: Option<String>,
        /// The add-on's settings: JSON or YAML in a string, or a map.
        #[serde(default, with = "super::embedded")]
        #[schemars(with = "Option<super::embedded::EmbeddedDocument>")]
        pub configuration_values: Option<Value>,
        /// What EKS does with fields that someone else has edited.
        pub resolve_conflicts: Option<ResolveConflicts>,
        /// An existing IAM role for the add-on's service account.
        #[serde(rename = "serviceAccountRoleARN")]
        pub service_account_role_arn: Option<String>,
        /// AWS tags for the add-on.
        pub tags: Option<BTreeMap<String, String>>,
        /// Managed policies for a role that eksact creates for the add-on's service account.
        #[serde(rename = "attachPolicyARNs")]
        pub attach_policy_arns: Option<Vec<String>>,
        /// An IAM policy document to put on that role.
        pub attach_policy: Option<Value>,
        /// Permissions for well-known software, on that role.
        pub well_known_policies: Option<WellKnownPolicies>,
        /// The ARN of a permissions boundary for that role.
        pub permissions_boundary: Option<String>,
        /// Roles for the add-on through EKS Pod Identity. `[]` removes them.
        pub pod_identity_associations: Option<Vec<PodIdentityAssociation>>,
        /// Gives the add-on the Pod Identity associations that EKS recommends.
        pub use_default_pod_identity_associations: Option<bool>,
        /// Where the add-on is installed. It cannot change later.
        pub namespace_config: Option<AddonNamespaceConfig>,
        /// Takes the add-on only if it has one of these owners, such as `aws`.
        pub owners: Option<Vec<String>>,
        /// Takes the add-on only if it has one of these publishers, such as `eks`.
        pub publishers: Option<Vec<String>>,
        /// Takes the add-on only if it is of one of these types, such as `networking`.
        pub types: Option<Vec<String>>,
    }

    /// Where an add-on is installed.
    pub struct AddonNamespaceConfig {
        /// The namespace.
        pub namespace: Option<String>,
    }
}

choices! {
    pub enum ResolveConflicts {
        None = "NONE",
        Overwrite = "OVERWRITE",
        Preserve = "PRESERVE",
    }
}
