//! The `accessConfig` section.

use super::declare::{choices, sections};

sections! {
    /// Who may use the Kubernetes API.
    pub struct AccessConfig {
        /// Where EKS looks principals up. It only moves towards `API`. Default: `API_AND_CONFIG_MAP`.
        pub authentication_mode: Option<AuthenticationMode>,
        /// Makes whoever creates the cluster its administrator. Default: `true`.
        pub bootstrap_cluster_creator_admin_permissions: Option<bool>,
        /// IAM principals and what they may do.
        pub access_entries: Option<Vec<AccessEntry>>,
    }

    /// An IAM principal and what it may do.
    pub struct AccessEntry {
        /// The IAM role or user.
        #[serde(rename = "principalARN")]
        pub principal_arn: String,
        /// `STANDARD`, the default, is for people and tools. The others are for nodes.
        #[serde(rename = "type")]
        pub entry_type: Option<AccessEntryType>,
        /// Kubernetes groups that the principal belongs to, for your own RBAC bindings.
        pub kubernetes_groups: Option<Vec<String>>,
        /// The principal's name in Kubernetes. EKS chooses one if omitted.
        pub kubernetes_username: Option<String>,
        /// EKS access policies granted to the principal.
        pub access_policies: Option<Vec<AccessPolicy>>,
    }

    /// An EKS access policy and where it applies.
    pub struct AccessPolicy {
        /// Such as `arn:aws:eks::aws:cluster-access-policy/AmazonEKSViewPolicy`.
        #[serde(rename = "policyARN")]
        pub policy_arn: String,
        /// Where the policy applies.
        pub access_scope: AccessScope,
    }

    /// Where an access policy applies.
    pub struct AccessScope {
        /// The whole cluster, or the listed namespaces.
        #[serde(rename = "type")]
        pub scope_type: AccessScopeType,
        /// The namespaces. A name may end in `*`.
        pub namespaces: Option<Vec<String>>,
    }
}

choices! {
    /// Ordered in the one direction that EKS lets it move.
    pub enum AuthenticationMode {
        ConfigMap = "CONFIG_MAP",
        ApiAndConfigMap = "API_AND_CONFIG_MAP",
        Api = "API",
    }

    pub enum AccessEntryType {
        Standard = "STANDARD",
        Ec2Linux = "EC2_LINUX",
        Ec2Windows = "EC2_WINDOWS",
        Ec2 = "EC2",
        FargateLinux = "FARGATE_LINUX",
        HybridLinux = "HYBRID_LINUX",
        HyperpodLinux = "HYPERPOD_LINUX",
    }

    #[derive(Default)]
    pub enum AccessScopeType {
        Cluster = "cluster",
        #[default]
        Namespace = "namespace",
    }
}
