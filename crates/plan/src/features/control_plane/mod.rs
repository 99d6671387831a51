//! The control plane, its role, its logs and who may use it.

mod access;
mod fargate;
mod fargate_pods;
pub(crate) mod hops;
mod role;
mod rollback;
pub(crate) mod security_groups;
mod settings;
mod version;
mod wants;

use std::collections::BTreeSet;

use eksact_model::account::ListZones;
use eksact_model::resources::cluster::{Cluster, ListVersions, LogGroup};
use eksact_model::resources::network::Route;
use eksact_model::spec::ClusterConfig;
use eksact_model::{Code, FieldPath, Finding};

pub(crate) use access::{ask_for_roles, creator_is_admin};
pub use fargate_pods::{awaits_restart, pending_pods};
pub(crate) use version::{check_version, pin_version};
pub(crate) use wants::may_want;

use crate::core::gates;
use crate::resolved::cluster::{authentication_mode, is_ipv6};
use crate::resolved::network::{CLOSED_ZONE_IDS, Network, PlacedSubnet};
use crate::{Action, Defaults, Observed, Planner, Stop};

/// What EKS needs free in each of its subnets (EKS User Guide, "Subnet requirements for clusters" and "Update cluster").
const FREE_TO_CREATE: u32 = 6;
const FREE_TO_UPGRADE: u32 = 5;

pub(crate) fn check(spec: &ClusterConfig) -> Vec<Finding> {
    let service = spec.kubernetes_network_config.as_ref().and_then(|network| network.service_ipv4_cidr);
    let vpc = spec.vpc.as_ref().and_then(|vpc| vpc.cidr);
    service.zip(vpc).and_then(|(service, vpc)| overlap(service, &[vpc])).into_iter().collect()
}

fn overlap(service: ipnet::Ipv4Net, blocks: &[ipnet::Ipv4Net]) -> Option<Finding> {
    let block = blocks.iter().find(|block| block.contains(&service) || service.contains(*block))?;
    let finding =
        Finding::error(Code::ConflictingFields, format!("the Service range {service} overlaps the VPC's {block}"));
    Some(finding.at(FieldPath::of("kubernetesNetworkConfig.serviceIPv4CIDR")).remedy("choose a range outside the VPC"))
}

pub(crate) fn ask_early(cx: &Observed<'_>) {
    cx.ask_early(ListVersions);
}

pub(crate) fn expand(
    cx: &mut Planner<'_>,
    network: &Network,
    controller_need: Option<(String, FieldPath)>,
) -> Result<(), Stop> {
    let (spec, reference) = (cx.spec, Cluster::of(cx.scope));
    let live = cx.cluster().map(|cluster| &cluster.spec);
    let vpc = spec.vpc.clone().unwrap_or_default();
    let endpoints = vpc.cluster_endpoints.unwrap_or_default();
    let logging = spec.cloud_watch.as_ref().and_then(|watch| watch.cluster_logging.as_ref());
    let stated_cidrs =
        vpc.public_access_cidrs.map(|cidrs| cidrs.iter().map(ToString::to_string).collect::<BTreeSet<_>>());
    // A private cluster's endpoint is closed from the start, unless the file opens it.
    let private = spec.private_cluster.as_ref().and_then(|private| private.enabled).filter(|on| *on);
    let security_groups = security_groups::control_plane_groups(cx, network);
    let features = settings::expand(cx);
    let role = role::expand(cx, controller_need);
    let subnets = subnets(cx, network)?;

    let wanted = Cluster {
        name: cx.scope.cluster.clone(),
        version: rollback::control_plane_version(cx)?,
        force_upgrade: spec.metadata.force_update_version == Some(true),
        rollback_minutes: spec
            .metadata
            .rollback_config
            .as_ref()
            .and_then(|it| it.timeout_minutes)
            .filter(|_| cx.rolls_back()),
        role: role?,
        subnets: subnets.iter().map(|subnet| subnet.id.clone()).collect(),
        security_groups,
        public_access: endpoints
            .public_access
            .or(private.map(|_| false))
            .or(live.map(|live| live.public_access))
            .unwrap_or(true),
        private_access: (endpoints.private_access.or(private).or(live.map(|live| live.private_access)))
            .unwrap_or(cx.options.defaults >= Defaults::Second),
        public_access_cidrs: stated_cidrs
            .or(live.map(|live| live.public_access_cidrs.clone()))
            .filter(|cidrs| !cidrs.is_empty())
            .unwrap_or_else(|| everywhere(is_ipv6(cx))),
        service_cidr: spec.kubernetes_network_config.as_ref().and_then(|network| network.service_ipv4_cidr),
        ipv6: is_ipv6(cx),
        features: features?,
        authentication_mode: authentication_mode(cx).to_string(),
        creator_is_admin: access::creator_is_admin(spec),
        logging: logging
            .map(|logging| logging.enabled().iter().map(ToString::to_string).collect())
            .or(live.map(|live| live.logging.clone()))
            .unwrap_or_default(),
        support_type: spec
            .upgrade_policy
            .as_ref()
            .and_then(|policy| policy.support_type)
            .map(|support| support.to_string()),
        deletion_protection: spec.deletion_protection.or(live.map(|live| live.deletion_protection)).unwrap_or(false),
        tags: cx.tags.clone(),
    };
    check_endpoint(cx, &wanted);
    let alias = wanted.features.secrets_key.as_ref().filter(|key| key.contains(":alias/"));
    if let Some((alias, key)) = alias.zip(live.and_then(|live| live.features.secrets_key.as_ref())) {
        let note = Finding::note(
            Code::LeftUnchanged,
            format!("secrets are encrypted with {key} for good, whatever {alias} names now"),
        );
        cx.report(note.at(FieldPath::of("secretsEncryption.keyARN")).remedy("state the key's ARN to have it checked"));
    }
    if let Some(finding) = wanted.service_cidr.and_then(|service| overlap(service, &network.cidrs)) {
        cx.report(finding);
    }
    match live {
        None => check_room(cx, &subnets, FREE_TO_CREATE, "to create the control plane"),
        Some(live) if wanted.version > live.version => check_room_to_upgrade(cx, &subnets),
        Some(_) => {}
    }
    if let Some(days) = logging.and_then(|logging| logging.log_retention_in_days) {
        let group = LogGroup { name: LogGroup::name_for(cx.scope), retention_days: i32::try_from(days).ok() };
        cx.want("control-plane", &group, &FieldPath::of("cloudWatch.clusterLogging")).before(reference.key());
    }

    if let Some(theirs) = cx.cluster().filter(|_| cx.is_guest()) {
        cx.compare_with(reference.key().name(), theirs);
    }
    let entry = cx.want(reference.key().name(), &wanted, &FieldPath::of("metadata")).before(&gates::configured());
    if entry.action() == Some(Action::Replace) && entry.fields().iter().all(|field| field.from.is_null()) {
        let finding = Finding::error(
            Code::Unhealthy,
            "EKS reports that this cluster's creation failed, and a cluster is never replaced",
        );
        return cx.refuse(finding.at(FieldPath::of("metadata.name")).remedy("run eksact destroy, then apply again"));
    }
    security_groups::admit_shared_group(cx, network);
    let (access, fargate) = (access::expand(cx), fargate::expand(cx, network));
    security_groups::stated_rules(cx).and(access).and(fargate)
}

/// The subnets of the control plane's interfaces. Unless the file chooses them, a live cluster keeps its own.
fn subnets(cx: &Planner<'_>, network: &Network) -> Result<Vec<PlacedSubnet>, Stop> {
    let vpc = cx.spec.vpc.clone().unwrap_or_default();
    let origin = FieldPath::of("vpc.controlPlaneSubnetIDs");
    let live = cx.cluster().filter(|_| vpc.control_plane_on_private_subnets.is_none());
    let chosen = match vpc.control_plane_subnet_ids.or(live.map(|live| live.spec.subnets.iter().cloned().collect())) {
        Some(ids) => ids
            .iter()
            .map(|id| network.subnet(cx, id, &origin))
            .collect::<Vec<_>>()
            .into_iter()
            .collect::<Result<_, _>>()?,
        None => {
            let zones = cx.ask(ListZones)?;
            let closed =
                |name: &str| zones.iter().any(|zone| zone.name == name && CLOSED_ZONE_IDS.contains(&zone.id.as_str()));
            let private_only = vpc.control_plane_on_private_subnets == Some(true);
            let usable =
                network.subnets.iter().filter(|subnet| !(closed(&subnet.zone) || private_only && subnet.public));
            usable.cloned().collect::<Vec<_>>()
        }
    };
    let zones: BTreeSet<&str> = chosen.iter().map(|subnet| subnet.zone.as_str()).collect();
    if zones.len() < 2 {
        let finding = Finding::error(
            Code::InvalidValue,
            format!("the control plane needs subnets in two zones that EKS runs in, and has {}", zones.len()),
        );
        let path = if network.owned { "availabilityZones" } else { "vpc.subnets" };
        return cx.refuse(finding.at(FieldPath::of(path)).remedy("add a subnet in another zone"));
    }
    Ok(chosen)
}

pub(crate) fn check_room_to_upgrade(cx: &Observed<'_>, subnets: &[PlacedSubnet]) {
    check_room(cx, subnets, FREE_TO_UPGRADE, "to upgrade the control plane");
}

fn check_room(cx: &Observed<'_>, subnets: &[PlacedSubnet], needed: u32, purpose: &str) {
    let describe = |subnet: &PlacedSubnet| {
        format!(
            "{} has {} free and needs {needed}",
            subnet.live_id.as_ref().unwrap_or(&subnet.name),
            subnet.free_addresses
        )
    };
    let short: Vec<String> = subnets.iter().filter(|subnet| subnet.free_addresses < needed).map(describe).collect();
    if !short.is_empty() {
        let finding =
            Finding::error(Code::AddressSpace, format!("there are too few addresses {purpose}: {}", short.join("; ")));
        cx.report(finding.at(FieldPath::of("metadata.version")).remedy(
            "free addresses by deleting leaked interfaces or lowering the CNI's warm targets, move pods to subnets of their own \
             (vpcCni.customNetworking), or set vpc.controlPlaneSubnetIDs",
        ));
    }
}

/// An IPv6 cluster's endpoint has both kinds of address (eks:VpcConfigRequest).
fn everywhere(ipv6: bool) -> BTreeSet<String> {
    [Route::ANYWHERE].into_iter().chain(ipv6.then_some(Route::ANYWHERE_IPV6)).map(str::to_owned).collect()
}

fn check_endpoint(cx: &Observed<'_>, wanted: &Cluster) {
    if let Some(range) = wanted.public_access_cidrs.iter().find(|range| range.contains(':') && !wanted.ipv6) {
        let finding = Finding::error(
            Code::ConflictingFields,
            format!("{range} is an IPv6 range, and an IPv4 cluster's endpoint takes none"),
        );
        cx.report(finding.at(FieldPath::of("vpc.publicAccessCIDRs")).remedy("remove it"));
    }
    let path = FieldPath::of("vpc.clusterEndpoints");
    if !wanted.public_access && !wanted.private_access {
        cx.report(
            Finding::error(Code::ConflictingFields, "the cluster would have no endpoint at all")
                .at(path)
                .remedy("turn on publicAccess or privateAccess"),
        );
    } else if wanted.public_access && !wanted.private_access && !wanted.public_access_cidrs.contains(Route::ANYWHERE) {
        let finding = Finding::warning(
            Code::EndpointUnreachable,
            "nodes reach the API through its public endpoint, which publicAccessCIDRs may close to them",
        );
        cx.report(
            finding.at(FieldPath::of("vpc.publicAccessCIDRs")).remedy("set vpc.clusterEndpoints.privateAccess: true"),
        );
    } else if !wanted.public_access && !cx.options.aws_only && cx.cluster().is_none_or(|live| live.spec.public_access) {
        let finding = Finding::warning(
            Code::EndpointUnreachable,
            "the endpoint will be private, and eksact needs it to read the network's settings back",
        );
        cx.report(finding.at(path).remedy("run from a network that reaches the VPC, or use --aws-only"));
    }
}
