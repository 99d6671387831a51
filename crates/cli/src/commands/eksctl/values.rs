//! The values of flags. One that is not given is an omitted field, which differs from an empty one.

use std::collections::BTreeMap;

pub fn list(items: impl AsRef<[String]>) -> Option<Vec<String>> {
    let items = items.as_ref();
    (!items.is_empty()).then(|| items.iter().map(|item| item.trim().to_owned()).collect())
}

pub fn map(pairs: Vec<(String, String)>) -> Option<BTreeMap<String, String>> {
    (!pairs.is_empty()).then(|| pairs.into_iter().collect())
}

pub fn pair(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(key, value)| (key.to_owned(), value.to_owned())).ok_or("expected KEY=VALUE")
}

/// The section, unless no flag has set any of its fields. A section that a file names is enforced.
pub fn section<T: Default + PartialEq>(section: T) -> Option<T> {
    (section != T::default()).then_some(section)
}

/// A name for something that was given none.
pub fn generated_name(prefix: &str) -> String {
    format!("{prefix}-{}", jiff::Timestamp::now().as_millisecond())
}

pub fn document(text: &str) -> Result<serde_json::Value, String> {
    serde_json::from_str(text).map_err(|error| format!("expected JSON: {error}"))
}
