//! Tags as IAM, Systems Manager, Elastic Load Balancing and CloudWatch Logs take them.

use serde_json::{Value, json};

use super::Params;
use crate::cloud::Tags;
use crate::error::AwsResult;

/// The patterns of iam:Tag, which the other three share. EC2 allows more: commas and quotes, for one.
pub fn check_tag(params: &Params, key: &str, value: &str) -> AwsResult<()> {
    let allowed = |c: char| c.is_alphanumeric() || (c.is_whitespace() && !c.is_control()) || "_.:/=+-@".contains(c);
    let fits = (1..=128).contains(&key.chars().count()) && value.chars().count() <= 256;
    if !fits || !key.chars().chain(value.chars()).all(allowed) || key.to_lowercase().starts_with("aws:") {
        return Err(params.invalid(format!(
            "The tag '{key}' is not valid. Keys have up to 128 and values up to 256 letters, digits, spaces and _.:/=+-@, and no key starts with aws:"
        )));
    }
    Ok(())
}

/// A list of `Key` and `Value` pairs.
pub fn read_tags(params: &Params) -> AwsResult<Tags> {
    let mut tags = Tags::new();
    for tag in params.short_list::<Params>("Tags", 50)? {
        let (key, value): (String, String) = (tag.need("Key")?, tag.get("Value")?.unwrap_or_default());
        check_tag(params, &key, &value)?;
        if tags.insert(key, value).is_some() {
            return Err(params.invalid("Duplicate tag keys found."));
        }
    }
    Ok(tags)
}

/// Adds `more`, unless that makes over 50.
pub fn merge_tags(tags: &mut Tags, more: Tags) -> Option<()> {
    let kept = tags.keys().filter(|key| !more.contains_key(*key) && !key.starts_with("aws:")).count();
    (kept + more.len() <= 50).then(|| tags.extend(more))
}

pub fn tag_list(tags: &Tags) -> Value {
    tags.iter().map(|(key, value)| json!({"Key": key, "Value": value})).collect()
}
