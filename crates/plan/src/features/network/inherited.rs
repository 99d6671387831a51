//! The VPC of a cluster that another tool made. It is used as it is laid out, adopted or not.

use std::collections::BTreeSet;

use eksact_model::resources::cluster::Cluster;
use eksact_model::resources::network::{RouteTable, RouteTarget, Vpc};
use eksact_model::spec::NatMode;
use eksact_model::{Code, FieldPath, Finding, Live};

use crate::resolved::generations;
use crate::resolved::network::{PlacedSubnet, Survey, default_route};
use crate::{Observed, Planner, Stop};

/// The subnets for nodes, where the file lists none: those of the groups, and those of the control plane that lead out.
pub(super) fn subnets(
    cx: &Observed<'_>,
    cluster: &Live<Cluster>,
    survey: &Survey<'_>,
) -> Result<Vec<PlacedSubnet>, Stop> {
    let generations = generations::live(cx)?;
    let has_nodes = |id: &String| generations.iter().any(|live| live.subnets().contains(id));
    let used = survey.subnets.iter().filter(|live| has_nodes(&live.id) || cluster.spec.subnets.contains(&live.id));
    let mut subnets: Vec<_> = used.map(|live| survey.place(&live.id, live)).collect();
    if subnets.iter().any(|subnet| subnet.has_default_route) {
        subnets.retain(|subnet| subnet.has_default_route || has_nodes(&subnet.id));
    }
    Ok(subnets)
}

/// The file that another tool was given describes a VPC to create. Each thing that it states must be so.
pub(super) fn compare(cx: &Planner<'_>, vpc: &Live<Vpc>, survey: &Survey<'_>, subnets: &[PlacedSubnet]) {
    let stated = cx.spec.vpc.clone().unwrap_or_default();
    let spec = cx.spec;
    let stated_zones =
        spec.availability_zones.as_ref().map(|zones| zones.iter().map(String::as_str).collect::<BTreeSet<_>>());
    let differs = |field: &str, live: String| {
        let message = format!(
            "{field} is not as it is live, which is {live}, and eksact does not rebuild a VPC that it did not lay out"
        );
        cx.report(Finding::error(Code::ImmutableField, message).at(FieldPath::of(field)).remedy(
            "put the live value in the file, or leave it out; vpc.subnets takes new subnets with `create: true`",
        ));
    };
    let zones: BTreeSet<&str> = subnets.iter().map(|subnet| subnet.zone.as_str()).collect();
    if stated_zones.is_some_and(|stated| stated != zones) {
        differs("availabilityZones", Vec::from_iter(zones).join(", "));
    }

    let mode = nat_mode(survey.tables, subnets);
    if stated.nat.and_then(|nat| nat.gateway).is_some_and(|stated| stated != mode) {
        differs("vpc.nat.gateway", mode.to_string());
    }

    let block = vpc.observed.ipv6;
    if stated.auto_allocate_ipv6.is_some_and(|on| on != block.is_some()) {
        differs("vpc.autoAllocateIPv6", block.is_some().to_string());
    }
    if stated.ipv6_cidr.is_some_and(|cidr| Some(cidr) != block) {
        differs("vpc.ipv6Cidr", block.map_or("none".to_owned(), |block| block.to_string()));
    }
    let used = survey.subnets.iter().filter(|live| subnets.iter().any(|subnet| subnet.id == live.id));
    let mut names = used.map(|live| live.observed.addressing.hostname_type.as_deref().unwrap_or("ip-name"));
    if let Some(live) = stated.hostname_type.and_then(|stated| names.find(|live| *live != stated.as_str())) {
        differs("vpc.hostnameType", live.to_owned());
    }
}

pub(crate) fn nat_mode(tables: &[Live<RouteTable>], subnets: &[PlacedSubnet]) -> NatMode {
    let tables = tables.iter().filter(|table| subnets.iter().any(|subnet| subnet.route_table == table.id));
    let gateway = |target: &RouteTarget| if let RouteTarget::NatGateway(id) = target { Some(id.clone()) } else { None };
    match tables.filter_map(default_route).filter_map(gateway).collect::<BTreeSet<_>>().len() {
        0 => NatMode::Disable,
        1 => NatMode::Single,
        _ => NatMode::HighlyAvailable,
    }
}
