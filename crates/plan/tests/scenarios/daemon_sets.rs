//! A DaemonSet at each moment between a new node's arrival and its pod's start there.

use eksact_model::workloads::{Baseline, Workloads};
use serde_json::{Value, json};

fn ready(status: &str) -> Value {
    json!({"conditions": [{"type": "Ready", "status": status}]})
}

fn pod(spec: Value, status: &str) -> Value {
    let owner = json!({"kind": "DaemonSet", "name": "agent", "controller": true});
    json!({"metadata": {"namespace": "default", "ownerReferences": [owner]}, "spec": spec, "status": ready(status)})
}

fn cluster(nodes: &[&str], pods: &[Value]) -> Workloads {
    let nodes: Vec<Value> =
        nodes.iter().map(|name| json!({"metadata": {"name": name}, "status": ready("True")})).collect();
    let agent = json!({"kind": "DaemonSet", "metadata": {"namespace": "default", "name": "agent"}});
    serde_json::from_value(json!({"nodes": nodes, "pods": pods, "controllers": [agent]})).unwrap()
}

#[test]
fn old_nodes_may_go_only_once_the_new_ones_pod_is_ready() {
    let old = pod(json!({"nodeName": "old"}), "True");
    let baseline = Baseline::of(&cluster(&["old"], std::slice::from_ref(&old)), None);
    let term = json!({"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["new"]}]});
    let affinity =
        json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}});
    let moments = [
        None,
        Some(pod(json!({"affinity": affinity}), "False")),
        Some(pod(json!({"affinity": affinity, "nodeName": "new"}), "False")),
        Some(pod(json!({"affinity": affinity, "nodeName": "new"}), "True")),
    ];
    let is_held = moments.map(|new| {
        let now = cluster(&["old", "new"], &[old.clone()].into_iter().chain(new).collect::<Vec<_>>());
        baseline.failing_daemon_set(&now, |node| node.name() == "old").is_some()
    });
    assert_eq!(is_held, [true, true, true, false]);
}

#[test]
fn one_that_had_no_node_must_run_on_those_that_it_gets() {
    let baseline = Baseline::of(&cluster(&[], &[]), None);
    let is_owed =
        [vec![], vec![pod(json!({"nodeName": "new"}), "False")], vec![pod(json!({"nodeName": "new"}), "True")]].map(
            |pods| {
                let now = cluster(&["new"], &pods);
                let (_, agent) = now.with_idle_daemon_sets().pop_first().unwrap();
                agent.ready < baseline.needed(&agent) || baseline.awaits(&agent, &now.nodes).is_some()
            },
        );
    assert_eq!(is_owed, [true, true, false]);
}
