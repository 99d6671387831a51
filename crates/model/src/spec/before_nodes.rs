//! The `beforeNodes` section.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use jiff::SignedDuration;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use super::declare::sections;

sections! {
    /// One step before the first node: a manifest or a command, never both.
    pub struct BeforeNodesStep {
        /// The step's name in plans and progress.
        pub name: Option<String>,
        /// A file of Kubernetes objects to apply. A relative path starts at this file's folder.
        pub manifest: Option<String>,
        /// A program and its arguments, run with no shell. It needs `--allow-commands`.
        pub command: Option<Vec<String>>,
        /// How long the command may take, such as `90s` or `5m`. Default: `10m`.
        pub timeout: Option<Timeout>,
    }
}

/// A positive length of time, written like `90s`, `5m` or `1h30m`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Timeout(pub Duration);

/// Text that is not a positive length of time.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a length of time such as 90s, 5m or 1h30m")]
pub struct InvalidTimeout(pub String);

impl FromStr for Timeout {
    type Err = InvalidTimeout;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let positive = text.parse::<SignedDuration>().ok().filter(SignedDuration::is_positive);
        positive.map(|length| Self(length.unsigned_abs())).ok_or_else(|| InvalidTimeout(text.to_owned()))
    }
}

impl fmt::Display for Timeout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let length = SignedDuration::try_from(self.0).unwrap_or(SignedDuration::MAX);
        f.write_str(&format!("{length:#}").replace(' ', ""))
    }
}

impl TryFrom<String> for Timeout {
    type Error = InvalidTimeout;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<Timeout> for String {
    fn from(timeout: Timeout) -> Self {
        timeout.to_string()
    }
}

impl JsonSchema for Timeout {
    fn schema_name() -> Cow<'static, str> {
        "Timeout".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "format": "timeout"})
    }
}
