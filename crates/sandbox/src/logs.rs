//! CloudWatch Logs groups. They hold no events.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::authorization::Target;
use crate::cloud::{Cloud, Entry, Tags};
use crate::error::{AwsError, AwsResult, refuse};
use crate::operation::{Call, Operation};
use crate::wire::{Page, Params, check_tag, merge_tags};

pub const OPERATIONS: &[Operation] = &[
    Operation::write("CreateLogGroup", create),
    Operation::write("DeleteLogGroup", delete),
    Operation::read("DescribeLogGroups", describe),
    Operation::write("PutRetentionPolicy", put_retention),
    Operation::write("DeleteRetentionPolicy", delete_retention),
    Operation::write("TagResource", tag),
    Operation::write("UntagResource", untag),
    Operation::read("ListTagsForResource", list_tags),
];

/// logs:PutRetentionPolicy.
const RETENTION_DAYS: [i64; 22] =
    [1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653];

#[derive(Default)]
pub struct State {
    groups: BTreeMap<String, Group>,
}

#[derive(Default)]
struct Group {
    retention: Option<i64>,
    key: Option<String>,
    class: Option<String>,
    tags: Tags,
    created_at: Timestamp,
}

impl State {
    pub fn inventory(&self) -> Vec<Entry> {
        self.groups.keys().map(|name| Entry::new("log-group", name)).collect()
    }

    pub fn has_group(&self, name: &str) -> bool {
        self.groups.contains_key(name)
    }

    fn group(&mut self, name: &str) -> AwsResult<&mut Group> {
        self.groups
            .get_mut(name)
            .ok_or_else(|| AwsError::bad("ResourceNotFoundException", "The specified log group does not exist."))
    }
}

/// Makes a group as a service does when it first has something to log.
pub fn ensure_group(cloud: &mut Cloud, name: &str) {
    cloud.logs.groups.entry(name.to_owned()).or_insert(Group { created_at: cloud.now, ..Group::default() });
}

/// What a call is authorised on. AWS's denials name a group with an empty stream, so a policy needs `NAME:*`
/// (aws/aws-sdk-net#995).
pub fn targets(cloud: &Cloud, given: &Value) -> Vec<Target> {
    let by_name =
        given["logGroupName"].as_str().map(|name| cloud.arn("logs", &format!("log-group:{name}:log-stream:")));
    let target = |arn: &str| {
        let group = arn.split(':').nth(6).and_then(|name| cloud.logs.groups.get(name));
        Target::new("", arn).tagged(group.map(|group| &group.tags))
    };
    by_name.as_deref().or(given["resourceArn"].as_str()).map(target).into_iter().collect()
}

fn read_tags(params: &Params) -> AwsResult<Tags> {
    let tags =
        params.checked("tags", |tags: &Tags| (1..=50).contains(&tags.len()), || "have 1 to 50 entries".into())?;
    let tags = tags.unwrap_or_default();
    tags.iter().try_for_each(|(key, value)| check_tag(params, key, value)).map(|()| tags)
}

fn create(call: Call) -> AwsResult<Value> {
    let params = &call.params;
    let name = params.need_text("logGroupName", 1..=512)?;
    if name.starts_with("aws/") || !name.chars().all(|c| c.is_ascii_alphanumeric() || "_-/.#".contains(c)) {
        refuse!(
            "InvalidParameterException",
            "A log group's name has only a-z, A-Z, 0-9 and _-/.#, and does not start with aws/"
        );
    }
    let class = params.choice("logGroupClass", &["STANDARD", "INFREQUENT_ACCESS"])?;
    let (key, tags) = (params.text("kmsKeyId", 1..=256)?, read_tags(params)?);
    let cloud = call.open()?;
    if cloud.logs.groups.contains_key(&name) {
        refuse!("ResourceAlreadyExistsException", "The specified log group already exists");
    }
    cloud.logs.groups.insert(name, Group { retention: None, key, class, tags, created_at: cloud.now });
    Ok(Value::Null)
}

fn delete(call: Call) -> AwsResult<Value> {
    let name: String = call.params.need("logGroupName")?;
    let logs = call.open()?.logs;
    logs.group(&name)?;
    logs.groups.remove(&name);
    Ok(Value::Null)
}

fn describe(call: Call) -> AwsResult<Value> {
    let prefix = call.params.text("logGroupNamePrefix", 1..=512)?.unwrap_or_default();
    let page = Page::read(&call.params, "limit", "nextToken", 1..=50, 5)?;
    let cloud = call.open()?;
    let matching = cloud.logs.groups.iter().filter(|(name, _)| name.starts_with(&prefix));
    let (groups, next) = page.cut(matching.collect(), |(name, _)| (*name).clone());
    let groups = groups.into_iter().map(|(name, group)| {
        let arn = cloud.arn("logs", &format!("log-group:{name}"));
        json!({
            "logGroupName": name, "arn": format!("{arn}:*"), "logGroupArn": arn, "retentionInDays": group.retention,
            "kmsKeyId": group.key, "logGroupClass": group.class.as_deref().unwrap_or("STANDARD"), "storedBytes": 0,
            "creationTime": group.created_at.as_millisecond(),
        })
    });
    Ok(json!({"logGroups": groups.collect::<Value>(), "nextToken": next}))
}

fn put_retention(call: Call) -> AwsResult<Value> {
    let (name, days): (String, i64) = (call.params.need("logGroupName")?, call.params.need("retentionInDays")?);
    if !RETENTION_DAYS.contains(&days) {
        refuse!("InvalidParameterException", "Invalid retention value. Valid values are: {RETENTION_DAYS:?}");
    }
    call.open()?.logs.group(&name)?.retention = Some(days);
    Ok(Value::Null)
}

fn delete_retention(call: Call) -> AwsResult<Value> {
    let name: String = call.params.need("logGroupName")?;
    call.open()?.logs.group(&name)?.retention = None;
    Ok(Value::Null)
}

/// The tag calls take `logGroupArn`, and refuse the `arn` that ends in `:*` (logs:LogGroup).
fn open_tags(call: Call<'_>) -> AwsResult<&mut Tags> {
    let arn: String = call.params.need("resourceArn")?;
    let cloud = call.open()?;
    let Some(name) = arn.strip_prefix(&cloud.arn("logs", "log-group:")).filter(|name| !name.contains(':')) else {
        refuse!("ValidationException", "Invalid resourceArn");
    };
    Ok(&mut cloud.logs.group(name)?.tags)
}

fn tag(call: Call) -> AwsResult<Value> {
    let more = read_tags(&call.params)?;
    let merged = merge_tags(open_tags(call)?, more);
    merged
        .map(|()| Value::Null)
        .ok_or_else(|| AwsError::bad("TooManyTagsException", "A resource can have no more than 50 tags."))
}

fn untag(call: Call) -> AwsResult<Value> {
    let keys: Vec<String> = call.params.need("tagKeys")?;
    open_tags(call)?.retain(|key, _| !keys.contains(key));
    Ok(Value::Null)
}

fn list_tags(call: Call) -> AwsResult<Value> {
    Ok(json!({"tags": open_tags(call)?}))
}
