//! A pool's operating system and image.

use eksact_model::spec::AmiFamily;
use eksact_model::{Code, Finding};

use super::manifest::Kind;
use super::map_builder::MapBuilder;
use super::pool::Pool;
use super::{Context, minor_version};
use crate::checks::OLDEST_OFFERED;

pub(super) fn translate(cx: &mut Context<'_>, pool: &Pool<'_>, group: &mut MapBuilder) {
    let spec = &pool.infrastructure;
    let ami_type = spec.get("amiType").filter(|part| part.text().is_some_and(|name| name != "CUSTOM"));
    let ami = pool.launch_template().and_then(|template| template.get("ami"));
    let lookup = ami.as_ref().and_then(|ami| ami.get("eksLookupType")).filter(|part| part.text().is_some());
    let stated = lookup.or(ami_type);
    let name = stated.as_ref().and_then(|part| part.text());
    let origin = stated.as_ref().unwrap_or(spec);
    let uses_nodeadm = pool.bootstrap.as_ref().is_some_and(|config| config.manifest.kind == Kind::NodeadmConfig);

    // With nothing stated, Cluster API starts AL2, which nodeadm cannot be meant for.
    let unstated = if uses_nodeadm { AmiFamily::AmazonLinux2023 } else { AmiFamily::AmazonLinux2 };
    let Some(mut family) = name.map_or(Some(unstated), family_of) else {
        return cx.refuse(origin, "use an AMI type of EKS, such as AL2023_x86_64_STANDARD");
    };
    let own_image = ami.and_then(|ami| ami.take_at("id"));
    let is_moved = family == AmiFamily::AmazonLinux2 && own_image.is_none();
    if is_moved {
        family = AmiFamily::AmazonLinux2023;
        let moved = format!("{} runs AL2, which is retired, so it becomes AL2023 (AmazonLinux2023)", spec.manifest);
        cx.report(
            Finding::warning(Code::Deprecated, moved).remedy("check that its commands and kubelet flags suit AL2023"),
            origin,
        );
    } else if own_image.is_some() && name.is_none() {
        let guess = format!("the image of {} is taken to be of the family {family}", spec.manifest);
        cx.report(Finding::warning(Code::AssumedValue, guess).remedy("correct `amiFamily` if it is not"), origin);
    }
    group.put("amiFamily", origin.scalar(family.as_str()));
    group.put("ami", own_image);

    if let Some(release) = spec.get("amiVersion") {
        // Bottlerocket's releases are numbered apart from Kubernetes.
        let is_retired =
            !family.is_bottlerocket() && release.text().and_then(minor_version).is_some_and(|v| v < OLDEST_OFFERED);
        if is_moved || is_retired {
            cx.report(
                Finding::warning(Code::Deprecated, "`amiVersion` names a retired image, so it is dropped"),
                &release,
            );
        }
        group.put("releaseVersion", Some(release.take()).filter(|_| !is_moved && !is_retired));
    }

    if pool.is_managed() && group.get("instanceType").is_none() {
        // In a ClusterConfig the instance type decides the processor and the accelerator's drivers.
        if name.is_some_and(|name| ["ARM", "GPU", "NVIDIA", "NEURON"].iter().any(|variant| name.contains(variant))) {
            cx.refuse(origin, "set `instanceType` too: eksact chooses the image's variant by it");
        }
        // The default of eks:CreateNodegroup, which is not eksctl's.
        group.put_text("instanceType", "t3.medium");
    }
}

/// The family of an EKS AMI type or of an `eksLookupType`.
fn family_of(name: &str) -> Option<AmiFamily> {
    match name.split('_').collect::<Vec<_>>().as_slice() {
        ["AL2", ..] | ["AmazonLinux" | "AmazonLinuxGPU"] => Some(AmiFamily::AmazonLinux2),
        ["AL2023", ..] | ["AmazonLinux2023" | "AmazonLinux2023GPU"] => Some(AmiFamily::AmazonLinux2023),
        ["BOTTLEROCKET", .., "FIPS"] => Some(AmiFamily::BottlerocketFips),
        ["BOTTLEROCKET", ..] => Some(AmiFamily::Bottlerocket),
        ["WINDOWS", "CORE", year, ..] => AmiFamily::named(&format!("WindowsServer{year}CoreContainer")),
        ["WINDOWS", "FULL", year, ..] => AmiFamily::named(&format!("WindowsServer{year}FullContainer")),
        _ => None,
    }
}
