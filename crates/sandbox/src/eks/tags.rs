//! Tags on every kind of EKS resource.

use serde_json::{Value, json};

use super::errors::require;
use crate::cloud::{Cloud, Tags};
use crate::error::{AwsError, AwsResult};
use crate::operation::Call;
use crate::wire::Params;

const MOST: usize = 50;

/// eks:TagMap has 1 to 50 entries, so an empty map is an error. The characters are from the EKS User Guide, "Tag restrictions".
pub(super) fn read(params: &Params) -> AwsResult<Tags> {
    let Some(tags) = params.get::<Tags>("tags")? else { return Ok(Tags::new()) };
    require!((1..=MOST).contains(&tags.len()), "tags must have from 1 to {MOST} entries");
    for (key, value) in &tags {
        let plain = key.chars().chain(value.chars()).all(|c| c.is_alphanumeric() || " +-=._:/@".contains(c));
        let fits = (1..=128).contains(&key.chars().count()) && value.chars().count() <= 256;
        require!(plain && fits, "The tag {key} is too long or has characters other than letters, digits and +-=._:/@");
        require!(!key.to_lowercase().starts_with("aws:"), "Tag keys cannot start with the reserved prefix aws:");
    }
    Ok(tags)
}

/// The tag operations have errors of their own (eks:TagResource).
fn bad_request(message: impl Into<String>) -> AwsError {
    AwsError::bad("BadRequestException", message)
}

fn find<'a>(cloud: &'a mut Cloud, arn: &str) -> AwsResult<&'a mut Tags> {
    if !arn.starts_with(&cloud.arn("eks", "")) {
        return Err(bad_request(format!("Invalid ARN: {arn}")));
    }
    let mut all = cloud.eks.clusters.values_mut().flat_map(|cluster| {
        let cluster = cluster.as_mut();
        std::iter::once((&cluster.arn, &mut cluster.tags))
            .chain(cluster.nodegroups.values_mut().map(|it| (&it.arn, &mut it.tags)))
            .chain(cluster.identity_provider.iter_mut().map(|it| (&it.arn, &mut it.tags)))
            .chain(cluster.addons.values_mut().map(|it| (&it.arn, &mut it.tags)))
            .chain(cluster.capabilities.values_mut().map(|it| (&it.arn, &mut it.tags)))
            .chain(cluster.access.entries.values_mut().map(|it| (&it.arn, &mut it.tags)))
            .chain(cluster.fargate_profiles.values_mut().map(|it| (&it.arn, &mut it.tags)))
            .chain(cluster.pod_identities.values_mut().map(|it| (&it.arn, &mut it.tags)))
    });
    let found = all.find(|(candidate, _)| *candidate == arn).map(|(_, tags)| tags);
    found.ok_or_else(|| AwsError::new(404, "NotFoundException", format!("Resource {arn} was not found")))
}

/// Tags a resource as another AWS service would, so keys may start with `aws:`.
pub fn add_tags(cloud: &mut Cloud, arn: &str, tags: Tags) -> AwsResult<()> {
    find(cloud, arn)?.extend(tags);
    Ok(())
}

pub(super) fn list(call: Call) -> AwsResult<Value> {
    let arn: String = call.params.need("resourceArn")?;
    Ok(json!({"tags": find(&mut call.open()?, &arn)?}))
}

pub(super) fn tag(call: Call) -> AwsResult<Value> {
    let arn: String = call.params.need("resourceArn")?;
    let added = call.params.need::<Tags>("tags").and(read(&call.params)).map_err(|error| bad_request(error.message))?;
    let mut cloud = call.open()?;
    let tags = find(&mut cloud, &arn)?;
    if tags.len() + added.keys().filter(|key| !tags.contains_key(*key)).count() > MOST {
        return Err(bad_request(format!("A resource can have at most {MOST} tags")));
    }
    tags.extend(added);
    Ok(json!({}))
}

pub(super) fn untag(call: Call) -> AwsResult<Value> {
    let arn: String = call.params.need("resourceArn")?;
    let keys: Vec<String> = call.params.list("tagKeys")?;
    if !(1..=MOST).contains(&keys.len()) {
        return Err(bad_request(format!("tagKeys must have from 1 to {MOST} entries")));
    }
    find(&mut call.open()?, &arn)?.retain(|key, _| !keys.contains(key));
    Ok(json!({}))
}
