//! Which Kubernetes version the control plane gets.

use eksact_model::resources::cluster::{ListVersions, Support, VersionOffer};
use eksact_model::spec::{KubernetesVersion, SupportType};
use eksact_model::{Code, FieldPath, Finding};

use super::{hops, rollback};
use crate::{Observed, Planner, Stop};

fn offer(offers: &[VersionOffer], version: KubernetesVersion) -> Option<&VersionOffer> {
    offers.iter().find(|offer| offer.version == version && offer.support != Support::Ended)
}

/// EKS's own default, unless that is in extended support, which costs more, and another is not.
fn default_of(offers: &[VersionOffer]) -> Option<KubernetesVersion> {
    let open = offers.iter().filter(|offer| offer.support != Support::Ended);
    open.max_by_key(|offer| (offer.support == Support::Standard, offer.is_default, offer.version))
        .map(|offer| offer.version)
}

/// The version for this plan: the file's, else the live one, else the default; in an upgrade, the next hop's.
pub(crate) fn pin_version(cx: &Planner<'_>) -> Result<KubernetesVersion, Stop> {
    let live = cx.cluster().map(|cluster| cluster.spec.version);
    // Most plans keep the version, and need not know which others there are.
    if let Some(live) = live.filter(|live| cx.spec.metadata.version.is_none_or(|stated| stated == *live)) {
        return Ok(live);
    }
    let offers = cx.ask(ListVersions)?;
    let Some(target) = cx.spec.metadata.version.or(cx.options.default_version).or_else(|| default_of(offers)) else {
        let finding =
            Finding::error(Code::NotOffered, format!("EKS offers no Kubernetes version in {}", cx.scope.region));
        return cx.refuse(finding.at(FieldPath::of("metadata.region")).remedy("choose another region"));
    };
    if let Some(live) = live.filter(|live| *live > target) {
        return rollback::check(cx, live, target).map(|()| target);
    }
    check_version(cx, live, target)?;
    // EKS would say so only once the network was built (EKS User Guide, "Disable EKS extended support").
    let is_standard = cx.spec.upgrade_policy.as_ref().is_some_and(|it| it.support_type == Some(SupportType::Standard));
    if live.is_none() && is_standard && offer(offers, target).is_some_and(|it| it.support == Support::Extended) {
        let finding = Finding::error(Code::NotOffered, format!("standard support for Kubernetes {target} has ended"));
        let remedy = "set metadata.version to a newer version, or supportType to EXTENDED";
        return cx.refuse(finding.at(FieldPath::of("upgradePolicy.supportType")).remedy(remedy));
    }
    let is_forced = cx.spec.metadata.force_update_version == Some(true);
    match live.filter(|live| *live < target) {
        Some(live) => hops::next_hop(cx, Some(cx), live, target, is_forced),
        None => Ok(target),
    }
}

pub(crate) fn check_version(
    cx: &Observed<'_>,
    live: Option<KubernetesVersion>,
    version: KubernetesVersion,
) -> Result<(), Stop> {
    let path = FieldPath::of("metadata.version");
    let offers = cx.ask(ListVersions)?;
    match (live, offer(offers, version).map(|offer| offer.support)) {
        (Some(live), _) if live == version => {}
        (Some(live), _) if live > version => {
            let finding = Finding::error(
                Code::ImmutableField,
                format!("the cluster runs {live}, and this command applies no lower version such as {version}"),
            );
            return cx.refuse(finding.at(path).remedy("to roll it back, lower metadata.version and run eksact apply"));
        }
        (_, None) => {
            let mut open: Vec<_> =
                offers.iter().filter(|offer| offer.support != Support::Ended).map(|offer| offer.version).collect();
            open.sort();
            let open: Vec<_> = open.iter().map(ToString::to_string).collect();
            let finding = Finding::error(
                Code::NotOffered,
                format!("EKS does not offer Kubernetes {version} in {}", cx.scope.region),
            );
            return cx.refuse(finding.at(path).remedy(format!("choose from {}", open.join(", "))));
        }
        (None, Some(Support::Extended)) => {
            let finding = Finding::warning(
                Code::Deprecated,
                format!("Kubernetes {version} is in extended support, for which AWS charges more"),
            );
            cx.report(finding.at(path).remedy("set metadata.version to a newer version"));
        }
        _ => {}
    }
    Ok(())
}
