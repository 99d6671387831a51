//! The `addons` and `addonsConfig` sections.

use std::borrow::Cow;
use std::collections::BTreeMap;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use super::declare::{choices, sections};

sections! {
    /// Settings for all add-ons.
    pub struct AddonsConfig {
        /// Installs only the add-ons that `addons` lists.
        pub disable_default_addons: Option<bool>,
    }

    /// An EKS add-on.
    pub struct Addon {
        /// Such as `vpc-cni` or `coredns`.
        pub name: String,
        /// A full version, its beginning (`1.18.2`), or `latest`. Default: the one that EKS recommends.
        pub version: Option<String>,
        /// The add-on's settings: JSON or YAML in a string, or a map.
        #[serde(default, serialize_with = "write_as_text", deserialize_with = "read_text_or_map")]
        #[schemars(with = "Option<EmbeddedDocument>")]
        pub configuration_values: Option<Value>,
        /// What EKS does with fields that someone else has edited.
        pub resolve_conflicts: Option<ResolveConflicts>,
        /// An existing IAM role for the add-on's service account.
        #[serde(rename = "serviceAccountRoleARN")]
        pub service_account_role_arn: Option<String>,
        /// AWS tags for the add-on.
        pub tags: Option<BTreeMap<String, String>>,
    }
}

choices! {
    pub enum ResolveConflicts {
        None = "NONE",
        Overwrite = "OVERWRITE",
        Preserve = "PRESERVE",
    }
}

/// eksctl takes `configurationValues` only as text, so that is how it is written.
fn write_as_text<S: Serializer>(values: &Option<Value>, serializer: S) -> Result<S::Ok, S::Error> {
    values.as_ref().map(Value::to_string).serialize(serializer)
}

fn read_text_or_map<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    match Option::<Value>::deserialize(deserializer)? {
        Some(Value::String(text)) => serde_json::from_str(&text).map(Some).map_err(serde::de::Error::custom),
        other => Ok(other),
    }
}

/// Stands in the JSON Schema for a map that may also be given as text.
struct EmbeddedDocument;

impl JsonSchema for EmbeddedDocument {
    fn schema_name() -> Cow<'static, str> {
        "EmbeddedDocument".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "format": "embedded-document"})
    }
}
