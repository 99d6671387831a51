//! The few fields of nodes, pods and budgets that a drain reads.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

type Labels = BTreeMap<String, String>;

/// Reads listed objects. Every field is optional, so none is dropped for a missing one.
pub fn parse<T: DeserializeOwned>(objects: &[Value]) -> Vec<T> {
    objects.iter().filter_map(|object| T::deserialize(object).ok()).collect()
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata {
    pub name: String,
    pub namespace: String,
    pub uid: String,
    pub labels: Labels,
    pub annotations: Labels,
    pub owner_references: Vec<Owner>,
    pub deletion_timestamp: Option<Timestamp>,
}

impl Metadata {
    /// `namespace/name`.
    pub fn full_name(&self) -> String {
        format!("{}/{}", self.namespace, self.name)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Owner {
    pub api_version: String,
    pub kind: String,
    pub name: String,
    pub uid: String,
    pub controller: bool,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    phase: String,
    conditions: Vec<Condition>,
    node_info: BTreeMap<String, Value>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
struct Condition {
    r#type: String,
    status: String,
    message: String,
}

impl Status {
    fn condition(&self, name: &str) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.r#type == name)
    }

    fn is_ready(&self) -> bool {
        self.condition("Ready").is_some_and(|condition| condition.status == "True")
    }
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Node {
    pub metadata: Metadata,
    pub spec: NodeSpec,
    status: Status,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct NodeSpec {
    pub unschedulable: bool,
    #[serde(rename = "providerID")]
    provider_id: String,
}

impl Node {
    pub fn is_ready(&self) -> bool {
        self.status.is_ready()
    }

    /// The kubelet's words on why it is not Ready.
    pub fn complaint(&self) -> &str {
        self.status.condition("Ready").map_or("", |condition| &condition.message)
    }

    pub fn zone(&self) -> Option<&String> {
        self.metadata.labels.get("topology.kubernetes.io/zone")
    }

    /// From `aws:///us-west-2a/i-0abc`.
    pub fn instance(&self) -> &str {
        self.spec.provider_id.rsplit('/').next().unwrap_or("")
    }

    /// From `v1.34.1-eks-113cf36`.
    pub fn kubelet_minor(&self) -> Option<u32> {
        self.status.node_info.get("kubeletVersion")?.as_str()?.split('.').nth(1)?.parse().ok()
    }
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Pod {
    pub metadata: Metadata,
    pub spec: PodSpec,
    status: Status,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodSpec {
    pub node_name: String,
    pub scheduler_name: String,
    volumes: Vec<Value>,
}

impl Pod {
    pub fn controller(&self) -> Option<&Owner> {
        self.metadata.owner_references.iter().find(|owner| owner.controller)
    }

    pub fn is_leaving(&self) -> bool {
        self.metadata.deletion_timestamp.is_some()
    }

    pub fn is_ready(&self) -> bool {
        self.status.is_ready() && !self.is_leaving()
    }

    /// A drain leaves finished pods, and those that belong to the node: a DaemonSet's and the kubelet's own.
    pub fn must_move(&self) -> bool {
        let of_node = self.controller().is_some_and(|owner| matches!(owner.kind.as_str(), "DaemonSet" | "Node"));
        let is_mirror = self.metadata.annotations.contains_key("kubernetes.io/config.mirror");
        !(of_node || is_mirror || matches!(self.status.phase.as_str(), "Succeeded" | "Failed"))
    }

    /// The scheduler's words on why it has no node.
    pub fn why_unscheduled(&self) -> Option<&str> {
        self.status
            .condition("PodScheduled")
            .filter(|scheduled| scheduled.status == "False")
            .map(|scheduled| scheduled.message.as_str())
    }

    pub fn claims(&self) -> impl Iterator<Item = &str> {
        self.spec.volumes.iter().filter_map(|volume| volume["persistentVolumeClaim"]["claimName"].as_str())
    }
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Budget {
    pub metadata: Metadata,
    spec: BudgetSpec,
    pub status: BudgetStatus,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
struct BudgetSpec {
    selector: Option<Selector>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct BudgetStatus {
    pub disruptions_allowed: i64,
    pub current_healthy: i64,
    pub desired_healthy: i64,
    pub expected_pods: i64,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Selector {
    match_labels: Labels,
    match_expressions: Vec<Expression>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
struct Expression {
    key: String,
    operator: String,
    values: Vec<String>,
}

impl Budget {
    /// In policy/v1 an empty selector takes the whole namespace, and a missing one nothing.
    pub fn covers(&self, pod: &Pod) -> bool {
        let labels = &pod.metadata.labels;
        let holds = |Expression { key, operator, values }: &Expression| match operator.as_str() {
            "In" => labels.get(key).is_some_and(|value| values.contains(value)),
            "NotIn" => labels.get(key).is_none_or(|value| !values.contains(value)),
            "Exists" => labels.contains_key(key),
            _ => !labels.contains_key(key),
        };
        self.metadata.namespace == pod.metadata.namespace
            && self.spec.selector.as_ref().is_some_and(|selector| {
                selector.match_labels.iter().all(|(key, value)| labels.get(key) == Some(value))
                    && selector.match_expressions.iter().all(holds)
            })
    }

    /// It would allow no disruption even if every pod were healthy.
    pub fn never_allows(&self) -> bool {
        let status = &self.status;
        status.disruptions_allowed == 0 && status.expected_pods > 0 && status.desired_healthy >= status.expected_pods
    }
}
