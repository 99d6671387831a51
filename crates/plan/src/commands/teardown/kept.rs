//! What holds the user's data, and so is listed but never deleted.

use std::collections::BTreeMap;

use eksact_model::kubernetes::ListObjects;
use eksact_model::leftovers::ListVolumes;
use eksact_model::resources::cluster::LogGroup;
use eksact_model::resources::iam::Role;
use eksact_model::resources::network::FlowLog;
use eksact_model::{Code, Fault, Finding, Key, Resource};
use serde_json::Value;

use crate::{Kubernetes, Observed, PlanBuilder, Stop};

/// Notes each as unlisted, and returns the kinds that could not be read, and why.
pub(super) fn list(cx: &mut PlanBuilder<'_>) -> Result<BTreeMap<String, String>, Stop> {
    if let Some(key) = cx.cluster().and_then(|cluster| cluster.spec.features.secrets_key.as_ref()) {
        cx.unlisted(&Key::new("kms-key", key), Some("other data may be encrypted with it"));
    }
    let (volumes, logs) = (volumes(cx), log_groups(cx));
    let mut unchecked = BTreeMap::new();
    for (kind, found) in [("volume", volumes?), (LogGroup::KIND.name, logs?)] {
        match found {
            Ok(found) => found.iter().for_each(|(id, reason)| {
                cx.unlisted(&Key::new(kind, id), Some(reason));
            }),
            Err(fault) => {
                warn_unchecked(cx, kind, &fault.to_string());
                unchecked.insert(kind.to_owned(), fault.to_string());
            }
        }
    }
    Ok(unchecked)
}

pub(super) fn warn_unchecked(cx: &Observed<'_>, kind: &str, reason: &str) {
    cx.report(Finding::warning(
        Code::NotChecked,
        format!("cannot check for any {kind} that the cluster leaves: {reason}"),
    ));
}

/// Why each is kept, by its ID.
type Kept = Result<BTreeMap<String, String>, Fault>;

/// The EBS CSI driver tags a volume with its cluster only if it was given the cluster's ID
/// (kubernetes-sigs/aws-ebs-csi-driver, docs/tagging.md), so Kubernetes is asked too.
fn volumes(cx: &Observed<'_>) -> Result<Kept, Stop> {
    let tagged = cx.try_ask(ListVolumes);
    let bound = match cx.kubernetes() {
        Kubernetes::Up => cx.try_ask(ListObjects::all("v1", "PersistentVolume"))?.map_or(&[][..], Vec::as_slice),
        Kubernetes::NotYet | Kubernetes::Skipped => &[],
    };
    let reason = |namespace: Option<&str>, claim: Option<&str>| match namespace.zip(claim) {
        Some((namespace, claim)) => format!("it holds the data of claim {namespace}/{claim}"),
        None => "it may hold data".to_owned(),
    };
    Ok(tagged?.map(|tagged| {
        let tagged = tagged.iter().map(|volume| {
            let tag =
                |part: &str| volume.tags.get(&format!("kubernetes.io/created-for/pvc/{part}")).map(String::as_str);
            (volume.id.clone(), reason(tag("namespace"), tag("name")))
        });
        let bound = bound.iter().filter_map(|volume| {
            let claim = &volume["spec"]["claimRef"];
            Some((ebs_volume(&volume["spec"])?, reason(claim["namespace"].as_str(), claim["name"].as_str())))
        });
        tagged.chain(bound).collect()
    }))
}

fn ebs_volume(spec: &Value) -> Option<String> {
    let handle = spec["csi"]["volumeHandle"].as_str().or(spec["awsElasticBlockStore"]["volumeID"].as_str())?;
    handle.rsplit('/').next().filter(|id| id.starts_with("vol-")).map(str::to_owned)
}

fn log_groups(cx: &Observed<'_>) -> Result<Kept, Stop> {
    let mut names = vec![(LogGroup::name_for(cx.scope), "it holds the control plane's logs")];
    if cx.live::<Role>(FlowLog::ROLE).is_some() {
        names.push((FlowLog::log_group(cx.scope), "it holds the VPC's flow logs"));
    }
    let readings: Vec<_> = names.iter().map(|(name, _)| cx.try_get::<LogGroup>(name)).collect();
    let readings = readings.into_iter().collect::<Result<Vec<_>, _>>()?.into_iter().zip(names);
    let kept = readings.map(|(group, (_, why))| Ok(group?.map(|it| (it.id.clone(), why.to_owned()))));
    Ok(kept.filter_map(Result::transpose).collect())
}
