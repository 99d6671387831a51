//! Fargate profiles and Auto Mode.

use eksact_model::spec::{AuthenticationMode, AutoModeConfig, ClusterConfig};
use eksact_model::{Code, FieldPath, Finding};

use super::{Checks, count, items};

pub(super) fn check(spec: &ClusterConfig, checks: &mut Checks) {
    fargate(spec, checks);
    if let Some(auto) = &spec.auto_mode_config {
        auto_mode(spec, auto, checks);
    }
}

/// Limits are those of eks:CreateFargateProfile.
fn fargate(spec: &ClusterConfig, checks: &mut Checks) {
    let profiles = || items(&spec.fargate_profiles, &FieldPath::of("fargateProfiles"));
    checks.unique("Fargate profile", profiles().map(|(profile, path)| (&profile.name, path.key("name"))));
    for (profile, path) in profiles() {
        let selectors = path.key("selectors");
        if profile.selectors.is_empty() {
            let finding = Finding::error(Code::InvalidValue, "a Fargate profile needs at least one selector")
                .at(selectors.clone());
            checks.add(finding.remedy("add one, such as `{namespace: default}`"));
        }
        checks.at_most(5, "selectors", profile.selectors.len(), selectors.clone());
        for (index, selector) in profile.selectors.iter().enumerate() {
            let labels = selector.labels.as_ref().map_or(0, |labels| labels.len());
            checks.at_most(5, "labels in this selector", labels, selectors.index(index).key("labels"));
        }
        checks.unique("subnet", items(&profile.subnets, &path.key("subnets")));
        checks.tags(spec, &profile.tags, &path.key("tags"));
    }
}

fn auto_mode(spec: &ClusterConfig, auto: &AutoModeConfig, checks: &mut Checks) {
    let path = FieldPath::of("autoModeConfig");
    let (has_role, has_boundary) = (auto.node_role_arn.is_some(), auto.permissions_boundary_arn.is_some());
    let fields = [("nodeRoleARN", has_role), ("permissionsBoundaryARN", has_boundary)];
    checks.exclusive(&path, &fields, "a boundary is only for a role that eksact creates");
    checks.unique("node pool", items(&auto.node_pools, &path.key("nodePools")));
    let mode = spec.access_config.as_ref().and_then(|access| access.authentication_mode);
    if auto.enabled != Some(true) {
        if has_role || has_boundary || count(&auto.node_pools) > 0 {
            let finding = Finding::error(Code::ConflictingFields, "Auto Mode has settings, and is not turned on")
                .at(path.key("enabled"));
            checks.add(finding.remedy("set `enabled: true`, or remove them"));
        }
    } else if mode == Some(AuthenticationMode::ConfigMap) {
        let finding = Finding::error(Code::ConflictingFields, "Auto Mode needs access entries")
            .at(FieldPath::of("accessConfig.authenticationMode"));
        checks.add(finding.at(path.key("enabled")).remedy("use `API_AND_CONFIG_MAP` or `API`"));
    } else if has_role && auto.node_pools.as_ref().is_some_and(Vec::is_empty) {
        let finding = Finding::error(
            Code::ConflictingFields,
            "`nodeRoleARN` is for the built-in node pools, and `nodePools` is empty",
        );
        checks.add(finding.at(path.key("nodeRoleARN")).at(path.key("nodePools")).remedy("remove one of them"));
    }
}
