//! The VPC CNI's objects, with the names and defaults of aws/amazon-vpc-cni-k8s charts/aws-vpc-cni.

use serde_json::{Value, json};

use super::catalogue::numbers;
use super::manifests::Chart;
use crate::eks::plane::definition;
use crate::kubernetes::Json;
use crate::kubernetes::overlay;

const ENI_CONFIGS: &str = "crd.k8s.amazonaws.com/v1alpha1";

/// `CLUSTER_NAME` is absent, as it is upstream, so the CNI's interfaces do not say which cluster they belong to.
const DEFAULT_ENV: &str = "ADDITIONAL_ENI_TAGS={} AWS_VPC_CNI_NODE_PORT_SUPPORT=true AWS_VPC_ENI_MTU=9001 \
    AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG=false AWS_VPC_K8S_CNI_EXTERNALSNAT=false AWS_VPC_K8S_CNI_LOGLEVEL=DEBUG \
    AWS_VPC_K8S_CNI_LOG_FILE=/host/var/log/aws-routed-eni/ipamd.log AWS_VPC_K8S_CNI_RANDOMIZESNAT=prng \
    AWS_VPC_K8S_CNI_VETHPREFIX=eni AWS_VPC_K8S_PLUGIN_LOG_FILE=/var/log/aws-routed-eni/plugin.log \
    AWS_VPC_K8S_PLUGIN_LOG_LEVEL=DEBUG DISABLE_INTROSPECTION=false DISABLE_METRICS=false \
    DISABLE_NETWORK_RESOURCE_PROVISIONING=false ENABLE_POD_ENI=false ENABLE_SUBNET_DISCOVERY=true \
    NETWORK_POLICY_ENFORCING_MODE=standard WARM_ENI_TARGET=1 WARM_PREFIX_TARGET=1";

/// The key of the ConfigMap, the key of the configuration, and the default.
const CONFIG_MAP: [(&str, &str, &str); 7] = [
    ("enable-windows-ipam", "enableWindowsIpam", "false"),
    ("enable-network-policy-controller", "enableNetworkPolicy", "false"),
    ("enable-windows-prefix-delegation", "enableWindowsPrefixDelegation", "false"),
    ("warm-prefix-target", "warmWindowsPrefixTarget", "0"),
    ("warm-ip-target", "warmWindowsIPTarget", "1"),
    ("minimum-ip-target", "minimumWindowsIPTarget", "3"),
    ("branch-eni-cooldown", "branchENICooldown", "60"),
];

/// Where the image with this tag serves its health check: it moved in v1.23.0 (the CNI's CHANGELOG.md).
pub(in crate::eks) fn probe_address(tag: &str) -> &'static str {
    if numbers(tag) >= vec![1, 23] { "-addr=unix:///var/run/aws-node/ipamd.sock" } else { "-addr=:50051" }
}

pub(super) fn render(chart: &Chart<'_>) -> Vec<Value> {
    let values = chart.values;
    let data = CONFIG_MAP.into_iter().map(|(key, option, default)| match &values[option] {
        Value::Null => (key, default.to_owned()),
        value => (key, value.as_str().map_or_else(|| value.to_string(), str::to_owned)),
    });
    let text = json!({"type": "string"});
    let spec =
        json!({"type": "object", "properties": {"subnet": text, "securityGroups": {"type": "array", "items": text}}});
    let rbac = "rbac.authorization.k8s.io";
    let reads = json!({"rules": [
        {"apiGroups": ["crd.k8s.amazonaws.com"], "resources": ["eniconfigs"], "verbs": ["get", "list", "watch"]},
        {"apiGroups": [""], "resources": ["namespaces", "nodes", "pods"], "verbs": ["get", "list", "watch"]},
    ]});
    let binding = json!({
        "roleRef": {"apiGroup": rbac, "kind": "ClusterRole", "name": "aws-node"},
        "subjects": [{"kind": "ServiceAccount", "name": "aws-node", "namespace": chart.release.namespace}],
    });
    let mut objects = vec![
        definition(ENI_CONFIGS, "ENIConfig", "eniconfigs", "Cluster", spec),
        chart.account("aws-node"),
        chart.object(&format!("{rbac}/v1"), "ClusterRole", "aws-node", reads),
        chart.object(&format!("{rbac}/v1"), "ClusterRoleBinding", "aws-node", binding),
        chart.object("v1", "ConfigMap", "amazon-vpc-cni", json!({"data": data.collect::<Value>()})),
    ];
    let subnets = values.at("/eniConfig/subnets").as_object().filter(|_| values.at("/eniConfig/create") == true);
    for (name, subnet) in subnets.into_iter().flatten() {
        let spec = json!({"subnet": subnet["id"], "securityGroups": subnet["securityGroups"]});
        objects.push(chart.object(ENI_CONFIGS, "ENIConfig", name, json!({"spec": spec})));
    }
    objects.push(daemon_set(chart));
    objects
}

fn env(defaults: &str, given: &Value) -> Vec<Value> {
    let mut all: Value = defaults.split_whitespace().filter_map(|pair| pair.split_once('=')).collect();
    overlay(&mut all, given.clone());
    all.as_object().into_iter().flatten().map(|(name, value)| json!({"name": name, "value": value})).collect()
}

fn daemon_set(chart: &Chart<'_>) -> Value {
    let (values, version) = (chart.values, &chart.release.version);
    let ipv6 = chart.cluster.network.is_ipv6();
    let family = format!("ENABLE_IPv4={} ENABLE_IPv6={ipv6} ENABLE_PREFIX_DELEGATION={ipv6}", !ipv6);
    let command = ["/app/grpc-health-probe", probe_address(version), "-connect-timeout=5s", "-rpc-timeout=5s"];
    let probe = |delay: u32, timeout: &str| {
        json!({
            "exec": {"command": command},
            "initialDelaySeconds": delay,
            "timeoutSeconds": values[timeout].as_u64().unwrap_or(10),
        })
    };
    let agent_tag = if numbers(version) >= vec![1, 23] { "v1.4.1-eksbuild.1" } else { "v1.2.7-eksbuild.1" };
    let network_policy = values["enableNetworkPolicy"].as_str().unwrap_or("false");

    let mut object = chart.daemon_set("aws-node", "aws-node", values);
    let pod = json!({
        "initContainers": [{
            "name": "aws-vpc-cni-init",
            "image": chart.image("amazon-k8s-cni-init", version),
            "env": env(&format!("DISABLE_TCP_EARLY_DEMUX=false ENABLE_IPv6={ipv6}"), values.at("/init/env")),
            "securityContext": {"privileged": true},
        }],
        "containers": [
            {
                "name": "aws-node",
                "image": chart.image("amazon-k8s-cni", version),
                "env": env(&format!("{DEFAULT_ENV} {family} VPC_CNI_VERSION={version}"), &values["env"]),
                "livenessProbe": probe(60, "livenessProbeTimeoutSeconds"),
                "readinessProbe": probe(1, "readinessProbeTimeoutSeconds"),
                "resources": object.at("/spec/template/spec/containers/0/resources"),
                "securityContext": {"capabilities": {"add": ["NET_ADMIN", "NET_RAW"]}},
                "volumeMounts": [{"name": "cni-net-dir", "mountPath": "/host/etc/cni/net.d"}],
            },
            {
                "name": "aws-eks-nodeagent",
                "image": chart.image("amazon/aws-network-policy-agent", agent_tag),
                "args": [format!("--enable-ipv6={ipv6}"), format!("--enable-network-policy={network_policy}")],
                "securityContext": {"privileged": true},
            },
        ],
        "volumes": [{"name": "cni-net-dir", "hostPath": {"path": "/etc/cni/net.d"}}],
    });
    overlay(&mut object, json!({"spec": {"template": {"spec": pod}}}));
    object
}
