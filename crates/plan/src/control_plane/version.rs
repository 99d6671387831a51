//! Which Kubernetes version the control plane gets.

use eksact_model::resources::cluster::{ListVersions, Support};
use eksact_model::spec::KubernetesVersion;
use eksact_model::{FieldPath, Finding};

use crate::Planner;

/// eksctl's default. If EKS no longer offers it, EKS's own default is taken.
pub const DEFAULT_VERSION: KubernetesVersion = KubernetesVersion::new(1, 34);

pub(crate) fn pin_version(cx: &mut Planner<'_>) -> Option<()> {
    let path = FieldPath::of("metadata.version");
    let offers = cx.ask(ListVersions)?;
    let offer = |version| offers.iter().find(|offer| offer.version == version && offer.support != Support::Ended);
    let live = cx.cluster().map(|cluster| cluster.spec.version);
    let default = offer(DEFAULT_VERSION).or(offers.iter().find(|offer| offer.is_default)).map(|offer| offer.version);
    let version = cx.spec.metadata.version.or(live).or(default).unwrap_or(DEFAULT_VERSION);
    cx.version = version;

    match live {
        Some(live) if live == version => return Some(()),
        Some(live) if live > version => {
            let finding = Finding::error(format!(
                "the cluster runs {live}, and a lower version such as {version} is never applied"
            ));
            return cx.refuse(finding.at(path).remedy(format!("set metadata.version to \"{live}\", or leave it out")));
        }
        _ => {}
    }
    match offer(version).map(|offer| offer.support) {
        None => {
            let mut open: Vec<_> =
                offers.iter().filter(|offer| offer.support != Support::Ended).map(|offer| offer.version).collect();
            open.sort();
            let open: Vec<_> = open.iter().map(ToString::to_string).collect();
            let finding = Finding::error(format!("EKS does not offer Kubernetes {version} in {}", cx.scope.region));
            return cx.refuse(finding.at(path).remedy(format!("choose from {}", open.join(", "))));
        }
        Some(Support::Extended) if live.is_none() => {
            let finding =
                Finding::warning(format!("Kubernetes {version} is in extended support, for which AWS charges more"));
            cx.report(finding.at(path).remedy("set metadata.version to a newer version"));
        }
        Some(_) => {}
    }
    Some(())
}
