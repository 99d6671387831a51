//! How a node group is rolled, repaired and watched.

use super::declare::{choices, sections};

sections! {
    /// How many nodes a roll may take down at once.
    pub struct UpdateConfig {
        /// A number of nodes, 1 to 100. Default: 1.
        pub max_unavailable: Option<u32>,
        /// A share of the nodes, 1 to 100.
        pub max_unavailable_percentage: Option<u32>,
    }

    /// Lets EKS repair unhealthy nodes.
    pub struct NodeRepairConfig {
        /// Turns repair on.
        pub enabled: Option<bool>,
        /// Stops repairing when more nodes than this are unhealthy.
        pub max_unhealthy_node_threshold_count: Option<u32>,
        /// Stops repairing when a larger share than this is unhealthy.
        pub max_unhealthy_node_threshold_percentage: Option<u32>,
        /// The most nodes under repair at once.
        pub max_parallel_nodes_repaired_count: Option<u32>,
        /// The largest share of unhealthy nodes under repair at once.
        pub max_parallel_nodes_repaired_percentage: Option<u32>,
        /// Your own answers to particular faults.
        pub node_repair_config_overrides: Option<Vec<RepairOverride>>,
    }

    /// Your own answer to one fault.
    pub struct RepairOverride {
        /// The node condition that reports the fault.
        pub node_monitoring_condition: String,
        /// The condition's reason.
        pub node_unhealthy_reason: String,
        /// Minutes to wait before repairing.
        pub min_repair_wait_time_mins: u32,
        /// What to do.
        pub repair_action: RepairAction,
    }

    /// Auto Scaling metrics to send to CloudWatch.
    pub struct MetricsCollection {
        /// How often. Auto Scaling knows only `1Minute`.
        pub granularity: String,
        /// The metrics, such as `GroupMinSize`. All of them if omitted.
        pub metrics: Option<Vec<String>>,
    }
}

choices! {
    #[derive(Default)]
    pub enum RepairAction {
        Replace = "Replace",
        Reboot = "Reboot",
        #[default]
        NoAction = "NoAction",
    }

    pub enum ScalingProcess {
        Launch = "Launch",
        Terminate = "Terminate",
        AddToLoadBalancer = "AddToLoadBalancer",
        AlarmNotification = "AlarmNotification",
        AzRebalance = "AZRebalance",
        HealthCheck = "HealthCheck",
        InstanceRefresh = "InstanceRefresh",
        ReplaceUnhealthy = "ReplaceUnhealthy",
        ScheduledActions = "ScheduledActions",
    }
}
