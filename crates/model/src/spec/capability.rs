//! The `capabilities` section.

use std::collections::BTreeMap;

use serde_json::Value;

use super::AccessPolicy;
use super::declare::{choices, sections};

sections! {
    /// An EKS Capability. A cluster takes one of each type.
    pub struct Capability {
        /// Its name.
        pub name: String,
        /// What it runs.
        #[serde(rename = "type")]
        pub capability_type: CapabilityType,
        /// An existing role for it. eksact creates one if omitted.
        pub role_arn: Option<String>,
        /// What becomes of its Kubernetes objects when it is deleted. EKS knows only `RETAIN`.
        pub delete_propagation_policy: Option<DeletePropagationPolicy>,
        /// Settings for the type `ARGOCD`.
        pub configuration: Option<CapabilityConfiguration>,
        /// What it may do in the cluster, beside what EKS grants it.
        pub access_policies: Option<Vec<AccessPolicy>>,
        /// Managed policies for the role that eksact creates.
        #[serde(rename = "attachPolicyARNs")]
        pub attach_policy_arns: Option<Vec<String>>,
        /// An IAM policy document to put on that role.
        pub attach_policy: Option<Value>,
        /// The ARN of a permissions boundary for that role.
        pub permissions_boundary: Option<String>,
        /// AWS tags for the capability and that role.
        pub tags: Option<BTreeMap<String, String>>,
    }

    /// Settings of a capability.
    pub struct CapabilityConfiguration {
        /// Those of Argo CD.
        pub argocd: Option<ArgoCd>,
    }

    /// Settings of Argo CD.
    pub struct ArgoCd {
        /// The namespace of its objects. It cannot change later. Default: `argocd`.
        pub namespace: Option<String>,
        /// The IAM Identity Center that its users sign in with. It cannot change later.
        pub aws_idc: Option<IdentityCenter>,
        /// Who has which of its roles.
        pub rbac_role_mappings: Option<Vec<ArgoCdRoleMapping>>,
        /// Where its server can be reached from. Default: the internet.
        pub network_access: Option<ArgoCdNetworkAccess>,
    }

    /// An instance of IAM Identity Center.
    pub struct IdentityCenter {
        /// Its ARN.
        pub idc_instance_arn: String,
        /// Its region. Default: the cluster's.
        pub idc_region: Option<String>,
    }

    /// Who has one of Argo CD's roles.
    pub struct ArgoCdRoleMapping {
        /// The role.
        pub role: ArgoCdRole,
        /// Users and groups of Identity Center.
        pub identities: Vec<SsoIdentity>,
    }

    /// A user or a group of Identity Center.
    pub struct SsoIdentity {
        /// Its ID.
        pub id: String,
        /// Which of the two it is.
        #[serde(rename = "type")]
        pub identity_type: SsoIdentityType,
    }

    /// Where Argo CD's server can be reached from.
    pub struct ArgoCdNetworkAccess {
        /// The IDs of VPC endpoints. With any, it is closed to the internet.
        pub vpce_ids: Option<Vec<String>>,
    }
}

choices! {
    #[derive(Default)]
    pub enum CapabilityType {
        #[default]
        Ack = "ACK",
        Kro = "KRO",
        ArgoCd = "ARGOCD",
    }

    pub enum DeletePropagationPolicy {
        Retain = "RETAIN",
    }

    #[derive(Default)]
    pub enum ArgoCdRole {
        Admin = "ADMIN",
        Editor = "EDITOR",
        #[default]
        Viewer = "VIEWER",
    }

    #[derive(Default)]
    pub enum SsoIdentityType {
        #[default]
        User = "SSO_USER",
        Group = "SSO_GROUP",
    }
}

impl Capability {
    pub fn argo_cd(&self) -> Option<&ArgoCd> {
        self.configuration.as_ref()?.argocd.as_ref()
    }
}
