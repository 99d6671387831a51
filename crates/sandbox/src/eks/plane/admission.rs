//! What EKS's own mutating webhooks do to a new pod: send it to Fargate, and tell it where its credentials are.

use serde_json::{Value, json};

use crate::eks::Cluster;
use crate::eks::access::Authenticator;
use crate::eks::fargate::{PROFILE_LABEL, SCHEDULER};
use crate::eks::nodes::Identity;
use crate::kubernetes::Json;

impl Authenticator {
    /// A JSON Patch. The service account is read afresh, since it may be only a moment older than the pod.
    pub(in crate::eks) async fn mutate(self, pod: Value) -> Vec<Value> {
        let Some(api) = self.with_cluster(|_, cluster| cluster.plane.api.clone()).flatten() else { return Vec::new() };
        let path =
            format!("/api/v1/namespaces/{}/serviceaccounts/{}", pod.namespace(), pod.text("/spec/serviceAccountName"));
        let account = api.get(&path).await.unwrap_or_default();
        self.with_cluster(|_, cluster| patch(cluster, &pod, &account)).unwrap_or_default()
    }
}

fn patch(cluster: &Cluster, pod: &Value, account: &Value) -> Vec<Value> {
    let set = |path: String, value: Value| json!({"op": "add", "path": path, "value": value});
    let mut patch = Vec::new();
    if let Some(variable) = Identity::granted(cluster, account).variable() {
        for (index, container) in pod.list("/spec/containers").iter().enumerate() {
            let env = [container.list("/env"), std::slice::from_ref(&variable)].concat();
            patch.push(set(format!("/spec/containers/{index}/env"), env.into()));
        }
    }
    // Fargate runs no DaemonSets (EKS User Guide, "Simplify compute management with AWS Fargate").
    if let Some(profile) = cluster.fargate_profile_for(pod.namespace(), pod).filter(|_| !pod.is_owned_by("DaemonSet")) {
        let mut labels = pod.at("/metadata/labels").clone();
        labels[PROFILE_LABEL] = profile.into();
        patch.push(set("/metadata/labels".to_owned(), labels));
        patch.push(set("/spec/schedulerName".to_owned(), SCHEDULER.into()));
    }
    patch
}
