//! Documents that eksctl takes only as text. They are held as maps, and written back as text.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

pub(super) fn serialize<S: Serializer>(values: &Option<Value>, serializer: S) -> Result<S::Ok, S::Error> {
    values.as_ref().map(Value::to_string).serialize(serializer)
}

pub(super) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    match Option::<Value>::deserialize(deserializer)? {
        Some(Value::String(text)) => serde_json::from_str(&text).map(Some).map_err(serde::de::Error::custom),
        other => Ok(other),
    }
}

/// Stands in the JSON Schema for a map that may also be given as text.
pub(super) struct EmbeddedDocument;

impl JsonSchema for EmbeddedDocument {
    fn schema_name() -> Cow<'static, str> {
        "EmbeddedDocument".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "format": "embedded-document"})
    }
}
