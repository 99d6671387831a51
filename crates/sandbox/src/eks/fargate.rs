//! Fargate profiles (EKS User Guide, "Define which Pods use AWS Fargate when launched").

use jiff::Timestamp;
use serde_json::{Value, json};

use super::errors::{health, in_use, invalid, not_found, over_quota, require};
use super::request::{later, list_names, on_cluster, once_on_cluster, resource_name};
use super::{Cluster, tags};
use crate::cloud::{Cloud, Tags};
use crate::error::AwsResult;
use crate::kubernetes::Json;
use crate::operation::Call;
use crate::wire::{Params, epoch, matches_wildcard};

pub(super) const SCHEDULER: &str = "fargate-scheduler";
pub(super) const PROFILE_LABEL: &str = "eks.amazonaws.com/fargate-profile";

pub(super) struct Profile {
    pub arn: String,
    pub tags: Tags,
    pub role_arn: String,
    pub subnets: Vec<String>,
    selectors: Vec<Value>,
    status: &'static str,
    created_at: Timestamp,
}

impl Profile {
    pub(super) fn is_active(&self) -> bool {
        self.status == "ACTIVE"
    }
}

impl Cluster {
    /// The first profile, by name, that selects this pod or pod template. Its label can ask for another.
    pub(super) fn fargate_profile_for(&self, namespace: &str, pod: &Value) -> Option<&str> {
        let labels = pod.at("/metadata/labels");
        let has = |(key, value): (&String, &Value)| {
            let mut all = labels.as_object().into_iter().flatten();
            all.any(|(name, text)| matches_wildcard(key, name) && matches_wildcard(value.text(""), text.text("")))
        };
        let selects = |selector: &Value| {
            matches_wildcard(selector.text("/namespace"), namespace)
                && selector["labels"].as_object().into_iter().flatten().all(has)
        };
        let mut profiles =
            self.fargate_profiles.iter().filter(|(_, it)| it.is_active() && it.selectors.iter().any(selects));
        let asked = labels[PROFILE_LABEL].as_str();
        profiles.find(|(name, _)| asked.is_none_or(|asked| asked == *name)).map(|(name, _)| name.as_str())
    }
}

fn json(cluster: &Cluster, name: &str) -> AwsResult<Value> {
    let profile = cluster.fargate_profiles.get(name);
    let profile = profile.ok_or_else(|| not_found(format!("No Fargate Profile found with name: {name}.")))?;
    Ok(json!({"fargateProfile": {
        "fargateProfileName": name,
        "fargateProfileArn": profile.arn,
        "clusterName": cluster.name,
        "createdAt": epoch(profile.created_at),
        "podExecutionRoleArn": profile.role_arn,
        "subnets": profile.subnets,
        "selectors": profile.selectors,
        "status": profile.status,
        "health": health(None),
        "tags": profile.tags,
    }}))
}

/// One profile of a cluster changes at a time (eks:DeleteFargateProfile).
fn require_no_change(cluster: &Cluster) -> AwsResult<()> {
    let busy = cluster.fargate_profiles.iter().find(|(_, profile)| !profile.is_active());
    busy.map_or(Ok(()), |(name, it)| Err(in_use(format!("The Fargate profile {name} is in status {}", it.status))))
}

fn check(cloud: &Cloud, cluster: &Cluster, role_arn: &str, subnets: &[String]) -> AwsResult<()> {
    // Also the answer while a new role propagates (hashicorp/terraform-provider-aws eks/fargate_profile.go).
    let role = cloud.iam.usable_role(role_arn, cloud.now);
    let trusted = role.is_some_and(|role| role.trusts("eks-fargate-pods.amazonaws.com", "sts:AssumeRole"));
    require!(
        trusted,
        "Misconfigured PodExecutionRole Trust Policy; Please add the eks-fargate-pods.amazonaws.com Service Principal"
    );
    for id in subnets {
        let subnet = cloud.ec2.subnets.get(id).filter(|subnet| subnet.vpc_id == cluster.network.vpc_id);
        let subnet = subnet.ok_or_else(|| invalid(format!("The subnet {id} is not in the cluster's VPC")))?;
        // EKS User Guide, "Launch low-latency EKS clusters with AWS Local Zones".
        require!(subnet.local_zone().is_none(), "Subnet {id} is in a Local Zone, which Fargate does not support");
        require!(
            !super::nodes::is_public(cloud, id),
            "Subnet {id} provided in Fargate Profile is not a private subnet"
        );
    }
    Ok(())
}

pub(super) fn create(call: Call) -> AwsResult<Value> {
    let params = &call.params;
    let name = resource_name(params, "fargateProfileName", 100)?;
    let (role_arn, subnets): (String, Option<Vec<String>>) =
        (params.need("podExecutionRoleArn")?, params.get("subnets")?);
    let selectors = params.short_list::<Params>("selectors", 5)?.into_iter().map(|selector| {
        Ok(json!({"namespace": selector.need::<String>("namespace")?, "labels": selector.get::<Tags>("labels")?}))
    });
    let selectors = selectors.collect::<AwsResult<Vec<_>>>()?;
    require!(!selectors.is_empty(), "A Fargate profile must have at least one selector");
    let tags = tags::read(params)?;
    once_on_cluster(call, |cloud, cluster| {
        cluster.require_idle()?;
        if cluster.fargate_profiles.contains_key(&name) {
            return Err(in_use("A Fargate Profile already exists with this name in this cluster."));
        }
        if cluster.fargate_profiles.len() >= 10 {
            return Err(over_quota("A cluster can have at most 10 Fargate profiles"));
        }
        require_no_change(cluster)?;
        let subnets = subnets.unwrap_or_else(|| cluster.network.subnets.clone());
        check(cloud, cluster, &role_arn, &subnets)?;
        cluster.admit_role(cloud, &role_arn, "FARGATE_LINUX");
        let id = cloud.ids.uuid();
        let arn = cloud.arn("eks", &format!("fargateprofile/{}/{name}/{id}", cluster.name));
        let profile = Profile { arn, tags, role_arn, subnets, selectors, status: "CREATING", created_at: cloud.now };
        cluster.fargate_profiles.insert(name.clone(), profile);
        let answer = json(cluster, &name);
        later(cloud, cluster, ("eks:CreateFargateProfile", 131.0), |_, cluster| {
            cluster.fargate_profiles.entry(name).and_modify(|profile| profile.status = "ACTIVE");
        });
        answer
    })
}

pub(super) fn describe(call: Call) -> AwsResult<Value> {
    let name: String = call.params.need("fargateProfileName")?;
    on_cluster(call, |_, cluster| json(cluster, &name))
}

pub(super) fn list(call: Call) -> AwsResult<Value> {
    list_names(call, "fargateProfileNames", |cluster| cluster.fargate_profiles.keys().collect())
}

pub(super) fn delete(call: Call) -> AwsResult<Value> {
    let name: String = call.params.need("fargateProfileName")?;
    on_cluster(call, |cloud, cluster| {
        json(cluster, &name)?;
        require_no_change(cluster)?;
        cluster.fargate_profiles.entry(name.clone()).and_modify(|profile| profile.status = "DELETING");
        let answer = json(cluster, &name);
        later(cloud, cluster, ("eks:DeleteFargateProfile", 130.0), move |_, cluster| {
            if let Some(profile) = cluster.fargate_profiles.remove(&name) {
                cluster.dismiss_role(&profile.role_arn, true);
            }
        });
        answer
    })
}
