//! `karpenter.nodePools`: each NodePool, and an EC2NodeClass that fits the cluster.

use eksact_model::kubernetes::ListObjects;
use eksact_model::resources::cluster::Cluster;
use eksact_model::resources::karpenter::{CLASS_KIND, POOL, POOL_KIND, named};
use eksact_model::resources::nodes::GetPublicParameter;
use eksact_model::resources::software::AwaitReady;
use eksact_model::resources::software::readiness::Unready;
use eksact_model::spec::{Karpenter, KarpenterPool, Timeout};
use eksact_model::workloads::{Node, parse};
use eksact_model::{Code, FieldPath, Finding};
use serde_json::{Value, json};

use super::origin;
use crate::resolved::bootstrap::STAMP_LABEL;
use crate::resolved::cni::Cni;
use crate::resolved::karpenter::NAME;
use crate::resolved::network::{Network, PlacedSubnet};
use crate::resources::objects::{self, Wanted, merge};
use crate::resources::preview;
use crate::resources::sequence::Sequence;
use crate::{Planner, Stop};

/// On a class: the Kubernetes version for which its image was chosen.
const CHOSEN_FOR: &str = "eksact.dev/kubernetes-version";
/// Kubernetes's own default, which prefixes let every type but the smallest reach.
const PODS_WITH_PREFIXES: u32 = 110;

pub(super) fn expand(
    cx: &mut Planner<'_>,
    section: &Karpenter,
    (network, cni, subnets): (&Network, &Cni, &[PlacedSubnet]),
    profile: &str,
    sequence: &mut Sequence,
) -> Result<(), Stop> {
    let (mut all, mut complete) = (Vec::new(), report_stragglers(cx, cni));
    for (index, pool) in section.node_pools.iter().flatten().enumerate() {
        let path = origin().key("nodePools").index(index);
        let class =
            has_class_of_ours(pool).then(|| class(cx, pool, (network, cni, subnets), profile, &path)).transpose();
        complete = complete.and(class.as_ref().map(drop).map_err(|stop| *stop));
        let objects = class.into_iter().flatten().chain([node_pool(pool, cni)]);
        all.extend(objects.filter_map(|object| Some(Wanted::new(object, path.clone())?.of_list(NAME))));
    }
    complete?;
    let (mut is_ready, follows_changes) = (true, sequence.has_changes);
    for wanted in &all {
        objects::note_kind(cx, &wanted.at.api_version, &wanted.at.kind);
        objects::want(cx, wanted);
        sequence.push(cx, wanted.key());
        is_ready &= cx.object(&wanted.at).is_ok_and(|live| Unready::of(&wanted.at, live).is_none());
        complete = complete.and(preview::show(cx, wanted, follows_changes));
    }
    // A pool with a class of the user's own may be waiting for a step of afterNodes.
    all.retain(|it| section.node_pools.iter().flatten().any(|pool| pool.name == it.at.name && has_class_of_ours(pool)));
    if !all.is_empty() {
        let (objects, keys): (_, Vec<_>) = all.iter().map(|wanted| (wanted.at.clone(), wanted.key())).unzip();
        let (earlier, what) = (sequence.last.clone(), "Karpenter's pools".to_owned());
        sequence.wait(
            cx,
            AwaitReady { what, release: None, objects, timeout: Timeout::USUAL },
            (&keys, is_ready),
            &origin().key("nodePools"),
        );
        sequence.last.extend(earlier);
    }
    complete
}

fn has_class_of_ours(pool: &KarpenterPool) -> bool {
    pool.spec.as_ref().is_none_or(|spec| spec["template"]["spec"]["nodeClassRef"].is_null())
}

fn node_pool(pool: &KarpenterPool, cni: &Cni) -> Value {
    let rule = |key: &str, operator: &str, values: &[&str]| json!({"key": key, "operator": operator, "values": values});
    let mut object = objects::bare(&named(POOL_KIND, &pool.name));
    // Karpenter's own default is any type at all, on Spot.
    object["spec"] = json!({"template": {"spec": {
        "nodeClassRef": {"group": "karpenter.k8s.aws", "kind": CLASS_KIND.1, "name": pool.name},
        "requirements": [
            rule("kubernetes.io/arch", "In", &["amd64"]),
            rule("karpenter.sh/capacity-type", "In", &["on-demand"]),
            rule("karpenter.k8s.aws/instance-category", "In", &["c", "m", "r"]),
            rule("karpenter.k8s.aws/instance-generation", "Gt", &["4"]),
        ],
    }}});
    merge(&mut object["spec"], pool.spec.clone().unwrap_or_else(|| json!({})));
    // The label is part of the pool's hash, so a change of the pod network drifts its nodes.
    let stamp = cni.stamp(cni.pod_subnets.iter());
    merge(
        &mut object,
        stamp.map_or(json!({}), |it| json!({"spec": {"template": {"metadata": {"labels": {STAMP_LABEL: it}}}}})),
    );
    let rules = object.pointer_mut("/spec/template/spec/requirements").and_then(Value::as_array_mut);
    if let Some(rules) = rules.filter(|_| cni.mode().prefixes) {
        rules.push(rule("karpenter.k8s.aws/instance-hypervisor", "In", &["nitro"]));
    }
    object
}

fn class(
    cx: &Planner<'_>,
    pool: &KarpenterPool,
    (network, cni, subnets): (&Network, &Cni, &[PlacedSubnet]),
    profile: &str,
    path: &FieldPath,
) -> Result<Value, Stop> {
    let (at, stated) = (named(CLASS_KIND, &pool.name), pool.node_class.clone().unwrap_or_else(|| json!({})));
    let (live, mut object) = (cx.object(&at)?, objects::bare(&at));
    let groups =
        [Cluster::of(cx.scope).get(Cluster::SECURITY_GROUP)].into_iter().chain(network.shared_node_group.clone());
    let mut spec = json!({
        "subnetSelectorTerms": subnets.iter().map(|subnet| json!({"id": subnet.id})).collect::<Vec<_>>(),
        "securityGroupSelectorTerms": groups.map(|id| json!({"id": id})).collect::<Vec<_>>(),
    });
    // Karpenter replaces every node when a class's tags change, so a class keeps those that it was made with.
    let tags = live.map_or_else(|| json!(cx.tags), |live| live["spec"]["tags"].clone());
    if stated["tags"].is_null() && tags.as_object().is_some_and(|tags| !tags.is_empty()) {
        spec["tags"] = tags;
    }
    spec["instanceProfile"] = profile.into();
    if stated["amiSelectorTerms"].is_null() {
        spec["amiSelectorTerms"] = json!([{"alias": image(cx, live, path)?}]);
        object["metadata"]["annotations"] = json!({CHOSEN_FOR: cx.version.to_string()});
    }
    if cni.mode().prefixes {
        spec["kubelet"] = json!({"maxPods": PODS_WITH_PREFIXES});
    }
    if cni.ipv6 {
        spec["metadataOptions"] = json!({"httpProtocolIPv6": "enabled"});
    }
    merge(&mut spec, stated);
    if cni.mode().max_interfaces.is_some_and(|most| most > 0) && spec["kubelet"]["maxPods"].is_null() {
        let finding = Finding::error(
            Code::MissingField,
            "Karpenter does not know of MAX_ENI, so its nodes would take pods that get no address",
        );
        cx.report(finding.at(path.clone()).remedy("set nodeClass.kubelet.maxPods"));
    }
    object["spec"] = spec;
    Ok(object)
}

/// A release of AL2023, which moves only with the Kubernetes version. Under `@latest`, each new image would roll every node.
fn image(cx: &Planner<'_>, live: Option<&Value>, path: &FieldPath) -> Result<String, Stop> {
    let current = live.filter(|live| live["metadata"]["annotations"][CHOSEN_FOR] == cx.version.to_string());
    if let Some(alias) = current.and_then(|live| live["spec"]["amiSelectorTerms"][0]["alias"].as_str()) {
        return Ok(alias.to_owned());
    }
    let folder = format!("/aws/service/eks/optimized-ami/{}/amazon-linux-2023/x86_64/standard", cx.version);
    let release = cx.ask(GetPublicParameter(format!("{folder}/recommended/release_version")))?;
    release.as_ref().and_then(|it| it.rsplit('-').next()).map(|date| Ok(format!("al2023@v{date}"))).unwrap_or_else(
        || {
            let finding = Finding::error(
                Code::NotOffered,
                format!("{} has no image of AL2023 for Kubernetes {}", cx.scope.region, cx.version),
            );
            cx.refuse(finding.at(path.clone()).remedy("choose one in nodeClass.amiSelectorTerms"))
        },
    )
}

/// A run does not wait for nodes that are held, or whose drift was accepted.
fn report_stragglers(cx: &Planner<'_>, cni: &Cni) -> Result<(), Stop> {
    let nodes: Vec<Node> = parse(cx.objects(ListObjects::all("v1", "Node").labelled(POOL))?);
    let (live, stamp) = (cx.cluster().map(|cluster| cluster.spec.version), cni.stamp(cni.pod_subnets.iter()));
    for node in &nodes {
        let version =
            eksact_model::Version::of_release(node.kubelet_version()).kubernetes().filter(|it| Some(*it) < live);
        let has_old_network = match node.metadata.label(STAMP_LABEL) {
            Some(its) => Some(its) != stamp.as_deref() && !cni.changes_for_nodes(cx),
            None => cni.changes_for_nodes(cx),
        };
        let what = match version {
            Some(version) => format!("still run Kubernetes {version}"),
            None if has_old_network => "keep an earlier pod network".to_owned(),
            None => continue,
        };
        let pool = node.metadata.label(POOL).unwrap_or_default();
        let remedy = "Karpenter replaces those that have drifted, unless a budget or a pod holds them; kubectl get nodeclaims shows which";
        cx.report(
            Finding::warning(Code::LeftUnchanged, format!("nodes of the pool {pool} {what}"))
                .about(pool)
                .at(origin())
                .remedy(remedy),
        );
    }
    Ok(())
}
