//! The objects in a file of manifests, and a way into their fields that remembers what was taken.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::fmt;
use std::ops::Range;

use eksact_model::{Code, FieldPath, Finding};

use crate::LocatedFinding;
use crate::wording::quote;
use crate::yaml::{self, Content, Node};

const VERSIONS: [&str; 4] = ["v1alpha3", "v1alpha4", "v1beta1", "v1beta2"];

/// The kinds of Cluster API object that can be converted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Cluster,
    ManagedCluster,
    ControlPlane,
    MachinePool,
    ManagedPool,
    SelfManagedPool,
    EksConfig,
    NodeadmConfig,
    MachineDeployment,
    MachineTemplate,
    FargateProfile,
    ClusterClass,
    ManagedClusterTemplate,
    ControlPlaneTemplate,
    ResourceSet,
    ConfigMap,
}

const KINDS: &[(&str, Kind)] = &[
    ("Cluster", Kind::Cluster),
    ("AWSManagedCluster", Kind::ManagedCluster),
    ("AWSManagedControlPlane", Kind::ControlPlane),
    ("MachinePool", Kind::MachinePool),
    ("AWSManagedMachinePool", Kind::ManagedPool),
    ("AWSMachinePool", Kind::SelfManagedPool),
    ("EKSConfig", Kind::EksConfig),
    ("EKSConfigTemplate", Kind::EksConfig),
    ("NodeadmConfig", Kind::NodeadmConfig),
    ("NodeadmConfigTemplate", Kind::NodeadmConfig),
    ("MachineDeployment", Kind::MachineDeployment),
    ("AWSMachineTemplate", Kind::MachineTemplate),
    ("AWSFargateProfile", Kind::FargateProfile),
    ("ClusterClass", Kind::ClusterClass),
    ("AWSManagedClusterTemplate", Kind::ManagedClusterTemplate),
    ("AWSManagedControlPlaneTemplate", Kind::ControlPlaneTemplate),
    ("ClusterResourceSet", Kind::ResourceSet),
    ("ConfigMap", Kind::ConfigMap),
];

impl Kind {
    pub fn named(name: &str) -> Option<Self> {
        KINDS.iter().find(|(known, _)| *known == name).map(|(_, kind)| *kind)
    }

    pub fn names(self) -> impl Iterator<Item = &'static str> {
        KINDS.iter().filter(move |(_, kind)| *kind == self).map(|(name, _)| *name)
    }
}

/// One Cluster API object, and which of its fields have been converted.
pub(super) struct Manifest {
    pub kind: Kind,
    pub kind_name: String,
    pub name: String,
    pub namespace: String,
    /// Whether another object refers to it.
    pub is_used: Cell<bool>,
    root: Node,
    span: Range<usize>,
    taken: RefCell<BTreeSet<FieldPath>>,
}

/// The objects of every document, and of every `List` as `kubectl get` prints it.
pub(super) fn collect(documents: &[Node], findings: &mut Vec<LocatedFinding>) -> Vec<Manifest> {
    let objects = documents.iter().flat_map(|document| match document.get("items") {
        Some(items) if document.get("kind").and_then(Node::text).is_some_and(|kind| kind.ends_with("List")) => {
            items.items()
        }
        _ => std::slice::from_ref(document),
    });
    let (mut manifests, mut seen) = (Vec::new(), BTreeSet::new());
    for object in objects {
        let span = object.entry("kind").map_or(&object.span, |kind| kind.focus());
        match Manifest::new(object, span) {
            Ok(new) if seen.insert((new.kind_name.clone(), new.namespace.clone(), new.name.clone())) => {
                manifests.push(new)
            }
            Ok(again) => findings.push(LocatedFinding::at(
                Finding::error(Code::DuplicateEntry, format!("{again} is given twice")).remedy("keep one"),
                span,
            )),
            Err(finding) => findings.push(LocatedFinding::at(finding, span)),
        }
    }
    manifests
}

impl Manifest {
    fn new(root: &Node, span: &Range<usize>) -> Result<Self, Finding> {
        let text = |path: &[&str]| path.iter().try_fold(root, |node, key| node.get(key)).and_then(Node::text);
        if text(&["kind"]) == Some("ClusterConfig") {
            return Err(Finding::error(Code::WrongDocument, "this is a ClusterConfig already")
                .remedy("give it to `eksact plan` as it is"));
        }
        let (Some(api_version), Some(kind_name), Some(name)) =
            (text(&["apiVersion"]), text(&["kind"]), text(&["metadata", "name"]))
        else {
            return Err(Finding::error(Code::WrongDocument, "this is not a Kubernetes object")
                .remedy("give it `apiVersion`, `kind` and `metadata.name`"));
        };
        let (group, version) = api_version.split_once('/').unwrap_or_default();
        let is_in_group = |kind: &Kind| match kind {
            Kind::ConfigMap => api_version == "v1",
            _ => group.ends_with("cluster.x-k8s.io"),
        };
        let Some(kind) = Kind::named(kind_name).filter(is_in_group) else {
            let remedy = match kind_name {
                "Machine" | "MachineSet" | "AWSMachine" => "remove it, and give the MachineDeployment of its nodes",
                "AWSCluster" | "KubeadmControlPlane" | "KubeadmConfig" | "KubeadmConfigTemplate" => {
                    "eksact makes EKS clusters only"
                }
                _ => "remove it from the file",
            };
            return Err(Finding::error(
                Code::NotConverted,
                format!("the {} {} cannot be carried over", quote(kind_name), quote(name)),
            )
            .remedy(remedy));
        };
        if kind != Kind::ConfigMap && !VERSIONS.contains(&version) {
            let finding = Finding::error(
                Code::NotConverted,
                format!("{} is not a version of Cluster API that eksact reads", quote(api_version)),
            );
            return Err(finding.remedy("use v1alpha3 to v1beta2"));
        }
        Ok(Self {
            kind,
            kind_name: kind_name.to_owned(),
            name: name.to_owned(),
            namespace: text(&["metadata", "namespace"]).unwrap_or("default").to_owned(),
            is_used: Cell::new(false),
            root: root.clone(),
            span: span.clone(),
            taken: RefCell::default(),
        })
    }

    pub fn root(&self) -> Part<'_> {
        Part { manifest: self, node: &self.root, path: FieldPath::default(), span: self.span.clone() }
    }

    /// The object's `spec`, or a template's `spec.template.spec`. Findings about it point at the object's `kind`.
    pub fn spec(&self) -> Part<'_> {
        static ABSENT: Node = Node { span: 0..0, content: Content::Null };
        let path = if self.kind_name.ends_with("Template") { "spec.template.spec" } else { "spec" };
        let node = self.root().get(path).map_or(&ABSENT, |spec| spec.node);
        Part { node, path: FieldPath::of(path), ..self.root() }
    }
}

impl fmt::Display for Manifest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind_name, quote(&self.name))
    }
}

/// A value inside a manifest. `take`, `text` and `flag` mark it as converted, and other methods do not.
#[derive(Clone)]
pub(super) struct Part<'a> {
    pub manifest: &'a Manifest,
    pub node: &'a Node,
    pub path: FieldPath,
    pub span: Range<usize>,
}

impl<'a> Part<'a> {
    /// The value at a dotted path, unless it is null or empty text.
    pub fn get(&self, dotted: &str) -> Option<Self> {
        let part = dotted
            .split('.')
            .try_fold(self.clone(), |part, key| part.node.entry(key).map(|entry| part.entry(entry)))?;
        Some(part).filter(|part| !part.node.is_null() && part.node.text() != Some(""))
    }

    /// The value at the first of these dotted paths that has one.
    pub fn first_of(&self, paths: &[&str]) -> Option<Self> {
        paths.iter().find_map(|dotted| self.get(dotted))
    }

    /// The value at a key of this map, which may hold dots.
    pub fn key(&self, key: &str) -> Option<Self> {
        self.node.entry(key).map(|entry| self.entry(entry))
    }

    /// The keys and values of the map at a dotted path.
    pub fn entries(&self, dotted: &str) -> Vec<(&'a str, Self)> {
        let Some(map) = self.get(dotted) else { return Vec::new() };
        map.node.entries().iter().map(|entry| (&*entry.key, map.entry(entry))).collect()
    }

    /// The items of the list at a dotted path.
    pub fn items(&self, dotted: &str) -> Vec<Self> {
        self.get(dotted)
            .filter(|list| matches!(list.node.content, Content::List(_)))
            .map(|list| list.children())
            .unwrap_or_default()
    }

    /// The values of this list or map.
    pub fn children(&self) -> Vec<Self> {
        let item = |(index, node): (usize, &'a Node)| Self {
            node,
            path: self.path.index(index),
            span: node.span.clone(),
            ..*self
        };
        self.node
            .items()
            .iter()
            .enumerate()
            .map(item)
            .chain(self.node.entries().iter().map(|entry| self.entry(entry)))
            .collect()
    }

    fn entry(&self, entry: &'a yaml::Entry) -> Self {
        Self { node: &entry.value, path: self.path.key(&entry.key), span: entry.focus().clone(), ..*self }
    }

    pub fn is_taken(&self) -> bool {
        self.manifest.taken.borrow().contains(&self.path)
    }

    /// Takes the value with all that is in it.
    pub fn take(&self) -> Node {
        self.manifest.taken.borrow_mut().insert(self.path.clone());
        Node { span: self.span.clone(), content: self.node.content.clone() }
    }

    pub fn take_at(&self, dotted: &str) -> Option<Node> {
        self.get(dotted).map(|part| part.take())
    }

    /// Takes the value if it is a scalar.
    pub fn text(&self) -> Option<&'a str> {
        self.node.text().inspect(|_| drop(self.take()))
    }

    /// Takes the value at a dotted path if it is a boolean.
    pub fn flag(&self, dotted: &str) -> Option<bool> {
        let part = self.get(dotted)?;
        part.node.text().and_then(yaml::boolean).inspect(|_| drop(part.take()))
    }

    /// A new scalar with this value's span.
    pub fn scalar(&self, text: &str) -> Node {
        Node { span: self.span.clone(), content: Content::Scalar { text: text.into(), plain: false } }
    }
}
