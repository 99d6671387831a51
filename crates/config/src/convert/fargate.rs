//! AWSFargateProfiles.

use eksact_model::{Code, Finding};

use super::manifest::{Kind, Manifest, Part};
use super::map_builder::MapBuilder;
use super::{Context, derived_name};
use crate::yaml::Node;

/// `DefaultEKSFargateRole` in cluster-api-provider-aws's `exp/api/v1beta2/awsfargateprofile_types.go`.
const DEFAULT_ROLE: &str = "eks-fargate.cluster-api-provider-aws.sigs.k8s.io";

pub(super) fn translate_all(cx: &mut Context<'_>, file: &mut MapBuilder) {
    let specs: Vec<_> = cx.all(Kind::FargateProfile).map(Manifest::spec).collect();
    file.put_list("fargateProfiles", specs.iter().map(|spec| translate(cx, spec)));

    // eksact makes one role for all the profiles.
    let Some(boundary) = specs.iter().find_map(|spec| spec.get("rolePermissionsBoundary")) else { return };
    let boundaries: Vec<_> = specs.iter().map(|spec| spec.take_at("rolePermissionsBoundary")).collect();
    if boundaries.iter().all(|other| other.as_ref().and_then(Node::text) == boundary.node.text()) {
        file.put("iam.fargatePodExecutionRolePermissionsBoundary", boundary.take());
    } else {
        cx.refuse(&boundary, "the profiles share one role: give them all the same boundary");
    }
}

/// With no subnets, both tools use all the private ones
/// (cluster-api-provider-aws's `pkg/cloud/services/eks/fargate.go`).
fn translate(cx: &mut Context<'_>, spec: &Part<'_>) -> Node {
    let mut profile = MapBuilder::of(spec, &[("subnetIDs", "subnets"), ("additionalTags", "tags")]);
    let name = cx.eks_name(spec, "profileName", 100);
    role(cx, spec, name.text().unwrap_or_default());
    profile.put("name", name);
    let same = ["namespace", "labels"].map(|name| (name, name));
    profile.put_list("selectors", spec.items("selectors").iter().map(|item| MapBuilder::of(item, &same).finish()));
    profile.finish()
}

/// A profile takes its role by ARN alone, and the manifests hold no account.
fn role(cx: &mut Context<'_>, spec: &Part<'_>, profile: &str) {
    let Some(role) = spec.get("roleName") else { return };
    // The names that `reconcileFargateIAMRole` in `pkg/cloud/services/eks/roles.go` writes back.
    let cluster = spec.get("clusterName").and_then(|name| name.text()).unwrap_or_default();
    let generated = derived_name(&format!("{cluster}-{profile}"), "fargate");
    if !role.text().is_some_and(|name| name == DEFAULT_ROLE || name == generated) {
        return cx.refuse(&role, "remove it, and put the role's ARN in the profile's `podExecutionRoleARN`");
    }
    let warning = Finding::warning(Code::NotConverted, "`roleName` is Cluster API's own choice, so it is left out");
    cx.report(warning.remedy("a live profile keeps its role, and eksact creates one for a new profile"), &role);
}
