//! What a call to EKS is authorised on.

use serde_json::Value;

use super::Cluster;
use crate::authorization::Target;
use crate::cloud::{ACCOUNT_ID, Cloud, Tags};

impl Cluster {
    fn resources(&self) -> impl Iterator<Item = (&String, &Tags)> {
        std::iter::once((&self.arn, &self.tags))
            .chain(self.nodegroups.values().map(|it| (&it.arn, &it.tags)))
            .chain(self.identity_provider.iter().map(|it| (&it.arn, &it.tags)))
            .chain(self.addons.values().map(|it| (&it.arn, &it.tags)))
            .chain(self.capabilities.values().map(|it| (&it.arn, &it.tags)))
            .chain(self.access.entries.values().map(|it| (&it.arn, &it.tags)))
            .chain(self.fargate_profiles.values().map(|it| (&it.arn, &it.tags)))
            .chain(self.pod_identities.values().map(|it| (&it.arn, &it.tags)))
    }
}

/// A last `*` stands for the ID that EKS draws. It stays if there is no such resource.
fn at(cloud: &Cloud, kind: &'static str, arn: &str) -> Target {
    let mut all = cloud.eks.clusters.values().flat_map(|cluster| cluster.resources());
    let found = all.find(|(it, _)| *it == arn || arn.strip_suffix('*').is_some_and(|start| it.starts_with(start)));
    found.map_or_else(|| Target::new(kind, arn), |(arn, tags)| Target::new(kind, arn).tagged(tags))
}

/// The type of the part of a cluster that the request names, and the end of its ARN.
fn part(operation: &str, given: &Value) -> Option<(&'static str, String)> {
    let text = |pointer: &str| given.pointer(pointer)?.as_str();
    let entry = text("/principalArn").map(|arn| {
        let class = if arn.contains(":role/") { "role" } else { "user" };
        format!("{class}/{ACCOUNT_ID}/{}", arn.rsplit('/').next().unwrap_or_default())
    });
    let provider = text("/identityProviderConfig/name").or(text("/oidc/identityProviderConfigName"));
    let capability_type = text("/type").unwrap_or("*").to_lowercase();
    let named = [
        ("capability", text("/capabilityName").map(|name| format!("{capability_type}/{name}"))),
        ("nodegroup", text("/nodegroupName").map(str::to_owned)),
        ("addon", text("/addonName").map(str::to_owned)),
        ("fargateprofile", text("/fargateProfileName").map(str::to_owned)),
        ("access-entry", entry),
        ("identityproviderconfig", provider.map(|name| format!("oidc/{name}"))),
    ];
    let association = text("/associationId").unwrap_or("*").to_owned();
    let found = named.into_iter().find_map(|(kind, name)| Some((kind, name? + "/*")));
    found.or(operation.ends_with("PodIdentityAssociation").then_some(("podidentityassociation", association)))
}

pub fn targets(cloud: &Cloud, operation: &str, given: &Value) -> Vec<Target> {
    let text = |pointer: &str| given.pointer(pointer)?.as_str();
    if let Some(arn) = text("/resourceArn") {
        return vec![at(cloud, "", arn)];
    }
    let Some(cluster) = text("/name") else { return Vec::new() };
    let mut targets = vec![at(cloud, "cluster", &cloud.arn("eks", &format!("cluster/{cluster}")))];
    let within = |kind, end: &str| cloud.arn("eks", &format!("{kind}/{cluster}/{end}"));
    // A capability's ARN has its type, which only the request that makes it names.
    let capability = text("/capabilityName").and_then(|name| cloud.eks.clusters.get(cluster)?.capabilities.get(name));
    let capability = capability.map(|it| at(cloud, "capability", &it.arn));
    targets
        .extend(capability.or_else(|| part(operation, given).map(|(kind, end)| at(cloud, kind, &within(kind, &end)))));
    if given["podIdentityAssociations"].as_array().is_some_and(|all| !all.is_empty()) {
        targets.push(Target::new("podidentityassociation", within("podidentityassociation", "*")));
    }
    let keys = [
        ("eks:accessEntryType", text("/type").or(Some("STANDARD"))),
        ("eks:accessScope", text("/accessScope/type")),
        ("eks:authenticationMode", text("/accessConfig/authenticationMode")),
        ("eks:kubernetesVersion", text("/version")),
        ("eks:policyArn", text("/policyArn")),
        ("eks:principalArn", text("/principalArn")),
        ("eks:username", text("/username")),
    ];
    targets.into_iter().map(|target| keys.iter().fold(target, |target, (key, value)| target.key(key, *value))).collect()
}

/// Its tags are authorised on it, though its creation is on the cluster (aws/karpenter-provider-aws#4434).
pub fn made_by(cloud: &Cloud, operation: &str, given: &Value) -> Option<Target> {
    let cluster = given["name"].as_str()?;
    let resource = match part(operation, given) {
        Some((kind, end)) => format!("{kind}/{cluster}/{end}"),
        None => format!("cluster/{cluster}"),
    };
    Some(Target::new("", cloud.arn("eks", &resource)))
}
