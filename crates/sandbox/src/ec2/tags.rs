//! Tags, under the rules of the EC2 User Guide, "Tag restrictions".

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::describe::{Listing, Query, TAGS};
use super::state::{Kind, Stored};
use super::{State, done};
use crate::cloud::Tags;
use crate::error::{AwsResult, refuse};
use crate::operation::{Call, Operation};
use crate::wire::Params;

pub const OPERATIONS: &[Operation] = &[
    Operation::write("CreateTags", create),
    Operation::write("DeleteTags", delete),
    Operation::read("DescribeTags", describe),
];

static NO_TAGS: Tags = Tags::new();

impl State {
    pub fn tags_of(&self, id: &str) -> &Tags {
        self.tags.get(id).unwrap_or(&NO_TAGS)
    }

    pub fn add_tags(&mut self, id: &str, tags: Tags) {
        self.tags.entry(id.to_owned()).or_default().extend(tags);
    }

    pub fn remove_tag(&mut self, id: &str, key: &str) {
        self.tags.get_mut(id).and_then(|tags| tags.remove(key));
    }
}

pub fn tag_set(tags: &Tags) -> Value {
    if tags.is_empty() {
        return Value::Null;
    }
    tags.iter().map(|(key, value)| json!({"key": key, "value": value})).collect()
}

fn read_key(tag: &Params) -> AwsResult<String> {
    let key = tag.need_text("Key", 1..=128)?;
    if key.to_lowercase().starts_with("aws:") {
        refuse!("InvalidParameterValue", "Tag keys starting with 'aws:' are reserved for internal use");
    }
    Ok(key)
}

fn refuse_too_many<'a>(keys: impl Iterator<Item = &'a String>) -> AwsResult<()> {
    if keys.filter(|key| !key.starts_with("aws:")).count() > 50 {
        refuse!("TagLimitExceeded", "The maximum number of Tags for a resource has been reached.");
    }
    Ok(())
}

fn read_tags(params: &Params) -> AwsResult<Tags> {
    let mut tags = Tags::new();
    for tag in params.need::<Vec<Params>>("Tag")? {
        let key = read_key(&tag)?;
        if tags.insert(key.clone(), tag.text("Value", 0..=256)?.unwrap_or_default()).is_some() {
            refuse!("InvalidParameterValue", "Duplicate tag key '{key}' specified.");
        }
    }
    refuse_too_many(tags.keys()).map(|()| tags)
}

/// Tags by resource type, which must be one of `types`.
pub fn read_specifications(params: &Params, name: &str, types: &[&str]) -> AwsResult<BTreeMap<String, Tags>> {
    let mut by_type = BTreeMap::new();
    for specification in params.list::<Params>(name)? {
        let kind: String = specification.need("ResourceType")?;
        if !types.contains(&kind.as_str()) {
            refuse!("InvalidParameterValue", "'{kind}' is not a valid taggable resource type for this operation.");
        }
        if by_type.insert(kind, read_tags(&specification)?).is_some() {
            refuse!("InvalidParameterValue", "The same resource type may not be specified more than once");
        }
    }
    Ok(by_type)
}

/// The tags for a new resource.
pub fn tags_for<T: Stored>(params: &Params) -> AwsResult<Tags> {
    Ok(read_specifications(params, "TagSpecification", &[T::KIND.name])?.into_values().next().unwrap_or_default())
}

fn create(call: Call) -> AwsResult<Value> {
    let ids: Vec<String> = call.params.need("ResourceId")?;
    let tags = read_tags(&call.params)?;
    let cloud = call.open()?;
    for id in &ids {
        cloud.ec2.require(id)?;
        refuse_too_many(cloud.ec2.tags_of(id).keys().filter(|key| !tags.contains_key(*key)).chain(tags.keys()))?;
    }
    ids.iter().for_each(|id| cloud.ec2.add_tags(id, tags.clone()));
    done()
}

/// With no tags named all of the user's go; with a value, a tag goes only if it has that value (ec2:DeleteTags).
fn delete(call: Call) -> AwsResult<Value> {
    let ids: Vec<String> = call.params.need("ResourceId")?;
    let named = call.params.list::<Params>("Tag")?.into_iter().map(|tag| Ok((read_key(&tag)?, tag.get("Value")?)));
    let named: BTreeMap<String, Option<String>> = named.collect::<AwsResult<_>>()?;
    let cloud = call.open()?;
    ids.iter().try_for_each(|id| cloud.ec2.require(id))?;
    for id in ids {
        cloud.ec2.tags.entry(id).or_default().retain(|key, value| match named.get(key) {
            Some(wanted) => wanted.as_ref().is_some_and(|wanted| wanted != value),
            None => !named.is_empty() || key.starts_with("aws:"),
        });
    }
    done()
}

fn describe(call: Call) -> AwsResult<Value> {
    let filters =
        &[("key", "key"), ("value", "value"), ("resource-id", "resourceId"), ("resource-type", "resourceType"), TAGS];
    let query = Query::read(&call.params, &Listing { id: ("", ""), set: "tagSet", pages: Some(5..=1000), filters })?;
    let cloud = call.open()?;
    let tags = cloud.ec2.tags.iter().flat_map(|(id, tags)| tags.iter().map(move |tag| (id, tag)));
    let items = tags.map(|(id, (key, value))| {
        let kind = Kind::of(id).map(|kind| kind.name);
        let filtered = [json!({"key": key, "value": value})];
        json!({"resourceId": id, "resourceType": kind, "key": key, "value": value, "tagSet": filtered})
    });
    let mut reply = query.answer_by(items.collect(), |item| format!("{}{}", item["resourceId"], item["key"]));
    reply["tagSet"].as_array_mut().into_iter().flatten().for_each(|item| item["tagSet"] = Value::Null);
    Ok(reply)
}
