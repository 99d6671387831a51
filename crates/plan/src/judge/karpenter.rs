//! What a plan does to Karpenter and to its nodes, whoever installed it.

use eksact_model::kubernetes::ObjectRef;
use eksact_model::resources::karpenter::{CLASS_KIND, POOL, POOL_KIND, least_version};
use eksact_model::resources::software::{HelmRelease, KubernetesObject};
use eksact_model::workloads::{Node, NodePool, Pod, parse};
use eksact_model::{Code, FieldPath, Finding, Version};
use serde_json::Value;

use super::after::After;
use super::autoscalers;
use super::local_data;
use super::movers::ByWorkload;
use super::nodes::{Exit, Exits, Manner};
use super::survey::Survey;
use super::verdicts::Verdicts;
use crate::ImpactOutcome;

const NAME: &str = "karpenter";

fn name_if(object: &Value, (_, kind): (&str, &str)) -> Option<String> {
    ObjectRef::of(object).filter(|at| at.kind == kind).map(|at| at.name)
}

fn deleted(after: After<'_>, kind: (&str, &str)) -> Vec<String> {
    after.deleted::<KubernetesObject>().filter_map(|(_, live)| name_if(&live.spec.object, kind)).collect()
}

/// The live pools as the plan leaves them. One that it adds is not counted on, since no drain waits for it.
pub(crate) fn pools_after(after: After<'_>, survey: &Survey<'_>) -> Vec<NodePool> {
    let (pools, classes, written) =
        (deleted(after, POOL_KIND), deleted(after, CLASS_KIND), after.written::<KubernetesObject>());
    let stays = |pool: &&NodePool| {
        !pools.contains(&pool.metadata.name) && !classes.contains(&pool.spec.template.spec.class.name)
    };
    let as_edited = |pool: &NodePool| {
        let edit = written
            .iter()
            .map(|it| &it.wanted.object)
            .find(|it| name_if(it, POOL_KIND).as_ref() == Some(&pool.metadata.name));
        let edited = edit.and_then(|it| parse::<NodePool>(std::slice::from_ref(it)).pop());
        edited.map_or_else(|| pool.clone(), |edited| NodePool { status: pool.status.clone(), ..edited })
    };
    survey.cluster.node_pools.iter().filter(stays).map(as_edited).collect()
}

/// The class as the plan leaves it, or null if it is not in the file.
pub(crate) fn class_after(after: After<'_>, name: &str) -> Value {
    let written = after.written::<KubernetesObject>().into_iter().map(|it| it.wanted.object);
    let live = after.plan.lives.values().filter_map(|live| live.typed::<KubernetesObject>());
    let mut all = written.chain(live.map(|live| live.spec.object.clone()));
    all.find(|it| name_if(it, CLASS_KIND).as_deref() == Some(name)).unwrap_or_default()
}

pub(crate) fn nodes_of<'a>(survey: &Survey<'a>, pool: &str) -> impl Iterator<Item = &'a Node> {
    survey.cluster.nodes.iter().filter(move |node| node.metadata.label(POOL) == Some(pool))
}

fn edits(after: After<'_>, kind: (&str, &str), name: &str, part: &str) -> bool {
    let written = after.written::<KubernetesObject>();
    let steps =
        written.iter().filter(|it| it.live.is_some() && name_if(&it.wanted.object, kind).as_deref() == Some(name));
    steps.flat_map(|it| &it.step.change).flat_map(|change| &change.fields).any(|field| field.name.starts_with(part))
}

fn edits_template(after: After<'_>, pool: &NodePool) -> bool {
    edits(after, POOL_KIND, &pool.metadata.name, "spec.template")
        || edits(after, CLASS_KIND, &pool.spec.template.spec.class.name, "spec")
}

/// Whether the pool may launch other nodes than it has, which are then no guide to where their pods can run later.
pub(crate) fn is_reshaped(after: After<'_>, pool: &NodePool) -> bool {
    edits_template(after, pool) || edits(after, POOL_KIND, &pool.metadata.name, "spec.limits")
}

/// Whether the plan deletes the node's pool, and so the node.
pub(crate) fn ends(after: After<'_>, node: &Node) -> bool {
    node.metadata.label(POOL).is_some_and(|pool| deleted(after, POOL_KIND).iter().any(|it| it == pool))
}

/// Whether any pool may launch other nodes than before.
pub(crate) fn changes_pools(after: After<'_>) -> bool {
    let is_part = |object: &Value| name_if(object, POOL_KIND).or_else(|| name_if(object, CLASS_KIND)).is_some();
    let written = after.written::<KubernetesObject>().iter().any(|it| is_part(&it.wanted.object));
    written || !deleted(after, POOL_KIND).is_empty() || !deleted(after, CLASS_KIND).is_empty() || is_uninstalled(after)
}

pub(crate) fn is_uninstalled(after: After<'_>) -> bool {
    after.deleted::<HelmRelease>().any(|(_, live)| live.spec.chart.name == NAME)
}

/// Deleting a pool deletes its nodes, which Karpenter drains under their budgets.
pub(crate) fn add_exits<'a>(after: After<'_>, survey: &Survey<'a>, exits: &mut Exits<'a>) {
    let pools = deleted(after, POOL_KIND);
    for node in &survey.cluster.nodes {
        if let Some(pool) = node.metadata.label(POOL).filter(|pool| pools.iter().any(|it| it == pool)) {
            let (cause, origin) =
                (format!("the NodePool {pool} is deleted"), Some(FieldPath::of("karpenter.nodePools")));
            exits.insert(
                node.name(),
                Exit { cause, origin, manner: Manner::Evicted, ends_node: true, by_eks: true, taints: Vec::new() },
            );
        }
    }
}

pub(crate) fn judge(after: After<'_>, survey: &Survey<'_>, workloads: &ByWorkload<'_>, verdicts: &mut Verdicts<'_>) {
    let Some(controller) = autoscalers::running(workloads, NAME).and_then(|id| workloads.get(id)) else { return };
    let (was, is) =
        (after.live_cluster().map(|live| live.spec.version), after.cluster().map(|cluster| cluster.version));
    let upgrade = is.filter(|_| is > was);
    let is_replaced = after
        .written::<HelmRelease>()
        .iter()
        .any(|it| it.live.is_some_and(|live| live.spec.chart.name == NAME && live.spec.version != it.wanted.version));
    let running = controller
        .pods
        .iter()
        .flat_map(|pod| pod.spec.images())
        .filter(|it| it.contains(NAME))
        .find_map(Version::of_image);
    if let Some((kubernetes, running)) = upgrade.zip(running).filter(|_| !is_replaced)
        && !running.is_at_least(&least_version(kubernetes))
    {
        let least = least_version(kubernetes).map(|number| number.to_string()).join(".");
        let message = format!("the Karpenter that runs as {} does not support Kubernetes {kubernetes}", controller.id);
        let finding = Finding::error(Code::AddonCannotRun, message).about(NAME).at(FieldPath::of("metadata.version"));
        verdicts.report(finding.remedy(format!("upgrade it to {least} or later first")));
    }
    if let Some(pool) = pools_after(after, survey)
        .iter()
        .find(|pool| is_uninstalled(after) && pool.spec.template.spec.class.kind == CLASS_KIND.1)
    {
        let message = format!(
            "Karpenter would be uninstalled while the NodePool {} stays, and its nodes could never be removed",
            pool.metadata.name
        );
        verdicts.report(Finding::error(Code::ObjectInUse, message).about(NAME).remedy("delete that pool first"));
    }
    drift(after, survey, workloads, upgrade.is_some(), verdicts);
}

/// Karpenter replaces a drifted node only once its pods can run elsewhere, and keeps to budgets. It does not look at what
/// is on the node's disks.
fn drift(
    after: After<'_>,
    survey: &Survey<'_>,
    workloads: &ByWorkload<'_>,
    is_upgrade: bool,
    verdicts: &mut Verdicts<'_>,
) {
    let drifts = |pool: &&NodePool| {
        pool.spec.template.spec.class.kind == CLASS_KIND.1 && (is_upgrade || edits_template(after, pool))
    };
    for pool in survey.cluster.node_pools.iter().filter(drifts).map(|pool| &pool.metadata.name) {
        let is_of_pool = |node: &Node| node.metadata.label(POOL) == Some(pool);
        let is_on_pool = |pod: &&&Pod| pod.must_move() && survey.node(&pod.spec.node_name).is_some_and(is_of_pool);
        let cause = format!("Karpenter replaces the nodes of {pool}, which drift");
        for workload in workloads.values() {
            let (id, pods) = (&workload.id, workload.pods.iter().filter(is_on_pool).collect::<Vec<_>>());
            if let Some(data) = pods.iter().find_map(|pod| local_data::of_pod(pod, &survey.volumes_of(pod))) {
                let finding =
                    Finding::error(Code::LocalDataLost, format!("{id} would lose {data}: {cause}")).about(id.subject());
                verdicts.report(
                    finding.remedy(
                        "move the data first, or hold the node with karpenter.sh/do-not-disrupt and accept this",
                    ),
                );
                verdicts.touch(id, ImpactOutcome::LosesData, cause.clone());
            } else if !pods.is_empty() {
                let outcome = if workload.wanted > 1 { ImpactOutcome::Moves } else { ImpactOutcome::Interrupted };
                verdicts.touch(id, outcome, cause.clone());
            }
        }
    }
}
