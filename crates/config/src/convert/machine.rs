//! What an AWSMachineTemplate has and a pool's launch template lacks.
//!
//! The defaults are those of `CreateInstance` and `findSubnet` in cluster-api-provider-aws's
//! `pkg/cloud/services/ec2/instances.go`.

use eksact_model::{Code, Finding};

use super::manifest::Part;
use super::map_builder::MapBuilder;
use super::{Context, network};

pub(super) fn translate(cx: &mut Context<'_>, spec: &Part<'_>, zone: Option<Part<'_>>, group: &mut MapBuilder) {
    if spec.get("instanceType").is_none() {
        let missing = Finding::error(Code::MissingField, format!("{} has no `instanceType`", spec.manifest));
        cx.report(missing.remedy("add one, such as m5.large"), spec);
    }
    group.put("placement.groupName", spec.take_at("placementGroupName"));
    placement(cx, spec, zone, group);
    inherited_key(cx, spec, group);
    user_data(cx, spec, group);
}

/// Whether a spec leaves the key to the next level. Empty text does not: it means no key.
pub(super) fn omits_key(spec: &Part<'_>) -> bool {
    spec.node.get("sshKeyName").is_none_or(|key| key.is_null())
}

fn placement(cx: &mut Context<'_>, spec: &Part<'_>, zone: Option<Part<'_>>, group: &mut MapBuilder) {
    let wants_address = spec.flag("publicIP");
    let Some(subnet) = spec.get("subnet.id") else {
        if zone.is_none() && spec.get("subnet").is_none() {
            let note = format!("the nodes of {} spread over all zones, where Cluster API uses one", spec.manifest);
            cx.report(Finding::note(Code::AssumedValue, note).remedy("`failureDomain` keeps them to one"), spec);
        }
        group.put_list("availabilityZones", zone.map(|zone| zone.take()));
        return group.put_text("privateNetworking", if wants_address == Some(true) { "false" } else { "true" });
    };
    if let Some(zone) = zone {
        zone.take();
        let note = format!("`failureDomain` is left out: the subnet of {} decides the zone", spec.manifest);
        cx.report(Finding::note(Code::NotConverted, note), &zone);
    }
    group.put_list("subnets", [subnet.take()]);
    let is_public = subnet.text().and_then(|id| network::is_public(cx, id));
    if let Some(address) = spec.get("publicIP").filter(|_| is_public.zip(wants_address).is_some_and(|(a, b)| a != b)) {
        cx.refuse(&address, "remove it: a node has a public address if its subnet is public, and not otherwise");
    }
    if is_public.or(wants_address) == Some(false) {
        group.put_text("privateNetworking", "true");
    }
}

/// A machine that names no key gets the control plane's, or else the key pair named `default`.
fn inherited_key(cx: &mut Context<'_>, spec: &Part<'_>, group: &mut MapBuilder) {
    if !omits_key(spec) {
        return;
    }
    let key = match cx.control_plane.as_ref().filter(|control_plane| !omits_key(control_plane)) {
        Some(control_plane) => control_plane.take_at("sshKeyName"),
        None => {
            let guess = format!("{} names no key pair, so it gets `default`, as in Cluster API", spec.manifest);
            cx.report(Finding::warning(Code::AssumedValue, guess).remedy("`sshKeyName: \"\"` gives it none"), spec);
            Some(spec.scalar("default"))
        }
    };
    if let Some(key) = key {
        group.put("ssh.publicKeyName", key);
        group.put_text("ssh.allow", "false");
    }
}

/// These say how the user data travels, which matters only if the commands in it hold secrets.
fn user_data(cx: &mut Context<'_>, spec: &Part<'_>, group: &MapBuilder) {
    let is_plain = spec.flag("cloudInit.insecureSkipSecretsManager") == Some(true);
    spec.flag("uncompressedUserData");
    spec.take_at("cloudInit.secureSecretsBackend");
    if !is_plain && group.get("preBootstrapCommands").is_some_and(|commands| !commands.is_blank()) {
        let exposed = format!("the commands for {} go in plain user data, and not in a secret store", spec.manifest);
        cx.report(Finding::warning(Code::NotConverted, exposed).remedy("check that they hold no secret"), spec);
    }
}
