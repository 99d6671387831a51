//! Profiles: the roles that Roles Anywhere may assume. No source says that they must exist.

use serde_json::{Value, json};

use super::PROFILE;
use crate::error::AwsResult;
use crate::operation::Call;
use crate::wire::Params;

fn read(params: &Params) -> AwsResult<Value> {
    let list = |name, most| params.has(name).then(|| params.short_list::<String>(name, most)).transpose();
    let roles = list("roleArns", 250)?;
    let is_role = |arn: &&String| arn.starts_with("arn:aws") && arn.contains(":iam:") && arn.contains(":role");
    if let Some(arn) = roles.iter().flatten().find(|arn| !is_role(arn)) {
        return Err(params.invalid(format!("{arn} is not the ARN of a role.")));
    }
    Ok(json!({
        "roleArns": roles,
        "managedPolicyArns": list("managedPolicyArns", 50)?,
        "sessionPolicy": params.text("sessionPolicy", 1..=100_000)?,
        "durationSeconds": params.number("durationSeconds", 900..=43_200)?,
        "acceptRoleSessionName": params.get::<bool>("acceptRoleSessionName")?,
    }))
}

pub(super) fn create(call: Call) -> AwsResult<Value> {
    let given = call.params.need::<Vec<String>>("roleArns").and(read(&call.params))?;
    let defaults = json!({"durationSeconds": 3600, "acceptRoleSessionName": false, "createdBy": call.caller.arn});
    PROFILE.create(call, defaults, given).map(|(_, reply)| reply)
}

pub(super) fn update(call: Call) -> AwsResult<Value> {
    let given = read(&call.params)?;
    PROFILE.update(call, given)
}
