//! Reads a request as it came. Authorisation comes before validation, so nothing here can fail.

use std::collections::BTreeMap;

use serde_json::Value;

/// The texts of a parameter that is one or a list.
pub fn texts(value: &Value) -> Vec<&str> {
    match value {
        Value::Array(items) => items.iter().filter_map(Value::as_str).collect(),
        one => one.as_str().into_iter().collect(),
    }
}

/// Every member, however deep, whose name passes.
pub fn members<'a>(value: &'a Value, passes: &dyn Fn(&str) -> bool) -> Vec<&'a Value> {
    match value {
        Value::Object(all) => all
            .iter()
            .flat_map(|(name, it)| passes(name).then_some(it).into_iter().chain(members(it, passes)))
            .collect(),
        Value::Array(items) => items.iter().flat_map(|item| members(item, passes)).collect(),
        _ => Vec::new(),
    }
}

/// The tags that a request sets or removes, in any service's spelling.
pub fn requested_tags(given: &Value) -> BTreeMap<String, Option<String>> {
    let text = |value: &Value| value.as_str().map(str::to_owned);
    let mut tags = BTreeMap::new();
    for name in ["Tags", "tags", "Tag", "TagKeys", "tagKeys"] {
        tags.extend(texts(&given[name]).into_iter().filter(|key| !key.is_empty()).map(|key| (key.to_owned(), None)));
        tags.extend(given[name].as_object().into_iter().flatten().map(|(key, value)| (key.clone(), text(value))));
        for pair in given[name].as_array().into_iter().flatten() {
            let either = |name: &str| {
                [name.to_owned(), format!("Tag{name}"), name.to_lowercase()].iter().find_map(|it| text(&pair[it]))
            };
            tags.extend(either("Key").map(|key| (key, either("Value"))));
        }
    }
    tags
}
