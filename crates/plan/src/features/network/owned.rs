//! A VPC of our own, with a public and a private subnet in each zone.

use eksact_model::resources::network::{
    InternetGateway, Route, RouteTable, RouteTarget, Subnet, TransitAttachment, Vpc,
};
use eksact_model::{Code, FieldPath, Finding, Key, Ref};
use ipnet::Ipv4Net;

use super::layout::{self, Slot};
use super::{dual_stack, growth, nat, routes, zones};
use crate::core::gates;
use crate::resolved::network::{Network, VPC, is_private, named_tags};
use crate::resources::address_space;
use crate::{Planner, Stop};

pub(super) fn expand(cx: &mut Planner<'_>) -> Result<Network, Stop> {
    let origin = FieldPath::of("vpc");
    let (zones, local_zones) = (zones::regional(cx), zones::local(cx));
    let (zones, local_zones) = (zones?, local_zones?);
    check_private(cx)?;
    let mut network = want_vpc(cx);
    growth::secondary_blocks(cx, &mut network)?;

    let tiers: &[bool] = if is_private(cx) { &[false] } else { &[true, false] };
    let slots = layout::slots(cx, tiers, &[zones.as_slice(), &local_zones].concat());
    let blocks = blocks(cx, &network, &slots, zones.len() + local_zones.len())?;
    let mut subnets = Vec::new();
    for (slot, cidr) in slots.iter().zip(blocks) {
        let table = if slot.public { "public".to_owned() } else { layout::usual_name(false, &slot.zone) };
        if !cx.has_entry(&Key::of::<RouteTable>(&table)) {
            let wanted = RouteTable { vpc: network.vpc.clone(), tags: named_tags(cx, &table) };
            cx.want(&table, &wanted, &origin);
        }
        let is_for_balancers = slot.is_usual() && zones.contains(&slot.zone);
        subnets.push(growth::want_subnet(
            cx,
            &network,
            (slot, cidr),
            Ref::<RouteTable>::new(table).id(),
            is_for_balancers,
        )?);
    }

    if !is_private(cx) {
        let gateway = InternetGateway { vpc: Some(network.vpc.clone()), tags: named_tags(cx, "internet") };
        cx.want(VPC, &gateway, &origin);
        let target = RouteTarget::InternetGateway(Ref::<InternetGateway>::new(VPC).id());
        let route =
            Route { table: Ref::<RouteTable>::new("public").id(), destination: Route::ANYWHERE.to_owned(), target };
        cx.want("public", &route, &origin).before(&gates::configured());
    }
    nat::expand(cx, &zones, &mut subnets);
    (network.subnets, network.local_subnets) = subnets.into_iter().partition(|subnet| zones.contains(&subnet.zone));
    Ok(network)
}

fn want_vpc(cx: &mut Planner<'_>) -> Network {
    let live = cx.live::<Vpc>(VPC);
    let stated = cx.spec.vpc.as_ref().and_then(|vpc| vpc.cidr);
    let cidr = stated.or(live.map(|live| live.spec.cidr)).unwrap_or(layout::DEFAULT_CIDR);
    let mut tags = named_tags(cx, "vpc");
    if routes::uses_gateway(cx.spec, "tgw-") || live.is_some_and(|live| live.tags.contains_key(TransitAttachment::SIGN))
    {
        tags.insert(TransitAttachment::SIGN.to_owned(), "true".to_owned());
    }
    let wanted = Vpc { cidr, dns_support: true, dns_hostnames: true, ipv6: dual_stack::source(cx), tags };
    cx.want(VPC, &wanted, &FieldPath::of("vpc.cidr"));
    Network::new(Ref::<Vpc>::new(VPC).id(), live, true, cidr, Vec::new())
}

fn check_private(cx: &Planner<'_>) -> Result<(), Stop> {
    let finding = match cx.spec.subnets().find(|entry| entry.public) {
        _ if !is_private(cx) => return Ok(()),
        _ if cx.live::<InternetGateway>(VPC).is_some() => Finding::error(
            Code::ImmutableField,
            "this cluster's VPC has public subnets, so it cannot become a fully private one",
        )
        .at(FieldPath::of("privateCluster.enabled"))
        .remedy("close the API with vpc.clusterEndpoints, or create another cluster"),
        Some(entry) => Finding::error(Code::ConflictingFields, "a fully private cluster has no public subnet")
            .at(entry.path)
            .remedy("list it under vpc.subnets.private"),
        None => return Ok(()),
    };
    cx.refuse(finding)
}

/// The block of each slot: the file's, else the live one, else a free one.
fn blocks(cx: &Planner<'_>, network: &Network, slots: &[Slot<'_>], zones: usize) -> Result<Vec<Ipv4Net>, Stop> {
    let known = |slot: &Slot<'_>| slot.stated_block().or(cx.live::<Subnet>(&slot.name).map(|live| live.spec.cidr));
    let mut taken: Vec<Ipv4Net> = slots.iter().filter_map(known).collect();
    if taken.len() < slots.len() {
        taken.extend(cx.owned::<Subnet>().iter().map(|subnet| subnet.spec.cidr));
        // Others may have made subnets since the cluster was created.
        taken.extend(address_space::taken(cx, network.live_vpc.as_ref().filter(|_| cx.cluster().is_some()))?);
        taken.extend(cx.spec.vpc.iter().flat_map(|vpc| vpc.extra_pod_cidrs.iter().flatten()));
    }
    let secondary = cx.spec.vpc.iter().flat_map(|vpc| vpc.secondary_cidrs.iter().flatten());
    let space: Vec<Ipv4Net> = network.cidrs.first().into_iter().chain(secondary).copied().collect();
    let mut blocks = Vec::new();
    for (position, slot) in slots.iter().enumerate() {
        let Some(cidr) = known(slot).or_else(|| layout::block(&space, zones, position, &taken)) else {
            let message = format!("the VPC has no free block for the subnet {}", slot.name);
            let remedy = "add a range to vpc.secondaryCIDRs, or give the subnet a smaller cidr under vpc.subnets";
            return cx.refuse(Finding::error(Code::AddressSpace, message).at(FieldPath::of("vpc.cidr")).remedy(remedy));
        };
        taken.push(cidr);
        blocks.push(cidr);
    }
    Ok(blocks)
}
