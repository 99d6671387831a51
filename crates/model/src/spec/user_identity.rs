//! The ways into the Kubernetes API other than access entries: aws-auth, and OIDC identity providers.

use std::collections::BTreeMap;

use serde_json::json;

use super::declare::{choices, sections};
use super::{AccessEntry, AccessEntryType, AccessPolicy, AccessScope, AccessScopeType};
use crate::resources::identity::IdentityMapping as Mapped;
use crate::{Arn, Code, FieldPath, Finding};

sections! {
    /// An entry of the aws-auth ConfigMap. It has one of `arn`, `account` and `serviceName`.
    pub struct IdentityMapping {
        /// An IAM role or user.
        pub arn: Option<String>,
        /// Its name in Kubernetes.
        pub username: Option<String>,
        /// Its Kubernetes groups.
        pub groups: Option<Vec<String>>,
        /// Has no effect: eksact always writes one entry for an ARN.
        #[serde(rename = "noDuplicateARNs")]
        pub no_duplicate_arns: Option<bool>,
        /// An AWS account, all of whose principals may authenticate.
        pub account: Option<String>,
        /// An AWS service to let in.
        pub service_name: Option<MappedService>,
        /// The namespace that the service may use.
        pub namespace: Option<String>,
    }

    /// An OpenID Connect provider whose users may authenticate.
    pub struct IdentityProvider {
        /// The protocol.
        #[serde(rename = "type")]
        pub provider_type: IdentityProviderType,
        /// The provider's name in EKS.
        pub name: String,
        /// The issuer's `https://` URL.
        #[serde(rename = "issuerURL")]
        pub issuer_url: String,
        /// The audience that tokens must have.
        #[serde(rename = "clientID")]
        pub client_id: String,
        /// The claim that holds the user's name. Default: `sub`.
        pub username_claim: Option<String>,
        /// A prefix for users' names.
        pub username_prefix: Option<String>,
        /// The claim that holds the user's groups.
        pub groups_claim: Option<String>,
        /// A prefix for groups' names.
        pub groups_prefix: Option<String>,
        /// Claims that tokens must have, with their values.
        pub required_claims: Option<BTreeMap<String, String>>,
        /// AWS tags for the association.
        pub tags: Option<BTreeMap<String, String>>,
    }
}

impl IdentityMapping {
    /// The refusal of this mapping under the authentication mode `API`, with the access entry to write instead.
    pub fn unread(&self, path: FieldPath) -> Finding {
        let remedy = match (self.access_entry(), self.service_name) {
            (Some(entry), _) => format!("put this in `accessConfig.accessEntries` instead: {}", json!(entry)),
            (None, Some(_)) => "remove it: EMR makes its own access entry when you create a virtual cluster".to_owned(),
            (None, None) => {
                "give each of the account's roles and users an entry in `accessConfig.accessEntries`".to_owned()
            }
        };
        Finding::error(Code::ConflictingFields, "a cluster whose `authenticationMode` is `API` does not read aws-auth")
            .at(path)
            .remedy(remedy)
    }

    /// The access entry that comes nearest to it. `None` if it maps no role or user.
    pub fn access_entry(&self) -> Option<AccessEntry> {
        let principal_arn = self.arn.clone()?;
        let has = |group: &str| self.groups.iter().flatten().any(|stated| stated == group);
        if has(Mapped::NODES) {
            let entry_type = match (has("system:node-proxier"), has(Mapped::WINDOWS_PROXY)) {
                (true, _) => AccessEntryType::FargateLinux,
                (_, true) => AccessEntryType::Ec2Windows,
                _ => AccessEntryType::Ec2Linux,
            };
            return Some(AccessEntry { principal_arn, entry_type: Some(entry_type), ..AccessEntry::default() });
        }
        // An access entry takes no group of Kubernetes's own (eks:CreateAccessEntry).
        let groups: Vec<_> = self.groups.iter().flatten().filter(|it| !it.starts_with("system:")).cloned().collect();
        let partition = Arn::parse(&principal_arn).map_or("aws", |arn| arn.partition);
        let administrator = AccessPolicy {
            policy_arn: format!("arn:{partition}:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy"),
            access_scope: AccessScope { scope_type: AccessScopeType::Cluster, namespaces: None },
        };
        Some(AccessEntry {
            principal_arn,
            entry_type: None,
            kubernetes_username: self.username.clone(),
            kubernetes_groups: (!groups.is_empty()).then_some(groups),
            access_policies: has(Mapped::MASTERS).then(|| vec![administrator]),
        })
    }
}

choices! {
    pub enum MappedService {
        EmrContainers = "emr-containers",
    }

    #[derive(Default)]
    pub enum IdentityProviderType {
        #[default]
        Oidc = "oidc",
    }
}
