//! A Cluster's `topology` and its ClusterClass, as far as the class has no patches.
//!
//! As cluster-api's `exp/topology/desiredstate/desired_state.go`. Where a field has two paths, the first is v1beta2's.

use eksact_model::{Code, Finding};

use super::deployment::Deployment;
use super::manifest::{Kind, Manifest, Part};
use super::pool::Pool;
use super::{Context, derived_name, reference};
use crate::wording::quote;
use crate::yaml::Node;

const BOOTSTRAP: [&str; 2] = ["bootstrap.templateRef", "template.bootstrap.ref"];
const INFRASTRUCTURE: [&str; 2] = ["infrastructure.templateRef", "template.infrastructure.ref"];

/// A Cluster's `spec.topology`, and the spec of its class.
#[derive(Clone)]
pub(super) struct Topology<'a> {
    pub spec: Part<'a>,
    class: Part<'a>,
}

/// Finds the class and its control plane, if there is a topology. `None` after an error that leaves nothing to convert.
pub(super) fn resolve<'a>(cx: &mut Context<'a>, cluster: Option<&'a Manifest>) -> Option<()> {
    let Some(spec) = cluster.and_then(|cluster| cluster.spec().get("topology")) else {
        let Some(class) = cx.all(Kind::ClusterClass).next() else { return Some(()) };
        let unused = Finding::error(Code::MissingField, format!("{class} is a pattern, and no Cluster here uses it"));
        let remedy = format!("add a Cluster whose `spec.topology` has the class {}", quote(&class.name));
        cx.report(unused.remedy(remedy), &class.root());
        return None;
    };
    if cx.control_plane.is_some() {
        cx.refuse(&spec, "the file has the objects that the class generates: remove the topology and the class");
        return None;
    }
    let text = |paths: [&str; 2]| spec.first_of(&paths).and_then(|part| part.text());
    let name = text(["classRef.name", "class"]).unwrap_or_default();
    let namespace = text(["classRef.namespace", "classNamespace"]).unwrap_or(&spec.manifest.namespace);
    let Some(class) = cx.all(Kind::ClusterClass).find(|class| class.name == name && class.namespace == namespace)
    else {
        let target = format!("ClusterClass {} in the namespace {}", quote(name), quote(namespace));
        let missing = format!("{} refers to {target}, which is not in the file", spec.manifest);
        cx.report(Finding::error(Code::NotFound, missing).remedy("add it, with its templates"), &spec);
        return None;
    };
    class.is_used.set(true);
    let class = class.spec();
    if let Some(patches) = class.get("patches").filter(|patches| !patches.node.is_blank()) {
        cx.refuse(&patches, "convert the objects that the ClusterClass generates, from `kubectl get -o yaml`");
        return None;
    }
    let paths = ["infrastructure.templateRef", "infrastructure.ref"];
    reference::require(cx, &class, &paths, Kind::ManagedClusterTemplate);
    let paths = ["controlPlane.templateRef", "controlPlane.ref"];
    cx.control_plane = Some(reference::require(cx, &class, &paths, Kind::ControlPlaneTemplate)?);
    // Labels and annotations of the control plane's object, which reach nothing in AWS.
    for owner in [&spec, &class] {
        owner.take_at("controlPlane.metadata");
    }
    cx.topology = Some(Topology { spec, class });
    Some(())
}

/// Cluster API ends the control plane's name with random letters, so the name in EKS cannot be derived.
pub(super) fn assumed_name(cx: &mut Context<'_>, topology: &Topology<'_>) -> Node {
    let cluster = topology.spec.manifest;
    let name = derived_name(&cluster.namespace, &cluster.name);
    let guess = format!("a ClusterClass gives a cluster a random name, so it is taken to be {}", quote(&name));
    let remedy = "for a cluster that exists, put its name in EKS in `metadata.name`";
    cx.report(Finding::warning(Code::AssumedValue, guess).remedy(remedy), &topology.spec);
    topology.spec.scalar(&name)
}

pub(super) fn deployments<'a>(cx: &mut Context<'a>) -> Vec<Deployment<'a>> {
    let Some(topology) = cx.topology.clone() else { return Vec::new() };
    let classes = topology.class.items("workers.machineDeployments");
    let entries = topology.spec.items("workers.machineDeployments");
    let deployments = entries.iter().filter_map(|entry| deployment(cx, entry, &classes)).collect();
    for class in classes.iter().filter(|class| !entries.iter().any(|entry| class_name(entry) == class_name(class))) {
        leave_out(cx, class);
    }
    deployments
}

fn class_name<'a>(part: &Part<'a>) -> Option<&'a str> {
    part.get("class")?.text()
}

fn deployment<'a>(cx: &mut Context<'a>, entry: &Part<'a>, classes: &[Part<'a>]) -> Option<Deployment<'a>> {
    let class = class_name(entry).and_then(|name| classes.iter().find(|class| class_name(class) == Some(name)));
    let (Some(class), Some(name)) = (class, entry.get("name").and_then(|name| name.text())) else {
        cx.refuse(entry, "give it a `name`, and a `class` from the ClusterClass's `workers.machineDeployments`");
        return None;
    };
    let bootstrap = class.first_of(&BOOTSTRAP).and_then(|config| reference::follow(cx, &config, reference::BOOTSTRAP));
    let Some(infrastructure) = reference::require(cx, class, &INFRASTRUCTURE, Kind::MachineTemplate) else {
        bootstrap.iter().chain([entry, class]).for_each(|unread| drop(unread.take()));
        return None;
    };
    let layers = vec![entry.clone(), class.clone()];
    let metadata: Vec<_> = layers.iter().filter_map(|part| part.first_of(&["metadata", "template.metadata"])).collect();
    Some(Deployment {
        name: entry.scalar(&name.replace('.', "_")),
        specs: layers.clone(),
        machine_specs: layers,
        machine_metadata: metadata.clone(),
        metadata,
        pool: Pool { machines: None, infrastructure, bootstrap },
    })
}

/// A class may offer kinds of worker that this cluster has none of.
fn leave_out(cx: &mut Context<'_>, class: &Part<'_>) {
    class.take();
    let references = [BOOTSTRAP, INFRASTRUCTURE].into_iter().filter_map(|paths| class.first_of(&paths));
    for template in references.filter_map(|template| reference::find(cx, &template)) {
        if !template.is_used.replace(true) {
            template.spec().take();
        }
    }
    let name = quote(class_name(class).unwrap_or_default());
    let note = format!("the worker class {name} is left out: the Cluster has no workers of it");
    cx.report(Finding::note(Code::NotConverted, note), class);
}
