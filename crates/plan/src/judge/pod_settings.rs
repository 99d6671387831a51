//! The Secrets and ConfigMaps without which a pod does not start.

use std::collections::BTreeSet;

use eksact_model::kubernetes::{ListObjects, ObjectRef};
use eksact_model::{Facts, Unanswered};
use serde_json::Value;

/// Each kind, and the keys under which a pod's spec names one: in a volume or a projection, in `envFrom`, and in `env`.
const REFERENCES: [(&str, [&str; 3]); 2] = [
    ("Secret", ["secret", "secretRef", "secretKeyRef"]),
    ("ConfigMap", ["configMap", "configMapRef", "configMapKeyRef"]),
];

/// The names of the pods that need the object. Workloads are read without their variables, so this reads the pods again.
pub(super) fn pods_needing(facts: &Facts, at: &ObjectRef) -> Result<BTreeSet<String>, Unanswered> {
    let Some((_, keys)) = REFERENCES.iter().find(|(kind, _)| *kind == at.kind) else { return Ok(BTreeSet::new()) };
    let pods = facts.ask(ListObjects { namespace: at.namespace.clone(), ..ListObjects::all("v1", "Pod") })?;
    let needy = pods.iter().filter(|pod| refers_to(&pod["spec"], keys, &at.name));
    Ok(needy.filter_map(ObjectRef::of).map(|pod| pod.name).collect())
}

fn refers_to(part: &Value, keys: &[&str], name: &str) -> bool {
    let is_it = |it: &Value| (it["name"] == name || it["secretName"] == name) && it["optional"] != true;
    match part {
        Value::Object(map) => {
            map.iter().any(|(key, it)| keys.contains(&key.as_str()) && is_it(it) || refers_to(it, keys, name))
        }
        Value::Array(items) => items.iter().any(|it| refers_to(it, keys, name)),
        _ => false,
    }
}
