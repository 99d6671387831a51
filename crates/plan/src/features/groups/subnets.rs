//! Which subnets a group's nodes start in.

use eksact_model::resources::nodes::{InstanceType, ListOfferings};
use eksact_model::spec::ListedGroup;
use eksact_model::{Code, Finding};

use super::instance_types;
use crate::resolved::generations::Generation;
use crate::resolved::network::{Network, PlacedSubnet, is_private};
use crate::{Observed, Planner, Stop};

pub(super) fn resolve(
    cx: &Planner<'_>,
    network: &Network,
    group: &ListedGroup<'_>,
    types: &[InstanceType],
    basis: Option<&Generation<'_>>,
) -> Result<Vec<PlacedSubnet>, Stop> {
    let (spec, path) = (group.spec, &group.path);
    let names: Vec<String> = types.iter().map(|known| known.name.clone()).collect();

    if is_private(cx) && spec.private_networking == Some(false) {
        let finding = Finding::error(Code::ConflictingFields, "a fully private cluster has no public nodes")
            .about(&group.spec.name)
            .at(path.key("privateNetworking"));
        return cx.refuse(finding.remedy("set privateNetworking: true"));
    }
    let stated_subnets = spec.subnets.as_deref().filter(|subnets| !subnets.is_empty());
    let stated_zones = spec.availability_zones.as_deref().filter(|zones| !zones.is_empty());
    let local_zones = spec.local_zones.as_deref().filter(|zones| !zones.is_empty());
    let mut subnets = match (stated_subnets, local_zones) {
        (Some(stated), _) => named(cx, network, group, stated)?,
        (None, Some(zones)) => in_local_zones(cx, network, group, zones, basis)?,
        (None, None) => by_tier(cx, network, group, stated_zones, basis)?,
    };
    // A live group that keeps its types and its subnets has been through this.
    let is_kept = basis.is_some_and(|live| {
        live.instance_types() == names
            && subnets.iter().all(|subnet| subnet.live_id.as_ref().is_some_and(|id| live.subnets().contains(id)))
    });
    let offerings = if is_kept { None } else { Some(cx.ask(ListOfferings(names.clone()))?) };
    let is_offered =
        |subnet: &PlacedSubnet| offerings.is_none_or(|all| all.values().any(|zones| zones.contains(&subnet.zone)));
    let is_stated = stated_subnets.is_some() || stated_zones.is_some() || local_zones.is_some();
    let lacking: Vec<_> = subnets.iter().filter(|subnet| !is_offered(subnet)).map(|s| s.zone.as_str()).collect();
    if lacking.len() == subnets.len() || (is_stated && !lacking.is_empty()) {
        let finding = Finding::error(
            Code::NotOffered,
            format!("EC2 does not offer {} in {}", names.join(" or "), lacking.join(", ")),
        )
        .about(&group.spec.name);
        return cx.refuse(finding.at(path.field(instance_types::field(spec))).remedy("choose another type or zone"));
    }
    subnets.retain(is_offered);

    // Traffic between adapters cannot cross zones (EC2 User Guide, "EFA limitations").
    if let Some(zone) = subnets.first().map(|subnet| subnet.zone.clone()).filter(|_| spec.efa_enabled == Some(true)) {
        if is_stated && subnets.iter().any(|subnet| subnet.zone != zone) {
            let finding =
                Finding::error(Code::ConflictingFields, "a group with Elastic Fabric Adapters must be in one zone")
                    .about(&group.spec.name);
            return cx.refuse(finding.at(path.key("efaEnabled")).remedy("keep one zone or subnet"));
        }
        subnets.retain(|subnet| subnet.zone == zone);
    }
    check_public(cx, group, types, &subnets)?;
    network.require_way_out(
        cx,
        &spec.name,
        &subnets,
        &path.key(if stated_subnets.is_some() { "subnets" } else { "privateNetworking" }),
    )?;
    Ok(subnets)
}

fn named(
    cx: &Planner<'_>,
    network: &Network,
    group: &ListedGroup<'_>,
    names: &[String],
) -> Result<Vec<PlacedSubnet>, Stop> {
    let private = group.spec.private_networking == Some(true) || is_private(cx);
    let mut subnets = Vec::new();
    for (index, name) in names.iter().enumerate() {
        let path = group.path.key("subnets").index(index);
        // A key, such as a zone's name, can stand under both `public` and `private`.
        let in_tier = network.subnets.iter().find(|subnet| subnet.is_called(name) && subnet.public != private);
        let subnet = in_tier.cloned().map_or_else(|| network.subnet(cx, name, &path), Ok)?;
        if private && subnet.public {
            let finding = Finding::error(
                Code::UnsuitableResource,
                format!("{name} is a public subnet, and the group has privateNetworking"),
            )
            .about(&group.spec.name);
            return cx.refuse(finding.at(path).remedy("name a private subnet, or remove privateNetworking"));
        }
        subnets.push(subnet);
    }
    Ok(subnets)
}

fn in_local_zones(
    cx: &Planner<'_>,
    network: &Network,
    group: &ListedGroup<'_>,
    zones: &[String],
    basis: Option<&Generation<'_>>,
) -> Result<Vec<PlacedSubnet>, Stop> {
    let mut live = network
        .local_subnets
        .iter()
        .filter(|it| basis.zip(it.live_id.as_ref()).is_some_and(|(live, id)| live.subnets().contains(id)));
    let private = group.spec.private_networking.unwrap_or_else(|| live.any(|subnet| !subnet.public));
    let find = |(index, zone): (usize, &String)| {
        let found = network.local_subnets.iter().find(|subnet| subnet.zone == *zone && subnet.public != private);
        found.cloned().map(Ok).unwrap_or_else(|| {
            let finding =
                Finding::error(Code::NotFound, format!("the cluster has no subnet in {zone}")).about(&group.spec.name);
            cx.refuse(
                finding.at(group.path.key("localZones").index(index)).remedy("add it to the cluster's localZones"),
            )
        })
    };
    zones.iter().enumerate().map(find).collect()
}

/// The public or the private subnets. A live group keeps its own, as long as they are what the file asks for.
fn by_tier(
    cx: &Planner<'_>,
    network: &Network,
    group: &ListedGroup<'_>,
    zones: Option<&[String]>,
    basis: Option<&Generation<'_>>,
) -> Result<Vec<PlacedSubnet>, Stop> {
    let (stated, path) = (group.spec.private_networking, &group.path);
    let ids = basis.into_iter().flat_map(Generation::subnets);
    let live: Vec<_> = ids.map(|id| network.subnet(cx, id, &path.key("subnets"))).collect::<Result<_, _>>()?;
    let private = stated.unwrap_or(is_private(cx) || !live.is_empty() && live.iter().all(|subnet| !subnet.public));
    let in_tier = |subnet: &&PlacedSubnet| subnet.public != private;
    let live_fits = !live.is_empty() && (stated.is_none() || live.iter().all(|subnet| in_tier(&subnet)));

    let pick = |zone: Option<&String>| {
        let in_zone = |subnet: &&PlacedSubnet| zone.is_none_or(|zone| subnet.zone == *zone);
        let kept: Vec<_> = live.iter().filter(|_| live_fits).filter(in_zone).cloned().collect();
        if kept.is_empty() { network.subnets.iter().filter(in_tier).filter(in_zone).cloned().collect() } else { kept }
    };
    let tier = if private { "private" } else { "public" };
    let Some(zones) = zones else {
        return Some(pick(None)).filter(|subnets| !subnets.is_empty()).map(Ok).unwrap_or_else(|| {
            let finding =
                Finding::error(Code::NotFound, format!("the cluster has no {tier} subnet for {}", group.spec.name))
                    .about(&group.spec.name);
            let remedy = format!("set privateNetworking: {}, or name the group's subnets", !private);
            cx.refuse(finding.at(path.key("privateNetworking")).remedy(remedy))
        });
    };
    if let Some((index, zone)) = zones.iter().enumerate().find(|(_, zone)| pick(Some(zone)).is_empty()) {
        let finding = Finding::error(Code::NotFound, format!("the cluster has no {tier} subnet in {zone}"))
            .about(&group.spec.name);
        let remedy = format!("choose from {}", network.zones().join(", "));
        return cx.refuse(finding.at(path.key("availabilityZones").index(index)).remedy(remedy));
    }
    Ok(zones.iter().flat_map(|zone| pick(Some(zone))).collect())
}

/// Behind an internet gateway, a node with no public address has no way out.
fn check_public(
    cx: &Observed<'_>,
    group: &ListedGroup<'_>,
    types: &[InstanceType],
    subnets: &[PlacedSubnet],
) -> Result<(), Stop> {
    let several_adapters = group.spec.efa_enabled == Some(true) && types.iter().all(|known| known.efa_interfaces > 1);
    let finding = match subnets.iter().find(|subnet| subnet.public && (several_adapters || !subnet.public_ips)) {
        None => return Ok(()),
        // ec2:RunInstances
        Some(_) if several_adapters => {
            Finding::error(Code::ConflictingFields, "EC2 gives no public address to a node with several adapters")
                .about(&group.spec.name)
                .remedy("set privateNetworking: true")
        }
        Some(subnet) => Finding::error(
            Code::UnsuitableResource,
            format!("the public subnet {} gives nodes no public address", subnet.name),
        )
        .about(&group.spec.name)
        .remedy("turn on its MapPublicIpOnLaunch, or set privateNetworking: true"),
    };
    cx.refuse(finding.at(group.path.key("privateNetworking")))
}
