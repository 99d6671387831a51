//! The keys that an object loses when it is applied.

use eksact_model::resources::software::KubernetesObject;
use serde_json::json;

#[test]
fn a_key_with_the_name_of_a_field_is_not_kept_by_whoever_else_writes_that_field() {
    let object = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "it", "namespace": "default"}});
    let write = |manager: &str, key: &str| json!({"manager": manager, "fieldsV1": {"f:data": {key: {}}}});
    let mut live = object.clone();
    live["data"] = json!({"data": "ours", "other": "theirs"});
    live["metadata"]["managedFields"] =
        json!([write(KubernetesObject::MANAGER, "f:data"), write("kubectl", "f:other")]);
    let mut dropped: Vec<_> =
        KubernetesObject { object }.dropped_keys(&live).into_iter().filter_map(|it| it.key).collect();
    dropped.dedup();
    assert_eq!(dropped, ["data"]);
}
