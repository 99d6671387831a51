//! Hybrid nodes and capabilities.

use std::collections::BTreeSet;

use eksact_model::resources::cluster::{AccessEntry, Capability, ListCapabilities};
use eksact_model::resources::iam::Role;
use eksact_model::resources::identity::TrustAnchor;
use eksact_model::spec::{self, AccessPolicy};
use ipnet::Ipv4Net;
use serde_json::json;

use super::cluster::is_of_our_making;
use super::{Draft, own_tags};
use crate::commands::foreign::principals::is_of_a_section;
use crate::features::capabilities;
use crate::resolved::network::remote;
use crate::resources::hybrid;
use crate::{PlanBuilder, Stop};

pub(super) fn hybrid_nodes(cx: &PlanBuilder<'_>, draft: &mut Draft) {
    let ranges = remote::live(cx);
    if ranges.nodes.is_empty() {
        return;
    }
    let list = |cidrs: &BTreeSet<Ipv4Net>| json!((!cidrs.is_empty()).then(|| [json!({"cidrs": cidrs})]));
    let section = &mut draft.file["remoteNetworkConfig"];
    (section["remoteNodeNetworks"], section["remotePodNetworks"]) = (list(&ranges.nodes), list(&ranges.pods));
    let mut entries =
        cx.owned::<AccessEntry>().into_iter().filter(|it| it.spec.is_for_hybrid_nodes() && is_of_a_section(cx, it));
    section["iam"] = json!({
        "provider": hybrid::PROVIDERS.into_iter().find(|it| cx.live::<Role>(hybrid::role_of(*it)).is_some()),
        "roleARN": entries.find(|entry| !is_of_our_making(cx, &entry.id)).map(|entry| &entry.id),
        "caBundleCert": cx.live::<TrustAnchor>(hybrid::NAME).map(|anchor| &anchor.spec.certificates),
    });
}

pub(super) fn capabilities(cx: &PlanBuilder<'_>, draft: &mut Draft) -> Result<(), Stop> {
    let mut all = cx.listed::<Capability>();
    if all.is_empty() && cx.listed::<AccessEntry>().iter().any(|entry| Capability::may_own(&entry.spec)) {
        match cx.try_ask(ListCapabilities)? {
            Ok(found) => all.extend(found),
            Err(fault) => draft.omitted.push(format!("any capabilities: {fault}")),
        }
    }
    let entries = all.into_iter().map(|live| {
        let grants =
            capabilities::live_grants(cx, &live.id, &live.spec.role).into_iter().filter(|_| cx.owns(&live.tags));
        let policy = |it: eksact_model::Live<eksact_model::resources::cluster::AccessGrant>| AccessPolicy {
            access_scope: (&it.spec.scope).into(),
            policy_arn: it.spec.policy,
        };
        let (access_policies, tags) = (Some(grants.map(policy).collect()), Some(own_tags(cx, &live.tags)));
        json!(spec::Capability { access_policies, tags, ..live.spec.entry() })
    });
    draft.file["capabilities"] = entries.collect();
    Ok(())
}
