//! What every object has.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize};

pub type Labels = BTreeMap<String, String>;

/// Cluster Autoscaler's annotation on a pod: `false` forbids its eviction, and `true` says that it may be lost.
pub const SAFE_TO_EVICT: &str = "cluster-autoscaler.kubernetes.io/safe-to-evict";
/// Karpenter's annotation on a pod or a node.
pub const DO_NOT_DISRUPT: &str = "karpenter.sh/do-not-disrupt";
/// Cluster Autoscaler's annotation on a node.
pub const NO_SCALE_DOWN: &str = "cluster-autoscaler.kubernetes.io/scale-down-disabled";
pub(super) const MIRROR: &str = "kubernetes.io/config.mirror";

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata {
    pub name: String,
    pub namespace: String,
    pub uid: String,
    pub labels: Labels,
    /// Only those that bear on eviction. Others can hold a whole manifest, secrets included.
    #[serde(deserialize_with = "known_annotations")]
    pub annotations: Labels,
    pub owner_references: Vec<Owner>,
    pub creation_timestamp: Option<Timestamp>,
    pub deletion_timestamp: Option<Timestamp>,
}

fn known_annotations<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Labels, D::Error> {
    let mut annotations = Labels::deserialize(deserializer)?;
    annotations.retain(|key, _| [SAFE_TO_EVICT, DO_NOT_DISRUPT, NO_SCALE_DOWN, MIRROR].contains(&key.as_str()));
    Ok(annotations)
}

impl Metadata {
    /// `namespace/name`.
    pub fn full_name(&self) -> String {
        format!("{}/{}", self.namespace, self.name)
    }

    pub fn controller(&self) -> Option<&Owner> {
        self.owner_references.iter().find(|owner| owner.controller)
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.labels.get(key).map(String::as_str)
    }

    pub fn is_annotated(&self, key: &str, value: &str) -> bool {
        self.annotations.get(key).is_some_and(|given| given == value)
    }

    /// Whether its owner has told Karpenter to leave it, or its node, alone.
    pub fn holds_karpenter(&self) -> bool {
        self.annotations.get(DO_NOT_DISRUPT).is_some_and(|value| value != "false")
    }

    /// The annotation, as `key=value`, by which its owner asks that it not be disturbed.
    pub fn protection(&self) -> Option<String> {
        let forbids = |(key, value): &(&String, &String)| match key.as_str() {
            SAFE_TO_EVICT => *value == "false",
            DO_NOT_DISRUPT => self.holds_karpenter(),
            _ => false,
        };
        self.annotations.iter().find(forbids).map(|(key, value)| format!("{key}={value}"))
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Owner {
    pub api_version: String,
    pub kind: String,
    pub name: String,
    pub uid: String,
    pub controller: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Condition {
    pub r#type: String,
    pub status: String,
    pub message: String,
}

pub(super) fn condition<'a>(conditions: &'a [Condition], name: &str) -> Option<&'a Condition> {
    conditions.iter().find(|condition| condition.r#type == name)
}

pub(super) fn is_ready(conditions: &[Condition]) -> bool {
    condition(conditions, "Ready").is_some_and(|condition| condition.status == "True")
}
