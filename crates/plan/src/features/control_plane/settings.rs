//! The control plane's optional settings, Auto Mode among them. Each stays as it is unless the file states it.

use std::collections::BTreeSet;

use eksact_model::resources::cluster::{AccessEntry, AutoMode, Features, PolicyScope};
use eksact_model::resources::iam::Role;
use eksact_model::spec::{AuthenticationMode, AutoModeNodePool};
use eksact_model::{Code, FieldPath, Finding};

use super::role;
use crate::resolved::cluster::{authentication_mode, auto_mode, live_auto_mode};
use crate::resolved::network::remote;
use crate::{Planner, Stop};

const NODE_ROLE: &str = "auto-mode-nodes";

pub(super) fn expand(cx: &mut Planner<'_>) -> Result<Features, Stop> {
    let spec = cx.spec;
    let number = |value: u32| i32::try_from(value).unwrap_or(i32::MAX);
    let server = spec.kube_api_server_config.clone().unwrap_or_default();
    let ports = server.service_node_port_range.unwrap_or_default();
    let autoscaler = spec
        .kube_controller_manager_config
        .as_ref()
        .and_then(|manager| manager.horizontal_pod_autoscaler_controller_config.as_ref());
    let scoring = spec
        .kube_scheduler_config
        .as_ref()
        .and_then(|scheduler| scheduler.node_resources_fit.as_ref()?.scoring_strategy.as_ref());
    let weights = scoring.and_then(|scoring| scoring.resources.as_ref()).filter(|resources| !resources.is_empty());
    Ok(Features {
        secrets_key: spec.secrets_encryption.as_ref().map(|encryption| encryption.key_arn.clone()),
        auto_mode: expand_auto_mode(cx)?,
        zonal_shift: spec.zonal_shift_config.as_ref().and_then(|shift| shift.enabled),
        tier: spec.control_plane_scaling_config.as_ref().and_then(|scaling| Some(scaling.tier?.to_string())),
        egress_mode: spec.vpc.as_ref().and_then(|vpc| Some(vpc.control_plane_egress_mode?.to_string())),
        event_ttl: server.event_ttl,
        min_node_port: ports.min_port.map(number),
        max_node_port: ports.max_port.map(number),
        autoscaler_sync_period: autoscaler
            .and_then(|autoscaler| autoscaler.horizontal_pod_autoscaler_sync_period.clone()),
        scoring_strategy: scoring.and_then(|scoring| Some(scoring.strategy_type?.to_string())),
        scoring_weights: weights
            .map(|all| all.iter().map(|one| (one.name.clone(), number(one.weight.unwrap_or(1)))).collect()),
        remote_networks: spec.remote_network_config.as_ref().map(|_| remote::planned(cx)),
    })
}

fn expand_auto_mode(cx: &mut Planner<'_>) -> Result<Option<AutoMode>, Stop> {
    let (origin, live) = (FieldPath::of("autoModeConfig"), live_auto_mode(cx));
    restore_node_role(cx, &origin)?;
    let Some(stated) = cx.spec.auto_mode_config.as_ref().filter(|auto| auto.enabled.is_some()) else {
        return Ok(None);
    };
    if stated.enabled == Some(false) {
        return Ok(live.map(|_| AutoMode::default()));
    }
    if authentication_mode(cx) == AuthenticationMode::ConfigMap {
        let finding = Finding::error(
            Code::ConflictingFields,
            "Auto Mode needs access entries, and the cluster's authentication mode is CONFIG_MAP",
        );
        return cx.refuse(finding.at(origin).remedy("set accessConfig.authenticationMode: API_AND_CONFIG_MAP"));
    }
    let pools = stated.node_pools.as_deref().map(|pools| pools.iter().map(ToString::to_string).collect());
    let node_pools: BTreeSet<String> = pools
        .or_else(|| Some(live?.node_pools.clone()))
        .unwrap_or_else(|| AutoModeNodePool::ALL.iter().map(ToString::to_string).collect());
    let ours = cx.live::<Role>(NODE_ROLE).map(|role| &role.observed.arn);
    let borrowed = stated
        .node_role_arn
        .as_ref()
        .or(live.and_then(|live| live.node_role.as_ref()).filter(|arn| Some(*arn) != ours));
    let node_role = (!node_pools.is_empty()).then(|| borrowed.cloned().unwrap_or_else(|| want_node_role(cx, &origin)));
    Ok(Some(AutoMode { enabled: true, node_pools, node_role }))
}

fn want_node_role(cx: &mut Planner<'_>, origin: &FieldPath) -> String {
    let trust = Role::trust_service("ec2.amazonaws.com", &["sts:AssumeRole"]);
    let policies = ["AmazonEKSWorkerNodeMinimalPolicy", "AmazonEC2ContainerRegistryPullOnly"]
        .map(|name| cx.scope.aws_policy(name));
    let boundary = cx.spec.auto_mode_config.as_ref().and_then(|auto| auto.permissions_boundary_arn.clone());
    role::want(cx, NODE_ROLE, trust, policies.into(), boundary, origin)
}

/// Makes the nodes' role again if it was deleted, with the access that EKS gave it (EKS User Guide, "Create a Node Class
/// for Amazon EKS").
fn restore_node_role(cx: &mut Planner<'_>, origin: &FieldPath) -> Result<(), Stop> {
    let Some(arn) = live_auto_mode(cx).filter(|_| auto_mode(cx)).and_then(|live| live.node_role.as_ref()) else {
        return Ok(());
    };
    if role::is_lost(cx, NODE_ROLE, arn) {
        want_node_role(cx, origin);
        role::restore(cx, NODE_ROLE, arn);
    }
    let policy = format!("arn:{}:eks::aws:cluster-access-policy/AmazonEKSAutoNodePolicy", cx.scope.partition());
    let policies = Some([(policy, PolicyScope::Cluster)].into());
    let entry = AccessEntry { policies, ..AccessEntry::for_nodes(arn.clone(), "EC2", cx.tags.clone()) };
    role::readmit(cx, NODE_ROLE, &entry, origin);
    if cx.is_guest() { Ok(()) } else { role::renew_entry(cx, &entry, origin) }
}
