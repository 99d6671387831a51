//! Permissions that a call needs beside its own.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Reference, Target, members, requested_tags, texts};
use crate::cloud::Cloud;
use crate::iam::Access;
use crate::{ec2, eks, roles_anywhere};

/// Parameters that hand a role to EKS.
const PASSED_ROLES: [&str; 5] = ["roleArn", "nodeRole", "nodeRoleArn", "serviceAccountRoleArn", "podExecutionRoleArn"];

/// The first call of each makes the service's own role, as the caller.
const SERVICE_LINKED: [(&str, &str); 5] = [
    ("autoscaling:CreateAutoScalingGroup", "autoscaling.amazonaws.com"),
    ("eks:CreateCluster", "eks.amazonaws.com"),
    ("eks:CreateFargateProfile", "eks-fargate.amazonaws.com"),
    ("eks:CreateNodegroup", "eks-nodegroup.amazonaws.com"),
    ("rolesanywhere:CreateTrustAnchor", roles_anywhere::SERVICE),
];

/// Actions that are only ever needed this way, and are no operation.
pub const WITHOUT_OPERATION: [&str; 3] = ["iam:PassRole", LOG_DELIVERY[0], LOG_DELIVERY[1]];

const LOG_DELIVERY: [&str; 2] = ["logs:CreateLogDelivery", "logs:DeleteLogDelivery"];

fn on(action: &str, targets: &[Target]) -> Vec<Access> {
    Reference::of(action).accesses(targets, &BTreeMap::new())
}

pub fn of(cloud: &Cloud, action: &str, given: &Value, targets: &[Target]) -> Vec<Access> {
    let (service, operation) = action.split_once(':').unwrap_or_default();
    let mut needed = tagging(cloud, service, operation, given, targets);
    // Auto Scaling and EKS try a template as the caller, who must be allowed its tags too (Auto Scaling User Guide, "Control
    // Amazon EC2 launch template usage"; EKS User Guide, nodes/launch-templates.adoc).
    let launch = ec2::Trial::of(cloud, action, given);
    if let Some(launch) = launch.as_ref().filter(|_| service != "ec2") {
        let targets = launch.targets(cloud);
        needed.extend(on("ec2:RunInstances", &targets));
        needed.extend(tagging(cloud, "ec2", "RunInstances", &Value::Null, &targets));
    }
    let of_profile = launch.and_then(|launch| cloud.iam.profile_role(launch.profile()?)).map(|role| role.arn.as_str());
    let to_ec2 = given["RoleName"].as_str().filter(|_| action == "iam:AddRoleToInstanceProfile").or(of_profile);
    needed.extend(to_ec2.into_iter().flat_map(|role| passing(cloud, role, "ec2.amazonaws.com")));
    if service == "eks" {
        needed.extend(of_eks(cloud, operation, given));
    }
    // Amazon VPC User Guide, "Publish flow logs to CloudWatch Logs" and "Publish flow logs to Amazon S3".
    if action == "ec2:CreateFlowLogs" {
        let roles = texts(&given["DeliverLogsPermissionArn"]);
        needed.extend(roles.iter().flat_map(|role| passing(cloud, role, ec2::FLOW_LOGS_SERVICE)));
        needed.extend(LOG_DELIVERY.iter().filter(|_| given["LogDestinationType"] == "s3").flat_map(|it| on(it, &[])));
    }
    // The Service Authorization Reference listed this for CreateProfile and UpdateProfile while it had dependent actions.
    if service == "rolesanywhere" {
        needed.extend(texts(&given["roleArns"]).iter().flat_map(|role| passing(cloud, role, roles_anywhere::SERVICE)));
    }
    // cloudformation:DescribeStacks, on StackName.
    if action == "cloudformation:DescribeStacks" && given["StackName"].is_null() {
        needed.extend(on("cloudformation:ListStacks", &[]));
    }
    for (_, service) in SERVICE_LINKED.iter().filter(|(first, _)| *first == action) {
        if !cloud.iam.has_service_linked_role(service) {
            needed.extend(on("iam:CreateServiceLinkedRole", &[cloud.iam.service_linked_target(service)]));
        }
    }
    needed
}

fn passing(cloud: &Cloud, role: &str, service: &str) -> Vec<Access> {
    let accesses = on("iam:PassRole", &[cloud.iam.role_target(role)]);
    accesses.into_iter().map(|access| access.with("iam:PassedToService", service)).collect()
}

fn of_eks(cloud: &Cloud, operation: &str, given: &Value) -> Vec<Access> {
    let mut needed = Vec::new();
    for (name, value) in given.as_object().into_iter().flatten() {
        let is_for_pods = operation.ends_with("PodIdentityAssociation") || name == "podIdentityAssociations";
        let service = if is_for_pods { "pods.eks.amazonaws.com" } else { "eks.amazonaws.com" };
        let mut roles = members(value, &|name| PASSED_ROLES.contains(&name));
        roles.extend(PASSED_ROLES.contains(&name.as_str()).then_some(value));
        let roles = roles.into_iter().flat_map(texts).filter(|role| !role.is_empty());
        needed.extend(roles.flat_map(|role| passing(cloud, role, service)));
    }
    // eks:CreateAccessEntry, on `type`.
    if operation == "CreateAccessEntry" && ["EC2_LINUX", "EC2_WINDOWS"].iter().any(|it| given["type"] == *it) {
        needed.extend(texts(&given["principalArn"]).iter().flat_map(|role| passing(cloud, role, "eks.amazonaws.com")));
    }
    if let ("CreateNodegroup", Some(role)) = (operation, given["nodeRole"].as_str()) {
        needed.extend(on("ec2:DescribeSubnets", &[]));
        let role = [cloud.iam.role_target(role)];
        needed.extend(["iam:GetRole", "iam:ListAttachedRolePolicies"].iter().flat_map(|action| on(action, &role)));
    }
    needed
}

/// Tags on creation need the service's action for tagging, on the new resource.
fn tagging(cloud: &Cloud, service: &str, operation: &str, given: &Value, targets: &[Target]) -> Vec<Access> {
    let tags = requested_tags(given);
    let (action, made): (String, Vec<Target>) = match service {
        "ec2" => {
            let tagged = targets.iter().filter(|it| it.new_tags.as_ref().is_some_and(|tags| !tags.is_empty()));
            ("ec2:CreateTags".to_owned(), tagged.cloned().collect())
        }
        _ if tags.is_empty() || operation.to_lowercase().contains("tag") => return Vec::new(),
        "autoscaling" => ("autoscaling:CreateOrUpdateTags".to_owned(), targets.to_vec()),
        "eks" => ("eks:TagResource".to_owned(), eks::made_by(cloud, operation, given).into_iter().collect()),
        "elasticloadbalancing" => ("elasticloadbalancing:AddTags".to_owned(), targets.to_vec()),
        "iam" => (format!("iam:{}", operation.replace("Create", "Tag")), targets.to_vec()),
        "sqs" => ("sqs:TagQueue".to_owned(), targets.to_vec()),
        "ssm" => ("ssm:AddTagsToResource".to_owned(), targets.to_vec()),
        _ => (format!("{service}:TagResource"), targets.to_vec()),
    };
    if service == "ec2" && made.is_empty() {
        return Vec::new();
    }
    let accesses = Reference::of(&action).accesses(&made, &tags).into_iter();
    match service {
        "ec2" | "elasticloadbalancing" => {
            accesses.map(|access| access.with(&format!("{service}:CreateAction"), operation)).collect()
        }
        _ => accesses.collect(),
    }
}
