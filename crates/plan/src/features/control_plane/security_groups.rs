//! The security groups on the control plane's interfaces.

use std::collections::BTreeSet;

use eksact_model::resources::cluster::Cluster;
use eksact_model::resources::network::{Admission, IngressRule, Peer, SecurityGroup, TrafficRule, Vpc};
use eksact_model::spec::{ClusterConfig, Protocol, SecurityGroupRule};
use eksact_model::{Code, FieldPath, Finding, Live, Ref, kind_of};

use crate::core::gates;
use crate::resolved::cluster::is_ipv6;
use crate::resolved::network::{Network, https_group, remote};
use crate::resources::recorded;
use crate::{Defaults, Planner, Stop};

const CONTROL_PLANE: &str = "control-plane";

/// Whether the private endpoint of a new cluster would be on only by default, in a VPC that others may be in.
fn is_private_by_default(spec: &ClusterConfig) -> bool {
    let endpoints = spec.vpc.as_ref().and_then(|vpc| vpc.cluster_endpoints.clone()).unwrap_or_default();
    let is_private = spec.private_cluster.as_ref().is_some_and(|private| private.enabled == Some(true));
    spec.borrows_vpc() && endpoints.private_access.is_none() && endpoints.public_access != Some(false) && !is_private
}

/// Whether a new cluster's private endpoint admits its whole VPC. With that endpoint on, all requests from the VPC go to
/// it (eks:VpcConfigRequest), so a bastion or this very machine would otherwise lose an API that is open to the world.
pub(crate) fn admits_vpc_by_default(spec: &ClusterConfig) -> bool {
    let vpc = spec.vpc.clone().unwrap_or_default();
    let is_open = vpc.public_access_cidrs.is_none_or(|ranges| ranges.iter().any(|range| range.prefix_len() == 0));
    let names_groups = vpc.security_group.is_some() || vpc.control_plane_security_group_ids.is_some();
    is_private_by_default(spec) && is_open && !names_groups && vpc.extra_cidrs.is_none()
}

/// The ranges that may reach the private endpoint if the file names none.
fn default_ranges(cx: &Planner<'_>, network: &Network, ours: Option<&SecurityGroup>) -> Vec<String> {
    let is_new = cx.cluster().is_none() && cx.options.defaults >= Defaults::Second;
    if is_new && admits_vpc_by_default(cx.spec) {
        let ipv6 = is_ipv6(cx).then(|| cx.get::<Vpc>(&network.vpc).ok()??.observed.ipv6).flatten();
        return network.cidrs.iter().map(ToString::to_string).chain(ipv6.map(|block| block.to_string())).collect();
    }
    if is_new && is_private_by_default(cx.spec) && cx.spec.vpc.as_ref().is_none_or(|vpc| vpc.extra_cidrs.is_none()) {
        let message = format!(
            "machines in {} will reach the API only if the control plane's security groups admit them",
            network.vpc
        );
        let remedy = "list their ranges under vpc.extraCIDRs, or set vpc.clusterEndpoints.privateAccess: false";
        cx.report(Finding::warning(Code::EndpointUnreachable, message).at(FieldPath::of("vpc")).remedy(remedy));
    }
    ours.map(ranges_of).unwrap_or_default()
}

pub(crate) fn ranges_of(group: &SecurityGroup) -> Vec<String> {
    let range = |rule: &TrafficRule| if let Peer::Cidr(cidr) = &rule.peer { Some(cidr.clone()) } else { None };
    group.ingress.iter().filter(|rule| is_https(rule)).filter_map(range).collect()
}

/// The groups on the control plane's interfaces: the user's, and one of ours for the ranges that may reach the API.
pub(crate) fn control_plane_groups(cx: &mut Planner<'_>, network: &Network) -> BTreeSet<String> {
    let vpc = cx.spec.vpc.clone().unwrap_or_default();
    let ours = cx.live::<SecurityGroup>(CONTROL_PLANE);
    let mut groups: BTreeSet<String> = match (vpc.control_plane_security_group_ids, vpc.security_group) {
        (None, None) => cx.cluster().map(|live| live.spec.security_groups.clone()).unwrap_or_default(),
        (several, one) => several.into_iter().flatten().chain(one).collect(),
    };
    groups.retain(|id| ours.is_none_or(|ours| ours.id != *id));

    let unstated = default_ranges(cx, network, ours.map(|ours| &ours.spec));
    let (v6, v4): (Vec<_>, Vec<_>) = unstated.into_iter().partition(|cidr| cidr.contains(':'));
    let (was_remote, remote) = (remote::live(cx), remote::planned(cx));
    let v4 = v4.into_iter().filter(|cidr| was_remote.all().all(|range| range.to_string() != *cidr)).collect();
    let mut v4: Vec<_> = vpc.extra_cidrs.map_or(v4, |cidrs| cidrs.iter().map(ToString::to_string).collect());
    // Hybrid nodes and their pods call the API from their own ranges. Someone else may have seen to those already.
    let is_ours = |cidr: &String| ours.is_some_and(|ours| ranges_of(&ours.spec).contains(cidr));
    let is_stated = cx.spec.remote_network_config.is_some();
    v4.extend(remote.all().map(|range| range.to_string()).filter(|cidr| is_stated || is_ours(cidr)));
    let v6 = vpc.extra_ipv6_cidrs.map_or(v6, |cidrs| cidrs.iter().map(ToString::to_string).collect());
    // Another tool puts these rules in a group that the cluster has already.
    let is_admitted = |cidr: &String| {
        let theirs =
            groups.iter().filter_map(|id| cx.facts.get(kind_of::<SecurityGroup>(), id).ok()??.typed::<SecurityGroup>());
        theirs.flat_map(|group| &group.spec.ingress).any(|rule| rule.peer == Peer::Cidr(cidr.clone()))
    };
    let lacking = |cidrs: Vec<String>| -> Vec<String> {
        cidrs.into_iter().filter(|cidr| !(cx.is_inherited() && is_admitted(cidr))).collect()
    };
    let (v4, v6) = (lacking(v4), lacking(v6));
    if ours.is_some() || !v4.is_empty() || !v6.is_empty() {
        let peers = v4.into_iter().chain(v6).map(Peer::Cidr);
        let group = https_group(cx, network, CONTROL_PLANE, "HTTPS to the Kubernetes API", peers);
        cx.want(CONTROL_PLANE, &group, &FieldPath::of("vpc.extraCIDRs"));
        groups.insert(Ref::<SecurityGroup>::new(CONTROL_PLANE).id());
    }
    groups
}

fn is_https(rule: &TrafficRule) -> bool {
    rule.protocol == "tcp" && rule.ports == Some((443, 443))
}

/// Whether the rule is wanted only because it is live, as the control plane's ranges are where the file states none.
pub(crate) fn is_kept_as_live(cx: &Planner<'_>, group: &Live<SecurityGroup>, rule: &TrafficRule) -> bool {
    let Peer::Cidr(cidr) = &rule.peer else { return false };
    let is_stated = cx.spec.vpc.as_ref().is_some_and(|vpc| match cidr.contains(':') {
        true => vpc.extra_ipv6_cidrs.is_some(),
        false => vpc.extra_cidrs.is_some(),
    });
    group.name().as_deref() == Some(CONTROL_PLANE) && is_https(rule) && !is_stated
}

/// Opens the user's shared group and EKS's cluster group to each other. Call it once the cluster is wanted.
pub(crate) fn admit_shared_group(cx: &mut Planner<'_>, network: &Network) {
    let stated = cx.spec.vpc.as_ref().filter(|vpc| vpc.shared_node_security_group.is_some());
    let managed = stated.is_some_and(|vpc| vpc.manage_shared_node_security_group_rules != Some(false));
    let Some(shared) = network.shared_node_group.clone().filter(|_| managed) else { return };
    let (origin, cluster) =
        (FieldPath::of("vpc.sharedNodeSecurityGroup"), Cluster::of(cx.scope).get(Cluster::SECURITY_GROUP));
    let inward = Admission { group: cluster.clone(), from: shared.clone() };
    cx.want("shared-to-cluster", &inward, &origin).before(&gates::configured());
    cx.want("cluster-to-shared", &Admission { group: shared, from: cluster }, &origin)
        .borrowed()
        .before(&gates::configured());
}

/// `vpc.securityGroupRules`. They go on EKS's own group, which the nodes are in already, so no node is rolled for one.
pub(super) fn stated_rules(cx: &mut Planner<'_>) -> Result<(), Stop> {
    let Some(stated) = cx.spec.vpc.as_ref().and_then(|vpc| vpc.security_group_rules.as_ref()) else { return Ok(()) };
    let (path, group) = (FieldPath::of("vpc.securityGroupRules"), Cluster::of(cx.scope).get(Cluster::SECURITY_GROUP));
    let (own_id, mut steps) = (cx.filled(&group), Vec::new());
    for (index, entry) in stated.iter().enumerate() {
        let Some(rule) = translate(entry, &own_id) else { continue };
        let name = format!("{}/{}", rule.traffic_label(), rule.peer.name(&own_id));
        let entry = cx.want(&name, &IngressRule { group: group.clone(), rule }, &path.index(index));
        steps.push(entry.borrowed().before(&gates::configured()).key());
    }
    recorded::remove_unwanted::<IngressRule>(cx, &steps, &path).map(drop)
}

fn translate(entry: &SecurityGroupRule, own_id: &str) -> Option<TrafficRule> {
    let port = |port: Option<u32>| i32::try_from(port?).ok();
    let (protocol, ports) = match entry.protocol {
        Protocol::All => ("-1", None),
        Protocol::Icmp if entry.cidr.is_some_and(|cidr| cidr.addr().is_ipv6()) => ("icmpv6", Some((-1, -1))),
        Protocol::Icmp => ("icmp", Some((-1, -1))),
        other => (other.as_str(), port(entry.from_port).zip(port(entry.to_port.or(entry.from_port)))),
    };
    let group = entry.security_group_id.clone().map(|id| if id == own_id { Peer::Itself } else { Peer::Group(id) });
    let peer = entry
        .cidr
        .map(|cidr| Peer::Cidr(cidr.to_string()))
        .or(group)
        .or(entry.prefix_list_id.clone().map(Peer::PrefixList))?;
    Some(TrafficRule { protocol: protocol.to_owned(), ports, peer })
}
