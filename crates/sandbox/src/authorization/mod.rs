//! Whether a caller may make a call: each action that it needs, on each resource that it touches.

mod dependent;
mod parameters;
mod reference;
mod target;

pub use dependent::WITHOUT_OPERATION;
pub use parameters::{members, requested_tags, texts};
pub use reference::Reference;
use serde_json::Value;
pub use target::Target;

use crate::cloud::Cloud;
use crate::error::{AwsError, AwsResult};
use crate::iam::Access;
use crate::region::Region;
use crate::sts::Caller;
use crate::{autoscaling, cloudformation, ec2, eks, elb, logs, roles_anywhere, ssm};

/// All that the call needs, its own action first.
pub fn needed(cloud: &Cloud, caller: &Caller, action: &str, given: &Value) -> Vec<Access> {
    let (service, operation) = action.split_once(':').unwrap_or_default();
    let targets = match service {
        "autoscaling" => autoscaling::targets(cloud, given),
        "cloudformation" => cloudformation::targets(cloud, given),
        "ec2" => ec2::targets(cloud, operation, given),
        "eks" => eks::targets(cloud, operation, given),
        "elasticloadbalancing" => elb::targets(cloud, operation, given),
        "iam" => cloud.iam.targets(operation, given, &caller.arn),
        "logs" => logs::targets(cloud, given),
        "rolesanywhere" => roles_anywhere::targets(cloud, operation, given),
        "ssm" => ssm::targets(cloud, given),
        "sts" => texts(&given["RoleArn"]).into_iter().map(|arn| cloud.iam.role_target(arn)).collect(),
        _ => by_name(cloud, service, given),
    };
    let mut needed = Reference::of(action).accesses(&targets, &requested_tags(given));
    needed.extend(dependent::of(cloud, action, given, &targets));
    // IAM has one endpoint in a partition (IAM User Guide, "aws:RequestedRegion").
    if let Some(home) = Region::named(&format!("{}-global", cloud.region.partition)).filter(|_| service == "iam") {
        needed = needed.into_iter().map(|access| access.with("aws:RequestedRegion", home.name)).collect();
    }
    needed
}

/// The resources whose tags no condition sees.
fn by_name(cloud: &Cloud, service: &str, given: &Value) -> Vec<Target> {
    let named = |names: &'static [&str]| names.iter().flat_map(|name| texts(&given[name]));
    let arn = |resource: &str| cloud.arn(service, resource);
    let arns: Vec<String> = match service {
        "events" => {
            let rules = named(&["Name", "Rule"]).map(|name| arn(&format!("rule/{name}")));
            rules.chain(named(&["ResourceARN"]).map(str::to_owned)).collect()
        }
        "kms" => {
            let keys = named(&["KeyId", "TargetKeyId"]).map(|name| cloud.kms.arn_of(name).unwrap_or(arn("key/*")));
            keys.chain(named(&["AliasName"]).map(arn)).collect()
        }
        "sqs" => named(&["QueueName", "QueueUrl"]).filter_map(|url| url.rsplit('/').next()).map(arn).collect(),
        _ => Vec::new(),
    };
    arns.into_iter().map(|arn| Target::new("", arn)).collect()
}

pub fn check(cloud: &Cloud, caller: &Caller, needed: Vec<Access>) -> AwsResult<()> {
    let permissions = cloud.iam.principal_with_id(&caller.principal_id).map(|it| cloud.iam.permissions(it));
    let checked = needed.into_iter().try_for_each(|access| match &permissions {
        _ if cloud.faults.denies(&access.action) => Err(access.action),
        // This one call needs no permission (sts:GetCallerIdentity).
        _ if access.action == "sts:GetCallerIdentity" => Ok(()),
        Some(permissions) => permissions.check(cloud, access),
        None => Err(access.action),
    });
    checked.map_err(|denial| {
        AwsError::new(403, "AccessDenied", format!("User: {} is not authorized to perform: {denial}", caller.arn))
    })
}
