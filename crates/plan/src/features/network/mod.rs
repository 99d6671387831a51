//! The VPC: one that we create, or the user's own.

mod borrowed;
mod dual_stack;
mod endpoints;
mod flow_logs;
mod growth;
mod inherited;
mod layout;
mod nat;
mod owned;
mod routes;
mod security;
mod subnet_tags;
mod wants;
mod zones;

use eksact_model::account::ListZones;
use eksact_model::resources::cluster::Cluster;
use eksact_model::resources::network::{NatGateway, Route, Vpc, VpcEndpoint};
use eksact_model::spec::ClusterConfig;
use eksact_model::{Code, Finding, Key, Live, Resource};

pub(crate) use endpoints::CHOSEN;
pub(crate) use growth::EXTRA_PODS;
pub(crate) use inherited::nat_mode;
pub(crate) use routes::stated_earlier;
pub(crate) use security::shared_node_group;
pub(crate) use subnet_tags::stated_on;
pub(crate) use wants::may_want;

use crate::core::planner::removal_key;
use crate::resolved::network::{Network, PlacedSubnet, Survey, VPC};
use crate::{Observed, Planner, Stop};

pub(crate) fn check(spec: &ClusterConfig) -> Vec<Finding> {
    let mut findings = layout::check(spec);
    findings.extend(borrowed::check(spec));
    findings.extend(endpoints::check(spec));
    findings
}

pub(crate) fn ask_early(cx: &Observed<'_>) {
    if cx.cluster().is_none() {
        cx.ask_early(ListZones);
    }
}

pub(crate) fn expand(cx: &mut Planner<'_>) -> Result<Network, Stop> {
    // Otherwise the adopted VPC would be taken for one that eksact made, and changed to eksact's layout.
    if cx.cluster().is_none() && cx.has_adopted() {
        let finding = Finding::error(
            Code::UnfinishedWork,
            "the cluster is gone, and some of what was adopted with it is still there",
        );
        return cx.refuse(finding.remedy("run eksact destroy first, or give the new cluster another name"));
    }
    let ours = cx.live::<Vpc>(VPC);
    let in_foreign_vpc = cx.cluster().is_some_and(|cluster| cluster.observed.vpc.as_ref() != ours.map(|vpc| &vpc.id));
    let mut network = if cx.spec.borrows_vpc() || in_foreign_vpc { borrowed::expand(cx) } else { owned::expand(cx) }?;
    network.shared_node_group = security::shared_node_group(cx);
    // Pods' subnets copy the way out of the subnets beside them, so the routes come first.
    let routes = routes::expand(cx, &mut network);
    let pods = growth::pod_ranges(cx, &mut network).and_then(|()| growth::report_unlisted(cx, &network));
    let (dual_stack, endpoints) = (dual_stack::expand(cx, &network), endpoints::expand(cx, &network));
    network.endpoints = flow_logs::expand(cx, &network).and(routes).and(pods).and(dual_stack).and(endpoints)?;
    open_before_closing(cx);
    Ok(network)
}

/// A way out is taken away only once all that the file asks for in its place works.
fn open_before_closing(cx: &mut Planner<'_>) {
    fn keys<R: Resource>(cx: &Planner<'_>) -> Vec<Key> {
        cx.wanted_so_far::<R>().into_iter().map(|(key, _)| key).collect()
    }
    let opening = [keys::<Route>(cx), keys::<VpcEndpoint>(cx)].concat();
    let closing = [Route::KIND.name, NatGateway::KIND.name, VpcEndpoint::KIND.name];
    for live in cx.removals().iter().filter(|live| closing.contains(&live.kind.info().name)) {
        if let Some(removal) = cx.entry(&removal_key(live.kind.info().name, &live.id)) {
            opening.iter().fold(removal, |removal, step| removal.after(step));
        }
    }
}

/// The subnets that a live control plane is in.
pub(crate) fn survey_subnets(cx: &Observed<'_>, cluster: &Live<Cluster>) -> Result<Vec<PlacedSubnet>, Stop> {
    let survey = Survey::of(cx, cluster.observed.vpc.as_deref().unwrap_or(""))?;
    let in_use = survey.subnets.iter().filter(|live| cluster.spec.subnets.contains(&live.id));
    Ok(in_use.map(|live| survey.place(&live.id, live)).collect())
}
