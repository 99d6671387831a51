//! The control plane's optional settings. For each, `None` leaves it as it is.

use std::collections::{BTreeMap, BTreeSet};

use ipnet::Ipv4Net;
use jiff::SignedDuration;
use serde::{Deserialize, Serialize};

use super::ClusterEdit;
use crate::{Changes, Disturbs};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Features {
    /// The KMS key that encrypts Secrets.
    pub secrets_key: Option<String>,
    pub auto_mode: Option<AutoMode>,
    pub zonal_shift: Option<bool>,
    pub tier: Option<String>,
    pub egress_mode: Option<String>,
    pub event_ttl: Option<String>,
    pub min_node_port: Option<i32>,
    pub max_node_port: Option<i32>,
    pub autoscaler_sync_period: Option<String>,
    pub scoring_strategy: Option<String>,
    pub scoring_weights: Option<BTreeMap<String, i32>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remote_networks: Option<RemoteNetworks>,
}

/// Where hybrid nodes and their pods are.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct RemoteNetworks {
    pub nodes: BTreeSet<Ipv4Net>,
    pub pods: BTreeSet<Ipv4Net>,
}

impl RemoteNetworks {
    pub fn all(&self) -> impl Iterator<Item = Ipv4Net> + '_ {
        self.nodes.iter().chain(&self.pods).copied()
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AutoMode {
    pub enabled: bool,
    pub node_pools: BTreeSet<String>,
    pub node_role: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum FeatureEdit {
    SecretsKey,
    AutoMode,
    ZonalShift,
    Tier,
    EgressMode,
    ApiServer,
    ControllerManager,
    Scheduler,
    RemoteNetworks,
}

impl Features {
    pub(super) fn diff(&self, is: &Self, changes: &mut Changes<ClusterEdit>) {
        use FeatureEdit::{ApiServer, ControllerManager, EgressMode, Scheduler, SecretsKey, Tier, ZonalShift};
        let Self {
            secrets_key,
            auto_mode,
            zonal_shift,
            tier,
            egress_mode,
            event_ttl,
            min_node_port,
            max_node_port,
            autoscaler_sync_period,
            scoring_strategy,
            scoring_weights,
            remote_networks,
        } = self;
        let edit = ClusterEdit::Feature;
        // EKS reports the key, even if it was given an alias (kubernetes-sigs/cluster-api-provider-aws#3096).
        let comparable = secrets_key.clone().filter(|key| is.secrets_key.is_none() || !key.contains(":alias/"));
        let rule = changes.if_set("secretsKey", &comparable, &is.secrets_key).takes(600);
        match is.secrets_key {
            None => rule.because("this cannot be undone").edit(Disturbs::Nothing, edit(SecretsKey)),
            Some(_) => rule.refuse("EKS takes one key for the life of a cluster"),
        }
        let rule = changes.if_set("egressMode", egress_mode, &is.egress_mode).takes(82);
        match egress_mode.as_deref() {
            Some("AWS_MANAGED") => rule.refuse("EKS does not go back to managing the control plane's way out"),
            _ => rule.because("this cannot be undone").edit(Disturbs::Network, edit(EgressMode)),
        }
        if let Some(wanted) = auto_mode {
            wanted.diff(&is.auto_mode.clone().unwrap_or_default(), changes);
        }
        if let Some(RemoteNetworks { nodes, pods }) = remote_networks {
            let is = is.remote_networks.clone().unwrap_or_default();
            for (name, wanted, live) in
                [("remoteNodeNetworks", nodes, &is.nodes), ("remotePodNetworks", pods, &is.pods)]
            {
                let disturbs = Disturbs::Network.when_reduced(wanted, live);
                changes.field(name, wanted, live).takes(451).edit(disturbs, edit(FeatureEdit::RemoteNetworks));
            }
        }
        changes.if_set("zonalShift", zonal_shift, &is.zonal_shift).takes(42).edit(Disturbs::Nothing, edit(ZonalShift));
        changes.if_set("tier", tier, &is.tier).takes(451).edit(Disturbs::Nothing, edit(Tier));
        changes
            .if_set("eventTtl", &length(event_ttl), &length(&is.event_ttl))
            .takes(451)
            .edit(Disturbs::Nothing, edit(ApiServer));
        changes
            .if_set("minNodePort", min_node_port, &is.min_node_port)
            .takes(451)
            .edit(Disturbs::Nothing, edit(ApiServer));
        changes
            .if_set("maxNodePort", max_node_port, &is.max_node_port)
            .takes(451)
            .edit(Disturbs::Nothing, edit(ApiServer));
        let (period, live_period) = (length(autoscaler_sync_period), length(&is.autoscaler_sync_period));
        changes
            .if_set("autoscalerSyncPeriod", &period, &live_period)
            .takes(451)
            .edit(Disturbs::Nothing, edit(ControllerManager));
        changes
            .if_set("scoringStrategy", scoring_strategy, &is.scoring_strategy)
            .takes(451)
            .edit(Disturbs::Nothing, edit(Scheduler));
        changes
            .if_set("scoringWeights", scoring_weights, &is.scoring_weights)
            .takes(451)
            .edit(Disturbs::Nothing, edit(Scheduler));
    }
}

impl AutoMode {
    fn diff(&self, is: &Self, changes: &mut Changes<ClusterEdit>) {
        let Self { enabled, node_pools, node_role } = self;
        let edit = || ClusterEdit::Feature(FeatureEdit::AutoMode);
        let rule = changes.field("autoMode", enabled, &is.enabled).takes(180);
        if !enabled {
            return rule.because("EKS ends its nodes and deletes its load balancers").edit(Disturbs::Nodes, edit());
        }
        rule.edit(Disturbs::Nothing, edit());
        let rule = changes.field("nodePools", node_pools, &is.node_pools).takes(180);
        if node_pools.is_superset(&is.node_pools) {
            rule
        } else {
            rule.because("EKS drains and ends a dropped pool's nodes")
        }
        .edit(Disturbs::Nodes.when_reduced(node_pools, &is.node_pools), edit());
        let rule = changes.if_set("autoModeRole", node_role, &is.node_role);
        match is.node_role.as_ref().filter(|_| is.enabled) {
            None => rule.edit(Disturbs::Nothing, edit()),
            Some(_) => rule.refuse("EKS fixes it while Auto Mode is on"),
        }
    }
}

/// `60m` and `1h` are one length.
fn length(text: &Option<String>) -> Option<String> {
    text.as_ref()
        .map(|text| text.parse::<SignedDuration>().map_or_else(|_| text.clone(), |length| format!("{length:#}")))
}
