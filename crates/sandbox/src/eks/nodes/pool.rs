//! A node's addresses for pods, on real interfaces (aws/amazon-vpc-cni-k8s README.md and pkg/awsutils/awsutils.go).
//! The pool grows to its warm targets, and never shrinks.

use std::collections::VecDeque;
use std::net::{IpAddr, Ipv6Addr};

use super::{CniSettings, branch};
use crate::cloud::{Cloud, Tags};
use crate::ec2::{self, Instance, NewInterface};
use crate::eks::Cluster;

const PREFIX_SIZE: usize = 16;
const DISCOVERY: &str = "ENABLE_SUBNET_DISCOVERY";
const CNI_TAG: &str = "kubernetes.io/role/cni";

pub(super) struct Pool {
    pub settings: CniSettings,
    /// Of further interfaces.
    pub subnet: String,
    pub trunk: Option<String>,
    groups: Vec<String>,
    /// The interface being filled, and the slots that it has left.
    current: Option<(String, usize)>,
    /// How many more interfaces the instance may have.
    room: usize,
    free: VecDeque<IpAddr>,
    total: usize,
}

fn slots(instance: &Instance) -> usize {
    instance.instance_type.addresses_per_interface.saturating_sub(1) as usize
}

impl Pool {
    pub(super) fn start(
        cloud: &mut Cloud,
        cluster: &Cluster,
        instance: &Instance,
        settings: CniSettings,
        subnet: String,
        groups: Vec<String>,
    ) -> Result<Self, String> {
        let most = (instance.instance_type.interfaces as usize).min(settings.count("MAX_ENI").unwrap_or(usize::MAX));
        // Under custom networking the primary interface carries no pods.
        let current = (!settings.custom_networking).then(|| (instance.primary_interface.clone(), slots(instance)));
        let room = most.saturating_sub(1);
        let mut pool = Self { settings, subnet, trunk: None, groups, current, room, free: VecDeque::new(), total: 0 };
        if pool.current.is_none() {
            pool.add_interface(cloud, instance)?;
        }
        if pool.settings.flag("ENABLE_POD_ENI") && pool.room > 0 {
            pool.trunk = branch::attach_trunk(cloud, cluster, instance, &pool.subnet, &pool.groups);
            pool.room -= usize::from(pool.trunk.is_some());
        }
        pool.warm(cloud, instance);
        Ok(pool)
    }

    pub(super) fn take(&mut self, cloud: &mut Cloud, instance: &Instance) -> Result<IpAddr, String> {
        let settings = &self.settings;
        let frozen = settings.count("MINIMUM_IP_TARGET").is_some() && settings.count("WARM_IP_TARGET").is_none();
        if self.free.is_empty() && !frozen {
            self.grow(cloud, instance)?;
        }
        let address = self.free.pop_front().ok_or("MINIMUM_IP_TARGET is used up, and there is no WARM_IP_TARGET")?;
        self.warm(cloud, instance);
        Ok(address)
    }

    pub(super) fn give_back(&mut self, address: IpAddr) {
        self.free.push_back(address);
    }

    /// The address targets override those for interfaces and prefixes.
    fn warm(&mut self, cloud: &mut Cloud, instance: &Instance) {
        let settings = &self.settings;
        let (spare, least) = match (settings.count("WARM_IP_TARGET"), settings.count("MINIMUM_IP_TARGET")) {
            (None, None) if settings.uses_prefixes(instance.instance_type) => {
                (settings.count("WARM_PREFIX_TARGET").unwrap_or(0).saturating_mul(PREFIX_SIZE), 0)
            }
            (None, None) => {
                let interfaces = settings.text("WARM_ENI_TARGET").and_then(|it| it.parse().ok()).unwrap_or(1_u8);
                let spare = usize::from(interfaces) * slots(instance);
                // Without an address target, an interface is filled as soon as it is attached.
                (spare, (self.total - self.free.len() + spare).max(1).next_multiple_of(slots(instance).max(1)))
            }
            (spare, least) => (spare.unwrap_or(0), least.unwrap_or(0)),
        };
        while (self.free.len() < spare || self.total < least) && self.grow(cloud, instance).is_ok() {}
    }

    /// Adds one address or prefix.
    fn grow(&mut self, cloud: &mut Cloud, instance: &Instance) -> Result<(), String> {
        let added: Vec<IpAddr> = if self.settings.flag("ENABLE_IPv6") {
            vec![self.next_ipv6(cloud, instance)?.into()]
        } else {
            if self.current.as_ref().is_none_or(|(_, left)| *left == 0) {
                self.add_interface(cloud, instance)?;
            }
            match self.assign(cloud, instance) {
                // An interface whose subnet has run out is passed over for a new one (pkg/ipamd/ipamd.go).
                Err(_) if self.room > 0 && self.has_another_subnet(cloud) => {
                    self.add_interface(cloud, instance)?;
                    self.assign(cloud, instance)?
                }
                assigned => assigned?,
            }
        };
        self.total += added.len();
        self.free.extend(added);
        Ok(())
    }

    fn assign(&mut self, cloud: &mut Cloud, instance: &Instance) -> Result<Vec<IpAddr>, String> {
        let (interface, left) = self.current.as_mut().ok_or("the node has no interface for pods")?;
        let added = if self.settings.uses_prefixes(instance.instance_type) {
            let prefix = ec2::assign_prefix(cloud, interface).map_err(|error| error.to_string())?;
            ipnet::Ipv4AddrRange::new(prefix.network(), prefix.broadcast()).map(IpAddr::from).collect()
        } else {
            vec![ec2::assign_address(cloud, interface).map_err(|error| error.to_string())?.into()]
        };
        *left = left.saturating_sub(1);
        Ok(added)
    }

    fn has_another_subnet(&self, cloud: &Cloud) -> bool {
        let current = self.current.as_ref().and_then(|(id, _)| cloud.ec2.interfaces.get(id));
        let next = self.next_subnet(cloud);
        current.is_some_and(|interface| interface.subnet_id != next) && cloud.ec2.free_addresses(&next) > 1
    }

    /// Subnet discovery takes the emptiest of the node's own subnet and the tagged ones of its zone. It is on by
    /// default, and custom networking outranks it (pkg/awsutils/awsutils.go, `createENI`).
    fn next_subnet(&self, cloud: &Cloud) -> String {
        let is_on = self.settings.text(DISCOVERY).is_none() || self.settings.flag(DISCOVERY);
        let own = cloud.ec2.subnets.get(&self.subnet).filter(|_| is_on && !self.settings.custom_networking);
        let Some(own) = own else { return self.subnet.clone() };
        let is_tagged = |id: &str| cloud.ec2.tags_of(id).get(CNI_TAG).is_some_and(|value| value != "0");
        let beside = cloud.ec2.subnets.values().filter(|it| (&it.vpc_id, &it.zone) == (&own.vpc_id, &own.zone));
        let usable = beside.filter(|it| it.id == own.id || is_tagged(&it.id));
        usable.max_by_key(|it| cloud.ec2.free_addresses(&it.id)).unwrap_or(own).id.clone()
    }

    /// From a /80 of the subnet that is this node's alone. EC2 does not show it.
    fn next_ipv6(&self, cloud: &Cloud, instance: &Instance) -> Result<Ipv6Addr, String> {
        let block = cloud.ec2.subnets.get(&self.subnet).and_then(|subnet| subnet.ipv6.as_ref());
        let network =
            block.filter(|_| self.total < 1024).ok_or("the subnet has no IPv6 addresses to give")?.cidr.network();
        let node = u128::from(u32::from(instance.address) & 0xffff);
        Ok((u128::from(network) | node << 48 | self.total as u128).into())
    }

    fn add_interface(&mut self, cloud: &mut Cloud, instance: &Instance) -> Result<(), String> {
        if self.room == 0 {
            return Err(format!("all the interfaces of this {} are full", instance.instance_type.name));
        }
        let id = self.create_interface(cloud, instance)?;
        if let Err(error) = ec2::attach_interface(cloud, &id, &instance.id, true) {
            ec2::remove_interface(cloud, &id);
            return Err(error.to_string());
        }
        (self.current, self.room) = (Some((id, slots(instance))), self.room - 1);
        Ok(())
    }

    fn create_interface(&self, cloud: &mut Cloud, instance: &Instance) -> Result<String, String> {
        let extra = self.settings.text("ADDITIONAL_ENI_TAGS").and_then(|text| serde_json::from_str(text).ok());
        let mut tags: Tags = extra.unwrap_or_default();
        tags.retain(|key, _| !key.contains("k8s.amazonaws.com"));
        tags.insert("node.k8s.amazonaws.com/instance_id".to_owned(), instance.id.clone());
        tags.insert("node.k8s.amazonaws.com/createdAt".to_owned(), super::object::now(cloud));
        if let Some(name) = self.settings.text("CLUSTER_NAME") {
            tags.insert("cluster.k8s.amazonaws.com/name".to_owned(), name.to_owned());
            tags.insert("eks:eni:owner".to_owned(), "amazon-vpc-cni".to_owned());
        }
        let (subnet_id, groups, description) =
            (self.next_subnet(cloud), self.groups.clone(), format!("aws-K8S-{}", instance.id));
        let interface = NewInterface { subnet_id, groups, description, tags, ..Default::default() };
        ec2::create_interface(cloud, interface).map_err(|error| error.to_string())
    }

    /// The node dies between making an interface and attaching it (aws/amazon-vpc-cni-k8s#1223).
    pub(super) fn leak(&self, cloud: &mut Cloud, instance: &Instance) {
        if let Err(error) = self.create_interface(cloud, instance) {
            tracing::debug!(error, "there was no interface to leak");
        }
    }
}
