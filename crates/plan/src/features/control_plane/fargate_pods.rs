//! Restarting the system's pods that were made too early for Fargate to take them.

use eksact_model::Key;
use eksact_model::kubernetes::ListObjects;
use eksact_model::resources::cluster::{FargateSelector, RescheduleOnFargate};
use eksact_model::workloads::Pod;
use serde::Deserialize;
use serde_json::Value;
use wildmatch::WildMatch;

use crate::core::gates;
use crate::resolved::addons;
use crate::resolved::fargate::{SYSTEM, selectors, selects};
use crate::{Planner, Stop};

/// With the value `ec2`, this annotation keeps a pod off Fargate however often it is restarted.
const COMPUTE_TYPE: &str = "eks.amazonaws.com/compute-type";

pub fn pending_pods(namespace: &str) -> ListObjects {
    let (namespace, fields) = (Some(namespace.to_owned()), Some("status.phase=Pending".to_owned()));
    ListObjects { namespace, fields, ..ListObjects::all("v1", "Pod") }
}

/// Whether Fargate would take the pod if it were made again.
pub fn awaits_restart(object: &Value, selectors: &[FargateSelector]) -> bool {
    let Ok(pod) = Pod::deserialize(object) else { return false };
    pod.awaits_scheduler()
        && object["metadata"]["annotations"][COMPUTE_TYPE] != "ec2"
        && selectors.iter().any(|selector| selects(selector, &pod.metadata.namespace, &pod.metadata.labels))
}

/// Plans the restart after the steps of the file's `profiles`, or by itself if a run stopped before it.
pub(super) fn reschedule(cx: &mut Planner<'_>, profiles: &[Key]) -> Result<(), Stop> {
    let mut selectors = selectors(cx);
    selectors.retain(|(pattern, _)| WildMatch::new(pattern).matches(SYSTEM));
    if selectors.is_empty() || profiles.is_empty() {
        return Ok(());
    }
    let is_due = cx.objects(pending_pods(SYSTEM))?.iter().any(|pod| awaits_restart(pod, &selectors));
    let entry = cx.task(SYSTEM, RescheduleOnFargate { namespace: SYSTEM.to_owned(), selectors });
    entry.before_if_planned(&addons::healthy()).before(&gates::working());
    if !is_due {
        entry.when_changed();
    }
    for profile in profiles {
        entry.after(profile);
    }
    Ok(())
}
