//! `vpc.routes`, the routes to hybrid nodes, and the gateway attachments that they need.

use std::collections::{BTreeMap, BTreeSet};

use eksact_model::resources::network::{
    ListTransitGateways, NatGateway, Route, RouteTarget, TransitAttachment, VpnAttachment,
};
use eksact_model::spec::{ClusterConfig, RoutedSubnets, VpcRoute};
use eksact_model::{Code, FieldPath, Finding, Key, Live, Resource, link};
use ipnet::IpNet;

use crate::core::gates;
use crate::core::planner::removal_key;
use crate::resolved::network::{Network, PlacedSubnet, named_tags, remote};
use crate::resources::recorded;
use crate::{Planner, Stop};

fn listed(spec: &ClusterConfig) -> Option<&Vec<VpcRoute>> {
    spec.vpc.as_ref()?.routes.as_ref()
}

fn hybrid_gateway(spec: &ClusterConfig) -> Option<&String> {
    spec.remote_network_config.as_ref()?.vpc_gateway_id.as_ref()
}

pub(super) fn are_stated(spec: &ClusterConfig) -> bool {
    listed(spec).is_some() || spec.remote_network_config.is_some()
}

/// Whether the file routes to a gateway whose ID starts so.
pub(super) fn uses_gateway(spec: &ClusterConfig, start: &str) -> bool {
    let targets = listed(spec).into_iter().flatten().map(|route| &route.target);
    targets.chain(hybrid_gateway(spec)).any(|id| id.starts_with(start))
}

pub(super) fn leads_private_subnets_out(spec: &ClusterConfig) -> bool {
    let is_default = |route: &VpcRoute| route.destination.to_string() == Route::ANYWHERE;
    listed(spec).into_iter().flatten().any(|route| is_default(route) && route.subnets != Some(RoutedSubnets::Public))
}

fn target_id(target: &RouteTarget) -> &String {
    let (RouteTarget::InternetGateway(id)
    | RouteTarget::NatGateway(id)
    | RouteTarget::EgressOnlyGateway(id)
    | RouteTarget::Other(id)) = target;
    id
}

pub(super) fn expand(cx: &mut Planner<'_>, network: &mut Network) -> Result<(), Stop> {
    let is_new_table = |subnet: &PlacedSubnet| link::is_unknown(&cx.filled(&subnet.route_table));
    if !are_stated(cx.spec) && !network.subnets.iter().chain(&network.local_subnets).any(is_new_table) {
        return Ok(());
    }
    let ours = recorded::live::<Route>(cx)?;
    let mut complete = Ok(());
    let routes = planned(cx, network, &ours);
    for (route, origin) in &routes {
        complete = complete.and(want(cx, network, route, origin));
    }
    complete?;
    let origin = FieldPath::of("vpc.routes");
    let removals = recorded::remove_unwanted::<Route>(cx, &[], &origin)?;

    // An attachment may serve routes that others made, so it goes only under --prune.
    let is_used = |id: &String| routes.iter().any(|(route, _)| route.target == *id);
    let has_route = |id: &String| {
        let mut live = cx.listed::<Route>().into_iter();
        live.any(|it| target_id(&it.spec.target) == id && !removals.contains(&removal_key(Route::KIND.name, &it.id)))
    };
    let transit = cx.owned::<TransitAttachment>().into_iter().map(|it| (it.spec.gateway.clone(), it.clone().into()));
    let vpn = recorded::live::<VpnAttachment>(cx)?.into_iter().map(|it| (it.spec.gateway.clone(), it.clone().into()));
    let idle = transit.chain(vpn).filter(|(id, _)| !is_used(id));
    let idle: Vec<(bool, String, eksact_model::AnyLive)> = idle.map(|(id, live)| (has_route(&id), id, live)).collect();
    for (has_route, id, live) in idle {
        if cx.unlisted(&Key::new(live.kind.info().name, id), has_route.then_some("a route still leads to it")) {
            removals.iter().fold(cx.remove_any(live).origin(&origin), |step, route| step.after(route));
        }
    }
    Ok(())
}

/// The file's routes. Where it is silent they are those that an earlier file had, so that a new zone gets them too.
fn planned(cx: &Planner<'_>, network: &Network, ours: &[&Live<Route>]) -> Vec<(VpcRoute, FieldPath)> {
    let (path, was_remote) = (FieldPath::of("vpc.routes"), remote::live(cx));
    let (to_remote, others): (Vec<_>, Vec<_>) = stated_earlier(cx, network, ours)
        .into_iter()
        .partition(|route| was_remote.all().any(|range| IpNet::from(range) == route.destination));
    let mut routes: Vec<_> = match listed(cx.spec) {
        Some(listed) => listed.iter().enumerate().map(|(index, route)| (route.clone(), path.index(index))).collect(),
        None => others.into_iter().map(|route| (route, path.clone())).collect(),
    };
    let earlier = to_remote.first();
    if let Some(gateway) = hybrid_gateway(cx.spec).or(earlier.map(|route| &route.target)) {
        for range in remote::planned(cx).all() {
            if routes.iter().all(|(route, _)| route.destination != IpNet::from(range)) {
                let subnets = earlier.and_then(|route| route.subnets);
                let route = VpcRoute { destination: range.into(), target: gateway.clone(), subnets };
                routes.push((route, FieldPath::of("remoteNetworkConfig.vpcGatewayID")));
            }
        }
    }
    routes
}

/// The routes that eksact has made, as a file would state them.
pub(crate) fn stated_earlier(cx: &Planner<'_>, network: &Network, ours: &[&Live<Route>]) -> Vec<VpcRoute> {
    let mut tiers: BTreeMap<(IpNet, &String), BTreeSet<bool>> = BTreeMap::new();
    // The record does not forget a route whose place a NAT gateway of ours has taken.
    let is_nat = |id: &String| cx.owned::<NatGateway>().iter().any(|gateway| gateway.id == *id);
    for Route { table, destination, target } in
        ours.iter().map(|live| &live.spec).filter(|it| !is_nat(target_id(&it.target)))
    {
        let served = network.subnets.iter().filter(|subnet| cx.filled(&subnet.route_table) == *table);
        if let Ok(destination) = destination.parse() {
            tiers.entry((destination, target_id(target))).or_default().extend(served.map(|subnet| subnet.public));
        }
    }
    let route = |((destination, target), tiers): ((IpNet, &String), BTreeSet<bool>)| {
        let subnets = match (tiers.contains(&true), tiers.contains(&false)) {
            (true, true) => Some(RoutedSubnets::All),
            (true, false) => Some(RoutedSubnets::Public),
            (false, _) => None,
        };
        VpcRoute { destination, target: target.clone(), subnets }
    };
    tiers.into_iter().map(route).collect()
}

fn want(cx: &mut Planner<'_>, network: &mut Network, route: &VpcRoute, origin: &FieldPath) -> Result<(), Stop> {
    let (destination, tier) = (route.destination.to_string(), route.subnets.unwrap_or(RoutedSubnets::Private));
    let is_routed =
        |subnet: &PlacedSubnet| tier == RoutedSubnets::All || subnet.public == (tier == RoutedSubnets::Public);
    let subnets = network.subnets.iter().chain(&network.local_subnets).filter(|subnet| is_routed(subnet));
    let mut tables: BTreeMap<String, String> = BTreeMap::new();
    for subnet in subnets {
        let name = link::links(&subnet.route_table.as_str().into()).pop().map(|table| table.key.name().to_owned());
        tables.insert(subnet.route_table.clone(), name.unwrap_or_else(|| subnet.route_table.clone()));
    }
    let refusal = |code, message: String, remedy: &str| Finding::error(code, message).at(origin.clone()).remedy(remedy);
    if tables.is_empty() {
        return cx.refuse(refusal(
            Code::NotFound,
            format!("the cluster has no {tier} subnet"),
            "set the route's `subnets`",
        ));
    }
    if let Some(block) = network.cidrs.iter().find(|block| IpNet::from(**block).contains(&route.destination)) {
        let message = format!("{destination} lies in the VPC's own {block}, whose traffic must stay in the VPC");
        return cx.refuse(refusal(Code::InvalidValue, message, "correct the destination"));
    }
    require_attached(cx, network, &route.target, origin)?;
    let attachment = attach(cx, network, &route.target, origin);
    let id = route.target.clone();
    let target = if id.starts_with("nat-") { RouteTarget::NatGateway(id) } else { RouteTarget::Other(id) };
    let own_nat = cx.owned::<NatGateway>();
    let mut complete = Ok(());
    for (table, label) in tables {
        let (name, wanted) = (
            format!("{label}/{destination}"),
            Route { table, destination: destination.clone(), target: target.clone() },
        );
        if cx.wanted_so_far::<Route>().iter().any(|(_, other)| other.natural_id() == wanted.natural_id()) {
            let message = format!("the route table {label} has its own route for {destination}");
            let remedy = "for the private subnets' default route, set vpc.nat.gateway: Disable";
            return cx.refuse(refusal(Code::ConflictingFields, message, remedy));
        }
        let id = cx.filled(&wanted).natural_id().filter(|id| !link::is_unknown(id));
        let Ok(live) = id.map_or(Ok(None), |id| cx.get::<Route>(&id)).inspect_err(|stop| complete = Err(*stop)) else {
            continue;
        };
        if let Some(live) = live {
            let leads_to = target_id(&live.spec.target);
            let left_nat = own_nat.iter().any(|gateway| gateway.id == *leads_to);
            if live.spec.target != target && !recorded::has::<Route>(cx, &live.id) && !left_nat {
                let message = format!(
                    "the route table {label} sends {destination} to {leads_to}, and eksact did not make that route"
                );
                return cx.refuse(refusal(Code::NameTaken, message, "delete that route first, or state its target"));
            }
            if left_nat {
                cx.remember.added.insert(Key::of::<Route>(&live.id));
            }
            cx.compare_with(&name, live);
        }
        let entry = cx.want(&name, &wanted, origin).borrowed().before(&gates::configured());
        attachment.iter().for_each(|key| _ = entry.after(key));
        own_nat.iter().for_each(|nat| _ = entry.before_if_planned(&removal_key(NatGateway::KIND.name, &nat.id)));
    }
    if destination == Route::ANYWHERE {
        let all = network.subnets.iter_mut().chain(&mut network.local_subnets);
        all.filter(|subnet| is_routed(subnet)).for_each(|subnet| subnet.has_default_route = true);
    }
    complete
}

/// EC2 answers a route to a gateway that is not attached as if there were no such gateway. A caller who may not look gets
/// that answer from the run.
fn require_attached(cx: &Planner<'_>, network: &Network, gateway: &str, origin: &FieldPath) -> Result<(), Stop> {
    let Some(vpc) = network.live_vpc.clone().filter(|_| !network.owned) else { return Ok(()) };
    let is_attached = match gateway.split('-').next() {
        Some("tgw") => cx.try_ask(ListTransitGateways { vpc: vpc.clone() })?.map_or(true, |all| all.contains(gateway)),
        Some("vgw") => cx.get::<VpnAttachment>(&format!("{vpc} {gateway}"))?.is_some(),
        _ => true,
    };
    let finding = Finding::error(Code::NotFound, format!("{vpc} is not attached to {gateway}")).at(origin.clone());
    cx.refuse_all((!is_attached).then(|| finding.remedy("attach it first: eksact attaches only a VPC that it made")))
}

/// Attaches a VPC of our own to the gateway. An existing VPC's attachments are its owner's to make.
fn attach(cx: &mut Planner<'_>, network: &Network, gateway: &str, origin: &FieldPath) -> Option<Key> {
    let (vpc, id) = (network.vpc.clone(), gateway.to_owned());
    let entry = match gateway.split('-').next().filter(|_| network.owned)? {
        "vgw" => cx.want(gateway, &VpnAttachment { vpc, gateway: id }, origin).borrowed(),
        "tgw" => {
            // Of a zone's subnets the last one stays, so that is the usual private one.
            let by_zone =
                network.subnets.iter().rev().filter(|subnet| !subnet.public).map(|it| (&it.zone, it.id.clone()));
            let subnets = by_zone.collect::<BTreeMap<_, _>>().into_values().collect();
            let wanted = TransitAttachment { vpc, gateway: id, subnets, tags: named_tags(cx, gateway) };
            cx.want(gateway, &wanted, origin)
        }
        _ => return None,
    };
    Some(entry.key())
}
