//! Pod networking: the VPC CNI, and all that must be in place before the first node.

mod budget;
mod capacity;
mod combinations;
mod custom;
mod early_role;
mod hand_edits;
mod images;
mod inherited;
mod install;
mod log_file;
mod merge;
mod plain;
mod prefixes;
mod reading;
mod security_groups;
mod stated;
mod wants;
mod windows;

use eksact_model::kubernetes::GetObject;
use eksact_model::resources::pods::cni::{config_map, daemon_set};
use eksact_model::spec::{ClusterConfig, IpFamily, NatMode};
use eksact_model::{Code, FieldPath, Finding, Key};

pub(crate) use custom::SUBNET_PREFIX;
use inherited::InForce;
pub(crate) use merge::is_of_section;
pub(crate) use prefixes::free_prefixes;
pub(crate) use reading::{section, set_by_hand};
use stated::Stated;
pub(crate) use wants::may_want;

use crate::resolved::addons::{self, VPC_CNI, defaults};
use crate::resolved::cluster;
use crate::resolved::cni::Cni;
use crate::resolved::cni::overrides::Overrides;
use crate::resolved::cni::settings::{self, Settings};
use crate::resolved::groups::{Group, Groups};
use crate::resolved::network::{Network, PlacedSubnet};
use crate::resources::addon;
use crate::{Kubernetes, PlanBuilder, Planner, Stop};

pub(crate) fn check(spec: &ClusterConfig) -> Vec<Finding> {
    let Stated { settings, conflicts: mut findings } = Stated::in_file(spec);
    findings.extend(addon::check(spec));
    let family = spec.kubernetes_network_config.as_ref().and_then(|network| network.ip_family);
    findings.extend(combinations::check(&settings, family == Some(IpFamily::Ipv6)));
    findings.extend(custom::check(spec));
    let no_nat = spec
        .vpc
        .as_ref()
        .filter(|vpc| !spec.borrows_vpc() && vpc.routes.is_none())
        .and_then(|vpc| vpc.nat.as_ref()?.gateway)
        == Some(NatMode::Disable);
    let private = spec.private_cluster.as_ref().is_some_and(|private| private.enabled == Some(true));
    if no_nat && !private && settings.is_on(settings::EXTERNAL_SNAT) {
        let finding =
            Finding::error(Code::ConflictingFields, "with external SNAT and no NAT gateway, pods have no way out");
        let finding = finding.at_labelled(settings.origin(settings::EXTERNAL_SNAT), "turned on here");
        findings.push(
            finding.at_labelled(FieldPath::of("vpc.nat.gateway"), "turned off here").remedy("remove one of the two"),
        );
    }
    let Some(section) = &spec.vpc_cni else { return findings };
    findings.extend(images::check(spec, &Overrides::stated(section, &settings)));
    if defaults::states_defaults_off(spec) == Some(true) && spec.addon(VPC_CNI).is_none() {
        findings.push(no_addon());
    }
    findings
}

fn no_addon() -> Finding {
    Finding::error(
        Code::ConflictingFields,
        "vpcCni configures the vpc-cni add-on, which the cluster lacks or disableDefaultAddons leaves out",
    )
    .at(FieldPath::of("vpcCni"))
    .remedy("list {name: vpc-cni} under addons, or remove vpcCni")
}

pub(crate) fn ask_early(cx: &Planner<'_>) {
    if cx.kubernetes() == Kubernetes::Up && (is_installed(cx) || cx.is_inherited()) {
        cx.ask_early(GetObject(daemon_set()));
        cx.ask_early(GetObject(config_map()));
    }
}

/// Whether the cluster has the vpc-cni add-on once the plan is applied. A live one is never removed.
fn is_installed(cx: &Planner<'_>) -> bool {
    addons::live(cx, VPC_CNI).is_some() || addons::wanted_names(cx).iter().any(|name| name == VPC_CNI)
}

pub(crate) fn resolve(cx: &mut Planner<'_>, network: &Network, groups: &Groups<'_>) -> Result<Cni, Stop> {
    let (windows, ipv6) = (windows::first_group(cx, groups), cluster::is_ipv6(cx));
    let in_force = InForce::read(cx)?;
    let plain = in_force.has_daemon_set && !is_installed(cx);
    if !is_installed(cx) && !plain {
        return if cx.spec.vpc_cni.is_some() {
            cx.refuse(if cx.is_inherited() { inherited::nothing_to_configure(cx) } else { no_addon() })
        } else {
            Ok(Cni { windows, ipv6, ..Cni::default() })
        };
    }
    let mut settings = merge::settings(cx);
    if plain && cx.spec.vpc_cni.is_none() {
        settings = in_force.applied.clone();
    }
    // The file alone has passed these checks, but it may clash with what stays live.
    for finding in combinations::check(&settings, ipv6).into_iter().filter(Finding::is_error) {
        cx.report(finding);
    }
    let found = in_force.complete(&mut settings);
    log_file::check(cx, &settings);
    if let Some(finding) = windows.as_ref().and_then(|group| windows::switch_on(&mut settings, group)) {
        cx.report(finding);
    }
    // The tags would also mark the interfaces of other managers' nodes as ours.
    if !cx.is_inherited() {
        merge::tag_interfaces(cx, &mut settings);
    }
    if ipv6 {
        settings.set(settings::PREFIXES, "true");
    }
    let mut overrides = match &cx.spec.vpc_cni {
        Some(section) => Overrides::stated(section, &settings),
        None => Overrides::in_force(cx.object(&daemon_set())?),
    };
    // The add-on's schema has none of these. The first is an override, and the others follow the cluster's IP family.
    let foreign = [settings::RP_FILTER, settings::IPV4, settings::IPV6, settings::INIT_IPV6];
    settings.0.retain(|path, setting| !(setting.of_section && foreign.contains(&path.as_str())));
    // Nor has it the proxy's variables. A plain DaemonSet has no schema, and takes them as it does any other.
    if plain {
        overrides.env.clear();
    } else {
        settings.0.retain(|path, setting| !(setting.of_section && settings::PROXY.contains(&path.as_str())));
    }
    let pod_subnets = custom::pod_subnets(cx, network, &mut settings)?;

    let live = addons::live(cx, VPC_CNI);
    let has_own_role = !plain && addon::has_own_role(cx, VPC_CNI)?;
    let mut before = live.map_or(in_force.applied, |live| Settings::from_values(&live.spec.configuration_values, None));
    before.0.extend(in_force.found.0);
    Ok(Cni { installed: true, plain, found, settings, before, overrides, pod_subnets, windows, ipv6, has_own_role })
}

pub(crate) fn expand(cx: &mut Planner<'_>, network: &Network, groups: &Groups<'_>, cni: &Cni) -> Result<(), Stop> {
    // These do not read each other's results, so each gets to ask its questions.
    let mut parts = Vec::new();
    if cni.installed {
        capacity::check(cx, groups, cni);
        budget::check_discovery(cx, network, cni);
        security_groups::check_types(cx, groups, cni);
        warn_of_unlisted_nodes(cx, groups, cni);
        parts.push(security_groups::check_groups(cx, network));
        parts.push(custom::expand(cx, groups, cni));
        if !cni.ipv6 {
            parts.push(prefixes::expand(cx, network, groups, cni));
        }
        parts.push(if cni.plain { plain::expand(cx, cni) } else { install::expand(cx, cni) });
    }
    if !cni.installed && !network.extra_pod_subnets.is_empty() && !cx.options.aws_only {
        let finding = Finding::error(
            Code::ConflictingFields,
            "only the VPC CNI uses vpc.extraPodCIDRs, and the cluster lacks it",
        );
        cx.report(finding.at(FieldPath::of("vpc.extraPodCIDRs")).remedy("add subnets under vpc.subnets instead"));
    }
    let has_own_cni = cx.spec.before_nodes.iter().flatten().next().is_some();
    for group in
        groups.listed.iter().filter(|it| it.size > 0 && !cni.installed && !has_own_cni && cx.cluster().is_none())
    {
        let finding = Finding::error(
            Code::NodesCutOff,
            format!("the nodes of {} would have no CNI, and never be Ready", group.spec.name),
        );
        cx.report(
            finding
                .about(&group.spec.name)
                .at(group.path.clone())
                .remedy("list vpc-cni under addons, or install a CNI under beforeNodes"),
        );
    }
    parts.push(budget::check(cx, network, groups, cni));
    parts.into_iter().collect()
}

/// What may need an object of `beforeNodes`, whose `last` step it follows.
pub(crate) fn expand_after_steps(cx: &mut Planner<'_>, cni: &Cni, last: &Key) -> Result<(), Stop> {
    let policies = security_groups::expand(cx, cni, last);
    policies.and(windows::expand(cx, cni, last))
}

fn warn_of_unlisted_nodes(cx: &PlanBuilder<'_>, groups: &Groups<'_>, cni: &Cni) {
    let unlisted = groups.unlisted.iter().filter(|group| !group.windows && group.size > 0).map(|group| &group.name);
    let is_never_rolled = |group: &&Group<'_>| group.spec.launch_template.is_some() || group.is_theirs();
    let templated = groups.listed.iter().filter(is_never_rolled).filter(|group| group.live_size > 0);
    let names: Vec<&str> = unlisted.chain(templated.map(|group| &group.spec.name)).map(String::as_str).collect();
    if cni.changes_for_nodes(cx) && !names.is_empty() {
        let finding = Finding::warning(
            Code::LeftUnchanged,
            format!("the nodes of {} keep the old pod network until they are replaced", names.join(", ")),
        );
        let remedy = "eksact rolls its own groups that the file lists and whose launch template it makes; replace the others yourself";
        cx.report(finding.at(FieldPath::of("vpcCni")).remedy(remedy));
    }
}

fn types_path(group: &Group<'_>) -> FieldPath {
    group.path.key(if group.spec.instance_types.is_some() { "instanceTypes" } else { "instanceType" })
}

fn subnet_name(subnet: &PlacedSubnet) -> String {
    match subnet.live_id.as_ref().filter(|id| **id != subnet.name) {
        Some(id) => format!("{} ({id})", subnet.name),
        None => subnet.name.clone(),
    }
}
