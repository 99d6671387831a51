//! Access entries, by the rules of eks:CreateAccessEntry and eks:AssociateAccessPolicy.

use eksact_model::spec::{
    AccessEntry, AccessEntryType, AccessPolicy, AccessScopeType, AuthenticationMode, ClusterConfig,
};
use eksact_model::{Arn, Code, FieldPath, Finding};

use super::{Checks, count, items};
use crate::wording::quote;

pub(super) fn check(spec: &ClusterConfig, checks: &mut Checks) {
    let Some(access) = &spec.access_config else { return };
    let section = FieldPath::of("accessConfig");
    let entries = || items(&access.access_entries, &section.key("accessEntries"));
    if access.authentication_mode == Some(AuthenticationMode::ConfigMap) && count(&access.access_entries) > 0 {
        let finding = Finding::error(
            Code::ConflictingFields,
            "a cluster whose `authenticationMode` is `CONFIG_MAP` has no access entries",
        );
        let finding = finding.at(section.key("authenticationMode")).at(section.key("accessEntries"));
        checks.add(finding.remedy("use `API_AND_CONFIG_MAP` or `API`"));
    }
    checks.unique("principal", entries().map(|(entry, path)| (&entry.principal_arn, path.key("principalARN"))));
    for (entry, path) in entries() {
        if Arn::parse(&entry.principal_arn).is_some_and(Arn::is_service_linked_role) {
            checks.add(
                Finding::error(Code::InvalidValue, "a service-linked role cannot have an access entry")
                    .at(path.key("principalARN")),
            );
        }
        match entry.entry_type {
            None | Some(AccessEntryType::Standard) => groups(entry, &path, checks),
            Some(node_type) => node_entry(entry, node_type, &path, checks),
        }
        policies(&entry.access_policies, &path, checks);
    }
}

fn groups(entry: &AccessEntry, path: &FieldPath, checks: &mut Checks) {
    let groups = || items(&entry.kubernetes_groups, &path.key("kubernetesGroups"));
    checks.unique("group", groups());
    for (group, path) in groups().filter(|(group, _)| group.starts_with("system:")) {
        let finding = Finding::error(
            Code::InvalidValue,
            format!("EKS does not let an access entry join the group {}", quote(group)),
        );
        checks.add(finding.at(path).remedy("grant an access policy, such as AmazonEKSClusterAdminPolicy"));
    }
}

fn node_entry(entry: &AccessEntry, node_type: AccessEntryType, path: &FieldPath, checks: &mut Checks) {
    // Auto Mode's nodes, of type EC2, get their permissions from a policy.
    let takes_policies = node_type == AccessEntryType::Ec2;
    let fields = [
        ("kubernetesGroups", count(&entry.kubernetes_groups) > 0),
        ("kubernetesUsername", entry.kubernetes_username.is_some()),
        ("accessPolicies", count(&entry.access_policies) > 0 && !takes_policies),
    ];
    for (field, _) in fields.into_iter().filter(|(_, is_given)| *is_given) {
        let finding =
            Finding::error(Code::ConflictingFields, format!("an access entry of type {node_type} takes no `{field}`"));
        checks
            .add(finding.at(path.key(field)).at(path.key("type")).remedy("remove it; EKS gives nodes what they need"));
    }
    if !Arn::is_of_type(&entry.principal_arn, "role") {
        let finding =
            Finding::error(Code::InvalidValue, format!("an access entry of type {node_type} must be for an IAM role"));
        checks.add(finding.at(path.key("principalARN")).at(path.key("type")).remedy("name the nodes' role"));
    }
}

pub(super) fn policies(list: &Option<Vec<AccessPolicy>>, path: &FieldPath, checks: &mut Checks) {
    let policies = || items(list, &path.key("accessPolicies"));
    checks.unique("access policy", policies().map(|(policy, path)| (&policy.policy_arn, path.key("policyARN"))));
    for (policy, path) in policies() {
        let (message, remedy) = match (policy.access_scope.scope_type, count(&policy.access_scope.namespaces)) {
            (AccessScopeType::Namespace, 0) => ("a scope of type `namespace` needs `namespaces`", "list them"),
            (AccessScopeType::Cluster, 1..) => {
                ("a scope of type `cluster` takes no `namespaces`", "use `type: namespace`")
            }
            _ => continue,
        };
        checks.add(Finding::error(Code::MissingField, message).at(path.field("accessScope.namespaces")).remedy(remedy));
    }
}
