//! Prefix delegation needs whole /28 blocks, which single addresses break up (amazon-vpc-cni-k8s#2749).

use std::collections::BTreeSet;

use eksact_model::resources::addons::Addon;
use eksact_model::resources::network::Subnet;
use eksact_model::resources::pods::{ListTakenRanges, PrefixReservation};
use eksact_model::{Code, Finding, Key, Resource};
use ipnet::Ipv4Net;

use super::subnet_name;
use crate::core::gates;
use crate::resolved::addons::VPC_CNI;
use crate::resolved::cni::max_pods::PREFIX_SIZE;
use crate::resolved::cni::{Cni, settings};
use crate::resolved::groups::Groups;
use crate::resolved::network::{Network, PlacedSubnet};
use crate::{Observed, PlanBuilder, Stop};

pub(super) const REMEDY: &str = "prefixes need whole /28 blocks: use new subnets, or turn prefix delegation off";

/// The /28 blocks of the subnet in which no address is taken.
pub(super) fn free(cx: &Observed<'_>, subnet: &PlacedSubnet) -> Result<u32, Stop> {
    let taken = match &subnet.live_id {
        Some(id) => cx.ask(ListTakenRanges { subnet: id.clone() })?.as_slice(),
        None => &[],
    };
    Ok(free_prefixes(subnet.cidr, taken))
}

/// How many /28 blocks of `cidr` none of `taken` overlaps.
pub(crate) fn free_prefixes(cidr: Ipv4Net, taken: &[Ipv4Net]) -> u32 {
    let blocks = |range: &Ipv4Net| range.network().to_bits() / PREFIX_SIZE..=range.broadcast().to_bits() / PREFIX_SIZE;
    let broken: BTreeSet<u32> = taken.iter().flat_map(blocks).collect();
    // AWS keeps a subnet's first four addresses and its last, which spoils the blocks at both ends.
    let (first, last) = blocks(&cidr).into_inner();
    u32::try_from((first + 1..last).filter(|block| !broken.contains(block)).count()).unwrap_or(u32::MAX)
}

/// A subnet's upper half. The lower stays open to nodes, load balancers and the control plane.
fn reservation(subnet: &str, cidr: Ipv4Net) -> Option<PrefixReservation> {
    let half = cidr.subnets(cidr.prefix_len() + 1).ok()?.last().filter(|half| half.prefix_len() <= 27)?;
    Some(PrefixReservation { subnet: subnet.to_owned(), cidr: half })
}

pub(super) fn expand(cx: &mut PlanBuilder<'_>, network: &Network, groups: &Groups<'_>, cni: &Cni) -> Result<(), Stop> {
    let was_on = cni.before.is_on(settings::PREFIXES);
    if !cni.mode().prefixes {
        return if was_on { release(cx) } else { Ok(()) };
    }
    let (origin, addon) = (cni.settings.origin(settings::PREFIXES), Key::of::<Addon>(VPC_CNI));
    let linux = groups.listed.iter().filter(|group| !group.family.is_windows());
    let mut subnets: Vec<&PlacedSubnet> = linux.flat_map(|group| &group.subnets).collect();
    let unused = subnets.is_empty();
    if cni.mode().custom_networking {
        subnets = cni.pod_subnets.iter().collect();
    } else if unused && groups.unlisted.is_empty() {
        subnets = network.subnets.iter().collect();
    }
    subnets.extend(&network.extra_pod_subnets);
    let mut complete = Ok(());
    for subnet in subnets {
        let live = cx
            .owned::<Subnet>()
            .into_iter()
            .find(|live| Some(&live.id) == subnet.live_id.as_ref() && cx.made(&live.tags));
        let name = live.and_then(|live| live.name()).or(subnet.owned.then(|| subnet.name.clone()));
        if let Some((name, wanted)) = name.zip(reservation(&subnet.id, subnet.cidr)) {
            // After the add-on, whose setting is how a later plan knows to look for it.
            cx.want(&name, &wanted, &origin).after_if_planned(&addon).before(&gates::configured());
        }
        // Where a group uses the subnet, the budget says more.
        if unused && !was_on {
            complete = complete.and(refuse_fragmented(cx, subnet, cni));
        }
    }
    complete
}

fn refuse_fragmented(cx: &Observed<'_>, subnet: &PlacedSubnet, cni: &Cni) -> Result<(), Stop> {
    if free(cx, subnet)? == 0 {
        let message =
            format!("subnet {} has {} addresses and 0 /28 prefixes free", subnet_name(subnet), subnet.free_addresses);
        cx.report(
            Finding::error(Code::AddressSpace, message).at(cni.settings.origin(settings::PREFIXES)).remedy(REMEDY),
        );
    }
    Ok(())
}

/// Without prefixes, a reservation only keeps addresses from pods.
fn release(cx: &mut PlanBuilder<'_>) -> Result<(), Stop> {
    let subnets = cx.owned::<Subnet>().into_iter();
    let ids = subnets.filter_map(|subnet| reservation(&subnet.id, subnet.spec.cidr)?.natural_id());
    let readings: Vec<_> = ids.map(|id| cx.get::<PrefixReservation>(&id)).collect();
    for live in readings.into_iter().collect::<Result<Vec<_>, _>>()?.into_iter().flatten() {
        if live.is_owned_by(cx.uid.as_deref()) {
            cx.remove(live).before_if_planned(&Key::of::<Addon>(VPC_CNI));
        }
    }
    Ok(())
}
