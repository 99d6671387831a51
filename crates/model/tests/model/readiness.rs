use eksact_model::kubernetes::ObjectRef;
use eksact_model::resources::software::readiness::Unready;
use serde_json::{Value, json};

fn why_not_ready(object: Value) -> Option<String> {
    Unready::of(&ObjectRef::global("v1", "Any", "any"), Some(&object)).map(|unready| unready.why)
}

#[test]
fn a_rollout_that_is_stuck_behind_ready_old_pods_is_not_ready() {
    let with = |seen, all, updated| {
        let status =
            json!({"observedGeneration": seen, "replicas": all, "updatedReplicas": updated, "availableReplicas": 2});
        let (metadata, spec) = (json!({"generation": 2}), json!({"replicas": 2}));
        why_not_ready(
            json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec, "status": status}),
        )
    };
    assert_eq!(with(2, 2, 2), None);
    assert_eq!(with(2, 3, 1).unwrap(), "has yet to replace 2 of its pods");
    assert_eq!(with(1, 2, 2).unwrap(), "has yet to be seen by its controller");
}

#[test]
fn a_custom_resource_goes_by_its_ready_condition() {
    let with = |kind, conditions: Value| why_not_ready(json!({"kind": kind, "status": {"conditions": conditions}}));
    assert_eq!(with("Issuer", json!([])), None);
    assert!(with("NodePool", json!([])).is_some());
    let failing = json!([{"type": "Ready", "status": "False", "message": "no key"}]);
    assert_eq!(with("Issuer", failing).unwrap(), "is not Ready: no key");
}
