//! The networks of hybrid nodes.

use eksact_model::resources::cluster::RemoteNetworks;
use eksact_model::spec::RemoteNetwork;

use crate::{Observed, Planner};

pub(crate) fn live(cx: &Observed<'_>) -> RemoteNetworks {
    cx.cluster().and_then(|cluster| cluster.spec.features.remote_networks.clone()).unwrap_or_default()
}

/// Once the plan is applied. A list that the file omits stays as it is.
pub(crate) fn planned(cx: &Planner<'_>) -> RemoteNetworks {
    let (stated, live) = (cx.spec.remote_network_config.clone().unwrap_or_default(), live(cx));
    let nodes = RemoteNetwork::ranges(&stated.remote_node_networks).unwrap_or(live.nodes);
    let kept = if nodes.is_empty() { Default::default() } else { live.pods };
    RemoteNetworks { pods: RemoteNetwork::ranges(&stated.remote_pod_networks).unwrap_or(kept), nodes }
}
