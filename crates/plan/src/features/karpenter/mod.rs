//! Karpenter: its roles and its queue, its release, and its pools.

mod controller;
mod discovery;
mod interruption;
mod nodes;
mod policy;
mod pools;
mod removal;
mod wants;

pub(crate) use self::nodes::SPOT_ROLE;
use eksact_model::resources::iam::Role;
use eksact_model::resources::karpenter::{CONTROLLER, least_version};
use eksact_model::spec::{ClusterConfig, Karpenter, KubernetesVersion};
use eksact_model::{Code, FieldPath, Finding, Severity, Version};
pub(crate) use removal::remove_unwanted;
use serde_json::json;
pub(crate) use wants::may_want;

use crate::resolved::cni::Cni;
use crate::resolved::groups::Groups;
use crate::resolved::karpenter::{NAME, namespace, section};
use crate::resolved::network::Network;
use crate::resources::outputs::{Outputs, has_placeholder, substitute};
use crate::resources::releases;
use crate::resources::sequence::Sequence;
use crate::{Planner, Stop};

fn origin() -> FieldPath {
    FieldPath::of(NAME)
}

fn release_id(cx: &Planner<'_>) -> String {
    format!("{}/{NAME}", namespace(cx))
}

pub(crate) fn check(spec: &ClusterConfig) -> Vec<Finding> {
    let section = spec.karpenter.as_ref().filter(|section| section.is_enabled());
    // Like a retired version of Kubernetes, this is no mistake in the file. The plan refuses it.
    if let Some(finding) = section.and_then(retired) {
        return vec![Finding { severity: Severity::Warning, ..finding }];
    }
    section.zip(spec.metadata.version).and_then(|(section, version)| too_old(section, version)).into_iter().collect()
}

fn retired(section: &Karpenter) -> Option<Finding> {
    let version = section.version.as_deref().filter(|it| !Version::of_release(it).is_at_least(&[1, 0, 0]))?;
    let finding =
        Finding::error(Code::Deprecated, format!("eksact installs Karpenter 1.0.0 and later, and not {version}"));
    Some(finding.at(origin().key("version")).remedy("use a later version, such as 1.14.1"))
}

fn too_old(section: &Karpenter, kubernetes: KubernetesVersion) -> Option<Finding> {
    let (version, least) = (section.version.as_deref()?, least_version(kubernetes));
    (!Version::of_release(version).is_at_least(&least)).then(|| {
        Finding::error(Code::VersionSkew, format!("Karpenter {version} does not support Kubernetes {kubernetes}"))
            .at(origin().key("version"))
            .remedy(format!("use {} or later", least.map(|number| number.to_string()).join(".")))
    })
}

pub(crate) fn uses_outputs(cx: &Planner<'_>) -> bool {
    section(cx).is_some_and(|section| has_placeholder(&json!(section).to_string()))
}

/// Whether the live controller is to change its version. An upgrade of the control plane then waits for a later round.
pub(crate) fn changes_version(cx: &Planner<'_>) -> Result<bool, Stop> {
    let Some(version) = section(cx).and_then(|section| section.version.as_ref()) else { return Ok(false) };
    Ok(releases::live(cx, &release_id(cx))?.is_some_and(|live| !releases::is_same_version(version, &live.spec.version)))
}

/// The release and the pools go at the end of `sequence`.
pub(crate) fn expand(
    cx: &mut Planner<'_>,
    (network, groups, cni): (&Network, &Groups<'_>, &Cni),
    outputs: &Outputs,
    sequence: &mut Sequence,
) -> Result<(), Stop> {
    let subnets = discovery::node_subnets(network, cni);
    let tagged = discovery::expand(cx, &subnets);
    let Some(stated) = section(cx) else {
        if cx.spec.karpenter.is_none() && cx.live::<Role>(CONTROLLER).is_some() && cni.changes_for_nodes(cx) {
            let message =
                "Karpenter's settings and pools follow the pod network, and this file has no karpenter section";
            let finding = Finding::error(Code::MissingField, message).at(FieldPath::of("vpcCni"));
            cx.report(finding.remedy("make this change in the file that has that section"));
        }
        return tagged;
    };
    cx.refuse_all(retired(stated).or_else(|| too_old(stated, cx.version)))?;
    let filled = substitute(&json!(stated), outputs)
        .and_then(|it| serde_json::from_value(it).map_err(|error| error.to_string()));
    let section: &Karpenter = &filled.or_else(|problem| {
        cx.refuse(
            Finding::error(Code::InvalidValue, problem).at(origin()).remedy("eksact output lists a cluster's outputs"),
        )
    })?;
    network.require_way_out(cx, NAME, &subnets, &origin())?;

    let nodes = nodes::expand(cx, section, cni)?;
    let (role, mut earlier) = controller::want_identity(cx, section, &nodes.role)?;
    earlier.extend(section.has_queue().then(|| interruption::expand(cx)).into_iter().flatten());
    sequence.last.extend(earlier);
    let released = controller::want_release(cx, section, (groups, cni, &subnets), &role, sequence);
    sequence.last.extend(nodes.steps.clone());
    let pools = pools::expand(cx, section, (network, cni, &subnets), &nodes.profile, sequence);
    tagged.and(released).and(pools)
}
