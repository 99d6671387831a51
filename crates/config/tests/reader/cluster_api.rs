//! Converting Cluster API AWS manifests.

mod classes;
mod deployments;
mod fargate;
mod software;

use eksact_config::{Conversion, Document, convert};
use eksact_model::spec::ClusterConfig;
use proptest::prelude::*;
use serde_json::json;

use crate::{accepted, assert_findings, read, read_body};

const WHOLE_CLUSTER: &str = include_str!("cluster_api.yaml");

/// The shape of the report in cluster-api-provider-aws#2224: a managed pool whose kubelet flags were dropped.
const OLD_POOL: &str = "\
apiVersion: exp.cluster.x-k8s.io/v1alpha3
kind: MachinePool
metadata: {name: infra}
spec:
  clusterName: shop
  minReadySeconds: 0
  replicas: 2
  template:
    metadata: {}
    spec:
      bootstrap: {configRef: {kind: EKSConfigTemplate, name: infra, namespace: default}}
      infrastructureRef: {kind: AWSManagedMachinePool, name: infra}
      version: v1.18.9
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha3
kind: AWSManagedMachinePool
metadata: {name: infra}
spec: {amiType: AL2_x86_64, eksNodegroupName: infra, instanceType: m5.large, roleName: nodes.example.com}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1alpha3
kind: EKSConfigTemplate
metadata: {name: infra}
spec:
  template:
    spec:
      kubeletExtraArgs: {node-labels: example.io/infra=true, register-with-taints: 'dedicated=infra:NoSchedule'}
";

fn run(text: &str) -> Conversion {
    convert("manifests.yaml", text.as_bytes(), Some("us-west-2"))
}

/// The output, as the reader sees it.
#[track_caller]
fn output(conversion: &Conversion) -> ClusterConfig {
    accepted(&read(conversion.yaml().unwrap_or_else(|| panic!("no output: {:#?}", conversion.findings()))))
}

/// Converts a text after an edit, which is `old -> new` with `↵` for a line break.
#[track_caller]
fn edited(text: &str, edit: &str) -> Conversion {
    let edit = edit.replace('↵', "\n");
    let (old, new) = edit.split_once(" -> ").expect("an edit has an arrow");
    assert!(text.contains(old), "nothing to edit: {old}");
    run(&text.replacen(old, new, 1))
}

/// Each row is `edit => error`, and the edit must give that error and no other.
#[track_caller]
fn assert_refusals(text: &str, table: &str) {
    for row in table.trim().lines() {
        let (edit, expected) = row.trim().split_once(" => ").expect("a row has an arrow");
        let conversion = edited(text, edit);
        let errors: Vec<_> = conversion.findings().iter().filter(|f| f.is_error()).map(ToString::to_string).collect();
        let agree = matches!(errors.as_slice(), [error] if expected.split('…').all(|part| error.contains(part)));
        assert!(agree && conversion.yaml().is_none(), "{row}\nfound {errors:#?}");
    }
}

#[test]
fn a_whole_cluster_carries_over() {
    let conversion = convert("manifests.yaml", WHOLE_CLUSTER.as_bytes(), None);
    assert_findings(conversion.document(), &[]);
    assert_eq!(json!(output(&conversion)), json!(accepted(&read(include_str!("cluster_api_converted.yaml")))));
}

#[test]
fn a_list_from_kubectl_means_the_same() {
    let items: Vec<serde_json::Value> =
        WHOLE_CLUSTER.split("---\n").map(|text| serde_saphyr::from_str(text).unwrap()).collect();
    let list = json!({"apiVersion": "v1", "kind": "List", "items": items});
    assert_eq!(output(&run(&list.to_string())), output(&run(WHOLE_CLUSTER)));
}

#[test]
fn an_old_pool_keeps_its_kubelet_flags_and_is_told_what_changed() {
    let conversion = run(OLD_POOL);
    let expected =
        ["warning: line 2…partial…`default_shop`", "warning: line 13…1.18 is retired", "warning: line 18…AL2023"];
    assert_findings(conversion.document(), &expected);
    let group = json!({
        "name": "infra",
        "instanceType": "m5.large",
        "desiredCapacity": 2,
        "amiFamily": "AmazonLinux2023",
        "privateNetworking": true,
        "iam": {"instanceRoleARN": "nodes.example.com"},
        "kubeletExtraArgs": {"node-labels": "example.io/infra=true", "register-with-taints": "dedicated=infra:NoSchedule"},
    });
    let file = json!({
        "apiVersion": "eksctl.io/v1alpha5",
        "kind": "ClusterConfig",
        "metadata": {"name": "default_shop", "region": "us-west-2"},
        "managedNodeGroups": [group],
    });
    assert_eq!(json!(output(&conversion)), file);
}

#[test]
fn a_new_vpc_keeps_cluster_apis_defaults() {
    let conversion = run("apiVersion: controlplane.cluster.x-k8s.io/v1alpha3\nkind: AWSManagedControlPlane\n\
                          metadata: {name: a}\nspec: {eksClusterName: shop, networkSpec: {vpc: {}}}");
    let spec = output(&conversion);
    assert_eq!(spec.metadata.name, "shop");
    assert_eq!(json!(spec.vpc), json!({"cidr": "10.0.0.0/16", "nat": {"gateway": "HighlyAvailable"}}));
}

#[test]
fn identities_encryption_and_ipv6_carry_over_or_are_refused_as_in_any_file() {
    let role = "'arn:aws:iam::111122223333:role/a'";
    let key = "'arn:aws:kms:us-west-2:111122223333:key/a'";
    let pairs = [
        ("associateOIDCProvider: true".to_owned(), "iam: {withOIDC: true}".to_owned()),
        ("network: {vpc: {ipv6: {}}}".into(), "kubernetesNetworkConfig: {ipFamily: IPv6}".into()),
        (
            format!("encryptionConfig: {{provider: {key}, resources: [secrets]}}"),
            format!("secretsEncryption: {{keyARN: {key}}}"),
        ),
        (
            format!("iamAuthenticatorConfig: {{mapRoles: [{{rolearn: {role}, username: a, groups: [b]}}]}}"),
            format!("iamIdentityMappings: [{{arn: {role}, username: a, groups: [b]}}]"),
        ),
        (
            "oidcIdentityProviderConfig: {identityProviderConfigName: a, issuerUrl: 'https://b', clientId: c}".into(),
            "identityProviders: [{type: oidc, name: a, issuerURL: 'https://b', clientID: c}]".into(),
        ),
    ];
    let head = "apiVersion: controlplane.cluster.x-k8s.io/v1beta2\nkind: AWSManagedControlPlane\nmetadata: {name: a}";
    let outcome = |document: &Document| {
        (
            document.spec().cloned(),
            document.findings().iter().map(|finding| finding.message.clone()).collect::<Vec<_>>(),
        )
    };
    for (theirs, ours) in pairs {
        let conversion = run(&format!("{head}\nspec: {{eksClusterName: shop, {theirs}}}"));
        let file = read_body(&format!("vpc: {{cidr: 10.0.0.0/16, nat: {{gateway: HighlyAvailable}}}}\n{ours}"));
        assert_eq!(outcome(conversion.document()), outcome(&file));
    }
}

#[test]
fn the_region_must_be_stated_once() {
    let errors = |text: &str, region| {
        let conversion = convert("-", text.as_bytes(), region);
        assert_eq!(conversion.yaml(), None);
        conversion.findings().iter().filter(|f| f.is_error()).map(ToString::to_string).collect::<Vec<_>>()
    };
    assert_eq!(errors(OLD_POOL, None), ["error: line 2: the manifests do not state a region (pass --region)"]);
    assert!(errors(WHOLE_CLUSTER, Some("eu-west-1"))[0].contains("line 18: the region here is `us-west-2`"));
}

#[test]
fn whatever_cannot_carry_over_is_an_error_by_name_and_line() {
    let table = "
        associateOIDCProvider: false -> restrictPrivateSubnets: true => line 23…`spec.restrictPrivateSubnets` of AWSManagedControlPlane
        enabled: false -> enabled: true => line 24…`spec.bastion`…enableSsm
        upgradePolicy: standard -> encryptionConfig: {resources: [pods]} => line 28…`spec.encryptionConfig`
        availabilityZoneUsageLimit: 3 -> ipamPool: {name: a} => line 42…`spec.network.vpc.ipamPool`
        value: \"5\" -> valueFrom: {fieldRef: {fieldPath: a}} => line 38…`spec.vpcCni.env[0].valueFrom`
        diskSize: 50 -> disksize: 50 => line 66…`spec.disksize`…spelling
        diskSize: 50 -> diskSize: big => line 66…whole number
        effect: no-execute -> effect: never => line 70…`no-schedule`
        AL2023_x86_64_STANDARD -> AL2023_ARM_64_STANDARD => line 64…set `instanceType`
        replicas: 3 -> replicas: 9 => lines 53, 67…`maxSize` of 5
        replicas: 3 -> replicas: ${COUNT} => line 53…unexpanded variable
        --rotate-certificates -> --v=1, --v=2 => line 80…twice
        preNodeadmCommands: -> files: => line 81…`spec.files`…preBootstrapCommands
        {id: sg-89abcdef} -> {filters: [{name: a}]} => `spec.awsLaunchTemplate.additionalSecurityGroups`
        bootstrap: {configRef: {kind: NodeadmConfig, name: web}} -> bootstrap: {} => line 75…would reach no node
        dataSecretName: \"\" -> configRef: {kind: EKSConfig, name: gone} => EKSConfig `gone`…not in the file
        kind: AWSManagedCluster↵ -> kind: AWSCluster↵ => line 10…`AWSCluster`…EKS clusters only
        clusterName: shop↵  failure -> clusterName: other↵  failure => second cluster
        status: -> specs: => line 46…`specs`";
    for row in table.trim().lines() {
        let row = row.trim().replace('↵', "\n");
        let (edit, expected) = row.split_once(" => ").unwrap();
        let (old, new) = edit.split_once(" -> ").unwrap();
        let conversion = run(&WHOLE_CLUSTER.replacen(old, new, 1));
        assert_findings(conversion.document(), &[&format!("error…{expected}")]);
        assert_eq!(conversion.yaml(), None);
    }
}

#[test]
fn other_files_are_told_apart() {
    assert_findings(run("").document(), &["error…no Cluster API manifests"]);
    assert_findings(run(crate::HEAD).document(), &["error: line 2…a ClusterConfig already"]);
    assert_findings(run("[1]").document(), &["error: line 1…not a Kubernetes object"]);
}

proptest! {
    #![proptest_config(crate::seeded(200))]

    #[test]
    fn text_survives_the_way_out_and_back_in(
        text in prop_oneof![r#"[-:#&*!|>'"%@`,\[\]\\\n\r\t é0a.]{1,8}"#, "yes|No|off|null|~|1\\.10|1e3|007|0x1f|<<"],
    ) {
        let fields = json!({"preNodeadmCommands": [text], "kubelet": {"config": {"a": text, &text: "b"}}});
        let start = WHOLE_CLUSTER.find("  kubelet:").unwrap();
        let conversion = run(&format!("{}  {fields}", &WHOLE_CLUSTER[..start]));
        let group = output(&conversion).managed_node_groups.unwrap().remove(0);
        prop_assert_eq!(json!(group.pre_bootstrap_commands), json!([text]));
        prop_assert_eq!(json!(group.kubelet_extra_config), json!(fields["kubelet"]["config"]));
    }
}
