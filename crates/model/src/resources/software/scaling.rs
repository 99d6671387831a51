//! The claims that Kubernetes deletes when a StatefulSet is scaled down (Kubernetes documentation, "StatefulSets").

use std::ops::Range;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::kubernetes::ObjectRef;

/// What a StatefulSet's manifest says of its size.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Scaling {
    pub at: ObjectRef,
    ordinals: Range<u64>,
    when_scaled: Option<String>,
}

impl Scaling {
    /// `None` for another kind, or if the manifest leaves the size to someone else.
    pub fn of(object: &Value) -> Option<Self> {
        let (at, spec) = (ObjectRef::of(object).filter(|at| at.kind == "StatefulSet")?, &object["spec"]);
        let start = spec["ordinals"]["start"].as_u64().unwrap_or_default();
        let when_scaled = spec["persistentVolumeClaimRetentionPolicy"]["whenScaled"].as_str().map(str::to_owned);
        Some(Self { at, ordinals: start..start.saturating_add(spec["replicas"].as_u64()?), when_scaled })
    }

    /// The claims that go if the `live` StatefulSet gets this size.
    pub fn deleted_claims(&self, live: &Value) -> Vec<ObjectRef> {
        let deletes =
            |was: &Self| self.when_scaled.as_ref().or(was.when_scaled.as_ref()).is_some_and(|it| it == "Delete");
        let Some(Self { at, ordinals, .. }) = Self::of(live).filter(deletes) else { return Vec::new() };
        let (set, namespace) = (&at.name, at.namespace.as_deref().unwrap_or_default());
        let claims = |ordinal| {
            let templates = live["spec"]["volumeClaimTemplates"].as_array().into_iter().flatten();
            let names = templates.filter_map(|it| it["metadata"]["name"].as_str());
            names.map(move |it| {
                ObjectRef::namespaced("v1", "PersistentVolumeClaim", namespace, &format!("{it}-{set}-{ordinal}"))
            })
        };
        ordinals.filter(|ordinal| !self.ordinals.contains(ordinal)).flat_map(claims).collect()
    }
}
