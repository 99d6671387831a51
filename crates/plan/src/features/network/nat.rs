//! NAT gateways, and the private subnets' routes to them.

use std::collections::BTreeSet;

use eksact_model::resources::cluster::Cluster;
use eksact_model::resources::network::{
    ElasticIp, InternetGateway, NatGateway, Route, RouteTable, RouteTarget, Subnet,
};
use eksact_model::spec::NatMode;
use eksact_model::{FieldPath, Key, Live, Ref, Resource};

use super::layout::usual_name;
use super::routes;
use crate::Planner;
use crate::core::gates;
use crate::core::planner::removal_key;
use crate::resolved::network::{self, PlacedSubnet, VPC, default_route, named_tags};

/// Gateways and their addresses are named after their zones, so Single grows into HighlyAvailable and back.
pub(super) fn expand(cx: &mut Planner<'_>, zones: &[String], subnets: &mut [PlacedSubnet]) {
    let origin = FieldPath::of("vpc.nat");
    let homes = homes(cx, zones);
    for zone in &homes {
        let tags = named_tags(cx, &format!("nat-{zone}"));
        // Addresses have a low quota. Better to hit it before the control plane's long wait.
        let cluster = Cluster::of(cx.scope);
        cx.want(zone, &ElasticIp { tags: tags.clone() }, &origin).before(cluster.key());
        let subnet = Ref::<Subnet>::new(format!("public-{zone}")).id();
        let gateway = NatGateway { subnet, address: Ref::<ElasticIp>::new(zone).id(), tags };
        cx.want(zone, &gateway, &origin).after(&Key::of::<InternetGateway>(VPC));
    }

    let surplus: Vec<&Live<NatGateway>> = not_in(cx.owned(), &homes);
    let (mut rerouted, is_rerouted) = (Vec::new(), routes::leads_private_subnets_out(cx.spec));
    for subnet in subnets.iter_mut().filter(|subnet| !subnet.public) {
        // A zone's private subnets share its table.
        let name = usual_name(false, &subnet.zone);
        let home = homes.iter().find(|zone| **zone == subnet.zone).or(homes.first());
        if let Some(home) = home {
            let target = RouteTarget::NatGateway(Ref::<NatGateway>::new(home).id());
            let route = Route { table: subnet.route_table.clone(), destination: Route::ANYWHERE.to_owned(), target };
            rerouted.push(cx.want(&name, &route, &origin).before(&gates::configured()).key());
            subnet.has_default_route = true;
            continue;
        }
        // With NAT off, a default route that the user made to something else stays.
        let Some(table) = cx.live::<RouteTable>(&name).filter(|_| !is_rerouted) else { continue };
        let to_ours =
            |target: &RouteTarget| surplus.iter().any(|nat| *target == RouteTarget::NatGateway(nat.id.clone()));
        subnet.has_default_route = default_route(table).is_some_and(|target| !to_ours(target));
        for route in
            cx.listed::<Route>().into_iter().filter(|route| route.spec.table == table.id && to_ours(&route.spec.target))
        {
            rerouted.push(cx.remove(route).key());
        }
    }

    for gateway in surplus {
        let removal = cx.remove(gateway).origin(&origin);
        for route in &rerouted {
            removal.after(route);
        }
    }
    for address in not_in::<ElasticIp>(cx.owned(), &homes) {
        let user = cx.owned::<NatGateway>().into_iter().find(|gateway| gateway.spec.address == address.id);
        let removal = cx.remove(address).origin(&origin).note("this public address is given up for good");
        if let Some(gateway) = user {
            removal.after_if_planned(&removal_key(NatGateway::KIND.name, &gateway.id));
        }
    }
}

/// The zones that have a gateway. If the file does not say, the live addresses tell: they come before the control plane.
fn homes(cx: &Planner<'_>, zones: &[String]) -> Vec<String> {
    let live: BTreeSet<String> = cx.owned::<ElasticIp>().iter().filter_map(|address| address.name()).collect();
    let stated = cx.spec.vpc.as_ref().and_then(|vpc| vpc.nat.as_ref()?.gateway);
    let mode = stated.unwrap_or(match live.len() {
        0 if cx.cluster().is_some() || network::is_private(cx) => NatMode::Disable,
        0 | 1 => NatMode::Single,
        _ => NatMode::HighlyAvailable,
    });
    match mode {
        NatMode::Disable => Vec::new(),
        NatMode::HighlyAvailable => zones.to_vec(),
        NatMode::Single => {
            zones.iter().find(|zone| live.contains(*zone)).or(zones.first()).cloned().into_iter().collect()
        }
    }
}

fn not_in<'a, R: Resource>(owned: Vec<&'a Live<R>>, homes: &[String]) -> Vec<&'a Live<R>> {
    owned.into_iter().filter(|live| live.name().is_some_and(|zone| !homes.contains(&zone))).collect()
}
