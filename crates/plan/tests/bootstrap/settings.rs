//! Settings arrive, as each system's own reader sees them.

use eksact_model::spec::IpFamily;
use eksact_plan::bootstrap::{render_offline, stated_max_pods};
use serde_json::json;

use super::readers::{boot_powershell, boot_shell, node_configs, toml_settings};
use super::*;

#[test]
fn any_statement_of_max_pods_beats_the_derived_value() {
    let node_config = "{apiVersion: node.eks.aws/v1alpha1, kind: NodeConfig, spec: {kubelet: {config: {maxPods: 7}}}}";
    for fields in [
        "maxPodsPerNode: 7".to_owned(),
        "kubeletExtraArgs: {max-pods: 7}".to_owned(),
        "kubeletExtraConfig: {maxPods: 7}".to_owned(),
        "maxPodsPerNode: 7\nkubeletExtraArgs: {max-pods: 7}".to_owned(),
        format!("overrideBootstrapCommand: '{node_config}'"),
    ] {
        let spec = file(MANAGED, AL2023, &fields);
        assert_eq!(stated_max_pods(spec.groups().next().unwrap().spec, AmiFamily::AmazonLinux2023), Some(7));
        let kubelet = &node_configs(&user_data(&spec))[0]["spec"]["kubelet"];
        assert_eq!(
            [&kubelet["config"]["maxPods"], &kubelet["flags"][0]],
            [&json!(7), &json!("--max-pods=7")],
            "{fields}"
        );
    }
}

#[test]
fn a_max_pods_expression_is_not_overridden() {
    let own =
        "{apiVersion: node.eks.aws/v1alpha1, kind: NodeConfig, spec: {kubelet: {maxPodsExpression: max_pods - 1}}}";
    let configs = node_configs(&user_data(&file(SELF_MANAGED, AL2023, &format!("overrideBootstrapCommand: '{own}'"))));
    assert!(configs[0]["spec"]["kubelet"].get("config").is_none());
    assert_eq!(configs[1]["spec"], json!({"kubelet": {"maxPodsExpression": "max_pods - 1"}}));
}

#[test]
fn cluster_dns_arrives_on_every_system() {
    let of = |family| user_data(&file(SELF_MANAGED, family, "clusterDNS: 169.254.20.10"));
    assert_eq!(node_configs(&of(AL2023))[0]["spec"]["kubelet"]["config"]["clusterDNS"], json!(["169.254.20.10"]));
    assert_eq!(boot_shell(&of(AL2)).options["--dns-cluster-ip"], "169.254.20.10");
    assert_eq!(boot_shell(&of(UBUNTU)).options["--dns-cluster-ip"], "169.254.20.10");
    assert_eq!(toml_settings(&of(BOTTLEROCKET))["kubernetes"]["cluster-dns-ip"], "169.254.20.10");
    assert_eq!(boot_powershell(&of(WINDOWS)).options["-DNSClusterIP"], "169.254.20.10");

    let merged = user_data(&file(MANAGED, AL2023, "kubeletExtraConfig: {clusterDNS: [169.254.20.10]}"));
    assert_eq!(node_configs(&merged)[0]["spec"]["kubelet"]["flags"][0], "--cluster-dns=169.254.20.10");
}

#[test]
fn bottlerocket_gets_flags_and_fields_under_its_own_names_and_types() {
    let fields = "kubeletExtraArgs: {pod-max-pids: 99, cpu-cfs-quota: 'false', allowed-unsafe-sysctls: 'a.*,b'}\n\
                  kubeletExtraConfig: {logging: {verbosity: 4}, evictionHard: {memory.available: 10%}}\n\
                  bottlerocket: {settings: {kubernetes: {max-pods: '40', node-taints: {a/b: ['x:NoExecute']}, node-labels: {n: 1}}}}";
    assert_eq!(
        toml_settings(&user_data(&file(MANAGED, BOTTLEROCKET, fields)))["kubernetes"],
        json!({
            "allowed-unsafe-sysctls": ["a.*", "b"], "cluster-name": "shop", "cpu-cfs-quota-enforced": false,
            "eviction-hard": {"memory.available": "10%"}, "log-level": 4, "max-pods": 40, "pod-pids-limit": 99,
            "node-labels": {"eksact.dev/pod-network": "custom", "n": "1"}, "node-taints": {"a/b": ["x:NoExecute"]},
        })
    );
}

#[test]
fn ssh_turns_on_bottlerockets_admin_container() {
    for (fields, expected) in [
        ("", json!(null)),
        ("ssh: {allow: true}", json!(true)),
        ("ssh: {allow: false, publicKeyName: mine}", json!(null)),
        ("ssh: {allow: true}\nbottlerocket: {enableAdminContainer: false}", json!(false)),
        ("ssh: {allow: true}\nbottlerocket: {settings: {host-containers: null}}", json!(true)),
    ] {
        let settings = toml_settings(&user_data(&file(SELF_MANAGED, BOTTLEROCKET, fields)));
        assert_eq!(settings["host-containers"]["admin"]["enabled"], expected, "{fields}");
    }
}

#[test]
fn a_script_written_for_eksctl_finds_its_variables() {
    let fields = r#"taints: {a: "b:NoSchedule"}
overrideBootstrapCommand: |
  #!/bin/bash
  source /var/lib/cloud/scripts/eksctl/bootstrap.helper.sh
  /etc/eks/bootstrap.sh $CLUSTER_NAME labels "${NODE_LABELS}" taints $NODE_TAINTS pods $MAX_PODS id $INSTANCE_ID \
    runtime $CONTAINER_RUNTIME url $API_SERVER_URL all "$KUBELET_EXTRA_ARGS" last "${KUBELET_ARGS[2]}"
"#;
    let labels = "alpha.eksctl.io/instance-id=some-instance-id,node-lifecycle=some-instance-life-cycle,\
                  alpha.eksctl.io/cluster-name=shop,alpha.eksctl.io/nodegroup-name=web,eksact.dev/group=web-g2,\
                  eksact.dev/pod-network=custom";
    assert_eq!(
        json!(boot_shell(&user_data(&file(SELF_MANAGED, AL2, fields))).options),
        json!({
            "": "shop", "labels": labels, "taints": "a=b:NoSchedule", "pods": "20", "id": "some-instance-id",
            "runtime": "containerd", "url": "{{eksact:endpoint:cluster/shop}}",
            "all": format!("--node-labels={labels} --max-pods=20 --register-with-taints=a=b:NoSchedule"),
            "last": "--register-with-taints=a=b:NoSchedule",
        })
    );
}

#[test]
fn an_ipv6_cluster_tells_the_bootstrap_script_its_family() {
    let in_ipv6 = |family, fields| {
        let mut spec = file(SELF_MANAGED, family, fields);
        spec.kubernetes_network_config.get_or_insert_default().ip_family = Some(IpFamily::Ipv6);
        boot_shell(&render_offline(&spec, &scope(), "web").unwrap().user_data).options
    };
    let own = r#"overrideBootstrapCommand: |
  source /var/lib/cloud/scripts/eksctl/bootstrap.helper.sh
  /etc/eks/bootstrap.sh shop --ip-family "$IP_FAMILY" --service-ipv6-cidr "$SERVICE_IPV6_CIDR"
"#;
    for options in [in_ipv6(AL2, ""), in_ipv6(UBUNTU, ""), in_ipv6(AL2, own)] {
        assert_eq!([&options["--ip-family"], &options["--service-ipv6-cidr"]], ["ipv6", "<service-cidr>"]);
    }
}
