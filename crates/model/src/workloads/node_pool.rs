//! A NodePool of Karpenter's or of Auto Mode's (<https://karpenter.sh/docs/concepts/nodepools/>).

use serde::{Deserialize, Serialize};

use super::metadata::{Condition, condition};
use super::{Metadata, NodeTaint, Requirement, Resources};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct NodePool {
    pub metadata: Metadata,
    pub spec: PoolSpec,
    pub status: PoolStatus,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct PoolSpec {
    pub template: ClaimTemplate,
    /// The custom resource takes bare numbers here, and the server keeps them so.
    limits: std::collections::BTreeMap<String, serde_json::Value>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ClaimTemplate {
    pub metadata: Metadata,
    pub spec: ClaimSpec,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ClaimSpec {
    pub requirements: Vec<Requirement>,
    pub taints: Vec<NodeTaint>,
    #[serde(rename = "nodeClassRef")]
    pub class: ClassRef,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ClassRef {
    pub kind: String,
    pub name: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct PoolStatus {
    resources: Resources,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    conditions: Vec<Condition>,
}

impl NodePool {
    pub const API_VERSION: &str = "karpenter.sh/v1";

    /// What keeps it from launching nodes, in its controller's words.
    pub fn complaint(&self) -> Option<&str> {
        condition(&self.status.conditions, "Ready").filter(|it| it.status == "False").map(|it| it.message.as_str())
    }

    /// The most that its nodes may have together.
    pub fn limits(&self) -> Resources {
        let read = |(name, limit): (&String, &serde_json::Value)| {
            let text = limit.as_str().map_or_else(|| limit.to_string(), str::to_owned);
            Some((name.clone(), super::Quantity::parse(&text)?))
        };
        self.spec.limits.iter().filter_map(read).collect()
    }

    /// How much more of each limited resource its nodes may have.
    pub fn room(&self) -> Resources {
        let mut room = self.limits();
        for (name, used) in &self.status.resources {
            room.entry(name.clone()).and_modify(|left| left.0 = left.0.saturating_sub(used.0));
        }
        room
    }
}
