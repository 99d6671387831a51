//! What EC2 says of an instance type.

#[derive(Debug, Clone, Default, PartialEq, Eq)]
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
}
