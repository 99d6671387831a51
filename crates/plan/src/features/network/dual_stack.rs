//! IPv6 blocks and routes, and how subnets name their instances.

use eksact_model::resources::cluster::Cluster;
use eksact_model::resources::network::{
    Addressing, EgressOnlyGateway, InternetGateway, Ipv6Source, Route, RouteTarget, Subnet, Vpc,
};
use eksact_model::{Code, FieldPath, Finding, Ref};

use super::layout::usual_name;
use crate::core::gates;
use crate::resolved::cluster::is_ipv6;
use crate::resolved::network::{Network, Survey, VPC, is_private, named_tags};
use crate::{Observed, Planner, Stop};

/// Where our VPC's IPv6 block comes from. One that it has stays.
pub(super) fn source(cx: &Planner<'_>) -> Option<Ipv6Source> {
    let vpc = cx.spec.vpc.clone().unwrap_or_default();
    let stated = vpc.ipv6_pool.zip(vpc.ipv6_cidr).map(|(pool, cidr)| Ipv6Source::Pool { pool, cidr });
    let live = cx.live::<Vpc>(VPC).and_then(|live| live.spec.ipv6.clone());
    stated.or(live).or((is_ipv6(cx) || vpc.auto_allocate_ipv6 == Some(true)).then_some(Ipv6Source::Amazon))
}

pub(super) fn expand(cx: &mut Planner<'_>, network: &Network) -> Result<(), Stop> {
    if !network.owned {
        return if is_ipv6(cx) { check_borrowed(cx, network) } else { Ok(()) };
    }
    let (origin, vpc, cluster) = (FieldPath::of("vpc"), Ref::<Vpc>::new(VPC), Cluster::of(cx.scope));
    let stated = cx.spec.vpc.clone().unwrap_or_default();
    let has_block = source(cx).is_some();
    if has_block && stated.auto_allocate_ipv6 == Some(false) && stated.ipv6_pool.is_none() && !is_ipv6(cx) {
        let finding =
            Finding::error(Code::ImmutableField, "the VPC has an IPv6 block, which eksact does not take away");
        return cx.refuse(finding.at(origin.key("autoAllocateIPv6")).remedy("set it to true, or leave it out"));
    }
    let mut subnets: Vec<_> = network.subnets.iter().collect();
    // By name, so that a subnet's block does not depend on the order of the file's zones.
    subnets.sort_by_key(|subnet| &subnet.name);
    let taken: Vec<_> = cx.owned::<Subnet>().iter().filter_map(|it| it.observed.addressing.ipv6_cidr.clone()).collect();
    let free = (0..subnets.len() + taken.len()).map(|position| Vpc::ipv6_block(&vpc, position));
    let mut free = free.filter(|block| !taken.contains(&cx.filled(block))).collect::<Vec<_>>().into_iter();
    for subnet in subnets.iter().filter(|_| has_block || stated.hostname_type.is_some()) {
        let live = cx.live::<Subnet>(&subnet.name).and_then(|live| live.observed.addressing.ipv6_cidr.clone());
        let addressing = Addressing {
            subnet: subnet.id.clone(),
            ipv6_cidr: live.or_else(|| free.next().filter(|_| has_block)),
            assign_ipv6: is_ipv6(cx).then_some(true),
            hostname_type: stated.hostname_type.map(|names| names.to_string()),
        };
        cx.want(&subnet.name, &addressing, &origin).before(cluster.key());
    }

    // As in eksctl, an IPv4 cluster's block gets no routes: they would open its nodes to traffic that nobody planned for.
    if !is_ipv6(cx) || is_private(cx) {
        return Ok(());
    }
    let gateway = EgressOnlyGateway { vpc: vpc.id(), tags: named_tags(cx, "egress") };
    cx.want(VPC, &gateway, &origin);
    for subnet in subnets {
        let (name, target) = match subnet.public {
            true => ("public".to_owned(), RouteTarget::InternetGateway(Ref::<InternetGateway>::new(VPC).id())),
            false => (
                usual_name(false, &subnet.zone),
                RouteTarget::EgressOnlyGateway(Ref::<EgressOnlyGateway>::new(VPC).id()),
            ),
        };
        let route = Route { table: subnet.route_table.clone(), destination: Route::ANYWHERE_IPV6.to_owned(), target };
        cx.want(&format!("{name}-ipv6"), &route, &origin).before(&gates::configured());
    }
    Ok(())
}

/// EKS User Guide, "Learn about IPv6 addresses to clusters, Pods, and services".
fn check_borrowed(cx: &Observed<'_>, network: &Network) -> Result<(), Stop> {
    if network.subnets.iter().any(|subnet| subnet.owned) {
        let finding =
            Finding::error(Code::UnsupportedField, "eksact gives no IPv6 block to a subnet in an existing VPC");
        return cx
            .refuse(finding.at(FieldPath::of("vpc.subnets")).remedy("create the subnet yourself, and list its id"));
    }
    let survey = Survey::of(cx, &network.vpc)?;
    let used = survey.subnets.iter().filter(|live| network.subnets.iter().any(|subnet| subnet.id == live.id));
    let lacking = used.filter(|live| {
        live.observed.addressing.ipv6_cidr.is_none() || live.observed.addressing.assign_ipv6 != Some(true)
    });
    let lacking: Vec<&str> = lacking.map(|live| live.id.as_str()).collect();
    if lacking.is_empty() {
        return Ok(());
    }
    let finding = Finding::error(
        Code::UnsuitableResource,
        format!("an IPv6 cluster's subnets must hand out IPv6 addresses, and these do not: {}", lacking.join(", ")),
    );
    let remedy = "give each an IPv6 block, then aws ec2 modify-subnet-attribute --assign-ipv6-address-on-creation";
    cx.refuse(finding.at(FieldPath::of("vpc.subnets")).remedy(remedy))
}
