//! The parameters, pages and errors that IAM's operations share.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::error::{AwsError, AwsResult};
use crate::wire::{Page, Params};

pub fn read_name(params: &Params, parameter: &str, longest: usize) -> AwsResult<String> {
    let valid = |name: &String| {
        (1..=longest).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || "_+=,.@-".contains(c))
    };
    let rule = || format!("have length less than or equal to {longest} and satisfy pattern [\\w+=,.@-]+");
    params.checked(parameter, valid, rule)?.ok_or_else(|| params.missing(parameter))
}

fn is_path_prefix(path: &str) -> bool {
    path.starts_with('/') && path.len() <= 512 && path.chars().all(|c| c.is_ascii_graphic())
}

pub fn read_path(params: &Params) -> AwsResult<String> {
    let valid = |path: &String| is_path_prefix(path) && path.ends_with('/') && path != "//";
    let path = params.checked("Path", valid, || "begin and end with / and have at most 512 characters".to_owned())?;
    Ok(path.unwrap_or_else(|| "/".to_owned()))
}

pub fn read_path_prefix(params: &Params) -> AwsResult<String> {
    Ok(params
        .checked("PathPrefix", |path: &String| is_path_prefix(path), || "begin with /".to_owned())?
        .unwrap_or_default())
}

/// IAM takes Latin-1 only, in documents and descriptions alike (iam:policyDocumentType, roleDescriptionType).
pub fn read_latin(params: &Params, parameter: &str, longest: usize) -> AwsResult<Option<String>> {
    let is_latin = |c: char| (' '..='\u{ff}').contains(&c) || "\t\n\r".contains(c);
    let valid = |text: &String| text.chars().count() <= longest && text.chars().all(is_latin);
    params.checked(parameter, valid, || format!("have at most {longest} characters, all of Latin-1"))
}

pub struct Listing(Page);

impl Listing {
    pub fn read(params: &Params) -> AwsResult<Self> {
        Page::read(params, "MaxItems", "Marker", 1..=1000, 10).map(Self)
    }

    /// `items` are keys with what `render` needs, so that only one page is rendered.
    pub fn answer<'a, T>(
        &self,
        member: &str,
        items: impl Iterator<Item = (&'a String, T)>,
        render: impl Fn(&String, T) -> Value,
    ) -> AwsResult<Value> {
        let (page, marker) = self.0.cut(items.collect(), |(key, _)| (*key).clone());
        let page: Value = page.into_iter().map(|(key, item)| render(key, item)).collect();
        Ok(json!({member: page, "IsTruncated": marker.is_some(), "Marker": marker}))
    }
}

pub fn no_such(kind: &str, name: &str) -> AwsError {
    AwsError::new(404, "NoSuchEntity", format!("The {kind} with name {name} cannot be found."))
}

pub fn named<'a, T>(table: &'a mut BTreeMap<String, T>, kind: &str, name: &str) -> AwsResult<&'a mut T> {
    table.get_mut(&name.to_lowercase()).ok_or_else(|| no_such(kind, name))
}

pub fn refuse_taken<T>(table: &BTreeMap<String, T>, kind: &str, name: &str) -> AwsResult<()> {
    if table.contains_key(&name.to_lowercase()) {
        return Err(AwsError::new(409, "EntityAlreadyExists", format!("{kind} with name {name} already exists.")));
    }
    Ok(())
}

pub fn over_quota(quota: &str, limit: usize) -> AwsError {
    AwsError::new(409, "LimitExceeded", format!("Cannot exceed quota for {quota}: {limit}"))
}

pub fn delete_conflict(first: &str) -> AwsError {
    AwsError::new(409, "DeleteConflict", format!("Cannot delete entity, must {first} first."))
}

/// The name at the end of an ARN, as a key.
pub fn key_of(arn: &str) -> String {
    arn.rsplit('/').next().unwrap_or(arn).to_lowercase()
}
