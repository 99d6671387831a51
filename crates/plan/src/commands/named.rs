//! Looking for what the file names, so that a mistyped ARN stops the plan and not a run that is half done.

use std::collections::{BTreeMap, BTreeSet};

use eksact_model::named::{Named, NamedKind};
use eksact_model::permissions::{Permission, Setting, Wants, When};
use eksact_model::resources::addons::Addon;
use eksact_model::resources::cluster::{Capability, Cluster, FargateProfile};
use eksact_model::resources::iam::{Role, name_in_arn};
use eksact_model::resources::identity::PodIdentityAssociation;
use eksact_model::spec::ClusterConfig;
use eksact_model::{Arn, Code, Facts, FieldPath, Finding, Resource, Unanswered, kind_of};
use serde_json::Value;

use crate::{Converge, Operation, Plan};

const OIDC: &str = "an OIDC provider";

const fn lookup(action: &'static [&'static str; 1]) -> Permission {
    Permission::to(When::Read, action).with(Setting(action[0])).perhaps()
}

/// The reads that a policy has only for the sake of these lookups. Each is its own setting.
pub(crate) const LOOKUPS: &[Permission] = &[
    lookup(&["iam:GetUser"]),
    lookup(&["eks:ListAccessPolicies"]),
    lookup(&["ec2:DescribeSnapshots"]),
    lookup(&["ec2:DescribeCapacityReservations"]),
    lookup(&["elasticloadbalancing:DescribeTargetGroups"]),
    lookup(&["kms:DescribeKey"]),
];

pub(crate) fn may_want(spec: &ClusterConfig, wants: &mut Wants) {
    let mut places = BTreeMap::new();
    note_places(serde_json::to_value(spec).unwrap_or_default(), FieldPath::default(), &mut places);
    for text in places.keys() {
        let action = match text {
            _ if Arn::is_of_type(text, "user") => "iam:GetUser",
            _ if Arn::is_of_type(text, "cluster-access-policy") => "eks:ListAccessPolicies",
            _ if Arn::is_of_type(text, "targetgroup") => "elasticloadbalancing:DescribeTargetGroups",
            _ if Arn::is_of_type(text, "key") => "kms:DescribeKey",
            _ if text.starts_with("snap-") => "ec2:DescribeSnapshots",
            _ if text.starts_with("cr-") => "ec2:DescribeCapacityReservations",
            _ => continue,
        };
        wants.setting_if(Setting(action), true);
        if action == "kms:DescribeKey" {
            wants.uses(action, text);
        }
    }
}

/// Only what a step newly relies on is looked for, so a plan with no changes asks nothing.
pub(super) fn check(plan: &mut Plan, spec: &ClusterConfig, facts: &Facts) {
    let writes = plan.steps.iter().filter_map(|step| match &step.operation {
        Operation::Converge(converge) => Some(converge),
        _ => None,
    });
    let writes: Vec<&Converge> = writes.collect();
    let required: BTreeSet<Named> =
        writes.iter().flat_map(|it| it.kind.newly_required(&it.wanted, it.live.as_ref())).collect();
    if required.is_empty() {
        return;
    }
    let roles = writes.iter().filter(|it| it.kind.info().name == Role::KIND.name);
    let own_roles: Vec<String> = roles.filter_map(|it| it.kind.natural_id(&it.wanted)).collect();
    let mut places = BTreeMap::new();
    note_places(serde_json::to_value(spec).unwrap_or_default(), FieldPath::default(), &mut places);

    let mut findings = Vec::new();
    for named in required {
        // IAM shows nothing of another account.
        let is_principal = matches!(named.kind, NamedKind::Role | NamedKind::User);
        let is_foreign = is_principal && Arn::account_of(&named.id).is_some_and(|account| account != plan.account);
        let is_own = named.kind == NamedKind::Role && own_roles.iter().any(|name| name == name_in_arn(&named.id));
        let Some(place) = places.get(&named.id).filter(|_| !is_foreign && !is_own) else { continue };
        let finding = match facts.ask(named.clone()) {
            Ok(true) if named.kind == NamedKind::Role => match distrust(&named.id, &writes, facts) {
                Some(finding) => finding,
                None => continue,
            },
            Ok(true) | Err(Unanswered::Pending) => continue,
            Ok(false) => {
                let message = format!("account {} has no {named}", plan.account);
                Finding::error(Code::NotFound, message).remedy("check its spelling and its region, or create it first")
            }
            Err(Unanswered::Unreadable(fault)) => {
                Finding::note(Code::NotChecked, format!("cannot check that there is the {named}: {fault}"))
                    .remedy(format!("the run goes on without the check, which needs {}", fault.action))
            }
        };
        findings.push(finding.about(&named.id).at(place.clone()));
    }
    plan.findings.extend(findings);
    plan.findings.sort_by_key(|finding| finding.severity);
}

/// What is wrong, if the role does not trust the service that a step hands it to.
fn distrust(arn: &str, writes: &[&Converge], facts: &Facts) -> Option<Finding> {
    let service_of = |write: &&Converge| {
        let is_at = |field: &str| write.wanted[field] == arn;
        match write.kind.info().name {
            kind if kind == Cluster::KIND.name && is_at("role") => Some("eks.amazonaws.com"),
            kind if kind == FargateProfile::KIND.name && is_at("role") => Some("eks-fargate-pods.amazonaws.com"),
            kind if kind == PodIdentityAssociation::KIND.name && is_at("role") => Some("pods.eks.amazonaws.com"),
            kind if kind == Capability::KIND.name && is_at("role") => Some(Capability::SERVICE),
            kind if kind == Addon::KIND.name && is_at("serviceAccountRole") => Some(OIDC),
            _ => None,
        }
    };
    let service = writes.iter().find_map(service_of)?;
    let role = &facts.get(kind_of::<Role>(), name_in_arn(arn)).ok()??.typed::<Role>()?.spec;
    let trusts = match service {
        OIDC => role.trusted_providers().next().is_some(),
        _ => role.trusted_services().any(|trusted| trusted.starts_with(service)),
    };
    let finding = Finding::error(Code::RoleLacksPermission, format!("the role {} does not trust {service}", role.name));
    (!trusts).then(|| finding.remedy("add that to its trust policy, or leave the role out to have one made"))
}

/// The first place of each piece of text in the file.
fn note_places(value: Value, path: FieldPath, places: &mut BTreeMap<String, FieldPath>) {
    match value {
        Value::String(text) => _ = places.entry(text).or_insert(path),
        Value::Array(items) => {
            items.into_iter().enumerate().for_each(|(index, item)| note_places(item, path.index(index), places));
        }
        Value::Object(fields) => fields.into_iter().for_each(|(key, it)| note_places(it, path.key(&key), places)),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}
