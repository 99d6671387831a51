//! Selectors of pods and of nodes (Kubernetes documentation, "Labels and Selectors" and "Assigning Pods to Nodes").

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Labels;

#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Selector {
    pub match_labels: Labels,
    pub match_expressions: Vec<Requirement>,
}

impl Selector {
    /// An empty selector matches everything.
    pub fn matches(&self, labels: &Labels) -> bool {
        self.match_labels.iter().all(|(key, value)| labels.get(key) == Some(value))
            && self.match_expressions.iter().all(|requirement| requirement.holds(labels))
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Requirement {
    pub key: String,
    pub operator: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<String>,
}

impl Requirement {
    pub fn equals(key: &str, value: &str) -> Self {
        Self { key: key.to_owned(), operator: "In".to_owned(), values: vec![value.to_owned()] }
    }

    pub fn holds(&self, labels: &Labels) -> bool {
        self.allows(labels.get(&self.key).map(String::as_str))
    }

    /// For labels that are known only in part: a missing one rules nothing out.
    pub fn may_hold(&self, known: &Labels) -> bool {
        !known.contains_key(&self.key) || self.holds(known)
    }

    /// Whether the label may have this value, or be absent.
    pub fn allows(&self, value: Option<&str>) -> bool {
        let is_listed = || value.is_some_and(|value| self.values.iter().any(|listed| listed == value));
        let numbers = || value?.parse::<i64>().ok().zip(self.values.first()?.parse::<i64>().ok());
        match self.operator.as_str() {
            "In" => is_listed(),
            "NotIn" => !is_listed(),
            "Exists" => value.is_some(),
            "DoesNotExist" => value.is_none(),
            "Gt" => numbers().is_some_and(|(value, bound)| value > bound),
            "Lt" => numbers().is_some_and(|(value, bound)| value < bound),
            _ => false,
        }
    }
}

/// As kubectl's `--selector` writes it.
impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let key = &self.key;
        match (self.operator.as_str(), self.values.as_slice()) {
            ("In", [only]) => write!(f, "{key}={only}"),
            ("Exists", _) => f.write_str(key),
            ("DoesNotExist", _) => write!(f, "!{key}"),
            (operator, values) => write!(f, "{key} {} ({})", operator.to_lowercase(), values.join(",")),
        }
    }
}

/// A node must meet any one of the terms.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeSelector {
    pub node_selector_terms: Vec<NodeTerm>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeTerm {
    pub match_expressions: Vec<Requirement>,
    /// Of the node's name, which is the only field that Kubernetes allows here.
    pub match_fields: Vec<Requirement>,
}

impl NodeSelector {
    /// What keeps the node from meeting the first term, if it meets none.
    pub fn unmet(&self, name: &str, labels: &Labels) -> Option<&Requirement> {
        let mut first = None;
        for term in &self.node_selector_terms {
            let of_fields = || term.match_fields.iter().find(|field| !field.allows(Some(name)));
            let unmet = term.match_expressions.iter().find(|expression| !expression.holds(labels)).or_else(of_fields);
            // An empty term matches no node.
            if unmet.is_none() && term.match_expressions.len() + term.match_fields.len() > 0 {
                return None;
            }
            first = first.or(unmet);
        }
        first
    }

    pub fn requirements(&self) -> impl Iterator<Item = &Requirement> {
        self.node_selector_terms.iter().flat_map(|term| term.match_expressions.iter().chain(&term.match_fields))
    }
}
