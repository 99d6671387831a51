//! Clusters with a topology.

use serde_json::json;

use super::{assert_refusals, output, run};
use crate::assert_findings;

const GROVE: &str = "\
apiVersion: cluster.x-k8s.io/v1beta1
kind: Cluster
metadata: {name: olives}
spec:
  topology:
    class: grove
    version: v1.40.2
    workers: {machineDeployments: [{class: hand, name: north, replicas: 2, failureDomain: us-west-2a}, {class: hand, name: south}]}
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: ClusterClass
metadata: {name: grove}
spec:
  infrastructure: {ref: {kind: AWSManagedClusterTemplate, name: grove}}
  controlPlane: {ref: {kind: AWSManagedControlPlaneTemplate, name: grove}}
  workers:
    machineDeployments:
      - {class: hand, failureDomain: us-west-2c, template: {infrastructure: {ref: {kind: AWSMachineTemplate, name: hand}}}}
      - {class: spare, template: {infrastructure: {ref: {kind: AWSMachineTemplate, name: hand}}}}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSManagedClusterTemplate
metadata: {name: grove}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: AWSManagedControlPlaneTemplate
metadata: {name: grove}
spec: {template: {spec: {version: v1.39.0, sshKeyName: ''}}}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachineTemplate
metadata: {name: hand}
spec:
  template:
    spec: {instanceType: m6i.large, ami: {eksLookupType: AmazonLinux2023}, instanceMetadataOptions: {httpTokens: required}}
";

#[test]
fn the_topology_beats_its_class() {
    let conversion = run(GROVE);
    assert_findings(conversion.document(), &["warning: line 5…random name", "note: line 19…`spare` is left out"]);
    let file = json!(output(&conversion));
    assert_eq!(file["metadata"], json!({"name": "default_olives", "region": "us-west-2", "version": "1.40"}));
    let groups = file["nodeGroups"].as_array().unwrap().iter();
    let groups: Vec<_> = groups.map(|g| json!([g["name"], g["desiredCapacity"], g["availabilityZones"]])).collect();
    assert_eq!(json!(groups), json!([["north", 2, ["us-west-2a"]], ["south", 1, ["us-west-2c"]]]));
}

#[test]
fn the_paths_of_v1beta2_mean_the_same() {
    let newer = GROVE
        .replace("class: grove", "classRef: {name: grove}")
        .replace("template: {infrastructure: {ref:", "infrastructure: {ref:")
        .replace("hand}}}}", "hand}}}")
        .replace("{ref:", "{templateRef:");
    assert_eq!(output(&run(&newer)), output(&run(GROVE)));
}

#[test]
fn a_class_alone_is_no_cluster() {
    let (_, class) = GROVE.split_once("---\n").unwrap();
    assert_findings(run(class).document(), &["error: line 2…no Cluster here uses it…`spec.topology`"]);
}

#[test]
fn what_cannot_be_expanded_is_refused() {
    let table = "
        class: grove -> class: copse => line 5…`copse`…not in the file
        workers:↵ -> patches: [{name: a}]↵  workers:↵ => line 16…`spec.patches`…generates
        class: hand, name: south -> class: foot, name: south => line 8…a `class` from
        version: v1.40.2 -> variables: [{name: a}] => line 7…`spec.topology.variables`
        m6i.large -> m6i.large, tenancy: host => line 35…tenancy";
    assert_refusals(GROVE, table);
}
