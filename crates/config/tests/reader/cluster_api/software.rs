//! Add-on versions and ClusterResourceSets.

use serde_json::json;

use super::{assert_refusals, output, run};
use crate::assert_findings;

const SOFTWARE: &str = "\
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: AWSManagedControlPlane
metadata: {name: orchard}
spec:
  addons: [{name: vpc-cni, version: v1.9.0-eksbuild.1}, {name: coredns, version: v1.12.1-eksbuild.2}]
---
apiVersion: addons.cluster.x-k8s.io/v1beta1
kind: ClusterResourceSet
metadata: {name: cards}
spec: {clusterSelector: {matchLabels: {cards: many}}, resources: [{kind: ConfigMap, name: cards}]}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: cards}
data:
  plugin: |
    kind: DaemonSet
    spec: {template: {spec: {containers: [{image: 'nvcr.io/nvidia/k8s-device-plugin:v0.17.0'}]}}}
";

#[test]
fn retired_versions_and_the_device_plugin_give_way_to_eksacts() {
    let conversion = run(SOFTWARE);
    assert_findings(conversion.document(), &["warning: line 5…vpc-cni…dropped", "warning: line 10…installs its own"]);
    let addons = json!([{"name": "vpc-cni"}, {"name": "coredns", "version": "v1.12.1-eksbuild.2"}]);
    assert_eq!(json!(output(&conversion).addons), addons);
}

#[test]
fn any_other_resource_is_refused() {
    let table = "
        nvcr.io/nvidia -> example.com/nvidia => line 10…`afterNodes`
        data:↵ -> data:↵  more: 'kind: Namespace'↵ => line 10…`afterNodes`
        kind: DaemonSet -> kind: Namespace↵    ---↵    kind: DaemonSet => line 10…`afterNodes`
        [{kind: ConfigMap, name: cards}] -> [] => line 13…no ClusterResourceSet";
    assert_refusals(SOFTWARE, table);
}
