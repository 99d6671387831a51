//! Settings of the control plane and its components.

use super::declare::{choices, sections};

sections! {
    /// Encrypts Kubernetes Secrets with a key of your own. It cannot be undone.
    pub struct SecretsEncryption {
        /// The ARN of a symmetric KMS key in the cluster's region.
        #[serde(rename = "keyARN")]
        pub key_arn: String,
    }

    /// Lets Application Recovery Controller move traffic away from a zone.
    pub struct ZonalShiftConfig {
        /// Turns zonal shift on.
        pub enabled: Option<bool>,
    }

    /// The control plane's capacity.
    pub struct ControlPlaneScalingConfig {
        /// `standard` scales by itself. The others are provisioned, at a price.
        pub tier: Option<ControlPlaneTier>,
    }

    /// Settings for going back a Kubernetes version.
    pub struct RollbackConfig {
        /// Minutes before EKS cancels a rollback, 120 to 10080.
        pub timeout_minutes: Option<u32>,
    }

    /// Settings of kube-apiserver.
    pub struct KubeApiServerConfig {
        /// How long events are kept, in one unit, such as `30m` or `1h`.
        #[serde(rename = "eventTTL")]
        pub event_ttl: Option<String>,
        /// The ports of NodePort Services.
        pub service_node_port_range: Option<ServiceNodePortRange>,
    }

    /// The ports of NodePort Services.
    pub struct ServiceNodePortRange {
        /// The lowest.
        pub min_port: Option<u32>,
        /// The highest.
        pub max_port: Option<u32>,
    }

    /// Settings of kube-controller-manager.
    pub struct KubeControllerManagerConfig {
        /// Settings of the horizontal pod autoscaler.
        pub horizontal_pod_autoscaler_controller_config: Option<PodAutoscalerConfig>,
    }

    /// Settings of the horizontal pod autoscaler.
    pub struct PodAutoscalerConfig {
        /// The time between its rounds, in one unit, such as `15s`.
        pub horizontal_pod_autoscaler_sync_period: Option<String>,
    }

    /// Settings of kube-scheduler.
    pub struct KubeSchedulerConfig {
        /// Settings of the NodeResourcesFit plugin.
        pub node_resources_fit: Option<NodeResourcesFit>,
    }

    /// Settings of the NodeResourcesFit plugin.
    pub struct NodeResourcesFit {
        /// How nodes are ranked.
        pub scoring_strategy: Option<ScoringStrategy>,
    }

    /// How nodes are ranked.
    pub struct ScoringStrategy {
        /// `LeastAllocated` spreads pods, and `MostAllocated` packs them.
        #[serde(rename = "type")]
        pub strategy_type: Option<ScoringStrategyType>,
        /// How much each resource counts.
        pub resources: Option<Vec<ResourceWeight>>,
    }

    /// How much a resource counts.
    pub struct ResourceWeight {
        /// Such as `cpu` or `memory`.
        pub name: String,
        /// 1 to 100.
        pub weight: Option<u32>,
    }
}

choices! {
    pub enum ControlPlaneTier {
        Standard = "standard",
        Xl = "tier-xl",
        Xl2 = "tier-2xl",
        Xl4 = "tier-4xl",
        Xl8 = "tier-8xl",
    }

    pub enum ScoringStrategyType {
        LeastAllocated = "LeastAllocated",
        MostAllocated = "MostAllocated",
    }
}
