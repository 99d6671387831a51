//! Which pods the Fargate profiles take.

use eksact_model::resources::addons::{Addon, COREDNS};
use eksact_model::resources::cluster::{FargateProfile, FargateSelector};
use eksact_model::spec::ClusterConfig;
use eksact_model::workloads::Labels;
use eksact_model::{Key, Live, Status};
use serde::Deserialize;
use wildmatch::WildMatch;

use crate::{Observed, Planner};

pub fn name_of(live: &Live<FargateProfile>) -> &str {
    live.tags.get(FargateProfile::NAME_TAG).unwrap_or(&live.id)
}

pub(crate) const SYSTEM: &str = "kube-system";
/// What EKS gives CoreDNS's pods (eksctl-io/eksctl#8355).
const DNS_LABELS: [(&str, &str); 2] = [("k8s-app", "kube-dns"), ("eks.amazonaws.com/component", "coredns")];

pub(crate) fn selects((pattern, wanted): &FargateSelector, namespace: &str, labels: &Labels) -> bool {
    let fits = |pattern: &str, text: &str| WildMatch::new(pattern).matches(text);
    fits(pattern, namespace)
        && wanted.iter().all(|(key, value)| labels.iter().any(|label| fits(key, label.0) && fits(value, label.1)))
}

/// The labels of CoreDNS's pods once the plan is applied, the add-on's `podLabels` included.
pub(crate) fn dns_labels(cx: &Observed<'_>, file: Option<&ClusterConfig>) -> Labels {
    let own = match file.and_then(|file| file.addon(COREDNS)) {
        Some((entry, _)) => entry.configuration_values.as_ref().and_then(|values| values.get("podLabels")),
        None => cx
            .listed::<Addon>()
            .into_iter()
            .find(|live| live.id == COREDNS)
            .and_then(|live| live.spec.configuration_values.get("podLabels")),
    };
    let own = own.and_then(|labels| Labels::deserialize(labels).ok()).unwrap_or_default();
    own.into_iter().chain(DNS_LABELS.map(|(key, value)| (key.to_owned(), value.to_owned()))).collect()
}

/// Of the profiles that there are once the plan is applied, whether the file lists them or not.
pub(crate) fn selectors(cx: &Planner<'_>) -> Vec<FargateSelector> {
    let stated = cx.spec.fargate_profiles.iter().flatten().flat_map(|profile| &profile.selectors);
    let stated = stated.map(|selector| (selector.namespace.clone(), selector.labels.clone().unwrap_or_default()));
    let is_listed = |live: &Live<FargateProfile>| {
        cx.spec.fargate_profiles.iter().flatten().any(|profile| profile.name == name_of(live))
    };
    let goes = |live: &Live<FargateProfile>| {
        live.status == Status::Deleting
            || cx.would_prune(&Key::of::<FargateProfile>(name_of(live)))
                && cx.spec.fargate_profiles.is_some()
                && live.is_owned_by(cx.uid.as_deref())
    };
    let staying = cx.listed::<FargateProfile>().into_iter().filter(|live| !is_listed(live) && !goes(live));
    stated.chain(staying.flat_map(|live| live.spec.selectors.clone())).collect()
}

pub fn fargate_runs_dns(cx: &Planner<'_>) -> bool {
    let labels = dns_labels(cx, Some(cx.spec));
    selectors(cx).iter().any(|selector| selects(selector, SYSTEM, &labels))
}
