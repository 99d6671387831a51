//! Tags of trust anchors and profiles.

use serde_json::{Value, json};

use crate::cloud::Tags;
use crate::error::{AwsError, AwsResult};
use crate::operation::Call;
use crate::wire::{Params, check_tag, merge_tags};

/// The model takes 200, and gives no limit for a resource. The usual 50 is the harsher.
pub(super) fn read(params: &Params) -> AwsResult<Tags> {
    let pairs = params.short_list::<Params>("tags", 50)?.into_iter().map(|tag| {
        let (key, value): (String, String) = (tag.need("key")?, tag.need("value")?);
        // Unlike other services' patterns, rolesanywhere:TagKey and TagValue have only ASCII letters.
        if !key.is_ascii() || !value.is_ascii() {
            return Err(tag.must("have only ASCII characters"));
        }
        check_tag(params, &key, &value).map(|()| (key, value))
    });
    pairs.collect()
}

fn open(call: Call<'_>) -> AwsResult<&mut Tags> {
    let arn: String = call.params.need("resourceArn")?;
    Ok(&mut call.open()?.roles_anywhere.find(&arn)?.tags)
}

pub(super) fn list(call: Call) -> AwsResult<Value> {
    Ok(json!({"tags": open(call)?.iter().map(|(key, value)| json!({"key": key, "value": value})).collect::<Value>()}))
}

pub(super) fn tag(call: Call) -> AwsResult<Value> {
    let more = read(&call.params)?;
    let too_many = || AwsError::bad("TooManyTagsException", "A resource can have no more than 50 tags.");
    merge_tags(open(call)?, more).map(|()| Value::Null).ok_or_else(too_many)
}

pub(super) fn untag(call: Call) -> AwsResult<Value> {
    let keys: Vec<String> = call.params.need("tagKeys")?;
    open(call)?.retain(|key, _| !keys.contains(key));
    Ok(Value::Null)
}
