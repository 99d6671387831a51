//! The closed schemas of `configurationValues`.
//!
//! vpc-cni's keys are those of aws/aws-cli awscli/examples/eks/describe-addon-configuration.rst, and from v1.19 also
//! those that its Helm chart has gained. The other add-ons take the commonest keys of their charts.

use serde_json::{Map, Value, json};

use super::catalogue::{POD_IDENTITY_AGENT, VPC_CNI, numbers};
use crate::eks::errors::{invalid, require};
use crate::error::AwsResult;

const CNI_ENV: &str = "ADDITIONAL_ENI_TAGS ANNOTATE_POD_IP AWS_EC2_ENDPOINT AWS_EXTERNAL_SERVICE_CIDRS \
    AWS_MANAGE_ENIS_NON_SCHEDULABLE AWS_VPC_CNI_NODE_PORT_SUPPORT AWS_VPC_ENI_MTU AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG \
    AWS_VPC_K8S_CNI_EXCLUDE_SNAT_CIDRS AWS_VPC_K8S_CNI_EXTERNALSNAT AWS_VPC_K8S_CNI_LOGLEVEL AWS_VPC_K8S_CNI_LOG_FILE \
    AWS_VPC_K8S_CNI_RANDOMIZESNAT AWS_VPC_K8S_CNI_VETHPREFIX AWS_VPC_K8S_PLUGIN_LOG_FILE AWS_VPC_K8S_PLUGIN_LOG_LEVEL \
    CLUSTER_ENDPOINT DISABLE_INTROSPECTION DISABLE_LEAKED_ENI_CLEANUP DISABLE_METRICS \
    DISABLE_NETWORK_RESOURCE_PROVISIONING DISABLE_POD_V6 ENABLE_BANDWIDTH_PLUGIN ENABLE_POD_ENI \
    ENABLE_PREFIX_DELEGATION ENABLE_V4_EGRESS ENABLE_V6_EGRESS ENI_CONFIG_ANNOTATION_DEF ENI_CONFIG_LABEL_DEF \
    INTROSPECTION_BIND_ADDRESS IP_COOLDOWN_PERIOD MAX_ENI MINIMUM_IP_TARGET POD_SECURITY_GROUP_ENFORCING_MODE \
    WARM_ENI_TARGET WARM_IP_TARGET WARM_PREFIX_TARGET";
const LATER_CNI_ENV: &str = "ENABLE_SUBNET_DISCOVERY NETWORK_POLICY_ENFORCING_MODE POD_MTU";

/// An object with these members and no others. Each row gives some names, and the schema that they share.
fn closed<const N: usize>(rows: [(&str, Value); N]) -> Value {
    let members =
        rows.iter().flat_map(|(names, schema)| names.split_whitespace().map(|it| (it.to_owned(), schema.clone())));
    json!({"type": "object", "additionalProperties": false, "properties": members.collect::<Map<_, _>>()})
}

fn of_type(name: &str) -> Value {
    json!({"type": name})
}

fn list_of(items: Value) -> Value {
    json!({"type": "array", "items": items})
}

/// The settings of a pod, with these others.
fn workload<const N: usize>(rows: [(&str, Value); N]) -> Value {
    let mut schema = closed([
        ("affinity", json!({"type": ["object", "null"]})),
        ("tolerations", list_of(of_type("object"))),
        ("resources", closed([("limits requests", closed([("cpu memory", of_type("string"))]))])),
    ]);
    crate::kubernetes::overlay(&mut schema, closed(rows));
    schema
}

fn vpc_cni(version: &str) -> Value {
    let later = |names| if numbers(version) >= vec![1, 19] { names } else { "" };
    let text = || of_type("string");
    let mut subnet = closed([("id", text()), ("securityGroups", list_of(text()))]);
    subnet["required"] = json!(["id"]);
    let subnets = json!({"type": "object", "minProperties": 1, "additionalProperties": subnet});
    let mut eni_config = closed([("create", of_type("boolean")), ("region", text()), ("subnets", subnets)]);
    eni_config["required"] = json!(["create", "region", "subnets"]);
    let agent = "enableCloudWatchLogs enablePolicyEventLogs healthProbeBindAddr metricsBindAddr";
    workload([
        ("enableNetworkPolicy enableWindowsIpam", text()),
        (later("enableWindowsPrefixDelegation"), text()),
        (
            later("branchENICooldown minimumWindowsIPTarget warmWindowsIPTarget warmWindowsPrefixTarget"),
            of_type("integer"),
        ),
        ("livenessProbeTimeoutSeconds readinessProbeTimeoutSeconds", of_type("integer")),
        ("eniConfig", eni_config),
        ("env", closed([(CNI_ENV, text()), (later(LATER_CNI_ENV), text())])),
        ("init", closed([("env", closed([("DISABLE_TCP_EARLY_DEMUX ENABLE_V6_EGRESS", text())]))])),
        ("nodeAgent", closed([(agent, text())])),
    ])
}

pub(super) fn of(name: &str, version: &str) -> Value {
    let labels = || {
        ("nodeSelector podAnnotations podLabels", json!({"type": "object", "additionalProperties": of_type("string")}))
    };
    let budget = || {
        let amount = json!({"type": ["integer", "string"]});
        ("podDisruptionBudget", closed([("enabled", of_type("boolean")), ("maxUnavailable minAvailable", amount)]))
    };
    let spread = || ("topologySpreadConstraints", list_of(of_type("object")));
    let count = |name| (name, json!({"type": "integer", "minimum": 0}));
    let root = match name {
        VPC_CNI => vpc_cni(version),
        "kube-proxy" => workload([
            labels(),
            ("mode", json!({"type": "string", "enum": ["iptables", "ipvs", "nftables"]})),
            ("ipvs", closed([("scheduler", of_type("string"))])),
        ]),
        "coredns" => workload([
            labels(),
            budget(),
            spread(),
            count("replicaCount"),
            ("computeType corefile", of_type("string")),
            ("autoScaling", closed([("enabled", of_type("boolean")), count("minReplicas maxReplicas")])),
        ]),
        POD_IDENTITY_AGENT => workload([labels(), ("agent", closed([("additionalArgs", of_type("object"))]))]),
        _ if !name.ends_with("-csi-driver") => workload([labels(), budget(), spread(), count("replicas")]),
        _ => closed([
            (
                "controller",
                workload([labels(), budget(), spread(), count("replicaCount"), ("extraVolumeTags", of_type("object"))]),
            ),
            ("node", workload([labels(), ("enableWindows tolerateAllTaints", of_type("boolean"))])),
            ("defaultStorageClass", closed([("enabled", of_type("boolean"))])),
        ]),
    };
    // As in AWS's own, the root is behind a reference.
    json!({
        "$schema": "http://json-schema.org/draft-06/schema#",
        "$ref": "#/definitions/Root",
        "definitions": {"Root": root},
    })
}

/// `configurationValues` is text that holds JSON or YAML (eks:CreateAddon).
pub(super) fn parse(name: &str, version: &str, text: &str) -> AwsResult<Value> {
    let values = if text.trim().is_empty() {
        Ok(json!({}))
    } else {
        serde_json::from_str(text).or_else(|_| serde_yaml_ng::from_str(text))
    };
    let values =
        values.map_err(|error| invalid(format!("ConfigurationValue is not in valid JSON or YAML format: {error}")))?;
    let validator = jsonschema::validator_for(&of(name, version)).map_err(|error| invalid(error.to_string()))?;
    let errors: Vec<_> =
        validator.iter_errors(&values).map(|error| format!("${}: {error}", error.instance_path())).collect();
    require!(
        errors.is_empty(),
        "ConfigurationValue provided in request is not supported: Json schema validation failed with error: [{}]",
        errors.join(", ")
    );
    Ok(values)
}
