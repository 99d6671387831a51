//! Requests to the Kubernetes API. Objects travel as JSON.

use std::fmt;

use async_trait::async_trait;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Fault, Query, Request, Scope};

/// Where a cluster's API server is.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Endpoint {
    pub url: String,
    /// PEM, in base64, as EKS gives it.
    pub certificate_authority: String,
}

/// A bearer token. `Debug` does not show it.
#[derive(Clone)]
pub struct Token {
    pub secret: String,
    pub expires: Timestamp,
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Token").field("expires", &self.expires).finish_non_exhaustive()
    }
}

/// How the Kubernetes drivers get into a cluster.
#[async_trait]
pub trait ClusterAccess: Send + Sync {
    async fn endpoint(&self, scope: &Scope) -> Result<Endpoint, Fault>;
    async fn token(&self, scope: &Scope) -> Result<Token, Fault>;
}

/// Names one object. The namespace is dropped if the kind has none, and is `default` if it needs one.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ObjectRef {
    pub api_version: String,
    pub kind: String,
    pub namespace: Option<String>,
    pub name: String,
}

impl ObjectRef {
    pub fn global(api_version: &str, kind: &str, name: &str) -> Self {
        Self { api_version: api_version.into(), kind: kind.into(), namespace: None, name: name.into() }
    }

    pub fn namespaced(api_version: &str, kind: &str, namespace: &str, name: &str) -> Self {
        Self { namespace: Some(namespace.into()), ..Self::global(api_version, kind, name) }
    }

    /// Deleting it takes other objects, or data, with it.
    pub fn is_container(&self) -> bool {
        ["Namespace", "CustomResourceDefinition", "PersistentVolumeClaim", "PersistentVolume"].contains(&&*self.kind)
    }

    /// That of an object which is in `home` unless it names its namespace.
    pub fn within(object: &Value, home: &str) -> Option<Self> {
        let mut at = Self::of(object)?;
        at.namespace.get_or_insert_with(|| home.to_owned());
        Some(at)
    }

    /// Whether both name one object, though this one may leave out the namespace or use another version of the API.
    pub fn is(&self, other: &Self) -> bool {
        let group = |at: &Self| at.api_version.split_once('/').map(|(group, _)| group.to_owned());
        let same_place =
            other.namespace.as_deref().is_none_or(|its| its == self.namespace.as_deref().unwrap_or("default"));
        self.kind == other.kind && self.name == other.name && group(self) == group(other) && same_place
    }

    /// The name that an object gives itself.
    pub fn of(object: &Value) -> Option<Self> {
        let text = |pointer| object.pointer(pointer).and_then(Value::as_str).map(str::to_owned);
        Some(Self {
            api_version: text("/apiVersion")?,
            kind: text("/kind")?,
            namespace: text("/metadata/namespace"),
            name: text("/metadata/name")?,
        })
    }
}

impl fmt::Display for ObjectRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.namespace {
            Some(namespace) => write!(f, "{} {namespace}/{}", self.kind, self.name),
            None => write!(f, "{} {}", self.kind, self.name),
        }
    }
}

/// `None` if the object, or its whole kind, is absent.
#[derive(Debug, Clone, Serialize)]
pub struct GetObject(pub ObjectRef);

impl Request for GetObject {
    type Reply = Option<Value>;
}
impl Query for GetObject {
    const NAME: &'static str = "GetObject";
}

/// Every page. Empty if the kind is absent. Each item has its `apiVersion` and `kind`.
#[derive(Debug, Clone, Default, Serialize)]
pub struct ListObjects {
    pub api_version: String,
    pub kind: String,
    /// All namespaces if `None`.
    pub namespace: Option<String>,
    pub labels: Option<String>,
    pub fields: Option<String>,
}

impl ListObjects {
    pub fn all(api_version: &str, kind: &str) -> Self {
        Self { api_version: api_version.into(), kind: kind.into(), ..Self::default() }
    }

    #[must_use]
    pub fn labelled(self, selector: impl Into<String>) -> Self {
        Self { labels: Some(selector.into()), ..self }
    }
}

impl Request for ListObjects {
    type Reply = Vec<Value>;
}
impl Query for ListObjects {
    const NAME: &'static str = "ListObjects";
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum PatchMode {
    /// Server-side apply, which also creates. Without `force`, a field that another manager holds is a fault.
    Apply {
        manager: String,
        force: bool,
    },
    Merge,
    Strategic,
}

/// Fails with `NotYet` if the kind is not served yet, and with `Busy` on a stale `resourceVersion`.
#[derive(Debug, Clone)]
pub struct PatchObject {
    pub at: ObjectRef,
    pub body: Value,
    pub mode: PatchMode,
}

impl Request for PatchObject {
    type Reply = Value;
}

/// Replies whether the object was there.
#[derive(Debug, Clone)]
pub struct DeleteObject(pub ObjectRef);

impl Request for DeleteObject {
    type Reply = bool;
}

/// Asks the API server to evict a pod under its disruption budgets.
#[derive(Debug, Clone)]
pub struct EvictPod {
    pub namespace: String,
    pub name: String,
    /// Keeps a successor of the same name from being evicted in its place.
    pub uid: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Eviction {
    /// Accepted, or the pod is gone already.
    Accepted,
    /// The server's words on which budget forbids it.
    Blocked(String),
}

impl Request for EvictPod {
    type Reply = Eviction;
}

/// A kubeconfig with a short-lived token, for a command of the user's.
#[derive(Debug, Clone)]
pub struct MakeKubeconfig;

impl Request for MakeKubeconfig {
    type Reply = String;
}
