//! What the control plane, its access entries, Fargate and Auto Mode may want for a file.

use eksact_model::Arn;
use eksact_model::permissions::Wants;
use eksact_model::resources::cluster::{AccessEntry, Cluster, FargateProfile, LogGroup};
use eksact_model::resources::iam::{PolicyAttachment, Role};
use eksact_model::resources::network::{Admission, IngressRule, SecurityGroup};
use eksact_model::spec::{AccessEntryType, ClusterConfig};

use super::role::{AUTO_MODE_POLICIES, CONTROLLER_POLICY};
use super::security_groups::admits_vpc_by_default;
use crate::resolved::cluster::may_have_access_entries;

pub(crate) fn may_want(spec: &ClusterConfig, wants: &mut Wants) {
    let (vpc, iam) = (spec.vpc.clone().unwrap_or_default(), spec.iam.clone().unwrap_or_default());
    let logging = spec.cloud_watch.as_ref().and_then(|logs| logs.cluster_logging.as_ref());
    let admits_ranges = vpc.extra_cidrs.is_some() || vpc.extra_ipv6_cidrs.is_some() || admits_vpc_by_default(spec);
    wants.kind_if::<Cluster>(true);
    wants.kind_if::<LogGroup>(logging.is_some_and(|logging| logging.log_retention_in_days.is_some()));
    wants.kind_if::<SecurityGroup>(admits_ranges || spec.remote_network_config.is_some());
    wants.kind_if::<IngressRule>(vpc.security_group_rules.is_some());
    wants.keeps_up::<SecurityGroup>();
    wants.kind_if::<Admission>(vpc.shared_node_security_group.is_some());

    wants.kind_if::<Role>(iam.service_role_arn.is_none());
    wants.setting_if(
        Role::BOUNDARY,
        iam.service_role_permissions_boundary.is_some() || iam.permissions_boundary.is_some(),
    );
    wants.passes(&iam.service_role_arn);
    attachments(spec, wants);

    encryption(spec, wants);
    access_entries(spec, wants);
    fargate(spec, wants);
    auto_mode(spec, wants);
}

/// A cluster role that eksact did not make gets the policies that the file's features need.
fn attachments(spec: &ClusterConfig, wants: &mut Wants) {
    let iam = spec.iam.clone().unwrap_or_default();
    if let Some(role) = &iam.service_role_arn {
        wants.kind_if::<PolicyAttachment>(true);
        return wants.uses_role("iam:AttachRolePolicy", role);
    }
    // The live cluster may have such a role, though the file does not name it.
    let has_windows = spec.groups().any(|group| group.spec.ami_family.is_some_and(|family| family.is_windows()));
    let controller =
        has_windows || wants.has_setting(Cluster::POD_INTERFACES) || iam.vpc_resource_controller_policy == Some(true);
    let auto_mode = spec.auto_mode_config.iter().flat_map(|_| AUTO_MODE_POLICIES);
    for policy in auto_mode.chain(controller.then_some(CONTROLLER_POLICY)) {
        wants.kind_if::<PolicyAttachment>(true);
        wants.attaches_to_any_role(policy);
    }
}

fn encryption(spec: &ClusterConfig, wants: &mut Wants) {
    let Some(encryption) = &spec.secrets_encryption else { return };
    wants.setting_if(Cluster::ENCRYPTION, true);
    // A grant is made on the key, which an alias does not name.
    if Arn::is_of_type(&encryption.key_arn, "key") {
        wants.uses("kms:DescribeKey", &encryption.key_arn);
        wants.uses("kms:CreateGrant", &encryption.key_arn);
    }
}

fn access_entries(spec: &ClusterConfig, wants: &mut Wants) {
    let Some(entries) = spec.access_config.as_ref().and_then(|access| access.access_entries.as_ref()) else { return };
    wants.kind_if::<AccessEntry>(may_have_access_entries(spec));
    wants.setting_if(AccessEntry::STATED, true);
    // The principal of a node's entry is passed (eks:CreateAccessEntry).
    let of_nodes = entries
        .iter()
        .filter(|entry| matches!(entry.entry_type, Some(AccessEntryType::Ec2Linux | AccessEntryType::Ec2Windows)));
    wants.passes(of_nodes.map(|entry| &entry.principal_arn));
}

fn fargate(spec: &ClusterConfig, wants: &mut Wants) {
    let profiles = spec.fargate_profiles.as_deref().unwrap_or_default();
    wants.kind_if::<FargateProfile>(!profiles.is_empty());
    wants.kind_if::<Role>(!profiles.is_empty());
    // An apply puts back the entry of a live profile, listed or not.
    wants.kind_if::<AccessEntry>(may_have_access_entries(spec));
    wants.passes(profiles.iter().flat_map(|profile| &profile.pod_execution_role_arn));
    if let Some(iam) = &spec.iam {
        wants.passes(&iam.fargate_pod_execution_role_arn);
        wants.setting_if(Role::BOUNDARY, iam.fargate_pod_execution_role_permissions_boundary.is_some());
    }
}

fn auto_mode(spec: &ClusterConfig, wants: &mut Wants) {
    let Some(auto_mode) = &spec.auto_mode_config else { return };
    wants.kind_if::<Role>(true);
    wants.setting_if(Role::BOUNDARY, auto_mode.permissions_boundary_arn.is_some());
    wants.kind_if::<AccessEntry>(may_have_access_entries(spec));
    wants.passes(&auto_mode.node_role_arn);
}
