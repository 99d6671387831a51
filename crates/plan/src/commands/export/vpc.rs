//! What eksact has added to the VPC's usual layout.

use std::collections::BTreeSet;

use eksact_model::resources::cluster::LogGroup;
use eksact_model::resources::network::{FlowLog, IngressRule, Peer, Route, Subnet, VpcEndpoint};
use eksact_model::spec::{Protocol, SecurityGroupRule};
use ipnet::{IpNet, Ipv4Net};
use serde_json::json;

use super::Draft;
use crate::features::network::{self, CHOSEN, EXTRA_PODS};
use crate::features::pods::SUBNET_PREFIX;
use crate::resolved::network::{Network, remote};
use crate::resources::recorded;
use crate::{Planner, Stop};

pub(super) fn describe(cx: &Planner<'_>, network: &Network, draft: &mut Draft) -> Result<(), Stop> {
    let (routes, rules) = (recorded::live::<Route>(cx), recorded::live::<IngressRule>(cx));
    let (logs, routes, rules) = (recorded::live::<FlowLog>(cx)?, routes?, rules?);
    subnets(cx, network, draft);

    let remote = remote::live(cx);
    let (to_remote, routes): (Vec<_>, Vec<_>) = network::stated_earlier(cx, network, &routes)
        .into_iter()
        .partition(|route| network.owned && remote.all().any(|range| IpNet::from(range) == route.destination));
    draft.file["remoteNetworkConfig"]["vpcGatewayID"] = json!(to_remote.first().map(|route| &route.target));
    let vpc = &mut draft.file["vpc"];
    vpc["routes"] = json!(routes);
    vpc["securityGroupRules"] = json!(rules.iter().map(|live| rule(&live.spec)).collect::<Vec<_>>());
    let chosen = cx.owned::<VpcEndpoint>().into_iter().filter(|live| live.tags.contains_key(CHOSEN));
    vpc["endpoints"] = json!(chosen.filter_map(|live| live.name()).collect::<BTreeSet<_>>());
    if let Some(FlowLog { traffic_type, destination, role, .. }) = logs.first().map(|live| &live.spec) {
        let group = if role.is_some() { cx.get::<LogGroup>(destination)? } else { None };
        vpc["flowLogs"] = json!({
            "trafficType": traffic_type,
            "bucketARN": role.is_none().then_some(destination),
            "logRetentionInDays": group.and_then(|group| group.spec.retention_days),
        });
    }
    Ok(())
}

fn subnets(cx: &Planner<'_>, network: &Network, draft: &mut Draft) {
    let local_zones: BTreeSet<_> = network.local_subnets.iter().map(|subnet| &subnet.zone).collect();
    draft.file["localZones"] = json!(local_zones);
    let vpc = &mut draft.file["vpc"];
    let made = cx.owned::<Subnet>().into_iter().filter(|live| cx.made(&live.tags));
    let made: Vec<_> = made.filter_map(|live| Some((live.name()?, live))).collect();
    let block_of = |cidr: &Ipv4Net| network.cidrs.iter().copied().find(|block| block.contains(cidr));
    let (mut secondary, mut of_pods) = (BTreeSet::new(), BTreeSet::new());
    let usual_length = network.cidrs.first().map(|block| block.prefix_len() + 3);
    for (name, live) in made.iter().filter(|(name, _)| !name.starts_with(SUBNET_PREFIX)) {
        let Subnet { zone, cidr, .. } = &live.spec;
        if let Some(rest) = name.strip_prefix(EXTRA_PODS) {
            // A range's subnets have the same end to their names.
            let end = rest.trim_start_matches(zone.as_str());
            let siblings = made.iter().filter(|(other, it)| *other == format!("{EXTRA_PODS}{}{end}", it.spec.zone));
            let mut ranges = std::iter::successors(Some(*cidr), Ipv4Net::supernet);
            of_pods.extend(ranges.find(|range| siblings.clone().all(|(_, it)| range.contains(&it.spec.cidr))));
        } else if let Some((tier, key)) = name.split_once('-').filter(|_| !local_zones.contains(zone)) {
            secondary.extend(block_of(cidr).filter(|block| Some(block) != network.cidrs.first()));
            let tags = network::stated_on(live);
            if !network.owned || key != zone || !tags.is_empty() || Some(cidr.prefix_len()) != usual_length {
                let (az, create) = ((key != zone).then_some(zone), (!network.owned).then_some(true));
                vpc["subnets"][tier][key] = json!({"az": az, "cidr": cidr, "tags": tags, "create": create});
            }
        }
    }
    (vpc["secondaryCIDRs"], vpc["extraPodCIDRs"]) = (json!(secondary), json!(of_pods));
}

fn rule(IngressRule { group, rule }: &IngressRule) -> SecurityGroupRule {
    let protocol = Protocol::named(rule.protocol.trim_end_matches("v6")).unwrap_or(Protocol::All);
    let port = |port: i32| u32::try_from(port).ok();
    let (from_port, to_port) =
        rule.ports.map_or((None, None), |(from, to)| (port(from), port(to).filter(|_| to != from)));
    let mut entry = SecurityGroupRule { protocol, from_port, to_port, ..SecurityGroupRule::default() };
    match &rule.peer {
        Peer::Cidr(cidr) => entry.cidr = cidr.parse().ok(),
        Peer::PrefixList(id) => entry.prefix_list_id = Some(id.clone()),
        peer => entry.security_group_id = Some(peer.name(group).to_owned()),
    }
    entry
}
