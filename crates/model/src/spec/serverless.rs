//! Compute with no node group: Fargate and Auto Mode.

use std::collections::BTreeMap;

use super::declare::{choices, sections};

sections! {
    /// Which pods run on Fargate.
    pub struct FargateProfile {
        /// The profile's name.
        pub name: String,
        /// One to five selectors. A pod that matches any of them runs on Fargate.
        pub selectors: Vec<FargateSelector>,
        /// The IDs of private subnets for the pods. Default: all of the cluster's.
        pub subnets: Option<Vec<String>>,
        /// An existing pod execution role, in place of the cluster's.
        #[serde(rename = "podExecutionRoleARN")]
        pub pod_execution_role_arn: Option<String>,
        /// AWS tags for the profile.
        pub tags: Option<BTreeMap<String, String>>,
    }

    /// Chooses pods. `*` and `?` are wildcards.
    pub struct FargateSelector {
        /// The pods' namespace.
        pub namespace: String,
        /// Up to five labels that the pods must have.
        pub labels: Option<BTreeMap<String, String>>,
    }

    /// EKS Auto Mode, in which EKS runs the nodes, their storage and load balancing.
    pub struct AutoModeConfig {
        /// Turns Auto Mode on.
        pub enabled: Option<bool>,
        /// The built-in node pools. Default: both. `[]` means none.
        pub node_pools: Option<Vec<AutoModeNodePool>>,
        /// An existing role for the nodes. eksact creates one if omitted.
        #[serde(rename = "nodeRoleARN")]
        pub node_role_arn: Option<String>,
        /// The ARN of a permissions boundary for the role that eksact creates.
        #[serde(rename = "permissionsBoundaryARN")]
        pub permissions_boundary_arn: Option<String>,
    }
}

choices! {
    pub enum AutoModeNodePool {
        GeneralPurpose = "general-purpose",
        System = "system",
    }
}
