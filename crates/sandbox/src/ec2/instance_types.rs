//! Instance types, and the zones that offer them.

use std::collections::BTreeSet;
use std::sync::{LazyLock, OnceLock};

use serde_json::{Value, json};

use super::describe::{Listing, Query};
use super::local_zones::{LocalZone, usable_zones};
use crate::error::{AwsResult, refuse};
use crate::operation::{Call, Operation};

pub const OPERATIONS: &[Operation] = &[
    Operation::read("DescribeInstanceTypes", describe),
    Operation::read("DescribeInstanceTypeOfferings", describe_offerings),
];

/// Ends the refusal of a type, which may be newer than the table.
pub const GAP: &str = "(in the sandbox, whose list may be older than AWS's)";

/// In the order of their names. A line is parsed when its type is first used.
static TYPES: LazyLock<Vec<Row>> = LazyLock::new(|| {
    let lines = include_str!("instance_types.csv").lines().filter(|line| !line.starts_with('#'));
    lines.filter_map(|line| Some(Row { name: line.split_once(',')?.0, line, parsed: OnceLock::new() })).collect()
});

struct Row {
    name: &'static str,
    line: &'static str,
    parsed: OnceLock<Option<InstanceType>>,
}

impl Row {
    fn facts(&self) -> Option<&InstanceType> {
        self.parsed.get_or_init(|| InstanceType::parse(self.line)).as_ref()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arch {
    X86_64,
    Arm64,
}

impl Arch {
    pub fn name(self) -> &'static str {
        match self {
            Self::X86_64 => "x86_64",
            Self::Arm64 => "arm64",
        }
    }
}

#[derive(Debug)]
pub struct InstanceType {
    pub name: &'static str,
    pub vcpus: u32,
    pub memory_mib: u32,
    pub arch: Arch,
    /// As EC2 writes it. That of a Mac is no image's.
    pub architecture: &'static str,
    /// The hypervisor is Nitro. Metal types have none.
    pub nitro: bool,
    pub bare_metal: bool,
    /// On the default network card.
    pub interfaces: u32,
    pub all_interfaces: u32,
    cards: u32,
    pub addresses_per_interface: u32,
    pub efa_interfaces: u32,
    pub gpus: u32,
    pub gpu_maker: &'static str,
    pub neuron_devices: u32,
    pub storage_gb: u32,
    current: bool,
    absent_from: &'static str,
    pub ebs_optimized: &'static str,
    pub clusters: bool,
    usage_classes: &'static str,
}

impl InstanceType {
    pub fn all() -> impl Iterator<Item = &'static Self> {
        TYPES.iter().filter_map(Row::facts)
    }

    pub fn nvidia_gpus(&self) -> u32 {
        if self.gpu_maker == "NVIDIA" { self.gpus } else { 0 }
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        TYPES.get(TYPES.binary_search_by_key(&name, |row| row.name).ok()?)?.facts()
    }

    pub fn is_offered_in(&self, zone_id: &str) -> bool {
        let is_local_gap = LocalZone::with_id(zone_id).is_some_and(|zone| !zone.offers(self.name));
        !is_local_gap && !self.absent_from.split(' ').any(|zone| zone == zone_id)
    }

    fn parse(line: &'static str) -> Option<Self> {
        let columns: Vec<&str> = line.split(',').collect();
        let text = |column: usize| columns.get(column).copied();
        let number = |column: usize| text(column)?.parse().ok();
        Some(Self {
            name: text(0)?,
            vcpus: number(1)?,
            memory_mib: number(2)?,
            arch: if text(3)?.starts_with("arm64") { Arch::Arm64 } else { Arch::X86_64 },
            architecture: text(3)?,
            nitro: text(4)? == "nitro",
            bare_metal: text(4)? == "metal",
            interfaces: number(5)?,
            all_interfaces: number(6)?,
            cards: number(7)?,
            addresses_per_interface: number(8)?,
            efa_interfaces: number(9)?,
            gpus: number(10)?,
            gpu_maker: text(11)?,
            neuron_devices: number(12)?,
            storage_gb: number(13)?,
            current: text(14)? == "current",
            absent_from: text(15)?,
            ebs_optimized: text(16)?,
            clusters: text(17)? == "cluster",
            usage_classes: text(18)?,
        })
    }

    fn render(&self) -> Value {
        let on_other_cards = (self.all_interfaces - self.interfaces) / (self.cards - 1).max(1);
        let cards = (0..self.cards).map(|index| {
            let interfaces = if index == 0 { self.interfaces } else { on_other_cards };
            json!({"networkCardIndex": index, "maximumNetworkInterfaces": interfaces})
        });
        let strategies: Vec<_> =
            self.clusters.then_some("cluster").into_iter().chain(["partition", "spread"]).collect();
        let neuron = (self.neuron_devices > 0).then(|| json!([{"count": self.neuron_devices}]));
        json!({
            "instanceType": self.name,
            "currentGeneration": self.current,
            "bareMetal": self.bare_metal,
            "hypervisor": (!self.bare_metal).then_some(if self.nitro { "nitro" } else { "xen" }),
            "burstablePerformanceSupported": self.name.starts_with('t') && !self.name.starts_with("trn"),
            "supportedUsageClasses": self.usage_classes.split(' ').collect::<Value>(),
            "supportedRootDeviceTypes": ["ebs"],
            "supportedVirtualizationTypes": ["hvm"],
            "processorInfo": {"supportedArchitectures": [self.architecture]},
            "ebsInfo": {"ebsOptimizedSupport": self.ebs_optimized, "encryptionSupport": "supported"},
            "placementGroupInfo": {"supportedStrategies": strategies},
            "vCpuInfo": {"defaultVCpus": self.vcpus},
            "memoryInfo": {"sizeInMiB": self.memory_mib},
            "instanceStorageSupported": self.storage_gb > 0,
            "instanceStorageInfo": (self.storage_gb > 0).then(|| json!({"totalSizeInGB": self.storage_gb})),
            "gpuInfo": (!self.gpu_maker.is_empty()).then(|| json!({"gpus": [{"count": self.gpus, "manufacturer": self.gpu_maker}]})),
            "neuronInfo": neuron.as_ref().map(|devices| json!({"neuronDevices": devices})),
            "inferenceAcceleratorInfo": neuron.filter(|_| self.name.starts_with("inf")).map(|_| {
                json!({"accelerators": {"*member": [{"count": self.neuron_devices, "manufacturer": "AWS"}]}})
            }),
            "networkInfo": {
                "maximumNetworkInterfaces": self.all_interfaces,
                "maximumNetworkCards": self.cards,
                "defaultNetworkCardIndex": 0,
                "networkCards": cards.collect::<Value>(),
                "ipv4AddressesPerInterface": self.addresses_per_interface,
                "ipv6AddressesPerInterface": self.addresses_per_interface,
                "ipv6Supported": true,
                "efaSupported": self.efa_interfaces > 0,
                "efaInfo": (self.efa_interfaces > 0).then(|| json!({"maximumEfaInterfaces": self.efa_interfaces})),
            },
        })
    }
}

const LISTING: Listing = Listing {
    id: ("InstanceType", "instanceType"),
    set: "instanceTypeSet",
    pages: Some(5..=100),
    filters: &[
        ("bare-metal", "bareMetal"),
        ("burstable-performance-supported", "burstablePerformanceSupported"),
        ("current-generation", "currentGeneration"),
        ("hypervisor", "hypervisor"),
        ("instance-storage-supported", "instanceStorageSupported"),
        ("instance-type", "instanceType"),
        ("memory-info.size-in-mib", "memoryInfo.sizeInMiB"),
        ("network-info.efa-supported", "networkInfo.efaSupported"),
        ("processor-info.supported-architecture", "processorInfo.supportedArchitectures"),
        ("supported-usage-class", "supportedUsageClasses"),
        ("supported-virtualization-type", "supportedVirtualizationTypes"),
        ("vcpu-info.default-vcpus", "vCpuInfo.defaultVCpus"),
    ],
};

/// Unlike most of EC2's lists, these two come in pages even when no size is asked for.
fn describe(call: Call) -> AwsResult<Value> {
    let query = Query::read_paged(&call.params, &LISTING, 100)?;
    call.open()?;
    let unknown: Vec<&str> =
        query.ids.iter().map(String::as_str).filter(|name| InstanceType::named(name).is_none()).collect();
    if !unknown.is_empty() {
        let unknown = unknown.join(", ");
        refuse!("InvalidInstanceType", "The following supplied instance types do not exist: [{unknown}] {GAP}");
    }
    let wanted = types_for(&query).filter(|it| query.ids.is_empty() || query.ids.iter().any(|name| name == it.name));
    // What a search by size would otherwise render every type for.
    let wanted = wanted.filter(|it| {
        query.may_list("vCpuInfo.defaultVCpus", &it.vcpus.to_string())
            && query.may_list("memoryInfo.sizeInMiB", &it.memory_mib.to_string())
    });
    Ok(query.answer_in_order(wanted.map(|it| (it.name.to_owned(), it)), InstanceType::render))
}

fn types_for(query: &Query) -> impl Iterator<Item = &'static InstanceType> {
    TYPES.iter().filter(|row| query.may_list("instanceType", row.name)).filter_map(Row::facts)
}

fn describe_offerings(call: Call) -> AwsResult<Value> {
    let filters = &[("instance-type", "instanceType"), ("location", "location")];
    let listing = Listing { id: ("", ""), set: "instanceTypeOfferingSet", pages: Some(5..=1000), filters };
    let query = Query::read_paged(&call.params, &listing, 100)?;
    let kinds = ["region", "availability-zone", "availability-zone-id"];
    let kind = call.params.choice("LocationType", &kinds)?.unwrap_or("region".into());
    let cloud = call.open()?;
    let (region, zones) = (cloud.region, usable_zones(&cloud));
    let offerings = types_for(&query).flat_map(|known| {
        let locations = zones.iter().filter(|zone| known.is_offered_in(&zone.id)).map(|zone| match kind.as_str() {
            "region" => region.name,
            "availability-zone" => zone.name.as_str(),
            _ => zone.id.as_str(),
        });
        let locations: BTreeSet<&str> = locations.collect();
        locations.into_iter().map(|location| (format!("{} {location}", known.name), (known.name, location)))
    });
    let render = |(name, location)| json!({"instanceType": name, "locationType": kind, "location": location});
    Ok(query.answer_in_order(offerings, render))
}
