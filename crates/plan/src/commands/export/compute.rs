//! Node groups and Fargate profiles.

use std::collections::BTreeSet;

use eksact_model::Live;
use eksact_model::disruption::plural;
use eksact_model::kubernetes::ListObjects;
use eksact_model::resources::cluster::FargateProfile;
use eksact_model::spec::{AmiFamily, NodeGroup};
use eksact_model::workloads::{Node, parse};
use serde_json::{Value, json};

use super::cluster::is_of_our_making;
use super::{Draft, Reserve, node_role, own_tags};
use crate::core::ownership::Ownership;
use crate::features::groups::reading::{self, non_empty};
use crate::features::groups::user_data;
use crate::resolved::generations::{self, Compute, Generation};
use crate::resolved::network::Network;
use crate::{PlanBuilder, Stop};

pub(super) fn describe(cx: &PlanBuilder<'_>, network: &Network, draft: &mut Draft) -> Result<(), Stop> {
    let (generations, nodes) = (generations::live(cx), cx.objects(ListObjects::all("v1", "Node")));
    let (mut generations, nodes) = (generations?, parse::<Node>(nodes?));
    let is_serverless =
        |node: &Node| node.metadata.labels.get("eks.amazonaws.com/compute-type").is_some_and(|kind| kind != "ec2");
    let strays =
        nodes.iter().filter(|node| !is_serverless(node) && !generations.iter().any(|live| live.nodes().has(node)));
    if let count @ 1.. = u32::try_from(strays.count()).unwrap_or(u32::MAX) {
        draft.omitted.push(format!("{} in no node group, such as Karpenter's", plural(count, "node")));
    }

    generations.retain(Generation::is_usable);
    generations.dedup_by(|later, first| later.group == first.group);
    let (mut managed, mut self_managed) = (Vec::new(), Vec::new());
    for live in &generations {
        if cx.ownership(&live.group_key(), live.tags()) != Ownership::Borrowed {
            if live.is_managed() { &mut managed } else { &mut self_managed }
                .push(json!(entry(cx, network, live, draft)));
        } else {
            draft.omitted.push(format!("the node group {}, which another tool added to eksact's cluster", live.group));
        }
    }
    draft.file["managedNodeGroups"] = managed.into();
    draft.file["nodeGroups"] = self_managed.into();
    draft.file["fargateProfiles"] = cx.listed().into_iter().map(|live| profile(cx, live)).collect();
    Ok(())
}

fn entry(cx: &PlanBuilder<'_>, network: &Network, live: &Generation<'_>, draft: &mut Draft) -> NodeGroup {
    let mut entry = reading::entry_with_references(cx, network, live);
    let text = live.launch.map_or("", |launch| &launch.user_data);
    let mut reserve = Reserve::default();
    if entry.launch_template.is_none() && !live.inherited {
        user_data::own_bootstrap(&mut entry, text);
        reserve.max_pods = entry.max_pods_per_node.take();
    } else if entry.launch_template.is_none() && !text.trim().is_empty() {
        draft.omitted.push(format!(
            "the user data of {}, but for its labels, taints and max pods: a successor would not have it",
            live.group
        ));
    }
    if let Some(role) = node_role::made_for(cx, live) {
        reserve.iam = entry.iam.replace(node_role::describe(cx, role));
    }
    draft.reserves.insert(live.group.clone(), reserve);
    if live.template().is_none() && !live.is_managed() {
        draft.omitted.push(format!("the launch configuration of {}", live.group));
    }
    entry.ami_family.take_if(|family| *family == AmiFamily::AmazonLinux2023);
    entry.tags = non_empty(own_tags(cx, live.tags()));
    let auto_scaling_tags = match live.compute {
        Compute::Managed(group) => &group.spec.auto_scaling_tags,
        Compute::SelfManaged(group) => &group.tags,
    };
    if !live.inherited {
        let is_hint = |key: &String| key.starts_with("k8s.io/cluster-autoscaler/node-template/");
        entry.propagate_asg_tags = auto_scaling_tags.keys().any(is_hint).then_some(true);
        let switches = entry.iam.as_ref().and_then(|iam| iam.with_addon_policies.as_ref());
        let is_discovered = !live.is_managed() && switches.is_some_and(|it| it.auto_scaler == Some(true));
        let discovery = ["enabled", cx.scope.cluster.as_str()].map(|key| format!("k8s.io/cluster-autoscaler/{key}"));
        let is_derived = |key: &String| {
            is_hint(key) || key.starts_with("kubernetes.io/cluster/") || is_discovered && discovery.contains(key)
        };
        entry.tags.iter_mut().for_each(|tags| tags.retain(|key, _| !is_derived(key)));
    }
    place(network, live, &mut entry);
    entry
}

/// By tier where the group is in all of a tier's subnets, and otherwise by ID.
fn place(network: &Network, live: &Generation<'_>, entry: &mut NodeGroup) {
    let tier = |public: bool| -> BTreeSet<String> {
        network
            .subnets
            .iter()
            .filter(|subnet| subnet.public == public)
            .filter_map(|subnet| subnet.live_id.clone())
            .collect()
    };
    let ids = live.subnets();
    let local: Vec<_> =
        network.local_subnets.iter().filter(|it| it.live_id.as_ref().is_some_and(|id| ids.contains(id))).collect();
    if let Some(first) = local.first().filter(|_| local.len() == ids.len()) {
        entry.private_networking = (!first.public).then_some(true);
        entry.local_zones = Some(local.iter().map(|subnet| subnet.zone.clone()).collect());
        return;
    }
    entry.private_networking = ids.is_subset(&tier(false)).then_some(true);
    if *ids != tier(false) && *ids != tier(true) {
        entry.subnets = Some(ids.iter().cloned().collect());
    }
}

fn profile(cx: &PlanBuilder<'_>, live: &Live<FargateProfile>) -> Value {
    let selectors =
        live.spec.selectors.iter().map(|(namespace, labels)| json!({"namespace": namespace, "labels": labels}));
    json!({
        "name": live.tags.get(FargateProfile::NAME_TAG).unwrap_or(&live.id),
        "selectors": selectors.collect::<Vec<_>>(),
        "subnets": live.spec.subnets,
        "podExecutionRoleARN": Some(&live.spec.role).filter(|arn| !is_of_our_making(cx, arn)),
        "tags": own_tags(cx, &live.tags),
    })
}
