//! The address budget: what the groups need of each subnet, against what it has free.

use std::collections::BTreeMap;
use std::ops::{Add, Mul};

use eksact_model::resources::network::ListSubnets;
use eksact_model::resources::nodes::InstanceType;
use eksact_model::{Code, FieldPath, Finding, Version};

use super::{prefixes, subnet_name};
use crate::resolved::addons::{self, VPC_CNI};
use crate::resolved::cni::max_pods::{HOST_PODS, PREFIX_SIZE};
use crate::resolved::cni::{Cni, settings};
use crate::resolved::groups::{Group, Groups};
use crate::resolved::network::{CNI_TAG, Network, PlacedSubnet, usable_addresses};
use crate::{Observed, Planner, Stop};

/// A managed roll adds up to two nodes a zone (EKS User Guide, "Managed node update behavior").
const SURGE: u64 = 2;
const DISCOVERY: &str = "env.ENABLE_SUBNET_DISCOVERY";
/// The first release of the CNI that has it.
const DISCOVERS_FROM: [u64; 3] = [1, 18, 0];
const REMEDY: &str = "lower the group's size or the CNI's warm targets, or give pods more addresses: add a range to \
                      vpc.extraPodCIDRs, or under custom networking set a larger vpcCni.customNetworking.cidr";

/// The addresses include those of the prefixes.
#[derive(Debug, Clone, Copy, Default)]
struct Need {
    addresses: u64,
    prefixes: u64,
}

const ONE_ADDRESS: Need = Need { addresses: 1, prefixes: 0 };

impl Add for Need {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self { addresses: self.addresses + other.addresses, prefixes: self.prefixes + other.prefixes }
    }
}

impl Mul<u64> for Need {
    type Output = Self;
    fn mul(self, nodes: u64) -> Self {
        Self { addresses: self.addresses * nodes, prefixes: self.prefixes * nodes }
    }
}

struct Account<'a> {
    subnet: &'a PlacedSubnet,
    origin: FieldPath,
    /// For the nodes that this plan starts, with no pods yet.
    now: Need,
    /// With every node full.
    at_maximum: Need,
    in_a_roll: Need,
    /// The most that the live nodes can be holding.
    held: Need,
}

pub(super) fn check(cx: &Planner<'_>, network: &Network, groups: &Groups<'_>, cni: &Cni) -> Result<(), Stop> {
    let mut accounts = BTreeMap::new();
    for group in &groups.listed {
        let shares = u64::try_from(group.subnets.len()).unwrap_or(1);
        let nodes = |count: u32| u64::from(count).div_ceil(shares.max(1));
        let pods = cni.pod_limit(group).unwrap_or_default().saturating_sub(HOST_PODS);
        let worst = |pods| {
            group
                .instance_types
                .iter()
                .map(|instance| footprint(cni, group, instance, pods))
                .max_by_key(|need| need.addresses)
        };
        let (idle, full) = (worst(0).unwrap_or(ONE_ADDRESS), worst(pods).unwrap_or(ONE_ADDRESS));
        let renewed = !group.family.is_windows() && cni.changes_for_nodes(cx);
        let rolled = renewed || cx.cluster().is_some_and(|cluster| cluster.spec.version < cx.version);
        for subnet in &group.subnets {
            let for_pods = cni.pod_subnets_of(group).find(|pods| pods.zone == subnet.zone);
            let charges = match for_pods {
                Some(pods) => vec![(subnet, ONE_ADDRESS, ONE_ADDRESS), (pods, idle, full)],
                None if cni.mode().custom_networking && !group.family.is_windows() => {
                    vec![(subnet, ONE_ADDRESS, ONE_ADDRESS)]
                }
                None => vec![(subnet, idle, full)],
            };
            for (subnet, idle, full) in charges {
                let none = Need::default();
                let blank = Account {
                    subnet,
                    origin: group.path.clone(),
                    now: none,
                    at_maximum: none,
                    in_a_roll: none,
                    held: none,
                };
                let account = accounts.entry((subnet.cidr, &subnet.id)).or_insert(blank);
                // A roll frees what the old nodes held as it goes, unless they held it elsewhere or as single addresses.
                let anew =
                    idle.prefixes > 0 && !cni.before.is_on(settings::PREFIXES) || Some(subnet) == for_pods && renewed;
                let live = nodes(group.live_size.min(group.size));
                let successors = if anew { live } else { live.min(if rolled { SURGE } else { 0 }) };
                account.now = account.now + idle * (nodes(group.size.saturating_sub(group.live_size)) + successors);
                account.at_maximum = account.at_maximum + full * nodes(group.max_size);
                account.in_a_roll = account.in_a_roll + full * (nodes(group.max_size) + SURGE);
                account.held = account.held + full * if anew { 0 } else { live };
            }
        }
    }
    let reported: Vec<_> = accounts.values().map(|account| report(cx, network, cni, account)).collect();
    reported.into_iter().collect()
}

/// What one node with this many pods takes of the pods' subnet. The warm pool's rules are in the CNI's README.
fn footprint(cni: &Cni, group: &Group<'_>, instance: &InstanceType, pods: u32) -> Need {
    let (settings, mode) = (&cni.settings, cni.mode());
    if group.family.is_windows() {
        return Need { addresses: u64::from(pods.max(3)) + 1, prefixes: 0 };
    }
    if !cni.installed || cni.ipv6 {
        return ONE_ADDRESS;
    }
    let target = |path, default| u64::from(settings.count(path).unwrap_or(default));
    let slots = u64::from(instance.addresses_per_interface.saturating_sub(1).max(1));
    let (pods, warm, minimum) = (u64::from(pods), target(settings::WARM_IP, 0), target(settings::MINIMUM_IP, 0));
    let unit = if mode.uses_prefixes(instance) { u64::from(PREFIX_SIZE) } else { 1 };
    let units = match (warm + minimum > 0, unit > 1) {
        (true, _) => (pods + warm).max(minimum).div_ceil(unit),
        (false, true) => pods.div_ceil(unit) + target(settings::WARM_PREFIX, 1),
        (false, false) => (pods.div_ceil(slots) + target(settings::WARM_ENI, 1)).max(1) * slots,
    };
    let units = units.max(1).min(u64::from(mode.interfaces(instance)) * slots);
    let interfaces = units.div_ceil(slots) + u64::from(mode.trunk);
    Need { addresses: units * unit + interfaces, prefixes: if unit > 1 { units } else { 0 } }
}

fn report(cx: &Observed<'_>, network: &Network, cni: &Cni, account: &Account<'_>) -> Result<(), Stop> {
    let Account { subnet, origin, now, at_maximum, in_a_roll, held } = account;
    let by_prefix = in_a_roll.prefixes > 0;
    let free = Need {
        addresses: subnet.free_addresses.into(),
        prefixes: if by_prefix { prefixes::free(cx, subnet)?.into() } else { 0 },
    };
    let used = u64::from(usable_addresses(subnet.cidr).saturating_sub(subnet.free_addresses));
    let held = Need { addresses: held.addresses.min(used), prefixes: held.prefixes.min(used / u64::from(PREFIX_SIZE)) };
    let exceeds = |need: &Need, room: Need| need.addresses > room.addresses || need.prefixes > room.prefixes;
    let nearby = if exceeds(in_a_roll, free + held) || exceeds(now, free) {
        discovered(cx, network, cni, subnet)?
    } else {
        Need::default()
    };

    let show = |need: &Need| match (by_prefix, need.addresses) {
        (true, addresses) => format!("{addresses} addresses and {} /28 prefixes", need.prefixes),
        (false, 1) => "1 address".to_owned(),
        (false, addresses) => format!("{addresses} addresses"),
    };
    let mut has = format!("subnet {} has {} free", subnet_name(subnet), show(&free));
    if held.addresses > 0 {
        has += &format!(", and its nodes hold up to {}", held.addresses);
    }
    if nearby.addresses > 0 {
        has += &format!(", and subnets tagged {CNI_TAG} add {}", nearby.addresses);
    }
    let needs = format!("{} at maximum size, {} during a roll", show(at_maximum), show(in_a_roll));
    cx.report(if exceeds(now, free + nearby) {
        let remedy =
            if now.prefixes > free.prefixes { format!("{}; or {REMEDY}", prefixes::REMEDY) } else { REMEDY.to_owned() };
        Finding::error(Code::AddressSpace, format!("{has}, and the nodes to start need {}", show(now)))
            .at(origin.clone())
            .remedy(remedy)
    } else if exceeds(in_a_roll, free + held + nearby) {
        Finding::warning(Code::AddressSpace, format!("{has}, too few for full nodes: they need {needs}"))
            .at(origin.clone())
            .remedy(REMEDY)
    } else {
        Finding::note(Code::AddressSpace, format!("{has}; full nodes need {needs}"))
    });
    Ok(())
}

/// What is free in the other subnets that the CNI would use for a node of this one.
fn discovered(cx: &Observed<'_>, network: &Network, cni: &Cni, subnet: &PlacedSubnet) -> Result<Need, Stop> {
    if !cni.installed || cni.mode().custom_networking || cni.settings.switch(DISCOVERY) == Some(false) {
        return Ok(Need::default());
    }
    let live = network.live_vpc.clone().map(|vpc| cx.ask(ListSubnets { vpc })).transpose()?.into_iter().flatten();
    let live = live.filter(|other| {
        other.spec.zone == subnet.zone
            && other.spec.cidr != subnet.cidr
            && other.tags.get(CNI_TAG).is_some_and(|value| value != "0")
    });
    let new = network.extra_pod_subnets.iter().filter(|other| other.zone == subnet.zone && other.live_id.is_none());
    let free = live.map(|other| other.observed.free_addresses).chain(new.map(|other| other.free_addresses));
    let addresses: u64 = free.map(u64::from).sum();
    Ok(Need { addresses, prefixes: addresses / u64::from(PREFIX_SIZE) })
}

/// Refuses `vpc.extraPodCIDRs` where the CNI would never look for their subnets.
pub(super) fn check_discovery(cx: &Planner<'_>, network: &Network, cni: &Cni) {
    let version =
        addons::live(cx, VPC_CNI).filter(|_| cx.spec.addon(VPC_CNI).is_none_or(|(it, _)| it.version.is_none()));
    let (why, remedy) = match () {
        () if network.extra_pod_subnets.is_empty() => return,
        () if cni.ipv6 => ("pods have IPv6 addresses", "remove it"),
        () if cni.mode().custom_networking => {
            ("custom networking is on", "set a new vpcCni.customNetworking.cidr instead, which rolls each node once")
        }
        () if cni.settings.switch(DISCOVERY) == Some(false) => ("ENABLE_SUBNET_DISCOVERY is off", "turn that on"),
        () if version.is_some_and(|live| !Version::of_release(&live.spec.version).is_at_least(&DISCOVERS_FROM)) => {
            ("it is older than 1.18", "update the add-on vpc-cni")
        }
        () => return,
    };
    let finding = Finding::error(Code::ConflictingFields, format!("the CNI would not use vpc.extraPodCIDRs: {why}"));
    cx.report(finding.at(FieldPath::of("vpc.extraPodCIDRs")).remedy(remedy));
}
