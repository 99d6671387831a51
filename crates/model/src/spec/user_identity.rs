//! The ways into the Kubernetes API other than access entries: aws-auth, and OIDC identity providers.

use std::collections::BTreeMap;

use super::declare::{choices, sections};

sections! {
    /// An entry of the aws-auth ConfigMap. It has one of `arn`, `account` and `serviceName`.
    pub struct IdentityMapping {
        /// An IAM role or user.
        pub arn: Option<String>,
        /// Its name in Kubernetes.
        pub username: Option<String>,
        /// Its Kubernetes groups.
        pub groups: Option<Vec<String>>,
        /// Keeps this entry from shadowing, or being shadowed by, another for the same ARN.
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
