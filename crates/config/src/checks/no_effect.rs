//! Fields that other fields leave with no effect. eksctl accepts them, and `eksctl --dry-run` prints some, so each gets a
//! note and is taken out. One that would protect something, such as `volumeEncrypted`, is still refused.

use eksact_model::spec::{ClusterConfig, NatMode, NodeGroup};
use eksact_model::{Code, FieldPath, Finding};

use super::{Checks, count};

const EXISTING_ROLE: &str = "the role exists already, and eksact does not edit it";
const EXISTING_VPC: &str = "the VPC exists already";

/// Takes fields out of one section, for one reason.
struct Section<'c> {
    checks: &'c mut Checks,
    path: FieldPath,
    why: &'static str,
}

impl Section<'_> {
    fn drop<T>(&mut self, name: &str, field: &mut Option<T>) -> &mut Self {
        if field.take().is_some() {
            let message = format!("`{name}` has no effect: {}", self.why);
            self.checks.add(Finding::note(Code::NoEffect, message).at(self.path.field(name)));
        }
        self
    }
}

impl Checks {
    fn within(&mut self, path: FieldPath, why: &'static str) -> Section<'_> {
        Section { checks: self, path, why }
    }
}

pub(super) fn take_out(spec: &mut ClusterConfig, checks: &mut Checks) {
    network(spec, checks);
    roles(spec, checks);
    for (key, list) in [("managedNodeGroups", &mut spec.managed_node_groups), ("nodeGroups", &mut spec.node_groups)] {
        for (index, entry) in list.iter_mut().flatten().enumerate() {
            group(entry, FieldPath::of(key).index(index), checks);
        }
    }
    let flags = spec.gitops.as_mut().and_then(|gitops| gitops.flux.as_mut()?.flags.as_mut());
    if let Some(flags) = flags {
        let mut section = checks.within(FieldPath::of("gitops.flux.flags"), "flux is always pointed at this cluster");
        section.drop("kubeconfig", &mut flags.remove("kubeconfig")).drop("context", &mut flags.remove("context"));
    }
}

fn network(spec: &mut ClusterConfig, checks: &mut Checks) {
    let is_private = spec.private_cluster.as_ref().is_some_and(|private| private.enabled == Some(true));
    if let Some(private) = spec.private_cluster.as_mut().filter(|_| !is_private) {
        let mut section = checks.within(FieldPath::of("privateCluster"), "it is not enabled; see `vpc.endpoints`");
        section
            .drop("additionalEndpointServices", &mut private.additional_endpoint_services.take_if(|it| !it.is_empty()));
        section.drop("skipEndpointCreation", &mut private.skip_endpoint_creation.take_if(|on| *on));
    }
    let (is_borrowed, has_subnets) = (spec.borrows_vpc(), spec.subnets().next().is_some());
    if is_borrowed && has_subnets {
        let mut section = checks.within(FieldPath::default(), "existing subnets have their zones");
        section.drop("availabilityZones", &mut spec.availability_zones);
    }
    let Some(vpc) = &mut spec.vpc else { return };
    if is_borrowed {
        let mut section = checks.within(FieldPath::of("vpc"), EXISTING_VPC);
        section.drop("autoAllocateIPv6", &mut vpc.auto_allocate_ipv6.take_if(|on| *on));
    }
    if is_borrowed || is_private {
        let why = if is_borrowed { EXISTING_VPC } else { "a fully private cluster has no NAT gateway" };
        let mut nat = vpc.nat.take_if(|nat| nat.gateway != Some(NatMode::Disable));
        checks.within(FieldPath::of("vpc"), why).drop("nat", &mut nat);
    }
}

fn roles(spec: &mut ClusterConfig, checks: &mut Checks) {
    for (index, addon) in spec.addons.iter_mut().flatten().enumerate() {
        if addon.service_account_role_arn.is_some() {
            let mut section = checks.within(FieldPath::of("addons").index(index), EXISTING_ROLE);
            section.drop("permissionsBoundary", &mut addon.permissions_boundary);
        }
    }
    for (index, entry) in spec.capabilities.iter_mut().flatten().enumerate().filter(|(_, it)| it.role_arn.is_some()) {
        checks
            .within(FieldPath::of("capabilities").index(index), EXISTING_ROLE)
            .drop("attachPolicyARNs", &mut entry.attach_policy_arns)
            .drop("attachPolicy", &mut entry.attach_policy)
            .drop("permissionsBoundary", &mut entry.permissions_boundary);
    }
    let Some(iam) = &mut spec.iam else { return };
    let mut section = checks.within(FieldPath::of("iam"), EXISTING_ROLE);
    if iam.service_role_arn.is_some() {
        section.drop("serviceRolePermissionsBoundary", &mut iam.service_role_permissions_boundary);
    }
    if iam.fargate_pod_execution_role_arn.is_some() {
        let boundary = &mut iam.fargate_pod_execution_role_permissions_boundary;
        section.drop("fargatePodExecutionRolePermissionsBoundary", boundary);
    }
    let accounts = iam.service_accounts.iter_mut().flatten().enumerate();
    for (index, account) in accounts.filter(|(_, account)| account.attach_role_arn.is_some()) {
        checks
            .within(FieldPath::of("iam.serviceAccounts").index(index), EXISTING_ROLE)
            .drop("attachPolicyARNs", &mut account.attach_policy_arns.take_if(|it| !it.is_empty()))
            .drop("attachPolicy", &mut account.attach_policy)
            .drop("wellKnownPolicies", &mut account.well_known_policies.take_if(|it| it.any()))
            .drop("permissionsBoundary", &mut account.permissions_boundary)
            .drop("roleName", &mut account.role_name)
            .drop("subjectPattern", &mut account.subject_pattern)
            .drop("tags", &mut account.tags.take_if(|it| !it.is_empty()));
    }
}

fn group(group: &mut NodeGroup, path: FieldPath, checks: &mut Checks) {
    let mixed = group.instances_distribution.as_ref().map_or(0, |mix| count(&mix.instance_types));
    if count(&group.instance_types) + mixed > 0 {
        checks.within(path.clone(), "the types are listed").drop("instanceSelector", &mut group.instance_selector);
    }
    if group.launch_template.is_none() {
        return;
    }
    // Switches that are off ask nothing of the template.
    for switch in [&mut group.disable_pod_imds, &mut group.efa_enabled, &mut group.volume_encrypted] {
        switch.take_if(|on| !*on);
    }
    group.ssh.take_if(|ssh| ssh.allow != Some(true) && ssh.enable_ssm != Some(true));
    checks
        .within(path, "eksact does not edit your launch template")
        .drop("disableIMDSv1", &mut group.disable_imds_v1.take_if(|on| !*on))
        .drop("ebsOptimized", &mut group.ebs_optimized)
        .drop("enableDetailedMonitoring", &mut group.enable_detailed_monitoring)
        .drop("volumeIOPS", &mut group.volume_iops)
        .drop("volumeName", &mut group.volume_name)
        .drop("volumeThroughput", &mut group.volume_throughput)
        .drop("volumeType", &mut group.volume_type);
}
