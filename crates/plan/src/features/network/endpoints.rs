//! VPC endpoints: those of `vpc.endpoints`, and those through which a fully private cluster reaches AWS.

use std::collections::{BTreeMap, BTreeSet};

use eksact_model::resources::network::{FindEndpointService, ListEndpointServices, Peer, SecurityGroup, VpcEndpoint};
use eksact_model::spec::ClusterConfig;
use eksact_model::{Code, FieldPath, Finding, Live, Ref};
use ipnet::Ipv4Net;

use crate::core::gates;
use crate::resolved::addons::pod_identity;
use crate::resolved::karpenter;
use crate::resolved::network::{self, Network, PlacedSubnet, gateway_routes, named_tags, reaches, states_private};
use crate::{Planner, Stop};
use eksact_model::resources::iam::Role;
use eksact_model::resources::karpenter::CONTROLLER;

/// What a node needs to join and run pods (EKS User Guide, "Deploy private clusters with limited internet access").
const REQUIRED: [&str; 5] = ["ec2", "ecr.api", "ecr.dkr", "s3", "sts"];
/// karpenter.sh, "Getting Started with Karpenter", "Private Clusters".
const FOR_KARPENTER: [&str; 3] = ["eks", "sqs", "ssm"];
const GATEWAYS: [&str; 2] = ["s3", "dynamodb"];
const GROUP: &str = "endpoints";
/// On an endpoint of `vpc.endpoints`.
pub(crate) const CHOSEN: &str = "eksact.dev/chosen";

pub(super) fn check(spec: &ClusterConfig) -> Vec<Finding> {
    let mut findings = Vec::new();
    let Some(private) = spec.private_cluster.as_ref().filter(|_| states_private(spec) == Some(true)) else {
        return findings;
    };
    if private.skip_endpoint_creation == Some(true) && !spec.borrows_vpc() {
        let finding =
            Finding::error(Code::ConflictingFields, "a new VPC has no endpoints but those that eksact creates");
        findings.push(
            finding
                .at(FieldPath::of("privateCluster.skipEndpointCreation"))
                .remedy("remove it, or name your own VPC's subnets"),
        );
    }
    findings
}

/// What a fully private cluster needs, or `None` if the file does not say that it is one.
fn for_private(cx: &Planner<'_>) -> Option<BTreeSet<String>> {
    let spec = cx.spec;
    let private = spec.private_cluster.as_ref().filter(|private| private.enabled == Some(true))?;
    let mut services: BTreeSet<String> = private.additional_endpoint_services.iter().flatten().cloned().collect();
    services.extend(REQUIRED.map(str::to_owned));
    if private.additional_endpoint_services.is_none() {
        services.extend(
            cx.owned::<VpcEndpoint>()
                .iter()
                .filter(|it| cx.made(&it.tags) && !is_chosen(it))
                .filter_map(|it| it.name()),
        );
    }
    let has_agent =
        pod_identity::is_used(cx) || spec.iam.as_ref().is_some_and(|iam| iam.pod_identity_associations.is_some());
    let logs = spec
        .cloud_watch
        .as_ref()
        .and_then(|watch| watch.cluster_logging.as_ref())
        .map(|logging| !logging.enabled().is_empty());
    // These follow from sections that a partial file may leave out, so one that is there stays.
    let derived = [("eks-auth", has_agent), ("logs", logs == Some(true))].into_iter();
    let has_karpenter = karpenter::section(cx).is_some() || cx.live::<Role>(CONTROLLER).is_some();
    services.extend(FOR_KARPENTER.into_iter().filter(|_| has_karpenter).map(str::to_owned));
    services.extend(
        derived
            .filter(|(name, needed)| *needed || cx.live::<VpcEndpoint>(name).is_some_and(|it| !is_chosen(it)))
            .map(|(name, _)| name.to_owned()),
    );
    Some(services)
}

fn is_chosen(live: &Live<VpcEndpoint>) -> bool {
    live.tags.contains_key(CHOSEN)
}

/// Returns what [`Network::endpoints`] holds. Those of a list that the file omits stay.
pub(super) fn expand(cx: &mut Planner<'_>, network: &Network) -> Result<BTreeMap<String, BTreeSet<String>>, Stop> {
    let (needed, stated) = (for_private(cx), cx.spec.vpc.as_ref().and_then(|vpc| vpc.endpoints.as_ref()));
    let origin = FieldPath::of(if needed.is_some() { "privateCluster" } else { "vpc.endpoints" });
    let ours: Vec<_> = cx.owned::<VpcEndpoint>().into_iter().filter(|live| cx.made(&live.tags)).collect();
    let of_private = |name: &String| match &needed {
        Some(needed) => needed.contains(name),
        None => ours.iter().any(|live| !is_chosen(live) && live.name().as_ref() == Some(name)),
    };
    let mut chosen: BTreeSet<String> = match stated {
        Some(stated) => stated.iter().cloned().collect(),
        None => ours.iter().filter(|live| is_chosen(live)).filter_map(|live| live.name()).collect(),
    };
    chosen.retain(|name| !of_private(name));
    let mut services: BTreeSet<String> = needed.iter().flatten().chain(&chosen).cloned().collect();
    // A file may add a subnet and not say that the cluster is private.
    if needed.is_none() && network.subnets.iter().chain(&network.local_subnets).any(|it| it.live_id.is_none()) {
        services.extend(ours.iter().filter_map(|live| live.name()).filter(of_private));
    }
    admit_new_blocks(cx, network, &origin);

    let present = match network.live_vpc.as_ref().filter(|_| !services.is_empty()) {
        Some(vpc) => cx.ask(ListEndpointServices { vpc: vpc.clone() })?.as_slice(),
        None => &[],
    };
    let skip = cx.spec.private_cluster.as_ref().is_some_and(|private| private.skip_endpoint_creation == Some(true));
    let mut tables = BTreeMap::new();
    for name in GATEWAYS.into_iter().filter(|name| services.contains(*name)) {
        let all = network.subnets.iter().chain(&network.local_subnets);
        let served = all.filter(|subnet| chosen.contains(name) || !subnet.public);
        tables.insert(name, tables_to_serve(cx, network, present, name, served)?);
    }
    services.retain(|name| {
        let is_served = tables.get(name.as_str()).map_or_else(|| reaches(cx, present, name), BTreeSet::is_empty);
        cx.live::<VpcEndpoint>(name).is_some() || !((skip && !chosen.contains(name)) || is_served)
    });
    let mut planned = BTreeMap::new();
    let found: Vec<_> = services.iter().map(|name| cx.ask(FindEndpointService(name.clone()))).collect();

    for (name, service) in services.iter().zip(found) {
        let is_chosen = chosen.contains(name);
        let (origin, list) = match is_chosen {
            true => (FieldPath::of("vpc.endpoints"), FieldPath::of("vpc.endpoints")),
            false => (origin.clone(), origin.key("additionalEndpointServices")),
        };
        let subnets: Vec<_> = network.subnets.iter().filter(|subnet| is_chosen || !subnet.public).collect();
        let Some(service) = service? else {
            let finding =
                Finding::error(Code::NotOffered, format!("{} has no VPC endpoint service {name}", cx.scope.region));
            return cx.refuse(finding.at(list).remedy("see aws ec2 describe-vpc-endpoint-services"));
        };
        let mut wanted = VpcEndpoint {
            vpc: network.vpc.clone(),
            service: service.name.clone(),
            route_tables: BTreeSet::new(),
            subnets: BTreeSet::new(),
            security_groups: BTreeSet::new(),
            tags: named_tags(cx, name),
        };
        wanted.tags.extend(is_chosen.then(|| (CHOSEN.to_owned(), "true".to_owned())));
        if let Some(tables) = tables.get(name.as_str()) {
            wanted.route_tables.clone_from(tables);
        } else {
            // An interface endpoint takes one subnet a zone, in the zones where the service runs.
            let mut served: Vec<_> = subnets.iter().filter(|subnet| service.zones.contains(&subnet.zone)).collect();
            // The last of a zone's wins: the one that the endpoint is in, or else a private one.
            let live = cx.live::<VpcEndpoint>(name).map(|live| &live.spec.subnets);
            served.sort_by_key(|it| {
                (live.zip(it.live_id.as_ref()).is_some_and(|(live, id)| live.contains(id)), !it.public)
            });
            let by_zone: BTreeMap<_, _> = served.into_iter().map(|subnet| (&subnet.zone, subnet.id.clone())).collect();
            wanted.subnets = by_zone.into_values().collect();
            wanted.security_groups.insert(want_group(cx, network, &origin));
        }
        if wanted.subnets.is_empty() && wanted.route_tables.is_empty() {
            let finding = Finding::error(
                Code::UnsuitableResource,
                format!("no private subnet of the cluster can take an endpoint for {name}"),
            );
            return cx.refuse(
                finding.at(origin).remedy(format!("add a private subnet in one of {}", service.zones.join(", "))),
            );
        }
        cx.want(name, &wanted, &origin).before(&gates::configured());
        planned.insert(name.clone(), wanted.route_tables);
    }
    let is_governed = |live: &Live<VpcEndpoint>| if is_chosen(live) { stated.is_some() } else { needed.is_some() };
    for dropped in
        ours.iter().filter(|live| is_governed(live) && live.name().is_some_and(|name| !services.contains(&name)))
    {
        cx.remove(dropped).origin(&origin);
    }
    Ok(planned)
}

/// The subnets' route tables, less those that someone else's endpoint for the service serves already.
fn tables_to_serve<'s>(
    cx: &Planner<'_>,
    network: &Network,
    present: &[String],
    name: &str,
    subnets: impl Iterator<Item = &'s PlacedSubnet>,
) -> Result<BTreeSet<String>, Stop> {
    let mut tables: BTreeSet<String> = subnets.map(|subnet| subnet.route_table.clone()).collect();
    let ours = cx.live::<VpcEndpoint>(name);
    let is_only_ours = ours.is_some_and(|ours| present.iter().filter(|it| **it == ours.spec.service).count() < 2);
    if let Some(vpc) = network.live_vpc.as_ref().filter(|_| reaches(cx, present, name) && !is_only_ours) {
        let routes = gateway_routes(cx, vpc, name)?;
        let is_anothers = |endpoint: &String| ours.is_none_or(|ours| ours.id != *endpoint);
        // With no route to it, theirs is an interface endpoint.
        tables.retain(|table| !routes.is_empty() && !routes.get(&cx.filled(table)).is_some_and(is_anothers));
    }
    Ok(tables)
}

/// A file may add a block and say nothing of the endpoints, which pods and nodes there must reach all the same.
fn admit_new_blocks(cx: &mut Planner<'_>, network: &Network, origin: &FieldPath) {
    let Some(group) = cx.live::<SecurityGroup>(GROUP).filter(|group| cx.made(&group.tags)) else { return };
    let (vpc, pods) = (cx.spec.vpc.clone().unwrap_or_default(), custom_range(cx));
    let admits = |cidr: Ipv4Net| {
        let holds = |range: &String| range.parse::<Ipv4Net>().is_ok_and(|range| range.contains(&cidr));
        group.spec.ingress.iter().any(|rule| matches!(&rule.peer, Peer::Cidr(range) if holds(range)))
    };
    if !vpc.secondary_cidrs.into_iter().chain(vpc.extra_pod_cidrs).flatten().chain(pods).all(admits) {
        want_group(cx, network, origin);
    }
}

fn custom_range(cx: &Planner<'_>) -> Option<Ipv4Net> {
    cx.spec.vpc_cni.as_ref()?.custom_networking.as_ref()?.cidr
}

/// Admits HTTPS from the whole VPC, the pods' own block included.
fn want_group(cx: &mut Planner<'_>, network: &Network, origin: &FieldPath) -> String {
    let peers = network.cidrs.iter().copied().chain(custom_range(cx)).map(|cidr| Peer::Cidr(cidr.to_string()));
    let group = network::https_group(cx, network, GROUP, "HTTPS to the VPC endpoints", peers);
    cx.want(GROUP, &group, origin);
    Ref::<SecurityGroup>::new(GROUP).id()
}
