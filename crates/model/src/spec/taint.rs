//! Node taints.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::declare::choices;

/// A taint, which keeps away pods that do not tolerate it.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Taint {
    /// Written like a label's key.
    pub key: String,
    /// Written like a label's value. Empty if omitted.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub value: String,
    /// What happens to pods that do not tolerate the taint.
    pub effect: TaintEffect,
}

choices! {
    #[derive(Default)]
    pub enum TaintEffect {
        #[default]
        NoSchedule = "NoSchedule",
        PreferNoSchedule = "PreferNoSchedule",
        NoExecute = "NoExecute",
    }
}

/// The kubelet's spelling: `key=value:Effect`, or `key:Effect` with no value.
impl fmt::Display for Taint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { key, value, effect } = self;
        if value.is_empty() { write!(f, "{key}:{effect}") } else { write!(f, "{key}={value}:{effect}") }
    }
}
