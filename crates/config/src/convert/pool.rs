//! MachinePools, with the AWSManagedMachinePool or AWSMachinePool of each.

use eksact_model::spec::ScalingProcess;
use eksact_model::{Code, Finding};

use super::manifest::{Kind, Manifest, Part};
use super::map_builder::MapBuilder;
use super::{Context, autoscaler, bootstrap, deployment, image, launch_template, minor_version, network, reference};
use crate::wording::normalized;
use crate::yaml::Node;

/// eksctl's `attachPolicyARNs` replaces these, where `roleAdditionalPolicies` adds to them.
const NODE_POLICIES: [&str; 3] =
    ["AmazonEKSWorkerNodePolicy", "AmazonEKS_CNI_Policy", "AmazonEC2ContainerRegistryReadOnly"];

const EFFECTS: [(&str, &str); 3] =
    [("no-schedule", "NoSchedule"), ("no-execute", "NoExecute"), ("prefer-no-schedule", "PreferNoSchedule")];

/// The objects that describe one node group.
pub(super) struct Pool<'a> {
    pub machines: Option<Part<'a>>,
    pub infrastructure: Part<'a>,
    pub bootstrap: Option<Part<'a>>,
}

impl<'a> Pool<'a> {
    /// What describes each instance. An AWSMachineTemplate has a launch template's fields in its own spec.
    pub fn launch_template(&self) -> Option<Part<'a>> {
        match self.infrastructure.manifest.kind {
            Kind::MachineTemplate => Some(self.infrastructure.clone()),
            _ => self.infrastructure.get("awsLaunchTemplate"),
        }
    }

    pub fn is_managed(&self) -> bool {
        self.infrastructure.manifest.kind == Kind::ManagedPool
    }
}

pub(super) fn translate_all(cx: &mut Context<'_>, file: &mut MapBuilder) {
    let mut pools = Vec::new();
    for machines in cx.all(Kind::MachinePool).map(Manifest::spec) {
        let reference = machines.get("template.spec.bootstrap.configRef");
        let bootstrap = reference.and_then(|reference| reference::follow(cx, &reference, reference::BOOTSTRAP));
        let reference = machines.get("template.spec.infrastructureRef").unwrap_or_else(|| machines.clone());
        match reference::follow(cx, &reference, &[Kind::ManagedPool, Kind::SelfManagedPool]) {
            Some(infrastructure) => pools.push(Pool { machines: Some(machines), infrastructure, bootstrap }),
            None => bootstrap.iter().chain([&machines]).for_each(|unread| drop(unread.take())),
        }
    }
    let alone = cx.all(Kind::ManagedPool).chain(cx.all(Kind::SelfManagedPool)).filter(|pool| !pool.is_used.get());
    pools.extend(alone.map(|pool| Pool { machines: None, infrastructure: pool.spec(), bootstrap: None }));

    let (managed, self_managed): (Vec<_>, Vec<_>) = pools.iter().partition(|pool| pool.is_managed());
    file.put_list("managedNodeGroups", managed.into_iter().map(|pool| translate(cx, pool)));
    let deployments = deployment::translate_all(cx);
    file.put_list("nodeGroups", self_managed.into_iter().map(|pool| translate(cx, pool)).chain(deployments));
}

fn translate(cx: &mut Context<'_>, pool: &Pool<'_>) -> Node {
    let spec = &pool.infrastructure;
    let mut group = MapBuilder::of(spec, &[("additionalTags", "tags")]);
    if pool.is_managed() {
        managed(cx, spec, &mut group);
    } else {
        self_managed(spec, &mut group);
    }
    let metadata = pool.machines.as_ref().and_then(|machines| machines.manifest.root().get("metadata"));
    let least = autoscaler::translate(cx, metadata.as_slice(), &mut group);
    let replicas = pool.machines.as_ref().and_then(|machines| machines.take_at("replicas"));
    let fallback = group.get("minSize").filter(|min| min.text() != Some("0")).cloned();
    group.put("desiredCapacity", replicas.or(least).or(fallback).unwrap_or_else(|| spec.scalar("1")));
    placement(cx, pool, &mut group);
    launch_template::translate(cx, pool, &mut group);
    image::translate(cx, pool, &mut group);
    bootstrap::translate(cx, pool, &mut group);
    if !pool.is_managed() {
        mix(spec, &mut group);
    }
    if let Some(version) = pool.machines.as_ref().and_then(|machines| machines.get("template.spec.version")) {
        own_version(cx, &version);
    }
    group.finish()
}

fn managed(cx: &mut Context<'_>, spec: &Part<'_>, group: &mut MapBuilder) {
    group.put("name", cx.eks_name(spec, "eksNodegroupName", 64));
    let same = ["instanceType", "labels", "updateConfig", "nodeRepairConfig"].map(|name| (name, name));
    group.copy(spec, &same);
    group.copy(
        spec,
        &[
            ("diskSize", "volumeSize"),
            ("scaling.minSize", "minSize"),
            ("scaling.maxSize", "maxSize"),
            ("roleName", "iam.instanceRoleARN"),
            ("rolePermissionsBoundary", "iam.instanceRolePermissionsBoundary"),
        ],
    );
    // Empty text is an omitted field.
    group.put("spot", cx.choice(spec.get("capacityType"), &[("onDemand", ""), ("spot", "true")]));
    let taints = spec.items("taints").into_iter().map(|taint| {
        let mut builder = MapBuilder::of(&taint, &[("key", "key"), ("value", "value")]);
        let effect = taint
            .get("effect")
            .map(|effect| cx.choice(Some(effect.clone()), &EFFECTS).unwrap_or_else(|| effect.scalar("NoSchedule")));
        builder.put("effect", effect);
        builder.finish()
    });
    group.put_list("taints", taints);

    let additional = spec.items("roleAdditionalPolicies");
    if !additional.is_empty() {
        let partition = eksact_model::Partition::of(&cx.region).name;
        let basic = NODE_POLICIES.map(|name| format!("arn:{partition}:iam::aws:policy/{name}"));
        let missing = basic.iter().filter(|arn| !additional.iter().any(|policy| policy.node.text() == Some(arn)));
        group.put_list(
            "iam.attachPolicyARNs",
            additional.iter().map(Part::take).chain(missing.map(|arn| spec.scalar(arn))),
        );
    }
    if let Some(remote) = spec.get("remoteAccess") {
        let fallback = || cx.control_plane.as_ref()?.take_at("sshKeyName");
        let sources = remote.items("sourceSecurityGroups");
        match remote.take_at("sshKeyName").or_else(fallback) {
            Some(key) => group.put("ssh.publicKeyName", key),
            None => return cx.refuse(&remote, "name a key pair in its `sshKeyName`"),
        }
        // With neither, Cluster API opens the port to the cluster security group alone, and that is open already.
        let is_open = remote.flag("public") == Some(true) || !sources.is_empty();
        group.put_text("ssh.allow", if is_open { "true" } else { "false" });
        let is_public = is_open && sources.is_empty();
        group.put_list("ssh.sourceCIDRs", is_public.then(|| remote.scalar("0.0.0.0/0")));
        group.put_list("ssh.sourceSecurityGroupIds", sources.iter().map(Part::take));
    }
}

fn self_managed(spec: &Part<'_>, group: &mut MapBuilder) {
    group.put_text("name", &spec.manifest.name.replace('.', "_"));
    for bound in ["minSize", "maxSize"] {
        group.put(bound, spec.take_at(bound).unwrap_or_else(|| spec.scalar("1")));
    }
    let all = spec.flag("suspendProcesses.all") == Some(true);
    let switches = spec.get("suspendProcesses.processes");
    let is_suspended = |process: &&ScalingProcess| {
        let own = switches.as_ref().and_then(|switches| {
            let entry =
                switches.node.entries().iter().find(|entry| normalized(&entry.key) == normalized(process.as_str()))?;
            switches.flag(&entry.key)
        });
        own.unwrap_or(all)
    };
    group.put_list(
        "asgSuspendProcesses",
        ScalingProcess::ALL.iter().filter(is_suspended).map(|p| spec.scalar(p.as_str())),
    );
}

/// A self-managed pool's types and Spot settings, which eksctl keeps together.
pub(super) fn mix(spec: &Part<'_>, group: &mut MapBuilder) {
    for name in ["onDemandBaseCapacity", "onDemandPercentageAboveBaseCapacity", "spotAllocationStrategy"] {
        group.put(
            &format!("instancesDistribution.{name}"),
            spec.take_at(&format!("mixedInstancesPolicy.instancesDistribution.{name}")),
        );
    }
    if spec.flag("capacityRebalance") == Some(true) {
        group.put_text("instancesDistribution.capacityRebalance", "true");
    }
    let overrides: Vec<_> =
        spec.items("mixedInstancesPolicy.overrides").iter().filter_map(|o| o.take_at("instanceType")).collect();
    if !overrides.is_empty() || group.get("instancesDistribution").is_some() {
        // Overrides replace the template's type.
        let own = group.remove("instanceType").filter(|_| overrides.is_empty());
        group.put_list("instancesDistribution.instanceTypes", overrides.into_iter().chain(own));
    }
}

/// As `Place` in cluster-api-provider-aws's `pkg/cloud/scope/shared.go`: subnets beat zones, and private is the default.
fn placement(cx: &mut Context<'_>, pool: &Pool<'_>, group: &mut MapBuilder) {
    let spec = &pool.infrastructure;
    let mut subnets = spec.items("subnetIDs");
    subnets.extend(spec.items("subnets").iter().filter_map(|subnet| subnet.get("id")));
    let domains = pool.machines.as_ref().and_then(|machines| machines.take_at("failureDomains"));
    let zones = spec.take_at("availabilityZones").filter(|zones| !zones.is_blank()).or(domains);
    let side = cx.choice(spec.get("availabilityZoneSubnetType"), &[("private", "true"), ("public", "false")]);
    if subnets.is_empty() {
        group.put("availabilityZones", zones);
        group.put("privateNetworking", side.unwrap_or_else(|| spec.scalar("true")));
    } else {
        if zones.is_some_and(|zones| !zones.is_blank()) {
            let note = format!("the zones of {} are left out: as in Cluster API, its subnets decide", spec.manifest);
            cx.report(Finding::note(Code::NotConverted, note), spec);
        }
        group.put_list("subnets", subnets.iter().map(Part::take));
        if subnets.iter().all(|subnet| subnet.text().and_then(|id| network::is_public(cx, id)) == Some(false)) {
            group.put_text("privateNetworking", "true");
        }
    }
}

/// A ClusterConfig has one version, the cluster's.
pub(super) fn own_version(cx: &mut Context<'_>, part: &Part<'_>) {
    let of_cluster = cx.cluster_version().and_then(|version| version.text()).and_then(minor_version);
    if of_cluster.is_some() && part.text().and_then(minor_version) == of_cluster {
        return;
    }
    if let Some(version) = cx.version(part) {
        let dropped =
            format!("the version {version} of {} is dropped: new nodes run the cluster's version", part.manifest);
        cx.report(Finding::warning(Code::NotConverted, dropped), part);
    }
}
