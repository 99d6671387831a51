//! Access policies (EKS User Guide, "Review access policy permissions").

use jiff::Timestamp;
use serde_json::{Value, json};

use super::STANDARD;
use crate::cloud::Cloud;
use crate::eks::errors::{not_found, require};
use crate::eks::request::{Listing, on_cluster};
use crate::error::AwsResult;
use crate::kubernetes::Attempt;
use crate::operation::Call;
use crate::wire::{Params, epoch};

pub(super) const AUTO_NODE: &str = "AmazonEKSAutoNodePolicy";
pub(super) const CLUSTER_ADMIN: &str = "AmazonEKSClusterAdminPolicy";
pub(in crate::eks) const ACK: &str = "AmazonEKSACKPolicy";
pub(in crate::eks) const ARGO_CD: &str = "AmazonEKSArgoCDPolicy";
pub(in crate::eks) const ARGO_CD_CLUSTER: &str = "AmazonEKSArgoCDClusterPolicy";
pub(in crate::eks) const KRO: &str = "AmazonEKSKROPolicy";
const POLICIES: [&str; 10] = [
    ACK,
    ARGO_CD,
    ARGO_CD_CLUSTER,
    KRO,
    CLUSTER_ADMIN,
    AUTO_NODE,
    "AmazonEKSAdminPolicy",
    "AmazonEKSAdminViewPolicy",
    "AmazonEKSEditPolicy",
    "AmazonEKSViewPolicy",
];

/// The API groups that the View, Edit and Admin policies cover, as Kubernetes's roles of those names do.
const WORKLOAD_GROUPS: [&str; 8] =
    ["", "apps", "autoscaling", "batch", "discovery.k8s.io", "extensions", "networking.k8s.io", "policy"];
const READ_ONLY: [&str; 4] = ["namespaces", "resourcequotas", "limitranges", "endpointslices"];

pub(super) struct Association {
    /// `None` for the whole cluster.
    namespaces: Option<Vec<String>>,
    associated_at: Timestamp,
}

impl Association {
    pub(super) fn allows(&self, policy_arn: &str, attempt: &Attempt<'_>) -> bool {
        let Attempt { verb, group, resource, subresource, namespace, .. } = *attempt;
        let covers = |pattern: &String| !namespace.is_empty() && crate::wire::matches_wildcard(pattern, namespace);
        if self.namespaces.as_ref().is_some_and(|patterns| !patterns.iter().any(covers)) {
            return false;
        }
        let reads = ["get", "list", "watch"].contains(&verb);
        let cluster_wide = ["", "nodes", "persistentvolumes", "ingressclasses"].contains(&resource);
        let workload = WORKLOAD_GROUPS.contains(&group) && !cluster_wide;
        let edits = workload && (reads || !READ_ONLY.contains(&resource));
        match policy_arn.rsplit('/').next().unwrap_or_default() {
            CLUSTER_ADMIN => true,
            AUTO_NODE | ACK | ARGO_CD | ARGO_CD_CLUSTER | KRO => false,
            "AmazonEKSAdminViewPolicy" => reads,
            "AmazonEKSAdminPolicy" => edits || ["roles", "rolebindings"].contains(&resource),
            "AmazonEKSEditPolicy" => edits,
            _ => workload && reads && resource != "secrets" && ["", "log", "status", "scale"].contains(&subresource),
        }
    }

    fn json(&self, arn: &str) -> Value {
        let kind = if self.namespaces.is_some() { "namespace" } else { "cluster" };
        json!({
            "policyArn": arn,
            "accessScope": {"type": kind, "namespaces": self.namespaces.clone().unwrap_or_default()},
            "associatedAt": epoch(self.associated_at),
            "modifiedAt": epoch(self.associated_at),
        })
    }
}

fn arn_of(cloud: &Cloud, name: &str) -> String {
    format!("arn:{}:eks::aws:cluster-access-policy/{name}", cloud.region.partition)
}

pub(super) fn cluster_wide(cloud: &Cloud, name: &str) -> (String, Association) {
    scoped(cloud, name, None)
}

pub(super) fn scoped(cloud: &Cloud, name: &str, namespace: Option<String>) -> (String, Association) {
    (arn_of(cloud, name), Association { namespaces: namespace.map(|it| vec![it]), associated_at: cloud.now })
}

pub(in crate::eks) fn list(call: Call) -> AwsResult<Value> {
    let listing = Listing::read(&call.params)?;
    let cloud = call.open()?;
    Ok(listing.items("accessPolicies", "name", POLICIES.map(|name| json!({"name": name, "arn": arn_of(&cloud, name)}))))
}

/// Associating a policy again replaces its scope.
pub(in crate::eks) fn associate(call: Call) -> AwsResult<Value> {
    let (principal, arn): (String, String) = (call.params.need("principalArn")?, call.params.need("policyArn")?);
    let scope: Params = call.params.need("accessScope")?;
    let kind = scope.choice("type", &["cluster", "namespace"])?.ok_or_else(|| scope.missing("type"))?;
    let namespaces: Vec<String> = scope.list("namespaces")?;
    require!(
        namespaces.is_empty() == (kind == "cluster"),
        "Namespaces must be given for the scope namespace, and only then"
    );
    on_cluster(call, |cloud, cluster| {
        let entry = cluster.entry(&principal)?;
        if !POLICIES.iter().any(|name| arn_of(cloud, name) == arn) {
            return Err(not_found("The specified policyArn could not be found."));
        }
        require!(
            entry.kind == STANDARD || entry.kind == "EC2",
            "This operation can only be performed on Access Entries with a type of \"STANDARD\"."
        );
        let association =
            Association { namespaces: (kind != "cluster").then_some(namespaces), associated_at: cloud.now };
        let answer = association.json(&arn);
        entry.policies.insert(arn, association);
        Ok(json!({"clusterName": cluster.name, "principalArn": principal, "associatedAccessPolicy": answer}))
    })
}

pub(in crate::eks) fn disassociate(call: Call) -> AwsResult<Value> {
    let (principal, arn): (String, String) = (call.params.need("principalArn")?, call.params.need("policyArn")?);
    on_cluster(call, |_, cluster| {
        let removed = cluster.entry(&principal)?.policies.remove(&arn);
        removed.map(|_| json!({})).ok_or_else(|| not_found("The specified policyArn is not associated with the entry."))
    })
}

pub(in crate::eks) fn list_associated(call: Call) -> AwsResult<Value> {
    let (principal, listing): (String, _) = (call.params.need("principalArn")?, Listing::read(&call.params)?);
    on_cluster(call, |_, cluster| {
        let policies = cluster.entry(&principal)?.policies.iter().map(|(arn, association)| association.json(arn));
        let mut answer = listing.items("associatedAccessPolicies", "policyArn", policies);
        answer["clusterName"] = cluster.name.clone().into();
        answer["principalArn"] = principal.into();
        Ok(answer)
    })
}
