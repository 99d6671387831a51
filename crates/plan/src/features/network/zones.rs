//! The zones of a VPC that we create. It can gain zones, and never loses one.

use std::collections::BTreeSet;

use eksact_model::account::{ListLocalZones, ListZones};
use eksact_model::resources::network::Subnet;
use eksact_model::{Code, FieldPath, Finding};

use super::layout::{DEFAULT_ZONES, usual_name};
use crate::resolved::network::CLOSED_ZONE_IDS;
use crate::{Observed, Planner, Stop};

/// The live zones that are Local Zones, or those that are not. A Local Zone's name has more than a letter after its region's.
fn live(cx: &Observed<'_>, local: bool) -> Vec<String> {
    let usual = cx.owned::<Subnet>().into_iter().filter(|subnet| {
        [true, false].iter().any(|public| subnet.name() == Some(usual_name(*public, &subnet.spec.zone)))
    });
    let zones: BTreeSet<String> = usual.map(|subnet| subnet.spec.zone.clone()).collect();
    zones.into_iter().filter(|zone| (zone.len() > cx.scope.region.len() + 1) == local).collect()
}

/// The file's zones. Else the live ones and those of its subnets, and for a new cluster the first that EKS takes.
pub(super) fn regional(cx: &Planner<'_>) -> Result<Vec<String>, Stop> {
    let (path, live, listed) = (FieldPath::of("availabilityZones"), live(cx, false), &cx.spec.availability_zones);
    let of_subnets = cx.spec.subnets().filter_map(|it| Some((it.zone(&cx.scope.region)?.to_owned(), it.path)));
    let of_subnets: Vec<(String, FieldPath)> = of_subnets.collect();
    if let Some((zone, at)) = of_subnets.iter().find(|(zone, _)| listed.as_ref().is_some_and(|it| !it.contains(zone))) {
        let finding = Finding::error(Code::ConflictingFields, format!("{zone} is not among availabilityZones"));
        return cx.refuse(finding.at(at.clone()).at(path).remedy("add it there"));
    }
    if listed.as_ref().is_some_and(|listed| live.iter().any(|zone| !listed.contains(zone))) {
        let message = format!("the cluster is in {}, and eksact takes no zone away", live.join(", "));
        let finding = Finding::error(Code::ImmutableField, message).at(path);
        return cx.refuse(finding.remedy("list those zones, or leave availabilityZones out"));
    }
    let stated: Vec<(String, FieldPath)> = match listed {
        Some(zones) => zones.iter().enumerate().map(|(index, zone)| (zone.clone(), path.index(index))).collect(),
        None => of_subnets,
    };
    let mut all: BTreeSet<String> = live.iter().chain(stated.iter().map(|(zone, _)| zone)).cloned().collect();
    // Those that a live cluster has need no check.
    if cx.cluster().is_none() || all.len() > live.len() {
        let open = check_offered(cx, &stated)?;
        // Without a control plane, the live subnets may be only the start of an unfinished run.
        let is_settled = cx.cluster().is_some() || stated.iter().map(|it| &it.0).collect::<BTreeSet<_>>().len() > 1;
        let more = if is_settled { 0 } else { DEFAULT_ZONES.saturating_sub(all.len()) };
        all.extend(open.into_iter().filter(|zone| !all.contains(zone)).take(more).collect::<Vec<_>>());
    }
    Ok(listed.clone().unwrap_or_else(|| all.into_iter().collect()))
}

/// Returns the zones that EKS runs in.
pub(super) fn check_offered(cx: &Observed<'_>, stated: &[(String, FieldPath)]) -> Result<Vec<String>, Stop> {
    let offered = cx.ask(ListZones)?;
    let open = offered.iter().filter(|zone| !CLOSED_ZONE_IDS.contains(&zone.id.as_str()));
    let open = Vec::from_iter(open.map(|zone| zone.name.clone()).collect::<BTreeSet<_>>());
    let refusal = |(zone, path): &(String, FieldPath)| {
        let message = match offered.iter().find(|offer| offer.name == *zone) {
            Some(offer) => format!("EKS runs no control plane in {zone}, which is {} in this account", offer.id),
            None => format!("{} has no zone {zone} for this account", cx.scope.region),
        };
        Finding::error(Code::NotOffered, message).at(path.clone()).remedy(format!("choose from {}", open.join(", ")))
    };
    cx.refuse_all(stated.iter().filter(|(zone, _)| !open.contains(zone)).map(refusal))?;
    Ok(open)
}

/// The file's Local Zones, or else the live ones.
pub(super) fn local(cx: &Planner<'_>) -> Result<Vec<String>, Stop> {
    let live = live(cx, true);
    let Some(stated) = &cx.spec.local_zones else { return Ok(live) };
    for (index, name) in stated.iter().enumerate().filter(|(_, zone)| !live.contains(zone)) {
        let finding = match cx.ask(ListLocalZones)?.iter().find(|zone| zone.name == *name) {
            Some(zone) if zone.is_open => continue,
            Some(zone) => Finding::error(Code::NotOffered, format!("this account has not opted in to {name}")).remedy(
                format!("aws ec2 modify-availability-zone-group --group-name {} --opt-in-status opted-in", zone.group),
            ),
            None => Finding::error(Code::NotOffered, format!("{} has no Local Zone {name}", cx.scope.region))
                .remedy("see aws ec2 describe-availability-zones --all-availability-zones"),
        };
        return cx.refuse(finding.at(FieldPath::of("localZones").index(index)));
    }
    Ok(stated.clone())
}
