//! Subnets, Local Zones, IPv6, fully private clusters and the user's own security groups.

use eksact_model::spec::{ClusterConfig, IpFamily, PrivateCluster, Vpc};
use eksact_model::{Code, FieldPath, Finding};
use ipnet::Ipv4Net;

use super::{Checks, count, items};

pub(super) fn check(spec: &ClusterConfig, checks: &mut Checks) {
    let (vpc, path) = (spec.vpc.clone().unwrap_or_default(), FieldPath::of("vpc"));
    checks.unique("range", items(&vpc.extra_cidrs, &path.key("extraCIDRs")));
    checks.unique("range", items(&vpc.extra_ipv6_cidrs, &path.key("extraIPv6CIDRs")));
    if vpc.manage_shared_node_security_group_rules == Some(false) && vpc.shared_node_security_group.is_none() {
        let finding = Finding::error(
            Code::ConflictingFields,
            "`manageSharedNodeSecurityGroupRules` can be off only for a group of your own",
        );
        let finding =
            finding.at(path.key("manageSharedNodeSecurityGroupRules")).at(path.key("sharedNodeSecurityGroup"));
        checks.add(finding.remedy("set `sharedNodeSecurityGroup`"));
    }
    ipv6(spec, &vpc, checks);
    subnets(spec, checks);
    local_zones(spec, checks);
    if let Some(private) = &spec.private_cluster {
        private_cluster(private, &vpc, checks);
    }
}

fn subnets(spec: &ClusterConfig, checks: &mut Checks) {
    let is_borrowed = spec.borrows_vpc();
    let mut blocks: Vec<(Ipv4Net, FieldPath)> = Vec::new();
    for entry in spec.subnets() {
        let (subnet, path) = (entry.subnet, &entry.path);
        let is_marked = subnet.create == Some(true);
        checks.exclusive(path, &[("id", subnet.id.is_some()), ("create", is_marked)], "a subnet with an ID exists");
        checks.tags(spec, &subnet.tags, &path.key("tags"));
        if is_borrowed && !is_marked {
            let fields = [("id", subnet.id.is_some()), ("tags", subnet.tags.is_some())];
            checks.exclusive(path, &fields, "eksact does not edit an existing subnet");
            continue;
        }
        let lacks_zone = entry.zone(&spec.metadata.region).is_none().then_some("az");
        for field in lacks_zone.into_iter().chain((is_marked && subnet.cidr.is_none()).then_some("cidr")) {
            let finding =
                Finding::error(Code::MissingField, format!("a subnet that eksact creates needs its `{field}`"));
            checks.add(finding.at(path.clone()).remedy("add it; for an existing subnet, give its `id` or `vpc.id`"));
        }
        blocks.extend(subnet.cidr.map(|cidr| (cidr, path.key("cidr"))));
    }
    let vpc = spec.vpc.clone().unwrap_or_default();
    let of_pods = items(&vpc.extra_pod_cidrs, &FieldPath::of("vpc.extraPodCIDRs"));
    blocks.extend(of_pods.map(|(cidr, path)| (*cidr, path)));
    checks.apart(&blocks);
    let secondary = items(&vpc.secondary_cidrs, &FieldPath::of("vpc.secondaryCIDRs"));
    checks.apart(&secondary.map(|(cidr, path)| (*cidr, path)).collect::<Vec<_>>());
}

/// The limits are eksctl's (pkg/apis/eksctl.io/v1alpha5/validation.go).
fn local_zones(spec: &ClusterConfig, checks: &mut Checks) {
    checks.unique("zone", items(&spec.local_zones, &FieldPath::of("localZones")));
    let family = spec.kubernetes_network_config.as_ref().and_then(|network| network.ip_family);
    let is_private = spec.private_cluster.as_ref().is_some_and(|private| private.enabled == Some(true));
    let obstacles = [
        ("vpc", spec.borrows_vpc(), "only a VPC that eksact creates gets subnets there; name your own by their IDs"),
        ("kubernetesNetworkConfig.ipFamily", family == Some(IpFamily::Ipv6), "Local Zones are for IPv4 clusters"),
        ("privateCluster", is_private, "Local Zones have no VPC endpoints"),
    ];
    for (field, is_given, why) in obstacles {
        checks.exclusive(
            &FieldPath::default(),
            &[("localZones", count(&spec.local_zones) > 0), (field, is_given)],
            why,
        );
    }
}

fn ipv6(spec: &ClusterConfig, vpc: &Vpc, checks: &mut Checks) {
    let (network, path) =
        (spec.kubernetes_network_config.clone().unwrap_or_default(), FieldPath::of("kubernetesNetworkConfig"));
    let other_range = match network.ip_family {
        Some(IpFamily::Ipv6) => network.service_ipv4_cidr.map(|_| "serviceIPv4CIDR"),
        Some(IpFamily::Ipv4) => network.service_ipv6_cidr.map(|_| "serviceIPv6CIDR"),
        None => None,
    };
    if let Some(field) = other_range {
        let finding = Finding::error(Code::ConflictingFields, format!("`{field}` is not of the cluster's `ipFamily`"));
        checks.add(finding.at(path.key(field)).at(path.key("ipFamily")).remedy("remove it"));
    }
    let path = FieldPath::of("vpc");
    if vpc.ipv6_cidr.is_some() != vpc.ipv6_pool.is_some() {
        let finding = Finding::error(Code::MissingField, "`ipv6Cidr` and `ipv6Pool` go together")
            .at(path.key("ipv6Cidr"))
            .at(path.key("ipv6Pool"));
        checks.add(finding.remedy("set both, or neither"));
    }
    let fields = [("autoAllocateIPv6", vpc.auto_allocate_ipv6 == Some(true)), ("ipv6Pool", vpc.ipv6_pool.is_some())];
    checks.exclusive(&path, &fields, "each says where the IPv6 range comes from");
}

fn private_cluster(private: &PrivateCluster, vpc: &Vpc, checks: &mut Checks) {
    let path = FieldPath::of("privateCluster");
    let (skips, adds) =
        (private.skip_endpoint_creation == Some(true), count(&private.additional_endpoint_services) > 0);
    checks.unique("service", items(&private.additional_endpoint_services, &path.key("additionalEndpointServices")));
    checks.exclusive(
        &path,
        &[("skipEndpointCreation", skips), ("additionalEndpointServices", adds)],
        "one creates endpoints, and the other none",
    );
    if private.enabled == Some(true)
        && vpc.cluster_endpoints.as_ref().is_some_and(|endpoints| endpoints.private_access == Some(false))
    {
        let finding = Finding::error(Code::ConflictingFields, "a private cluster's nodes need the private endpoint");
        checks.add(
            finding
                .at(FieldPath::of("vpc.clusterEndpoints.privateAccess"))
                .at(path.key("enabled"))
                .remedy("remove `privateAccess`"),
        );
    }
}
