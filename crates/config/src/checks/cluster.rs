//! The control plane, its network, its add-ons and the steps before nodes.

use eksact_model::spec::{ClusterConfig, KubernetesVersion, Vpc};
use eksact_model::{Code, FieldPath, Finding};

use super::{Checks, count, items};

/// Extended support for 1.31 ended on 2026-11-26 ("Kubernetes version lifecycle" in the EKS User Guide).
pub(crate) const OLDEST_OFFERED: KubernetesVersion = KubernetesVersion::new(1, 32);

pub(super) fn check(spec: &ClusterConfig, checks: &mut Checks) {
    if let Some(version) = spec.metadata.version.filter(|version| *version < OLDEST_OFFERED) {
        let retired = Finding::warning(
            Code::Deprecated,
            format!("Kubernetes {version} is retired: EKS no longer creates clusters with it"),
        );
        checks.add(retired.at(FieldPath::of("metadata.version")).remedy(format!("use {OLDEST_OFFERED} or later")));
    }
    checks.tags(spec, &spec.metadata.tags, &FieldPath::of("metadata.tags"));

    let zones = FieldPath::of("availabilityZones");
    checks.unique("zone", items(&spec.availability_zones, &zones));
    if count(&spec.availability_zones) == 1 {
        let remedy = "add a zone; a node group's own `availabilityZones` keeps its nodes in one";
        checks.add(
            Finding::error(Code::InvalidValue, "EKS needs at least two availability zones").at(zones).remedy(remedy),
        );
    }
    if let Some(vpc) = &spec.vpc {
        endpoints(vpc, checks);
        control_plane_interfaces(vpc, checks);
    }

    let addons = || items(&spec.addons, &FieldPath::of("addons"));
    checks.unique("add-on", addons().map(|(addon, path)| (&addon.name, path.key("name"))));
    addons().for_each(|(addon, path)| checks.tags(spec, &addon.tags, &path.key("tags")));
    components(spec, checks);
}

fn components(spec: &ClusterConfig, checks: &mut Checks) {
    let ports = spec.kube_api_server_config.as_ref().and_then(|server| server.service_node_port_range.as_ref());
    if ports.and_then(|ports| ports.min_port.zip(ports.max_port)).is_some_and(|(min, max)| min > max) {
        let path = FieldPath::of("kubeAPIServerConfig.serviceNodePortRange");
        checks.add(
            Finding::error(Code::ConflictingFields, "`minPort` is more than `maxPort`")
                .at(path.key("minPort"))
                .at(path.key("maxPort")),
        );
    }
    let fit = spec.kube_scheduler_config.as_ref().and_then(|scheduler| scheduler.node_resources_fit.as_ref());
    if let Some(strategy) = fit.and_then(|fit| fit.scoring_strategy.as_ref()) {
        let resources = items(
            &strategy.resources,
            &FieldPath::of("kubeSchedulerConfig.nodeResourcesFit.scoringStrategy.resources"),
        );
        checks.unique("resource", resources.map(|(resource, path)| (&resource.name, path.key("name"))));
    }
}

fn endpoints(vpc: &Vpc, checks: &mut Checks) {
    let access = vpc.cluster_endpoints.clone().unwrap_or_default();
    let (section, ranges) = (FieldPath::of("vpc.clusterEndpoints"), FieldPath::of("vpc.publicAccessCIDRs"));
    if (access.public_access, access.private_access) == (Some(false), Some(false)) {
        let finding = Finding::error(
            Code::ConflictingFields,
            "with public and private access both off, nothing can reach the Kubernetes API",
        );
        checks.add(
            finding.at(section.key("publicAccess")).at(section.key("privateAccess")).remedy("turn one of them on"),
        );
    }
    checks.unique("range", items(&vpc.public_access_cidrs, &ranges));
    checks.at_most(40, "public access ranges", count(&vpc.public_access_cidrs), ranges);
}

fn control_plane_interfaces(vpc: &Vpc, checks: &mut Checks) {
    let (subnets, groups) =
        (FieldPath::of("vpc.controlPlaneSubnetIDs"), FieldPath::of("vpc.controlPlaneSecurityGroupIDs"));
    let fields = [
        ("controlPlaneSubnetIDs", count(&vpc.control_plane_subnet_ids) > 0),
        ("controlPlaneOnPrivateSubnets", vpc.control_plane_on_private_subnets == Some(true)),
    ];
    checks.exclusive(&FieldPath::of("vpc"), &fields, "each chooses the control plane's subnets");
    checks.unique("subnet", items(&vpc.control_plane_subnet_ids, &subnets));
    if count(&vpc.control_plane_subnet_ids) == 1 {
        checks.add(
            Finding::error(Code::InvalidValue, "the control plane needs at least two subnets")
                .at(subnets)
                .remedy("add one in another zone"),
        );
    }
    checks.unique("security group", items(&vpc.control_plane_security_group_ids, &groups));
    checks.at_most(5, "control plane security groups", count(&vpc.control_plane_security_group_ids), groups);
}
