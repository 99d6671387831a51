//! Rules on EKS's cluster security group, and on eksact's own groups.

use std::collections::BTreeSet;

use eksact_model::resources::network::{Admission, IngressRule, Peer, Route, SecurityGroup, TrafficRule, Vpc};
use eksact_model::{Key, Live, Resource};

use crate::core::planner::removal_key;
use crate::features::control_plane::security_groups;
use crate::features::network;
use crate::resolved::generations;
use crate::resolved::network::remote;
use crate::resources::recorded;
use crate::{Observed, Planner, Stop};

/// kubernetes-sigs/aws-load-balancer-controller, `tgbNetworkingIPPermissionLabelKey` and its value.
const OF_TARGET_GROUPS: &str = "elbv2.k8s.aws/targetGroupBinding=shared";
/// kubernetes/cloud-provider-aws, `NLBClientRuleDescription` and `NLBHealthCheckRuleDescription`.
const OF_NETWORK_BALANCERS: [&str; 2] = ["kubernetes.io/rule/nlb/client=", "kubernetes.io/rule/nlb/health="];
/// The same, `NLBMtuDiscoveryRuleDescription`.
const OF_MTU_DISCOVERY: &str = "kubernetes.io/rule/nlb/mtu";
/// Starts the name of the group that the same controller makes for a Classic Load Balancer.
const OF_CLASSIC_BALANCERS: &str = "k8s-elb-";
/// Name the cluster on the groups of the AWS Load Balancer Controller, and on those of Auto Mode.
const CONTROLLERS_TAGS: [&str; 2] = ["elbv2.k8s.aws/cluster", "eks:eks-cluster-name"];

fn cluster_group<'a>(cx: &Observed<'a>) -> Option<&'a String> {
    cx.cluster()?.observed.security_group.as_ref()
}

pub(super) fn ask_early(cx: &Observed<'_>) {
    if let Some(id) = cluster_group(cx) {
        let _ = cx.try_get::<SecurityGroup>(id);
    }
}

pub(super) fn list(cx: &mut Planner<'_>) -> Result<(), Stop> {
    let mut all = cx.owned::<SecurityGroup>();
    if let Some(id) = cluster_group(cx).filter(|id| all.iter().all(|group| group.id != **id)) {
        match cx.try_get(id)? {
            Ok(group) => all.extend(group),
            Err(fault) => super::report_unread(cx, id, fault.to_string()),
        }
    }
    let wired = wired_together(cx, &all)?;
    all.retain(|group| !cx.has_entry(&removal_key(SecurityGroup::KIND.name, &group.id)));
    let mut complete = Ok(());
    for group in all {
        let is_wired = |rule: &TrafficRule| matches!(&rule.peer, Peer::Group(id) if wired.contains(id));
        for rule in group.spec.egress.iter().filter(|rule| !is_default_egress(rule) && !is_wired(rule)) {
            super::report(
                cx,
                &key(group, "egress", rule),
                format!("{} to {}", rule.traffic(), rule.peer.name(&group.id)),
            );
        }
        for rule in group.spec.ingress.iter().filter(|rule| !is_within(rule) && !is_wired(rule)) {
            complete = complete.and(list_ingress(cx, group, rule));
        }
    }
    complete
}

/// The groups that the tool that made the cluster opened to each other. eksact's own clusters have none.
fn wired_together(cx: &Observed<'_>, examined: &[&Live<SecurityGroup>]) -> Result<BTreeSet<String>, Stop> {
    if !cx.is_inherited() {
        return Ok(BTreeSet::new());
    }
    let generations = generations::live(cx)?;
    let of_nodes = generations.iter().filter_map(|live| live.launch).flat_map(|launch| &launch.security_groups);
    let of_cluster = cx.cluster().into_iter().flat_map(|live| &live.spec.security_groups);
    Ok(of_nodes.chain(of_cluster).chain(examined.iter().map(|group| &group.id)).cloned().collect())
}

fn list_ingress(cx: &mut Planner<'_>, group: &Live<SecurityGroup>, rule: &TrafficRule) -> Result<(), Stop> {
    let (key, is_made) = (key(group, "ingress", rule), cx.made(&group.tags));
    let own_key = Key::of::<SecurityGroup>(group.name().unwrap_or_default());
    // The group's own change revokes what the file does not state.
    let is_compared = is_made && cx.has_entry(&own_key) && !security_groups::is_kept_as_live(cx, group, rule);
    let is_of_shared_group = Some(&group.id) == cluster_group(cx)
        && network::shared_node_group(cx)
            .is_some_and(|from| Admission { group: group.id.clone(), from }.rule() == *rule);
    let stated = IngressRule { group: group.id.clone(), rule: rule.clone() };
    let is_stated = stated.natural_id().is_some_and(|id| recorded::has::<IngressRule>(cx, &id))
        || cx.wanted_so_far::<IngressRule>().iter().any(|(_, wanted)| cx.filled(wanted) == stated);
    if is_compared || is_of_shared_group || is_stated || is_a_controllers(cx, group, rule)? {
        return Ok(());
    }
    // eksact writes such rules, so this one may come from a part of the file that is left out.
    let is_usual = rule.protocol == "tcp" && matches!(rule.ports, Some((22, 22) | (443, 443)));
    if is_made && is_usual && !is_anywhere(&rule.peer) {
        let blocks = cx.get::<Vpc>(&group.spec.vpc)?.map(|vpc| &vpc.observed);
        let ranges = blocks
            .into_iter()
            .flat_map(|it| it.cidrs.iter().map(ToString::to_string).chain(it.ipv6.map(|it| it.to_string())));
        // A new cluster in the user's VPC admits that VPC by default, and any cluster its hybrid nodes.
        let ranges = ranges.chain(remote::live(cx).all().map(|range| range.to_string()).collect::<Vec<_>>());
        if !ranges.map(Peer::Cidr).any(|own| own == rule.peer) {
            cx.unlisted(&key, Some("the file does not state this group's rules"));
        }
    } else {
        super::report(cx, &key, format!("{} from {}", rule.traffic(), rule.peer.name(&group.id)));
    }
    Ok(())
}

/// Anyone can write a description, so it counts only on the kind of rule that its controller makes.
fn is_a_controllers(cx: &Observed<'_>, group: &Live<SecurityGroup>, rule: &TrafficRule) -> Result<bool, Stop> {
    let is_described = group.observed.description_of(rule).is_some_and(|text| match rule.protocol.as_str() {
        "tcp" | "udp" => text == OF_TARGET_GROUPS || OF_NETWORK_BALANCERS.iter().any(|start| text.starts_with(start)),
        "icmp" => text.starts_with(OF_MTU_DISCOVERY),
        _ => false,
    });
    let (Peer::Group(id), false) = (&rule.peer, is_described) else { return Ok(is_described) };
    let cluster = &cx.scope.cluster;
    Ok(cx.try_get::<SecurityGroup>(id)?.ok().flatten().is_some_and(|peer| {
        CONTROLLERS_TAGS.iter().any(|tag| peer.tags.get(*tag) == Some(cluster))
            || peer.spec.name.starts_with(OF_CLASSIC_BALANCERS)
                && peer.tags.contains_key(&format!("kubernetes.io/cluster/{cluster}"))
    }))
}

/// EKS User Guide, "View Amazon EKS security group requirements for clusters". EFA needs the same.
fn is_within(rule: &TrafficRule) -> bool {
    rule.peer == Peer::Itself
}

fn is_default_egress(rule: &TrafficRule) -> bool {
    is_within(rule) || rule.protocol == "-1" && is_anywhere(&rule.peer)
}

fn is_anywhere(peer: &Peer) -> bool {
    matches!(peer, Peer::Cidr(cidr) if [Route::ANYWHERE, Route::ANYWHERE_IPV6].contains(&cidr.as_str()))
}

/// Such as `sg-0123/ingress/tcp:22/203.0.113.0/24`. It has no space, so that `--accept` takes it unquoted.
fn key(group: &Live<SecurityGroup>, direction: &str, rule: &TrafficRule) -> Key {
    Key::of::<Admission>(format!("{}/{direction}/{}/{}", group.id, rule.traffic_label(), rule.peer.name(&group.id)))
}
