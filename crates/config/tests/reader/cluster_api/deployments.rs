//! MachineDeployments.

use serde_json::{Value, json};

use super::{assert_refusals, edited, output, run};
use crate::assert_findings;

const ORCHARD: &str = "\
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: AWSManagedControlPlane
metadata: {name: orchard}
spec: {version: v1.40.0, sshKeyName: keeper}
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: MachineDeployment
metadata: {name: pickers.a}
spec:
  clusterName: orchard
  replicas: 3
  selector: {matchLabels: {crew: pickers}}
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 2, maxUnavailable: 0}}
  template:
    metadata: {labels: {crew: pickers, node.cluster.x-k8s.io/fruit: pear}}
    spec:
      version: v1.40.0
      failureDomain: us-west-2b
      taints: [{key: ladder, effect: NoSchedule, propagation: Always}]
      bootstrap: {configRef: {kind: NodeadmConfigTemplate, name: pickers}}
      infrastructureRef: {kind: AWSMachineTemplate, name: pickers}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachineTemplate
metadata: {name: pickers}
spec:
  template:
    spec:
      instanceType: c6i.large
      ami: {eksLookupType: AmazonLinux2023}
      iamInstanceProfile: pickers
      cloudInit: {insecureSkipSecretsManager: true}
      instanceMetadataOptions: {httpTokens: required}
      rootVolume: {size: 40}
      tenancy: default
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: NodeadmConfigTemplate
metadata: {name: pickers}
spec: {template: {spec: {preNodeadmCommands: [date]}}}
";

const BOUNDS: &str = "annotations: {cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size: '2', \
                      cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size: '7'}";

#[track_caller]
fn group(text: &str, edit: &str) -> Value {
    json!(output(&edited(text, edit)).node_groups)[0].clone()
}

#[test]
fn a_deployment_becomes_a_self_managed_group() {
    let conversion = run(ORCHARD);
    assert_findings(conversion.document(), &[]);
    let expected = json!([{
        "name": "pickers_a",
        "instanceType": "c6i.large",
        "amiFamily": "AmazonLinux2023",
        "desiredCapacity": 3,
        "availabilityZones": ["us-west-2b"],
        "privateNetworking": true,
        "volumeSize": 40,
        "iam": {"instanceProfileARN": "pickers"},
        "ssh": {"allow": false, "publicKeyName": "keeper"},
        "disableIMDSv1": true,
        "disablePodIMDS": true,
        "labels": {"node.cluster.x-k8s.io/fruit": "pear"},
        "taints": [{"key": "ladder", "effect": "NoSchedule"}],
        "updateConfig": {"maxSurge": 2},
        "preBootstrapCommands": ["date"],
    }]);
    assert_eq!(json!(output(&conversion).node_groups), expected);
}

#[test]
fn each_setting_means_what_it_does_in_cluster_api() {
    let spot = json!({"instanceTypes": ["c6i.large"], "onDemandPercentageAboveBaseCapacity": 0});
    let table = [
        ("tenancy: default -> sshKeyName: own", "/ssh/publicKeyName", json!("own")),
        ("tenancy: default -> sshKeyName: ''", "/ssh", Value::Null),
        ("sshKeyName: keeper -> sshKeyName: ''", "/ssh", Value::Null),
        (", sshKeyName: keeper -> ", "/ssh/publicKeyName", json!("default")),
        ("tenancy: default -> publicIP: true", "/privateNetworking", json!(false)),
        ("tenancy: default -> subnet: {id: subnet-0000000a}", "/subnets", json!(["subnet-0000000a"])),
        ("tenancy: default -> spotMarketOptions: {}", "/instancesDistribution", spot),
        ("tenancy: default -> placementGroupName: rows", "/placement/groupName", json!("rows")),
        ("instanceMetadataOptions: {httpTokens: required} -> ", "/disableIMDSv1", json!(false)),
        ("required} -> required, httpPutResponseHopLimit: 2}", "/disablePodIMDS", Value::Null),
        ("replicas: 3 -> ", "/desiredCapacity", json!(1)),
        ("replicas: 3 -> replicas: 0", "/desiredCapacity", json!(0)),
        ("maxSurge: 2,  -> ", "/updateConfig/maxSurge", json!(1)),
        ("maxUnavailable: 0 -> maxUnavailable: 25%", "/updateConfig/maxUnavailablePercentage", json!(25)),
    ];
    for (edit, field, expected) in table {
        assert_eq!(json!(group(ORCHARD, edit).pointer(field)), expected, "{edit}");
    }
}

#[test]
fn the_autoscalers_annotations_bound_the_group() {
    let edit = format!("name: pickers.a -> name: a, {BOUNDS}");
    assert_findings(edited(ORCHARD, &edit).document(), &["warning: line 8…`aws` provider"]);
    let group = group(&ORCHARD.replace("replicas: 3", ""), &edit);
    assert_eq!(json!([group["minSize"], group["desiredCapacity"], group["maxSize"]]), json!([2, 2, 7]));
}

#[test]
fn commands_that_leave_the_secret_store_get_a_warning() {
    let conversion = edited(ORCHARD, "Manager: true -> Manager: false");
    assert_findings(conversion.document(), &["warning: line 24…plain user data"]);
}

#[test]
fn what_a_group_cannot_do_is_refused() {
    let table = "
        tenancy: default -> tenancy: dedicated => line 35…`spec.template.spec.tenancy`
        tenancy: default -> subnet: {filters: [{name: a}]} => line 35…by its `id`
        tenancy: default -> imageLookupOrg: '1' => line 35…`ami.id`
        instanceType: c6i.large ->  => line 24…no `instanceType`
        type: RollingUpdate -> type: OnDelete => line 13…use `RollingUpdate`
        maxSurge: 2 -> maxSurge: 50% => line 13…a number of nodes
        node.cluster.x-k8s.io/fruit -> node-role.kubernetes.io/fruit => line 15…kubelet may not
        {labels: -> {annotations: => line 15…no annotations
        failureDomain: us-west-2b -> nodeDrainTimeout: 1m => line 18…nodeDrainTimeout
        pickers.a -> a, annotations: {cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size: '1'} => line 8…both";
    assert_refusals(ORCHARD, table);
    let astray = edited(ORCHARD, "AWSMachineTemplate, name: pickers -> AWSMachineTemplate, name: gone");
    assert_findings(
        astray.document(),
        &["error: line 21…`gone`…not in the file", "error: line 24…no MachineDeployment"],
    );
}
