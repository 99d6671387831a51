//! The values that a plan shows.

use std::collections::BTreeMap;

use eksact_model::link;
use serde::{Deserialize, Serialize, Serializer};

/// The value of a field, before or after a change.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Value {
    /// Not set.
    Null,
    /// True or false.
    Bool(bool),
    /// A whole number.
    Integer(i64),
    /// Any other number.
    Float(f64),
    /// Text. A part that is not known yet reads [`Value::UNKNOWN`].
    Text(String),
    /// A list.
    List(Vec<Value>),
    /// A map.
    Map(BTreeMap<String, Value>),
    /// Not known until a step has run. It holds where the value will come from, such as `id of vpc main`, and is
    /// serialised as [`Value::UNKNOWN`].
    #[serde(serialize_with = "unknown", skip_deserializing)]
    Unknown(String),
}

impl Value {
    /// The words that stand for what is not known yet.
    pub const UNKNOWN: &str = "(known after apply)";

    pub(crate) fn of(json: &serde_json::Value) -> Self {
        use serde_json::Value as Json;
        match json {
            Json::Null => Self::Null,
            Json::Bool(value) => Self::Bool(*value),
            Json::Number(number) => {
                number.as_i64().map(Self::Integer).or(number.as_f64().map(Self::Float)).unwrap_or(Self::Null)
            }
            Json::String(text) => match link::links(json).as_slice() {
                [link] if link.to_string() == *text => Self::Unknown(source(link)),
                _ => Self::Text(readable(text)),
            },
            Json::Array(items) => Self::List(items.iter().map(Self::of).collect()),
            Json::Object(map) => {
                // Keys that differ only in a link must stay apart.
                let key = |key| link::fill_text(key, &mut |link| Some(format!("({})", source(link))));
                Self::Map(map.iter().map(|(name, value)| (key(name), Self::of(value))).collect())
            }
        }
    }
}

/// The text with words in place of its link markers.
pub(crate) fn readable(text: &str) -> String {
    link::fill_text(text, &mut |_| Some(Value::UNKNOWN.to_owned()))
}

fn source(link: &link::Link) -> String {
    if *link == link::Link::uid() {
        return "the cluster's UID".to_owned();
    }
    format!("{} of {} {}", link.output, link.key.kind(), link.key.name())
}

fn unknown<S: Serializer>(_source: &str, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(Value::UNKNOWN)
}
