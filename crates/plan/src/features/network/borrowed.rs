//! A VPC and subnets that the user brings. They are read and checked, and only ever added to.

use eksact_model::resources::network::{Subnet, Vpc};
use eksact_model::spec::{ClusterConfig, ListedSubnet};
use eksact_model::{Code, FieldPath, Finding, Live};

use super::layout::Slot;
use super::{growth, inherited, zones};
use crate::resolved::network::{Network, PlacedSubnet, Survey};
use crate::{Observed, Planner, Stop};

pub(super) fn check(spec: &ClusterConfig) -> Vec<Finding> {
    let mut findings = Vec::new();
    if !spec.borrows_vpc() {
        return findings;
    }
    let vpc = spec.vpc.clone().unwrap_or_default();
    let for_ours = [("ipv6Pool", vpc.ipv6_pool.is_some()), ("hostnameType", vpc.hostname_type.is_some())];
    for (field, _) in for_ours.into_iter().filter(|(_, set)| *set) {
        let finding = Finding::error(
            Code::UnsupportedField,
            format!("vpc.{field} is for a VPC that eksact creates; an existing one is never changed"),
        );
        findings
            .push(finding.at(FieldPath::of("vpc").key(field)).remedy("remove it, and set it on the VPC's own subnets"));
    }
    findings
}

pub(super) fn expand(cx: &mut Planner<'_>) -> Result<Network, Stop> {
    let (new, entries): (Vec<_>, Vec<_>) = cx.spec.subnets().partition(|entry| entry.subnet.create == Some(true));
    let id = vpc_id(cx, &entries)?;
    let (vpc, survey) = (cx.get::<Vpc>(&id), Survey::of(cx, &id));
    let Some(vpc) = vpc? else {
        let finding = Finding::error(
            Code::NotFound,
            format!("there is no VPC {id} in {} of account {}", cx.scope.region, cx.account),
        )
        .about(id);
        return cx.refuse(finding.at(FieldPath::of("vpc.id")).remedy("check the ID, the region and the credentials"));
    };
    let survey = survey?;
    check_vpc(cx, vpc)?;
    // If the control plane is deleted by hand, only this says where its leftovers are.
    cx.remember.vpc = Some(id.clone());

    let mut subnets = if entries.is_empty() {
        let Some(cluster) = cx.cluster() else {
            let finding =
                Finding::error(Code::MissingField, format!("the file does not say which subnets of {id} to use"));
            return cx.refuse(
                finding.at(FieldPath::of("vpc.id")).remedy("list them under vpc.subnets.private or vpc.subnets.public"),
            );
        };
        if cx.is_inherited() { inherited::subnets(cx, cluster, &survey)? } else { super::survey_subnets(cx, cluster)? }
    } else {
        let found: Vec<_> = entries.iter().map(|entry| find(cx, &survey, entry, &id)).collect();
        found.into_iter().collect::<Result<Vec<_>, _>>()?
    };
    let new: Vec<Slot<'_>> = new.into_iter().filter_map(|entry| Slot::of(cx, entry)).collect();
    // A group may be in one of ours already.
    subnets.retain(|subnet| {
        new.iter().all(|slot| slot.stated_block() != Some(subnet.cidr) || cx.live::<Subnet>(&slot.name).is_none())
    });
    let mut network = Network::new(id, Some(vpc), false, vpc.spec.cidr, subnets);
    growth::secondary_blocks(cx, &mut network)?;
    for slot in &new {
        let subnet = add_subnet(cx, &network, &survey, slot)?;
        network.subnets.push(subnet);
    }
    if cx.is_inherited() && !cx.spec.borrows_vpc() {
        inherited::compare(cx, vpc, &survey, &network.subnets);
    }
    if cx.spec.local_zones.iter().flatten().next().is_some() {
        let finding =
            Finding::error(Code::UnsupportedField, "only a VPC that eksact laid out gets subnets in Local Zones");
        cx.report(finding.at(FieldPath::of("localZones")).remedy("name the groups' subnets by their IDs instead"));
    }
    Ok(network)
}

/// A new subnet shares the route table of a listed one of its tier, in its own zone if there is one.
fn add_subnet(
    cx: &mut Planner<'_>,
    network: &Network,
    survey: &Survey<'_>,
    slot: &Slot<'_>,
) -> Result<PlacedSubnet, Stop> {
    let (cidr, path) =
        cx.required(slot.stated_block().zip(slot.entry.as_ref().map(|it| &it.path)), "a subnet's block")?;
    let live = cx.live::<Subnet>(&slot.name).filter(|live| live.spec.route_table.is_some());
    let in_tier = network.subnets.iter().filter(|subnet| subnet.public == slot.public);
    let beside = in_tier.min_by_key(|subnet| (!subnet.has_default_route, subnet.zone != slot.zone)).cloned();
    let Some(beside) = live.map(|live| survey.place(&live.id, live)).or(beside) else {
        let finding =
            Finding::error(Code::MissingField, "no existing subnet of this tier shows how to route the new one");
        return cx.refuse(finding.at(path.clone()).remedy("list one beside it, by its id"));
    };
    if live.is_none() {
        zones::check_offered(cx, &[(slot.zone.clone(), path.clone())])?;
    }
    let subnet = growth::want_subnet(cx, network, (slot, cidr), beside.route_table, false)?;
    Ok(PlacedSubnet { has_default_route: beside.has_default_route, ..subnet })
}

fn vpc_id(cx: &Planner<'_>, entries: &[ListedSubnet<'_>]) -> Result<String, Stop> {
    if let Some(id) = cx.spec.vpc.as_ref().and_then(|vpc| vpc.id.as_ref()) {
        return Ok(id.clone());
    }
    let Some((id, path)) = entries.iter().find_map(|entry| Some((entry.subnet.id.as_ref()?, &entry.path))) else {
        let live = cx.cluster().and_then(|cluster| cluster.observed.vpc.clone());
        return live.map(Ok).unwrap_or_else(|| {
            cx.refuse(
                Finding::error(Code::Ambiguous, "cannot tell which VPC to use")
                    .at(FieldPath::of("vpc"))
                    .remedy("add vpc.id"),
            )
        });
    };
    match cx.get::<Subnet>(id)? {
        Some(subnet) => Ok(subnet.spec.vpc.clone()),
        None => {
            let finding = Finding::error(
                Code::NotFound,
                format!("there is no subnet {id} in {} of account {}", cx.scope.region, cx.account),
            )
            .about(id);
            cx.refuse(finding.at(path.field("id")).remedy("check the ID, the region and the credentials"))
        }
    }
}

fn check_vpc(cx: &Planner<'_>, vpc: &Live<Vpc>) -> Result<(), Stop> {
    let at = |finding: Finding, field| finding.at(FieldPath::of(field));
    if let Some(live) = cx.cluster().and_then(|cluster| cluster.observed.vpc.as_ref()).filter(|live| **live != vpc.id) {
        let finding =
            Finding::error(Code::ImmutableField, format!("the cluster is in {live}, and cannot move to {}", vpc.id));
        return cx.refuse(at(finding, "vpc").remedy("put the live VPC back in the file, or create another cluster"));
    }
    if let Some(cidr) = cx.spec.vpc.as_ref().and_then(|vpc| vpc.cidr).filter(|cidr| !vpc.observed.cidrs.contains(cidr))
    {
        let finding =
            Finding::error(Code::UnsuitableResource, format!("{} has the block {}, not {cidr}", vpc.id, vpc.spec.cidr));
        cx.report(at(finding, "vpc.cidr").remedy("correct vpc.cidr, or leave it out"));
    }
    // EKS User Guide, "VPC requirements and considerations".
    if !(vpc.spec.dns_support && vpc.spec.dns_hostnames) {
        let finding = Finding::error(
            Code::UnsuitableResource,
            format!("{} needs both DNS resolution and DNS hostnames, or nodes cannot register", vpc.id),
        );
        let remedy = format!(
            "aws ec2 modify-vpc-attribute --vpc-id {} --enable-dns-hostnames, and again with --enable-dns-support",
            vpc.id
        );
        cx.report(at(finding, "vpc").remedy(remedy));
    }
    Ok(())
}

/// The one live subnet that agrees with all that the entry says.
fn find(cx: &Observed<'_>, survey: &Survey<'_>, entry: &ListedSubnet<'_>, vpc: &str) -> Result<PlacedSubnet, Stop> {
    let (ListedSubnet { key, subnet, public, path }, zone) = (entry, entry.zone(&cx.scope.region));
    if subnet.tags.is_some() {
        let finding = Finding::error(Code::UnsupportedField, "eksact does not edit an existing subnet");
        return cx
            .refuse(finding.at(path.key("tags")).remedy("remove the tags, or add `create: true` for a new subnet"));
    }
    let fits = |live: &&Live<Subnet>| {
        subnet.id.as_ref().is_none_or(|id| *id == live.id)
            && subnet.cidr.is_none_or(|cidr| cidr == live.spec.cidr)
            && zone.is_none_or(|zone| zone == live.spec.zone)
    };
    let (code, problem) = match survey.subnets.iter().filter(fits).collect::<Vec<_>>().as_slice() {
        [live] => return Ok(PlacedSubnet { public: *public, ..survey.place(key, live) }),
        [] => match survey.subnets.iter().find(|live| Some(&live.id) == subnet.id.as_ref()) {
            Some(live) => {
                let Subnet { cidr, zone, .. } = &live.spec;
                (Code::UnsuitableResource, format!("{} is {cidr} in {zone}, which is not what the file says", live.id))
            }
            None => (Code::NotFound, format!("{vpc} has no subnet that fits this entry")),
        },
        several => (Code::Ambiguous, format!("{} subnets of {vpc} fit this entry", several.len())),
    };
    cx.refuse(
        Finding::error(code, problem)
            .at(path.clone())
            .remedy("give the subnet's id, or add `create: true` to have eksact create it"),
    )
}
