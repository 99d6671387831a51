//! ClusterResourceSets, of which only one that installs NVIDIA's device plugin has a counterpart.

use eksact_model::{Code, Finding};

use super::manifest::{Kind, Manifest, Part};
use super::{Context, reference};
use crate::yaml::{self, Node};

pub(super) fn translate_all(cx: &mut Context<'_>) {
    for set in cx.all(Kind::ResourceSet).map(Manifest::spec) {
        // These say where and how often to apply the resources, and none is applied.
        set.take_at("clusterSelector");
        set.take_at("strategy");
        set.items("resources").iter().for_each(|resource| translate(cx, resource));
    }
}

fn translate(cx: &mut Context<'_>, resource: &Part<'_>) {
    resource.take();
    let map = reference::find(cx, resource).filter(|found| found.kind == Kind::ConfigMap);
    if let Some(map) = map {
        map.is_used.set(true);
        map.root().take();
    }
    let texts = map.map(|map| map.root().entries("data")).unwrap_or_default();
    if texts.is_empty() || !texts.iter().all(|(_, text)| text.text().is_some_and(is_device_plugin)) {
        return cx
            .refuse(resource, "remove it, save its objects in a file, and list that as a `manifest` of `afterNodes`");
    }
    let replaced = "this NVIDIA device plugin is left out: eksact installs its own for each new group with GPUs";
    let remedy = "to keep this one, save it in a file, and list that as a `manifest` of `afterNodes`";
    cx.report(Finding::warning(Code::NotConverted, replaced).remedy(remedy), resource);
}

/// Whether a text holds one DaemonSet, which runs the plugin and nothing else.
fn is_device_plugin(text: &str) -> bool {
    let documents = yaml::parse(text, None, &mut Vec::new()).unwrap_or_default();
    let [object] = documents.as_slice() else { return false };
    let pod = ["spec", "template", "spec"].iter().try_fold(object, |node, key| node.get(key));
    let containers = |list: &str| pod.and_then(|pod| pod.get(list)).map(Node::items).unwrap_or_default();
    let ([container], []) = (containers("containers"), containers("initContainers")) else { return false };
    let repository = container.get("image").and_then(Node::text).and_then(|image| image.split([':', '@']).next());
    object.get("kind").and_then(Node::text) == Some("DaemonSet")
        && matches!(repository, Some("nvidia/k8s-device-plugin" | "nvcr.io/nvidia/k8s-device-plugin"))
}
