//! Custom networking: the pods' own subnets, and their way out.

use eksact_model::kubernetes::ListObjects;
use eksact_model::resources::network::Subnet;
use eksact_model::resources::pods::cni::{ENI_CONFIG_API, ENI_CONFIG_KIND};
use eksact_model::spec::{ClusterConfig, CustomNetworking};
use eksact_model::{Code, FieldPath, Finding, Key, Tags};

use super::{stated, subnet_name};
use crate::resolved::cni::Cni;
use crate::resolved::cni::settings::{self, Settings};
use crate::resolved::groups::Groups;
use crate::resolved::network::{self, Network, PlacedSubnet, blocks, usable_addresses};
use crate::resources::address_space::{self, PodRange};
use crate::{Planner, Stop};

/// The start of the names of the pod subnets that we create.
pub(crate) const SUBNET_PREFIX: &str = "pods-";

fn range_path() -> FieldPath {
    FieldPath::of("vpcCni.customNetworking.cidr")
}

pub(super) fn section(spec: &ClusterConfig) -> Option<&CustomNetworking> {
    spec.vpc_cni.as_ref()?.custom_networking.as_ref()
}

pub(super) fn check(spec: &ClusterConfig) -> Option<Finding> {
    let cidr = section(spec)?.cidr?;
    let service = spec.kubernetes_network_config.as_ref().and_then(|network| network.service_ipv4_cidr);
    if let Some(service) = service.filter(|service| blocks::overlap(*service, cidr)) {
        return Some(blocks::refusal(cidr, &format!("it overlaps the Service range {service}"), &range_path()));
    }
    // A part of the VPC's own block may be free; only the plan can tell.
    let primary: Vec<_> =
        spec.vpc.as_ref().and_then(|vpc| vpc.cidr).filter(|vpc| !vpc.contains(&cidr)).into_iter().collect();
    Some(blocks::refusal(cidr, &blocks::obstacle(cidr, &primary)?, &range_path()))
}

/// The subnets that the add-on's ENIConfigs name. Those of `cidr` are planned here, and put into the settings.
pub(super) fn pod_subnets(
    cx: &mut Planner<'_>,
    network: &Network,
    settings: &mut Settings,
) -> Result<Vec<PlacedSubnet>, Stop> {
    if let Some((custom, cidr)) = section(cx.spec).and_then(|custom| Some((custom, custom.cidr?))) {
        let range = PodRange { cidr, prefix: SUBNET_PREFIX, tags: Tags::new(), is_extra: false, origin: range_path() };
        address_space::add_block(cx, network, ("pods", cidr), &range.origin)?;
        let subnets = range.split(cx, network)?;
        let by_zone = subnets.iter().map(|subnet| (&subnet.zone, &subnet.id));
        settings.set(settings::ENI_CONFIG, stated::eni_config(custom, &cx.scope.region, by_zone));
        return Ok(subnets);
    }
    if !settings.is_on(settings::CUSTOM_NETWORKING) {
        return Ok(Vec::new());
    }
    let find = |(name, config): (&String, &serde_json::Value)| {
        let origin = settings.origin(settings::ENI_CONFIG).key("subnets").key(name);
        let subnet = network.subnet(cx, config["id"].as_str().unwrap_or_default(), &origin)?;
        if is_by_zone(settings) && subnet.zone != *name {
            let finding = Finding::error(
                Code::UnsuitableResource,
                format!("subnet {} is in {}, not in {name}", subnet_name(&subnet), subnet.zone),
            );
            return cx.refuse(finding.at(origin).remedy("list each pod subnet under its own zone"));
        }
        Ok(subnet)
    };
    settings.eni_configs().map(find).collect::<Vec<_>>().into_iter().collect()
}

fn is_by_zone(settings: &Settings) -> bool {
    settings.text(settings::LABEL_DEF).is_some_and(|label| label.ends_with("kubernetes.io/zone"))
}

pub(super) fn expand(cx: &mut Planner<'_>, groups: &Groups<'_>, cni: &Cni) -> Result<(), Stop> {
    report_unused(cx, cni);
    check_way_out(cx, groups, cni);
    let mut linux = groups.listed.iter().filter(|group| !group.family.is_windows()).peekable();
    if !cni.mode().custom_networking || linux.peek().is_none() {
        return Ok(());
    }
    if cni.pod_subnets.is_empty() {
        if cx.spec.before_nodes.is_none() && cx.objects(ListObjects::all(ENI_CONFIG_API, ENI_CONFIG_KIND))?.is_empty() {
            let finding = Finding::warning(
                Code::RiskySetting,
                "custom networking is on with no ENIConfig in sight, and without one no node gets Ready",
            );
            let remedy = "use vpcCni.customNetworking, or apply your ENIConfigs under beforeNodes";
            cx.report(finding.at(cni.settings.origin(settings::CUSTOM_NETWORKING)).remedy(remedy));
        }
        return Ok(());
    }
    for group in linux.filter(|_| is_by_zone(&cni.settings)) {
        for subnet in group.subnets.iter().filter(|subnet| cni.pod_subnets.iter().all(|pods| pods.zone != subnet.zone))
        {
            let finding = Finding::error(
                Code::MissingField,
                format!("group {} has nodes in {}, where pods have no subnet", group.spec.name, subnet.zone),
            )
            .about(&group.spec.name);
            let finding = finding
                .at_labelled(group.path.clone(), "this group")
                .at_labelled(cni.settings.origin(settings::ENI_CONFIG), "the pods' subnets");
            cx.report(finding.remedy("give pods a subnet in that zone, or keep the group out of it"));
        }
    }
    Ok(())
}

/// A pod has no public address. Unless its node translates for it, only a NAT gateway or the like takes it out.
fn check_way_out(cx: &Planner<'_>, groups: &Groups<'_>, cni: &Cni) {
    // IPv6 is never translated, and a fully private cluster is meant to have no way out.
    if cni.ipv6 || network::is_private(cx) {
        return;
    }
    let (cause, who) = match (cni.settings.is_on(settings::EXTERNAL_SNAT), cni.settings.has_strict_pod_groups()) {
        (true, _) => (settings::EXTERNAL_SNAT, "with external SNAT, pods"),
        (false, true) => (settings::POD_ENI, "in strict mode, pods with security groups"),
        (false, false) => return,
    };
    for group in groups.listed.iter().filter(|group| !group.family.is_windows()) {
        let subnets: Vec<_> = if cni.mode().custom_networking {
            cni.pod_subnets_of(group).collect()
        } else {
            group.subnets.iter().collect()
        };
        let closed: Vec<_> =
            subnets.into_iter().filter(|subnet| subnet.public || !subnet.has_default_route).map(subnet_name).collect();
        if !closed.is_empty() {
            let message = format!(
                "{who} of group {} cannot reach the internet: there is no NAT route from {}",
                group.spec.name,
                closed.join(", ")
            );
            let remedy = "put them in private subnets that have one, as with privateNetworking: true";
            cx.report(
                Finding::warning(Code::NoRouteOut, message)
                    .about(&group.spec.name)
                    .at(cni.settings.origin(cause))
                    .remedy(remedy),
            );
        }
    }
}

/// Pod subnets that the settings no longer name.
fn report_unused(cx: &mut Planner<'_>, cni: &Cni) {
    let named = |settings: &Settings, id: &str| settings.eni_configs().any(|(_, config)| config["id"] == id);
    for live in cx.owned::<Subnet>() {
        let Some(name) = live.name().filter(|name| name.starts_with(SUBNET_PREFIX)) else { continue };
        if named(&cni.settings, &live.id)
            || cni.pod_subnets.iter().any(|subnet| subnet.live_id.as_ref() == Some(&live.id))
        {
            continue;
        }
        let in_use = named(&cni.before, &live.id) || live.observed.free_addresses < usable_addresses(live.spec.cidr);
        let kept_because = match (&cx.spec.vpc_cni, in_use) {
            (None, _) => Some("the file has no vpcCni section"),
            (_, true) => Some("nodes may still take addresses from it"),
            _ => None,
        };
        if cx.unlisted(&Key::of::<Subnet>(name), kept_because) {
            cx.remove(live).origin(&FieldPath::of("vpcCni"));
        }
    }
}
