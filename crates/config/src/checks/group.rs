//! Node groups.

use eksact_model::spec::{AmiFamily, ClusterConfig, ListedGroup, NodeGroup, NodeIam, SpotAllocationStrategy};
use eksact_model::{Code, FieldPath, Finding};
use serde_json::Value;

use super::{Checks, count, items, volume};
use crate::wording::quote;

/// Fields that only a launch template of eksact's own can carry to the nodes.
const IN_LAUNCH_TEMPLATE: &[&str] = &[
    "additionalVolumes",
    "ami",
    "bottlerocket",
    "capacityReservation",
    "disableIMDSv1",
    "disablePodIMDS",
    "ebsOptimized",
    "efaEnabled",
    "enableDetailedMonitoring",
    "instanceMarketOptions",
    "instanceName",
    "instancePrefix",
    "kubeletExtraArgs",
    "kubeletExtraConfig",
    "maxPodsPerNode",
    "overrideBootstrapCommand",
    "placement",
    "preBootstrapCommands",
    "securityGroups",
    "ssh",
    "volumeEncrypted",
    "volumeIOPS",
    "volumeKmsKeyID",
    "volumeName",
    "volumeSize",
    "volumeThroughput",
    "volumeType",
];

pub(super) fn check(spec: &ClusterConfig, checks: &mut Checks) {
    checks.unique("node group name", spec.groups().map(|group| (&group.spec.name, group.path.key("name"))));
    // IAM does not tell names apart by case. Groups that spell a name alike share the role.
    let mut roles: Vec<_> = (spec.groups())
        .filter_map(|it| {
            Some((it.spec.iam.as_ref()?.instance_role_name.as_ref()?, it.path.field("iam.instanceRoleName")))
        })
        .collect();
    roles.sort_by_key(|(name, _)| *name);
    roles.dedup_by_key(|(name, _)| *name);
    checks.unique("role name", roles.into_iter().map(|(name, path)| (name.to_lowercase(), path)));
    for ListedGroup { spec: group, managed, path } in spec.groups() {
        sizes(group, managed, &path, checks);
        instance_types(group, &path, checks);
        purchase(group, &path, checks);
        image(spec, group, &path, checks);
        network(group, &path, checks);
        upkeep(group, &path, checks);
        own_launch_template(group, &path, checks);
        volume::check(group, &path, checks);
        group.iam.iter().for_each(|iam| role(iam, &path.key("iam"), checks));
        checks.tags(spec, &group.tags, &path.key("tags"));
        if managed {
            checks.at_most(50, "taints", count(&group.taints), path.key("taints"));
        }
    }
}

fn sizes(group: &NodeGroup, managed: bool, path: &FieldPath, checks: &mut Checks) {
    let (min, desired, max) =
        (("minSize", group.min_size), ("desiredCapacity", group.desired_capacity), ("maxSize", group.max_size));
    let out_of_order = [(min, max), (min, desired), (desired, max)]
        .into_iter()
        .find_map(|((low, a), (high, b))| a.zip(b).filter(|(a, b)| a > b).map(|(a, b)| (low, a, high, b)));
    if let Some((low, a, high, b)) = out_of_order {
        let finding =
            Finding::error(Code::ConflictingFields, format!("`{low}` is {a}, which is more than the `{high}` of {b}"));
        checks.add(finding.at(path.key(low)).at(path.key(high)).remedy("keep minSize <= desiredCapacity <= maxSize"));
    } else if managed && group.max_size == Some(0) {
        // eks:NodegroupScalingConfig
        let finding = Finding::error(Code::InvalidValue, "a managed group's `maxSize` must be at least 1")
            .at(path.key("maxSize"));
        checks.add(finding.remedy("for no nodes, set `minSize` and `desiredCapacity` to 0"));
    }
}

fn instance_types(group: &NodeGroup, path: &FieldPath, checks: &mut Checks) {
    let mixed = group.instances_distribution.as_ref().map_or(&None, |mix| &mix.instance_types);
    let fields = [
        ("instanceType", group.instance_type.is_some()),
        ("instanceTypes", count(&group.instance_types) > 0),
        ("instancesDistribution.instanceTypes", count(mixed) > 0),
        ("instanceSelector", group.instance_selector.is_some()),
    ];
    checks.exclusive(path, &fields, "each chooses the instance types");
    for (field, types, most) in
        [("instanceTypes", &group.instance_types, 20), ("instancesDistribution.instanceTypes", mixed, 40)]
    {
        checks.unique("instance type", items(types, &path.field(field)));
        checks.at_most(most, "instance types", count(types), path.field(field));
    }
    if group.instances_distribution.is_some() && count(mixed) == 0 && group.instance_selector.is_none() {
        let finding = Finding::error(Code::MissingField, "`instancesDistribution` needs `instanceTypes`");
        checks.add(
            finding
                .at(path.field("instancesDistribution.instanceTypes"))
                .remedy("list them, or add an `instanceSelector`"),
        );
    }
    if group.instance_type.as_deref() == Some("mixed") {
        let finding = Finding::error(
            Code::ConflictingFields,
            "`instanceType: mixed` goes with a self-managed group's `instancesDistribution`",
        );
        checks.add(finding.at(path.key("instanceType")).remedy("name a type, such as `m5.large`"));
    }
    let unreadable = group.instance_selector.as_ref().filter(|selector| selector.memory_mib().is_none());
    if let Some(memory) = unreadable.and_then(|selector| selector.memory.as_ref()) {
        let finding = Finding::error(Code::InvalidValue, format!("{} is not an amount of memory", quote(memory)));
        checks.add(finding.at(path.field("instanceSelector.memory")).remedy("write it as in `4GiB` or `512MiB`"));
    }
}

fn purchase(group: &NodeGroup, path: &FieldPath, checks: &mut Checks) {
    if let Some(mix) = &group.instances_distribution {
        let is_other =
            mix.spot_allocation_strategy.is_some_and(|strategy| strategy != SpotAllocationStrategy::LowestPrice);
        let fields = [("spotAllocationStrategy", is_other), ("spotInstancePools", mix.spot_instance_pools.is_some())];
        checks.exclusive(&path.key("instancesDistribution"), &fields, "only `lowest-price` has pools");
    }
    let reservation = group.capacity_reservation.clone().unwrap_or_default();
    let target = reservation.capacity_reservation_target;
    let fields = [
        ("capacityReservationPreference", reservation.capacity_reservation_preference.is_some()),
        (
            "capacityReservationTarget.capacityReservationID",
            target.as_ref().is_some_and(|t| t.capacity_reservation_id.is_some()),
        ),
        (
            "capacityReservationTarget.capacityReservationResourceGroupARN",
            target.as_ref().is_some_and(|t| t.capacity_reservation_resource_group_arn.is_some()),
        ),
    ];
    checks.exclusive(&path.key("capacityReservation"), &fields, "each chooses the reservation");
    let fields =
        [("capacityReservation.capacityReservationTarget", target.is_some()), ("spot", group.spot == Some(true))];
    checks.exclusive(path, &fields, "reserved capacity is not Spot");
    if group.instance_market_options.is_some() && target.is_none() {
        let finding =
            Finding::error(Code::MissingField, "a Capacity Block must be named").at(path.key("instanceMarketOptions"));
        checks.add(finding.remedy("set `capacityReservation.capacityReservationTarget`"));
    }
}

fn image(spec: &ClusterConfig, group: &NodeGroup, path: &FieldPath, checks: &mut Checks) {
    let is_custom = group.custom_ami().is_some();
    checks.exclusive(
        path,
        &[("ami", is_custom), ("releaseVersion", group.release_version.is_some())],
        "each chooses the image",
    );
    if is_custom && group.ami_family.is_none() {
        let finding = Finding::error(Code::MissingField, "a group with its own `ami` must state its `amiFamily`")
            .at(path.key("amiFamily"));
        checks.add(finding.remedy("add it: the family decides how a node is told to join"));
    }
    if !is_custom && group.ami_family == Some(AmiFamily::AmazonLinux2) && spec.metadata.version.is_none() {
        let finding = Finding::warning(
            Code::Deprecated,
            "AmazonLinux2 has no images for Kubernetes 1.33 or later, and the file states no version",
        );
        checks.add(finding.at(path.key("amiFamily")).remedy("use AmazonLinux2023, or set `metadata.version`"));
    }
}

fn network(group: &NodeGroup, path: &FieldPath, checks: &mut Checks) {
    let fields = [
        ("subnets", count(&group.subnets) > 0),
        ("availabilityZones", count(&group.availability_zones) > 0),
        ("localZones", count(&group.local_zones) > 0),
    ];
    checks.exclusive(path, &fields, "each says where the nodes go");
    checks.unique("subnet", items(&group.subnets, &path.key("subnets")));
    checks.unique("zone", items(&group.availability_zones, &path.key("availabilityZones")));
    checks.unique("target group", items(&group.target_group_arns, &path.key("targetGroupARNs")));
    if let Some(groups) = &group.security_groups {
        checks.unique("security group", items(&groups.attach_ids, &path.field("securityGroups.attachIDs")));
    }
    if let Some(ssh) = &group.ssh {
        let fields = [
            ("publicKey", ssh.public_key.is_some()),
            ("publicKeyName", ssh.public_key_name.is_some()),
            ("publicKeyPath", ssh.public_key_path.is_some()),
        ];
        checks.exclusive(&path.key("ssh"), &fields, "a node has one key");
        checks.unique("range", items(&ssh.source_cidrs, &path.field("ssh.sourceCIDRs")));
    }
}

fn upkeep(group: &NodeGroup, path: &FieldPath, checks: &mut Checks) {
    let update = group.update_config.clone().unwrap_or_default();
    let repair = group.node_repair_config.clone().unwrap_or_default();
    let mut one_of = |section: &str, number: (&str, Option<u32>), share: (&str, Option<u32>)| {
        let fields = [number, share].map(|(name, value)| (name, value.is_some()));
        checks.exclusive(&path.key(section), &fields, "they are two forms of one limit");
    };
    one_of(
        "updateConfig",
        ("maxUnavailable", update.max_unavailable),
        ("maxUnavailablePercentage", update.max_unavailable_percentage),
    );
    one_of(
        "nodeRepairConfig",
        ("maxUnhealthyNodeThresholdCount", repair.max_unhealthy_node_threshold_count),
        ("maxUnhealthyNodeThresholdPercentage", repair.max_unhealthy_node_threshold_percentage),
    );
    one_of(
        "nodeRepairConfig",
        ("maxParallelNodesRepairedCount", repair.max_parallel_nodes_repaired_count),
        ("maxParallelNodesRepairedPercentage", repair.max_parallel_nodes_repaired_percentage),
    );
}

fn own_launch_template(group: &NodeGroup, path: &FieldPath, checks: &mut Checks) {
    if group.launch_template.is_none() {
        return;
    }
    let given = serde_json::to_value(group).unwrap_or(Value::Null);
    let others = IN_LAUNCH_TEMPLATE.iter().map(|field| (*field, given.get(field).is_some()));
    let fields: Vec<_> = std::iter::once(("launchTemplate", true)).chain(others).collect();
    checks.exclusive(path, &fields, "eksact does not edit your template, so the setting belongs in it");
}

fn role(iam: &NodeIam, path: &FieldPath, checks: &mut Checks) {
    checks.unique("policy", items(&iam.attach_policy_arns, &path.key("attachPolicyARNs")));
    let existing = match iam {
        NodeIam { instance_role_arn: Some(_), .. } => "instanceRoleARN",
        NodeIam { instance_profile_arn: Some(_), .. } => "instanceProfileARN",
        _ => return,
    };
    let addon_policies = serde_json::to_value(&iam.with_addon_policies).unwrap_or(Value::Null);
    let fields = [
        (existing, true),
        ("instanceRoleName", iam.instance_role_name.is_some()),
        ("instanceRolePermissionsBoundary", iam.instance_role_permissions_boundary.is_some()),
        ("attachPolicy", iam.attach_policy.is_some()),
        ("attachPolicyARNs", count(&iam.attach_policy_arns) > 0),
        (
            "withAddonPolicies",
            addon_policies.as_object().is_some_and(|switches| switches.values().any(|on| on == true)),
        ),
    ];
    checks.exclusive(path, &fields, "eksact does not edit an existing role");
}
