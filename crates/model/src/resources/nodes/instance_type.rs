//! What EC2 says of an instance type.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::{Query, Request};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct InstanceType {
    pub name: String,
    pub vcpus: u32,
    pub memory_mib: u64,
    pub arm: bool,
    /// Interfaces on the default network card, which is the only one that the CNI uses.
    pub interfaces: u32,
    pub addresses_per_interface: u32,
    /// Nitro or bare metal, which prefix delegation needs.
    pub nitro: bool,
    pub gpus: u32,
    pub nvidia: bool,
    pub neuron_devices: u32,
    /// How many Elastic Fabric Adapters it takes.
    pub efa_interfaces: u32,
    pub burstable: bool,
}

/// Those of the named types that the region has.
#[derive(Debug, Clone, Serialize)]
pub struct DescribeInstanceTypes(pub Vec<String>);

impl Request for DescribeInstanceTypes {
    type Reply = Vec<InstanceType>;
}
impl Query for DescribeInstanceTypes {
    const NAME: &'static str = "DescribeInstanceTypes";
    const IS_CATALOGUE: bool = true;
}

/// The region's 64-bit types with exactly this much, where an amount is given.
#[derive(Debug, Clone, Serialize)]
pub struct FindInstanceTypes {
    pub vcpus: Option<u32>,
    pub memory_mib: Option<u64>,
}

impl Request for FindInstanceTypes {
    type Reply = Vec<InstanceType>;
}
impl Query for FindInstanceTypes {
    const NAME: &'static str = "FindInstanceTypes";
    const IS_CATALOGUE: bool = true;
}

/// For each of these types, the zones that offer it.
#[derive(Debug, Clone, Serialize)]
pub struct ListOfferings(pub Vec<String>);

impl Request for ListOfferings {
    type Reply = BTreeMap<String, BTreeSet<String>>;
}
impl Query for ListOfferings {
    const NAME: &'static str = "ListOfferings";
    const IS_CATALOGUE: bool = true;
}
