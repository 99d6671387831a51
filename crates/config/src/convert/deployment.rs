//! MachineDeployments, each as a self-managed node group.

use eksact_model::{Code, Finding};

use super::manifest::{Kind, Manifest, Part};
use super::map_builder::MapBuilder;
use super::pool::{self, Pool};
use super::{Context, autoscaler, bootstrap, image, launch_template, machine, reference, topology};
use crate::yaml::Node;

/// A MachineDeployment, or what a topology would generate one from. In each list, earlier parts beat later ones.
pub(super) struct Deployment<'a> {
    pub name: Node,
    /// What holds `replicas` and the rollout's strategy.
    pub specs: Vec<Part<'a>>,
    pub metadata: Vec<Part<'a>>,
    /// What holds `failureDomain` and `taints`.
    pub machine_specs: Vec<Part<'a>>,
    pub machine_metadata: Vec<Part<'a>>,
    pub pool: Pool<'a>,
}

pub(super) fn translate_all(cx: &mut Context<'_>) -> Vec<Node> {
    let mut deployments: Vec<_> = cx.all(Kind::MachineDeployment).filter_map(|manifest| read(cx, manifest)).collect();
    deployments.extend(topology::deployments(cx));
    deployments.iter().map(|deployment| translate(cx, deployment)).collect()
}

fn read<'a>(cx: &mut Context<'a>, manifest: &'a Manifest) -> Option<Deployment<'a>> {
    let spec = manifest.spec();
    let config = spec.get("template.spec.bootstrap.configRef");
    if let Some(secret) = spec.get("template.spec.bootstrap.dataSecretName").filter(|_| config.is_none()) {
        cx.refuse(&secret, "eksact writes the user data: give your settings in a NodeadmConfigTemplate");
    }
    let bootstrap = config.and_then(|config| reference::follow(cx, &config, reference::BOOTSTRAP));
    let Some(infrastructure) =
        reference::require(cx, &spec, &["template.spec.infrastructureRef"], Kind::MachineTemplate)
    else {
        bootstrap.iter().chain([&spec]).for_each(|unread| drop(unread.take()));
        return None;
    };
    if let Some(version) = spec.get("template.spec.version") {
        pool::own_version(cx, &version);
    }
    Some(Deployment {
        name: spec.scalar(&manifest.name.replace('.', "_")),
        metadata: Vec::from_iter(manifest.root().get("metadata")),
        machine_specs: Vec::from_iter(spec.get("template.spec")),
        machine_metadata: Vec::from_iter(spec.get("template.metadata")),
        specs: vec![spec],
        pool: Pool { machines: None, infrastructure, bootstrap },
    })
}

fn translate(cx: &mut Context<'_>, deployment: &Deployment<'_>) -> Node {
    let pool = &deployment.pool;
    let mut group = MapBuilder::of(&pool.infrastructure, &[("additionalTags", "tags")]);
    group.put("name", deployment.name.clone());
    let least = autoscaler::translate(cx, &deployment.metadata, &mut group);
    let replicas = decisive(&deployment.specs, &["replicas"]).map(|replicas| replicas.take());
    group.put("desiredCapacity", replicas.or(least).unwrap_or_else(|| pool.infrastructure.scalar("1")));
    rollout(cx, deployment, &mut group);
    node_metadata(cx, deployment, &mut group);
    taints(cx, deployment, &mut group);
    launch_template::translate(cx, pool, &mut group);
    image::translate(cx, pool, &mut group);
    bootstrap::translate(cx, pool, &mut group);
    machine::translate(cx, &pool.infrastructure, decisive(&deployment.machine_specs, &["failureDomain"]), &mut group);
    pool::mix(&pool.infrastructure, &mut group);
    group.finish()
}

/// The first layer's value. Those that it overrides are taken.
fn decisive<'a>(layers: &[Part<'a>], paths: &[&str]) -> Option<Part<'a>> {
    let mut values = layers.iter().filter_map(|layer| layer.first_of(paths));
    let first = values.next();
    values.for_each(|overridden| drop(overridden.take()));
    first
}

/// By default one machine is added at a time (cluster-api's `core/webhooks/admission/machinedeployment.go`).
fn rollout(cx: &mut Context<'_>, deployment: &Deployment<'_>, group: &mut MapBuilder) {
    group.put_text("updateConfig.maxSurge", "1");
    let Some(strategy) = decisive(&deployment.specs, &["rollout.strategy", "strategy"]) else { return };
    if let Some(kind) = strategy.get("type").filter(|kind| kind.text() != Some("RollingUpdate")) {
        cx.refuse(&kind, "use `RollingUpdate`: eksact replaces the nodes when their settings change");
    }
    if let Some(surge) = strategy.get("rollingUpdate.maxSurge") {
        match surge.text() {
            Some(text) if text.ends_with('%') => cx.refuse(&surge, "give a number of nodes"),
            _ => group.put("updateConfig.maxSurge", surge.take()),
        }
    }
    if let Some(down) = strategy.get("rollingUpdate.maxUnavailable") {
        match down.text().map(|text| (text, text.strip_suffix('%'))) {
            // eksact starts a node's replacement before it drains the node.
            Some(("0" | "0%", _)) => {}
            Some((_, Some(share))) => group.put("updateConfig.maxUnavailablePercentage", down.scalar(share)),
            _ => group.put("updateConfig.maxUnavailable", down.take()),
        }
    }
}

/// Only some of a Machine's labels and annotations reach its node: `GetManagedLabels` in cluster-api's
/// `util/labels/helpers.go`, and `GetManagedAnnotations` in `util/annotations/helpers.go`.
fn node_metadata(cx: &mut Context<'_>, deployment: &Deployment<'_>, group: &mut MapBuilder) {
    let mut labels = MapBuilder::at(&deployment.pool.infrastructure);
    for metadata in deployment.machine_metadata.iter().rev() {
        for (key, label) in metadata.entries("labels") {
            if is_under(key, "node.cluster.x-k8s.io") {
                labels.put_key(key, label.take());
            } else if key.split('/').next() == Some("node-role.kubernetes.io")
                || is_under(key, "node-restriction.kubernetes.io")
            {
                cx.refuse(&label, "a kubelet may not give its node this label: use one under `node.cluster.x-k8s.io`");
            }
        }
        for (key, annotation) in metadata.entries("annotations") {
            if is_under(key, "node.cluster.x-k8s.io") {
                cx.refuse(&annotation, "remove it: a node group gives its nodes no annotations");
            }
        }
        metadata.take();
    }
    group.put_map("labels", labels);
}

fn is_under(key: &str, domain: &str) -> bool {
    let prefix = key.split('/').next().and_then(|own| own.strip_suffix(domain));
    prefix.is_some_and(|prefix| prefix.is_empty() || prefix.ends_with('.'))
}

fn taints(cx: &mut Context<'_>, deployment: &Deployment<'_>, group: &mut MapBuilder) {
    let taints = decisive(&deployment.machine_specs, &["taints"]).map(|list| list.children()).unwrap_or_default();
    for when in taints.iter().filter_map(|taint| taint.get("propagation")) {
        match when.text() {
            Some("Always") => {}
            Some("OnInitialization") => {
                let warning = Finding::warning(Code::NotConverted, "this taint becomes one of the whole node group");
                cx.report(warning.remedy("check that whatever removes it from a new node still does"), &when);
            }
            _ => cx.refuse(&when, "use `Always` or `OnInitialization`"),
        }
    }
    let same = ["key", "value", "effect"].map(|name| (name, name));
    group.put_list("taints", taints.iter().map(|taint| MapBuilder::of(taint, &same).finish()));
}
