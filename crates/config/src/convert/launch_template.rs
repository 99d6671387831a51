//! A pool's `awsLaunchTemplate`, or the same fields of an AWSMachineTemplate, but for its image.

use eksact_model::{Code, Finding};

use super::Context;
use super::manifest::{Kind, Part};
use super::map_builder::MapBuilder;
use super::pool::Pool;

const VOLUME: [(&str, &str); 7] = [
    ("deviceName", "volumeName"),
    ("size", "volumeSize"),
    ("type", "volumeType"),
    ("iops", "volumeIOPS"),
    ("throughput", "volumeThroughput"),
    ("encrypted", "volumeEncrypted"),
    ("encryptionKey", "volumeKmsKeyID"),
];

pub(super) fn translate(cx: &mut Context<'_>, pool: &Pool<'_>, group: &mut MapBuilder) {
    let Some(template) = pool.launch_template() else { return };
    for (theirs, ours) in [("instanceType", "instanceType"), ("rootVolume.size", "volumeSize"), ("sshKeyName", "ssh")] {
        if let Some(twice) = template.get(theirs).filter(|_| group.get(ours).is_some()) {
            cx.refuse(&twice, "the pool sets the same thing outside its template: keep one");
        }
    }
    group.copy(
        &template,
        &[
            ("instanceType", "instanceType"),
            ("sshKeyName", "ssh.publicKeyName"),
            ("capacityReservationId", "capacityReservation.capacityReservationTarget.capacityReservationID"),
        ],
    );
    if template.get("sshKeyName").is_some() {
        group.put_text("ssh.allow", "false");
    }
    template.get("rootVolume").iter().for_each(|root| group.copy(root, &VOLUME));
    group.put_list(
        "additionalVolumes",
        template.items("nonRootVolumes").iter().map(|volume| MapBuilder::of(volume, &VOLUME).finish()),
    );
    let attached = template.items("additionalSecurityGroups");
    group.put_list("securityGroups.attachIDs", attached.iter().filter_map(|group| group.take_at("id")));

    let preferences = [("Open", "open"), ("None", "none")];
    let preference = cx.choice(template.get("capacityReservationPreference"), &preferences);
    group.put("capacityReservation.capacityReservationPreference", preference);
    metadata_service(cx, &template, group);
    market(pool, &template, group);
    if !pool.is_managed() {
        group.copy(
            &template,
            &[("iamInstanceProfile", "iam.instanceProfileARN"), ("enclaveOptions.enabled", "enclaveEnabled")],
        );
    }
}

/// Tokens default to optional and hops to one (`InstanceMetadataOptions` in cluster-api-provider-aws's
/// `api/v1beta2/types.go`). A machine gets these even with no options at all (`api/v1beta2/defaults.go`).
fn metadata_service(cx: &mut Context<'_>, template: &Part<'_>, group: &mut MapBuilder) {
    if template.manifest.kind != Kind::MachineTemplate && template.get("instanceMetadataOptions").is_none() {
        return;
    }
    let tokens = template.get("instanceMetadataOptions.httpTokens");
    if tokens.is_none() {
        let note = format!("the nodes of {} allow IMDSv1, which is Cluster API's default", template.manifest);
        let remedy = "`instanceMetadataOptions.httpTokens: required` turns it off";
        cx.report(Finding::note(Code::AssumedValue, note).remedy(remedy), template);
    }
    let required = cx.choice(tokens, &[("required", "true"), ("optional", "false")]);
    let needs_token = required.as_ref().and_then(|required| required.text()) == Some("true");
    group.put("disableIMDSv1", required.unwrap_or_else(|| template.scalar("false")));
    // A limit of one hop keeps pods out only where a token is needed.
    let hops = template.get("instanceMetadataOptions.httpPutResponseHopLimit");
    if hops.as_ref().is_none_or(|hops| hops.node.text() == Some("1")) {
        hops.inspect(|hops| drop(hops.take()));
        group.put("disablePodIMDS", needs_token.then(|| template.scalar("true")));
    }
}

fn market(pool: &Pool<'_>, template: &Part<'_>, group: &mut MapBuilder) {
    let is_market = |name: &str| {
        template.get("marketType").filter(|market| market.node.text() == Some(name)).map(|m| m.take()).is_some()
    };
    if is_market("CapacityBlock") {
        group.put_text("instanceMarketOptions.marketType", "capacity-block");
    }
    if !is_market("Spot") && template.get("spotMarketOptions").is_none() {
        return;
    }
    if pool.is_managed() {
        group.put_text("spot", "true");
    } else {
        group.put_text("instancesDistribution.onDemandPercentageAboveBaseCapacity", "0");
        group.put("instancesDistribution.maxPrice", template.take_at("spotMarketOptions.maxPrice"));
    }
}
