//! The entry of `addons` that keeps a live add-on as it is. One that left out its values and tags would reset them.

use eksact_model::resources::addons::Addon;
use eksact_model::{Live, Tags, tags};
use serde_json::{Map, Value, json};

use crate::features::pods::is_of_section;

const OURS: &str = "eksact.dev/";
const INTERFACE_TAGS: &str = "env.ADDITIONAL_ENI_TAGS";

pub fn addon_entry(live: &Live<Addon>) -> Value {
    let values = entry_values(&live.spec.configuration_values, "", &live.tags);
    json!({"name": live.id, "configurationValues": Value::from(values).to_string(), "tags": theirs(tags::managed(&live.tags))})
}

fn entry_values(values: &Map<String, Value>, prefix: &str, marks: &Tags) -> Map<String, Value> {
    let kept = |(key, value): (&String, &Value)| {
        let path = format!("{prefix}{key}");
        let value = match value {
            _ if is_of_section(marks, &path) => None,
            Value::Object(inner) if !inner.is_empty() => {
                Some(entry_values(inner, &format!("{path}."), marks)).filter(|inner| !inner.is_empty()).map(Value::from)
            }
            Value::String(text) if path == INTERFACE_TAGS => {
                let tags = theirs(serde_json::from_str(text).unwrap_or_default());
                (!tags.is_empty()).then(|| Value::from(json!(tags).to_string()))
            }
            other => Some(other.clone()),
        };
        Some((key.clone(), value?))
    };
    values.iter().filter_map(kept).collect()
}

fn theirs(mut tags: Tags) -> Tags {
    tags.retain(|key, _| !key.starts_with(OURS));
    tags
}
