//! More room in any VPC: secondary blocks, further subnets for nodes, and ranges for pods.

use eksact_model::resources::cluster::FargateProfile;
use eksact_model::resources::network::{ListSubnets, RouteTable, Subnet};
use eksact_model::{Code, FieldPath, Finding, Key, Live, Ref};
use ipnet::Ipv4Net;

use super::layout::Slot;
use super::subnet_tags;
use crate::resolved::generations;
use crate::resolved::network::{CNI_TAG, Network, PlacedSubnet, blocks, free_addresses, usable_addresses};
use crate::resources::address_space::{self, PodRange};
use crate::{Observed, Planner, Stop};

/// The start of the names of the subnets of `vpc.extraPodCIDRs`.
pub(crate) const EXTRA_PODS: &str = "extra-pods-";

fn ranges(list: Option<&Vec<Ipv4Net>>, field: &str) -> Vec<(Ipv4Net, FieldPath)> {
    list.into_iter().flatten().enumerate().map(|(index, cidr)| (*cidr, FieldPath::of(field).index(index))).collect()
}

fn add_block(cx: &mut Planner<'_>, network: &mut Network, cidr: Ipv4Net, origin: &FieldPath) -> Result<(), Stop> {
    address_space::add_block(cx, network, (&cidr.to_string(), cidr), origin)?;
    if !network.cidrs.iter().any(|block| block.contains(&cidr)) {
        network.cidrs.push(cidr);
    }
    Ok(())
}

pub(super) fn secondary_blocks(cx: &mut Planner<'_>, network: &mut Network) -> Result<(), Stop> {
    let stated = cx.spec.vpc.as_ref().and_then(|vpc| vpc.secondary_cidrs.as_ref());
    ranges(stated, "vpc.secondaryCIDRs").iter().try_for_each(|(cidr, origin)| add_block(cx, network, *cidr, origin))
}

/// The CNI of a running node finds these by their tag, once it needs another interface.
pub(super) fn pod_ranges(cx: &mut Planner<'_>, network: &mut Network) -> Result<(), Stop> {
    let stated = cx.spec.vpc.as_ref().and_then(|vpc| vpc.extra_pod_cidrs.as_ref());
    for (cidr, origin) in ranges(stated, "vpc.extraPodCIDRs") {
        add_block(cx, network, cidr, &origin)?;
        let range = PodRange {
            cidr,
            prefix: EXTRA_PODS,
            tags: [(CNI_TAG.to_owned(), "1".to_owned())].into(),
            is_extra: true,
            origin,
        };
        let subnets = range.split(cx, network)?;
        network.extra_pod_subnets.extend(subnets);
    }
    Ok(())
}

/// A subnet for nodes. Whether it has a way out is for the caller to say.
pub(super) fn want_subnet(
    cx: &mut Planner<'_>,
    network: &Network,
    (slot, cidr): (&Slot<'_>, Ipv4Net),
    route_table: String,
    is_for_balancers: bool,
) -> Result<PlacedSubnet, Stop> {
    let Slot { name, zone, public, entry } = slot;
    let origin = entry.as_ref().map_or_else(|| FieldPath::of("vpc"), |entry| entry.path.clone());
    let live = cx.live::<Subnet>(name);
    if live.is_none() && slot.stated_block().is_some() {
        check_free(cx, network, cidr, &origin.key("cidr"))?;
    }
    let wanted = Subnet {
        vpc: network.vpc.clone(),
        zone: zone.clone(),
        cidr,
        public_ips: *public,
        route_table: Some(route_table.clone()),
        tags: subnet_tags::of(cx, slot, is_for_balancers),
    };
    address_space::want_subnet(cx, name, &wanted, &origin);
    Ok(PlacedSubnet {
        id: Ref::<Subnet>::new(name).id(),
        name: name.clone(),
        key: entry.as_ref().map(|entry| entry.key.to_owned()),
        live_id: live.map(|live| live.id.clone()),
        owned: true,
        zone: zone.clone(),
        cidr,
        public: *public,
        public_ips: *public,
        route_table,
        has_default_route: *public,
        free_addresses: free_addresses(live, cidr),
    })
}

fn check_free(cx: &Observed<'_>, network: &Network, cidr: Ipv4Net, origin: &FieldPath) -> Result<(), Stop> {
    let live = network.live_vpc.clone().map(|vpc| cx.ask(ListSubnets { vpc })).transpose()?;
    let finding = match live.into_iter().flatten().find(|other| blocks::overlap(other.spec.cidr, cidr)) {
        Some(other) => {
            Finding::error(Code::AddressSpace, format!("{cidr} overlaps {}, which is {}", other.id, other.spec.cidr))
                .remedy("choose a free block; a subnet's own block and its key in the file cannot change")
        }
        None if network.cidrs.iter().any(|block| block.contains(&cidr)) => return Ok(()),
        None => Finding::error(Code::AddressSpace, format!("{cidr} is in none of the VPC's ranges"))
            .remedy("choose a part of vpc.cidr, or add a range to vpc.secondaryCIDRs"),
    };
    cx.refuse(finding.at(origin.clone()))
}

/// The subnets of our making that the file has dropped. Each goes under `--prune`, once nothing is in it.
pub(super) fn report_unlisted(cx: &mut Planner<'_>, network: &Network) -> Result<(), Stop> {
    let vpc = cx.spec.vpc.clone().unwrap_or_default();
    for live in cx.owned::<Subnet>() {
        let name = live.name().filter(|name| cx.made(&live.tags) && !cx.has_entry(&Key::of::<Subnet>(name)));
        let (name, (list, is_stated)) = match name {
            Some(name) if name.starts_with(EXTRA_PODS) => (name, ("vpc.extraPodCIDRs", vpc.extra_pod_cidrs.is_some())),
            Some(name) if live.spec.zone.len() > cx.scope.region.len() + 1 => (name, ("localZones", true)),
            Some(name) if name.starts_with("public-") || name.starts_with("private-") => {
                (name, ("vpc.subnets", vpc.subnets.is_some()))
            }
            _ => continue,
        };
        let omitted = (!is_stated).then(|| format!("the file has no {list}"));
        let kept_because = omitted.as_deref().or(is_in_use(cx, network, live)?.then_some("it is in use"));
        if cx.unlisted(&Key::of::<Subnet>(&name), kept_because) {
            let removal = cx.remove(live).origin(&FieldPath::of(list)).key();
            if let Some(table) = cx.live::<RouteTable>(&name).filter(|_| list == "localZones") {
                cx.remove(table).after(&removal);
            }
        }
    }
    Ok(())
}

fn is_in_use(cx: &Planner<'_>, network: &Network, live: &Live<Subnet>) -> Result<bool, Stop> {
    let mut named = cx.spec.groups().flat_map(|group| group.spec.subnets.iter().flatten());
    Ok(live.observed.free_addresses < usable_addresses(live.spec.cidr)
        || named.any(|name| *name == live.id)
        || network.subnets.iter().any(|subnet| subnet.id == live.id)
        || cx.cluster().is_some_and(|cluster| cluster.spec.subnets.contains(&live.id))
        || cx.listed::<FargateProfile>().iter().any(|profile| profile.spec.subnets.contains(&live.id))
        || generations::live(cx)?.iter().any(|group| group.subnets().contains(&live.id)))
}
