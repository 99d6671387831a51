//! References from one manifest to another.

use eksact_model::{Code, Finding};

use super::Context;
use super::manifest::{Kind, Manifest, Part};
use crate::wording::{alternatives, quote};
use crate::yaml::Node;

pub(super) const BOOTSTRAP: &[Kind] = &[Kind::EksConfig, Kind::NodeadmConfig];

/// The object that a reference names, if it is in the file.
pub(super) fn find<'a>(cx: &Context<'a>, reference: &Part<'_>) -> Option<&'a Manifest> {
    let target = target(reference);
    cx.manifests.iter().find(|m| [m.kind_name.as_str(), m.name.as_str(), m.namespace.as_str()] == target)
}

/// The spec of the object that a reference names, which must be of one of these kinds.
pub(super) fn follow<'a>(cx: &mut Context<'a>, reference: &Part<'a>, kinds: &[Kind]) -> Option<Part<'a>> {
    reference.take();
    if let Some(found) = find(cx, reference).filter(|found| kinds.contains(&found.kind)) {
        found.is_used.set(true);
        return Some(found.spec());
    }
    let [kind, name, namespace] = target(reference);
    let finding = if Kind::named(kind).is_some_and(|kind| kinds.contains(&kind)) {
        let target = format!("{kind} {} in the namespace {}", quote(name), quote(namespace));
        Finding::error(Code::NotFound, format!("{} refers to {target}, which is not in the file", reference.manifest))
            .remedy("add it")
    } else {
        Finding::error(
            Code::NotConverted,
            format!("{} refers to the kind {}, which cannot be carried over here", reference.manifest, quote(kind)),
        )
        .remedy(format!("refer to {}", alternatives(kinds.iter().flat_map(|kind| kind.names()))))
    };
    cx.report(finding, reference);
    None
}

/// Follows a reference that `owner` must have, at the first of these paths that it has.
pub(super) fn require<'a>(cx: &mut Context<'a>, owner: &Part<'a>, paths: &[&str], kind: Kind) -> Option<Part<'a>> {
    if let Some(reference) = owner.first_of(paths) {
        return follow(cx, &reference, &[kind]);
    }
    let missing = format!("{} refers to no {}", owner.manifest, alternatives(kind.names()));
    let remedy = format!("name one in {}", alternatives(paths.iter().copied()));
    cx.report(Finding::error(Code::MissingField, missing).remedy(remedy), owner);
    None
}

/// The kind, name and namespace.
fn target<'a>(reference: &Part<'a>) -> [&'a str; 3] {
    let text = |key: &str| reference.node.get(key).and_then(Node::text);
    let namespace = text("namespace").unwrap_or(&reference.manifest.namespace);
    [text("kind").unwrap_or_default(), text("name").unwrap_or_default(), namespace]
}
