//! Tags on groups (Auto Scaling User Guide, "Tag Auto Scaling groups and instances").

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Group, GroupTag, invalid, read_page};
use crate::error::{AwsResult, refuse};
use crate::operation::{Call, Operation};
use crate::wire::Params;

pub const OPERATIONS: &[Operation] = &[
    Operation::write("CreateOrUpdateTags", put),
    Operation::write("DeleteTags", delete),
    Operation::read("DescribeTags", describe),
];

struct Request {
    group: String,
    key: String,
    value: Option<String>,
    propagate: Option<bool>,
}

impl Request {
    fn tag(&self) -> GroupTag {
        GroupTag { value: self.value.clone().unwrap_or_default(), propagate: self.propagate.unwrap_or(true) }
    }
}

/// A tag of an existing group has to name it, and its type.
fn read(params: &Params, new_group: Option<&str>) -> AwsResult<Vec<Request>> {
    let requests = params.list::<Params>("Tags")?.into_iter().map(|tag| {
        let kind = tag.choice("ResourceType", &["auto-scaling-group"])?;
        let group = match (tag.get::<String>("ResourceId")?, new_group) {
            (None, Some(name)) => name.to_owned(),
            (Some(id), Some(name)) if id == name => id,
            (Some(id), None) if kind.is_some() => id,
            _ => return Err(invalid("Incomplete tags information: ResourceId and ResourceType must name the group.")),
        };
        let key = tag.need_text("Key", 1..=128)?;
        if key.starts_with("aws:") {
            return Err(invalid("Tag keys starting with 'aws:' are reserved for internal use"));
        }
        Ok(Request { group, key, value: tag.text("Value", 0..=256)?, propagate: tag.get("PropagateAtLaunch")? })
    });
    requests.collect()
}

fn within_limit(tags: BTreeMap<String, GroupTag>) -> AwsResult<BTreeMap<String, GroupTag>> {
    if tags.len() > 50 {
        refuse!("LimitExceeded", "You may not have more than 50 tags per Auto Scaling group.");
    }
    Ok(tags)
}

pub fn read_for_new_group(params: &Params, name: &str) -> AwsResult<BTreeMap<String, GroupTag>> {
    within_limit(read(params, Some(name))?.iter().map(|request| (request.key.clone(), request.tag())).collect())
}

pub fn render(group: &Group) -> impl Iterator<Item = Value> {
    group.tags.iter().map(|(key, tag)| {
        json!({
            "ResourceId": group.name, "ResourceType": "auto-scaling-group", "Key": key, "Value": tag.value,
            "PropagateAtLaunch": tag.propagate,
        })
    })
}

/// Instances that are running already do not get the tag.
fn put(call: Call) -> AwsResult<Value> {
    let requests = read(&call.params, None)?;
    if requests.iter().any(|request| request.propagate.is_none()) {
        return Err(invalid("Incomplete tags information: PropagateAtLaunch is required."));
    }
    let state = call.open()?.autoscaling;
    let mut changed = BTreeMap::new();
    for request in requests {
        let mut tags = changed.remove(&request.group).unwrap_or(state.live_group(&request.group)?.tags.clone());
        tags.insert(request.key.clone(), request.tag());
        changed.insert(request.group, within_limit(tags)?);
    }
    for (name, tags) in changed {
        state.group(&name)?.tags = tags;
    }
    Ok(Value::Null)
}

fn delete(call: Call) -> AwsResult<Value> {
    let requests = read(&call.params, None)?;
    let state = call.open()?.autoscaling;
    requests.iter().try_for_each(|request| state.group(&request.group).map(drop))?;
    for Request { group, key, value, .. } in requests {
        state
            .group(&group)?
            .tags
            .retain(|held, tag| *held != key || value.as_ref().is_some_and(|value| *value != tag.value));
    }
    Ok(Value::Null)
}

/// Names with their values; a filter has at most five (autoscaling:Filter).
fn read_filters(params: &Params, is_known: fn(&str) -> bool) -> AwsResult<Vec<(String, Vec<String>)>> {
    let filters = params.list::<Params>("Filters")?.into_iter().map(|filter| {
        let name = filter.checked("Name", |name: &String| is_known(name), || "be a filter of this operation".into())?;
        Ok((name.ok_or_else(|| filter.missing("Name"))?, filter.short_list("Values", 5)?))
    });
    filters.collect()
}

pub struct GroupFilters(Vec<(String, Vec<String>)>);

impl GroupFilters {
    pub fn read(params: &Params) -> AwsResult<Self> {
        read_filters(params, |name| ["tag-key", "tag-value"].contains(&name) || name.starts_with("tag:")).map(Self)
    }

    pub fn accept(&self, group: &Group) -> bool {
        self.0.iter().all(|(name, values)| {
            group.tags.iter().any(|(key, tag)| match name.strip_prefix("tag:") {
                Some(wanted) => wanted == key && values.contains(&tag.value),
                None => values.contains(if name == "tag-key" { key } else { &tag.value }),
            })
        })
    }
}

fn tested_member(filter: &str) -> Option<&'static str> {
    let members = [("auto-scaling-group", "ResourceId"), ("key", "Key"), ("value", "Value")];
    members.into_iter().find(|(name, _)| *name == filter).map(|(_, member)| member)
}

fn describe(call: Call) -> AwsResult<Value> {
    let (filters, page) = (read_filters(&call.params, |name| tested_member(name).is_some())?, read_page(&call.params)?);
    let tags = call.open()?.autoscaling.groups.values().flat_map(render).filter(|tag| {
        filters
            .iter()
            .all(|(name, values)| values.iter().any(|value| tag[tested_member(name).unwrap_or_default()] == *value))
    });
    let (tags, next) = page.cut(tags.collect(), |tag| format!("{}{}", tag["ResourceId"], tag["Key"]));
    Ok(json!({"Tags": tags, "NextToken": next}))
}
