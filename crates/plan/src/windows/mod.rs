//! What Windows nodes need from the rest of the cluster.

mod legacy;

use eksact_model::spec::{AmiFamily, ClusterConfig, ListedGroup};
use eksact_model::{FieldPath, Finding};

pub use legacy::legacy_objects;

use crate::groups::Groups;
use crate::{Kubernetes, Planner};

const ADD_LINUX: &str = "add a Linux node group";

/// A file may be partial, so only a plan knows that there is no Linux group.
pub(crate) fn check(spec: &ClusterConfig) -> Vec<Finding> {
    let is_windows = |group: &ListedGroup<'_>| group.spec.ami_family.is_some_and(AmiFamily::is_windows);
    let first = spec.groups().next().filter(|_| spec.groups().all(|group| is_windows(&group)));
    let warning = Finding::warning("the file has only Windows node groups, and CoreDNS runs only on Linux");
    let warning = warning.remedy(format!("{ADD_LINUX}, unless the cluster has one that the file leaves out"));
    first.map(|group| warning.at(group.path.key("amiFamily"))).into_iter().collect()
}

pub(crate) fn expand(cx: &mut Planner<'_>, groups: &Groups<'_>) -> Option<()> {
    let listed = groups.listed.iter().find(|group| group.family.is_windows()).map(|group| group.path.key("amiFamily"));
    if listed.is_none() && !groups.unlisted.iter().any(|group| group.windows) {
        return Some(());
    }
    let at_group = |finding: Finding| listed.iter().cloned().fold(finding, Finding::at);
    // Both questions go out in one round.
    let controller = cx.object(&legacy::controller());
    let has_linux = has_linux_capacity(cx, groups);
    if controller?.is_some() {
        // aws/amazon-vpc-resource-controller-k8s pkg/condition/conditions.go
        let message =
            "Windows pods get no address from EKS while Deployment kube-system/vpc-resource-controller exists";
        let command = format!("eksact utils install-vpc-controllers --cluster {} --delete", cx.scope.cluster);
        cx.report(at_group(Finding::warning(message)).remedy(format!("remove the legacy controller: `{command}`")));
    }
    if !has_linux? {
        cx.report(at_group(no_linux(cx, listed.as_ref())));
    }
    Some(())
}

/// EKS User Guide, "Deploy Windows nodes on EKS clusters". A group that is scaled to zero runs no CoreDNS.
fn has_linux_capacity(cx: &mut Planner<'_>, groups: &Groups<'_>) -> Option<bool> {
    let listed = groups.listed.iter().map(|group| (group.family.is_windows(), group.size));
    let sizes: Vec<_> = listed.chain(groups.unlisted.iter().map(|group| (group.windows, group.size))).collect();
    let has_nodes = |windows: bool| sizes.iter().any(|&(is_windows, size)| is_windows == windows && size > 0);
    if has_nodes(false) || !has_nodes(true) && sizes.iter().any(|(windows, _)| !windows) {
        return Some(true);
    }
    // Karpenter's nodes and Fargate's belong to no group of ours.
    let selector =
        format!("kubernetes.io/os=linux,!{},!eks.amazonaws.com/nodegroup", eksact_model::disruption::GENERATION);
    Some(!cx.objects(eksact_model::kubernetes::ListObjects::all("v1", "Node").labelled(selector))?.is_empty())
}

fn no_linux(cx: &Planner<'_>, listed: Option<&FieldPath>) -> Finding {
    let message = "the cluster would have Windows nodes but no Linux node, and CoreDNS runs only on Linux";
    // Under --aws-only, nodes outside any group cannot be seen.
    let is_sure = listed.is_some() && (cx.kubernetes() != Kubernetes::Skipped || cx.cluster().is_none());
    let finding = if is_sure { Finding::error(message) } else { Finding::warning(message) };
    finding.remedy(format!("{ADD_LINUX} with at least one node"))
}
