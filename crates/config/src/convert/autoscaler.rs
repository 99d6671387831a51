//! The annotations that give Cluster Autoscaler its bounds.

use eksact_model::{Code, Finding};

use super::Context;
use super::manifest::Part;
use super::map_builder::MapBuilder;
use crate::yaml::Node;

const BOUNDS: [(&str, &str); 2] = [
    ("cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size", "minSize"),
    ("cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size", "maxSize"),
];

/// Bounds a group that has no bounds yet. The first metadata to have an annotation decides.
///
/// Returns the least size, which is the default of `replicas` if both annotations are there
/// (`calculateMachineDeploymentReplicas` in cluster-api's `core/webhooks/admission/machinedeployment.go`).
pub(super) fn translate(cx: &mut Context<'_>, metadata: &[Part<'_>], group: &mut MapBuilder) -> Option<Node> {
    let annotation = |key: &str| metadata.iter().find_map(|metadata| metadata.get("annotations")?.key(key));
    let (min, max) = match BOUNDS.map(|(key, _)| annotation(key)) {
        [Some(min), Some(max)] => (min, max),
        [None, None] => return None,
        [Some(one), None] | [None, Some(one)] => {
            cx.refuse(&one, "give both the `min-size` and the `max-size` annotation, or neither");
            return None;
        }
    };
    let has_own = BOUNDS.iter().any(|(_, bound)| group.get(bound).is_some());
    let outcome = if has_own { "are left out, as it has bounds of its own" } else { "become `minSize` and `maxSize`" };
    let warning =
        Finding::warning(Code::NotConverted, format!("the autoscaler's bounds of {} {outcome}", min.manifest));
    cx.report(warning.remedy("run Cluster Autoscaler with its `aws` provider, in place of `clusterapi`"), &min);
    if has_own {
        return None;
    }
    group.put("minSize", min.take());
    group.put("maxSize", max.take());
    Some(min.take())
}
