//! Whether hybrid nodes keep their network, their credentials and their access.

use eksact_model::resources::cluster::{AccessEntry, Cluster};
use eksact_model::resources::identity::{AnywhereProfile, TrustAnchor};
use eksact_model::resources::network::Route;
use eksact_model::workloads::{Node, label};
use eksact_model::{Code, FieldPath, Finding};
use ipnet::IpNet;

use super::after::After;
use super::survey::Survey;
use super::verdicts::{Verdicts, some_of};

pub(crate) fn judge(after: After<'_>, survey: &Survey<'_>, verdicts: &mut Verdicts<'_>) {
    let is_hybrid = |node: &&Node| node.metadata.label(label::COMPUTE_TYPE) == Some("hybrid");
    let nodes: Vec<&Node> = survey.cluster.nodes.iter().filter(is_hybrid).collect();
    if nodes.is_empty() {
        return;
    }
    let networks = |cluster: &Cluster| cluster.features.remote_networks.clone();
    let was = after.live_cluster().and_then(|live| networks(&live.spec)).unwrap_or_default();
    let is = after.cluster().and_then(|cluster| networks(&cluster)).unwrap_or_else(|| was.clone());
    let unrouted: Vec<IpNet> =
        after.deleted::<Route>().filter_map(|(_, it)| it.spec.destination.parse().ok()).collect();
    let routed: Vec<IpNet> =
        after.written::<Route>().iter().filter_map(|it| it.wanted.destination.parse().ok()).collect();

    // Nothing tells which role a node has, so the loss of any counts for all.
    let loses_access = after.deleted::<AccessEntry>().any(|(_, entry)| entry.spec.is_for_hybrid_nodes())
        || after.deleted::<TrustAnchor>().count() + after.deleted::<AnywhereProfile>().count() > 0
        || after.written::<TrustAnchor>().iter().any(|it| it.live.is_some_and(|live| !it.wanted.covers(&live.spec)));
    let loses_pods = was.pods.iter().any(|old| !is.pods.iter().any(|new| new.contains(old)));
    let loses_network = |node: &&&Node| {
        node.address("InternalIP").is_some_and(|address| {
            let holds = |range: &IpNet| range.contains(&address);
            let is_in = |ranges: &std::collections::BTreeSet<_>| ranges.iter().any(|range| holds(&IpNet::V4(*range)));
            (is_in(&was.nodes) && !is_in(&is.nodes)) || (unrouted.iter().any(holds) && !routed.iter().any(holds))
        })
    };
    let names = |nodes: Vec<&&Node>| some_of(nodes.into_iter().map(|node| node.name()));
    let (all, outside) = (names(nodes.iter().collect()), names(nodes.iter().filter(loses_network).collect()));
    let problems = [
        (
            !outside.is_empty(),
            Code::NodesCutOff,
            format!("the cluster would have no way to the hybrid nodes {outside}"),
        ),
        (loses_access, Code::NodesCutOff, format!("the hybrid nodes {all} may lose their credentials or their access")),
        (
            loses_pods,
            Code::PodsUnreachable,
            format!("the API server may lose its way to pods on the hybrid nodes {all}"),
        ),
    ];
    for (_, code, message) in problems.into_iter().filter(|(is_so, ..)| *is_so) {
        let finding = Finding::error(code, message).about("hybrid").at(FieldPath::of("remoteNetworkConfig"));
        verdicts.report(finding.remedy("keep what they use, or drain and delete those nodes first"));
    }
}
