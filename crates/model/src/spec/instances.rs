//! Which instances a node group gets, and how they are bought.

use super::declare::{choices, sections};

sections! {
    /// Chooses instance types by what they offer.
    pub struct InstanceSelector {
        /// The number of virtual CPUs.
        #[serde(rename = "vCPUs")]
        pub vcpus: Option<u32>,
        /// The memory, such as `4GiB` or `512MiB`. A bare number is in GiB.
        pub memory: Option<String>,
        /// The number of GPUs. 0 leaves out every type that has one.
        pub gpus: Option<u32>,
        /// The number of Neuron devices.
        #[serde(rename = "neuron_devices")]
        pub neuron_devices: Option<u32>,
        /// The processor. Default: `x86_64`.
        pub cpu_architecture: Option<CpuArchitecture>,
        /// A regular expression that the type's name must match.
        pub allow: Option<String>,
        /// A regular expression that the type's name must not match.
        pub deny: Option<String>,
    }

    /// A mix of instance types, and of On-Demand and Spot.
    pub struct InstancesDistribution {
        /// The instance types. Required unless `instanceSelector` chooses them.
        pub instance_types: Option<Vec<String>>,
        /// The most to pay for a Spot Instance, in US dollars an hour. Default: the On-Demand price.
        pub max_price: Option<f64>,
        /// The number of nodes that are always On-Demand. Default: 0.
        pub on_demand_base_capacity: Option<u32>,
        /// The On-Demand share of the other nodes, 0 to 100. Default: 100.
        pub on_demand_percentage_above_base_capacity: Option<u32>,
        /// How Spot pools are chosen.
        pub spot_allocation_strategy: Option<SpotAllocationStrategy>,
        /// The number of Spot pools under `lowest-price`, 1 to 20. Default: 2.
        pub spot_instance_pools: Option<u32>,
        /// Replaces a Spot Instance that is likely to be interrupted.
        pub capacity_rebalance: Option<bool>,
    }

    /// The nodes' placement group.
    pub struct Placement {
        /// The name of an existing placement group.
        pub group_name: Option<String>,
    }

    /// Starts the nodes in reserved capacity.
    pub struct CapacityReservation {
        /// Whether to use any open reservation that fits.
        pub capacity_reservation_preference: Option<CapacityReservationPreference>,
        /// One reservation, or a group of them.
        pub capacity_reservation_target: Option<CapacityReservationTarget>,
    }

    /// One reservation, or a group of them.
    pub struct CapacityReservationTarget {
        /// The reservation's ID.
        #[serde(rename = "capacityReservationID")]
        pub capacity_reservation_id: Option<String>,
        /// The ARN of a resource group of reservations.
        #[serde(rename = "capacityReservationResourceGroupARN")]
        pub capacity_reservation_resource_group_arn: Option<String>,
    }

    /// Starts the nodes in a Capacity Block.
    pub struct InstanceMarketOptions {
        /// The market. It needs `capacityReservation`.
        pub market_type: Option<MarketType>,
    }
}

choices! {
    pub enum CpuArchitecture {
        X86_64 = "x86_64",
        Amd64 = "amd64",
        Arm64 = "arm64",
    }

    pub enum SpotAllocationStrategy {
        LowestPrice = "lowest-price",
        CapacityOptimized = "capacity-optimized",
        CapacityOptimizedPrioritized = "capacity-optimized-prioritized",
        PriceCapacityOptimized = "price-capacity-optimized",
    }

    pub enum CapacityReservationPreference {
        Open = "open",
        None = "none",
    }

    pub enum MarketType {
        CapacityBlock = "capacity-block",
    }

    pub enum CpuCredits {
        Standard = "standard",
        Unlimited = "unlimited",
    }
}

impl InstanceSelector {
    /// `memory` in MiB, or `None` if it is omitted or is not an amount of memory.
    pub fn memory_mib(&self) -> Option<u64> {
        let text = self.memory.as_deref()?.to_ascii_lowercase();
        let number = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
        // As in eksctl, GB means GiB.
        let unit = match text.strip_prefix(number)? {
            "m" | "mb" | "mi" | "mib" => 1.0,
            "" | "g" | "gb" | "gi" | "gib" => 1024.0,
            "t" | "tb" | "ti" | "tib" => 1024.0 * 1024.0,
            _ => return None,
        };
        let mib = number.trim().parse::<f64>().ok()? * unit;
        (mib >= 1.0 && mib.is_finite()).then_some(mib.round() as u64)
    }
}
