//! The Kubernetes objects for which controllers make things in AWS.

use serde_json::Value;

use crate::kubernetes::ListObjects;

/// Gateways and Ingresses come first, since some of their controllers make Services.
pub fn load_balancer_sources() -> [ListObjects; 3] {
    [
        ListObjects::all("gateway.networking.k8s.io/v1", "Gateway"),
        ListObjects::all("networking.k8s.io/v1", "Ingress"),
        ListObjects::all("v1", "Service"),
    ]
}

/// For an object that one of [`load_balancer_sources`] listed.
pub fn wants_load_balancer(object: &Value) -> bool {
    object["kind"] != "Service" || object["spec"]["type"] == "LoadBalancer"
}

/// By the label of Karpenter's Helm chart (aws/karpenter-provider-aws, charts/karpenter).
pub fn karpenter_deployments() -> ListObjects {
    ListObjects::all("apps/v1", "Deployment").labelled("app.kubernetes.io/name=karpenter")
}

pub fn is_running(deployment: &Value) -> bool {
    deployment["spec"]["replicas"] != 0
}
