//! Tags, in both APIs: the classic one names balancers, and version 2 gives ARNs.

use serde_json::{Value, json};

use super::{State, balancer_not_found};
use crate::cloud::Tags;
use crate::error::{AwsError, AwsResult};
use crate::operation::{Call, Operation};
use crate::wire::{Params, merge_tags, read_tags, tag_list};

pub const OPERATIONS: &[Operation] = &[
    Operation::write("AddTags", add),
    Operation::write("RemoveTags", remove),
    Operation::read("DescribeTags", describe),
];

const NAMES: &str = "LoadBalancerNames";

/// From 1 to 20 of them (elb:DescribeTags, elbv2:DescribeTags).
fn read_keys(params: &Params) -> AwsResult<Vec<String>> {
    let (parameter, are_arns) = if params.has(NAMES) { (NAMES, false) } else { ("ResourceArns", true) };
    let valid = |keys: &Vec<String>| {
        (1..=20).contains(&keys.len()) && keys.iter().all(|key| key.starts_with("arn:") == are_arns)
    };
    params
        .checked(parameter, valid, || "have from 1 to 20 valid items".into())?
        .ok_or_else(|| params.missing(parameter))
}

fn tags_of<'a>(elb: &'a mut State, key: &str) -> AwsResult<&'a mut Tags> {
    if key.contains(":targetgroup/") {
        return Ok(&mut elb.target_group(key)?.tags);
    }
    elb.balancers.get_mut(key).map(|balancer| &mut balancer.spec.tags).ok_or_else(|| balancer_not_found(key))
}

fn add(call: Call) -> AwsResult<Value> {
    let (keys, more) = (read_keys(&call.params)?, read_tags(&call.params)?);
    let elb = call.open()?.elb;
    for key in keys {
        merge_tags(tags_of(elb, &key)?, more.clone())
            .ok_or_else(|| AwsError::bad("TooManyTags", "The quota is 50 tags."))?;
    }
    Ok(Value::Null)
}

fn remove(call: Call) -> AwsResult<Value> {
    let params = &call.params;
    let gone: Vec<String> = match params.has(NAMES) {
        true => params.need::<Vec<Params>>("Tags")?.iter().map(|tag| tag.need("Key")).collect::<AwsResult<_>>()?,
        false => params.need("TagKeys")?,
    };
    let keys = read_keys(params)?;
    let elb = call.open()?.elb;
    for key in keys {
        tags_of(elb, &key)?.retain(|key, _| !gone.contains(key));
    }
    Ok(Value::Null)
}

/// One resource that is gone fails the whole call.
fn describe(call: Call) -> AwsResult<Value> {
    let member = if call.params.has(NAMES) { "LoadBalancerName" } else { "ResourceArn" };
    let keys = read_keys(&call.params)?;
    let elb = call.open()?.elb;
    let described = keys.iter().map(|key| Ok(json!({member: key, "Tags": tag_list(tags_of(elb, key)?)})));
    Ok(json!({"TagDescriptions": described.collect::<AwsResult<Value>>()?}))
}
