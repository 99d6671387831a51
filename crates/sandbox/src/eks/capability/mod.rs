//! Capabilities: controllers that EKS runs outside the cluster. Here they run nothing.

mod kind;
mod settings;

use jiff::Timestamp;
use kind::Kind;
use serde_json::{Value, json};
use settings::Settings;

use super::access::Mode;
use super::errors::{bad_request, health, in_use, not_found, over_quota, require};
use super::request::{Listing, later, on_cluster, once_on_cluster, with_cluster};
use super::updates::Subject;
use super::{Cluster, tags};
use crate::cloud::{Cloud, Tags};
use crate::error::AwsResult;
use crate::operation::Call;
use crate::wire::{Params, epoch};

const SERVICE: &str = "capabilities.eks.amazonaws.com";

pub(super) struct Capability {
    pub arn: String,
    pub tags: Tags,
    kind: &'static Kind,
    role_arn: String,
    settings: Settings,
    status: &'static str,
    created_at: Timestamp,
    modified_at: Timestamp,
}

impl Capability {
    fn summary(&self, name: &str) -> Value {
        json!({
            "capabilityName": name, "arn": self.arn, "type": self.kind.name, "status": self.status,
            "version": self.kind.version, "createdAt": epoch(self.created_at), "modifiedAt": epoch(self.modified_at),
        })
    }

    /// Which states refuse a change is not documented, so all but ACTIVE do.
    fn require_active(&self, name: &str) -> AwsResult<()> {
        let refusal = || in_use(format!("Capability {name} is currently in {} state", self.status));
        (self.status == "ACTIVE").then_some(()).ok_or_else(refusal)
    }
}

fn find<'a>(cluster: &'a mut Cluster, name: &str) -> AwsResult<&'a mut Capability> {
    let missing = not_found(format!("No capability: {name} found in cluster: {}", cluster.name));
    cluster.capabilities.get_mut(name).ok_or(missing)
}

fn json(cluster: &mut Cluster, name: &str) -> AwsResult<Value> {
    let cluster_name = cluster.name.clone();
    let capability = find(cluster, name)?;
    let mut shown = json!({
        "clusterName": cluster_name, "roleArn": capability.role_arn, "configuration": capability.settings.json(),
        "tags": capability.tags, "health": health(None), "deletePropagationPolicy": "RETAIN",
    });
    crate::kubernetes::overlay(&mut shown, capability.summary(name));
    Ok(json!({"capability": shown}))
}

/// The text is EKS's, as public Terraform configurations quote it. They also get it while a new role propagates.
fn check_role(cloud: &Cloud, arn: &str) -> AwsResult<()> {
    let role = cloud.iam.usable_role(arn, cloud.now);
    require!(
        role.is_some_and(|role| ["sts:AssumeRole", "sts:TagSession"].iter().all(|it| role.trusts(SERVICE, it))),
        "The trust policy for the provided role is invalid. The policy must include sts:AssumeRole and sts:TagSession \
         actions granting access to the AWS service {SERVICE}"
    );
    Ok(())
}

fn read_propagation(params: &Params) -> AwsResult<Option<String>> {
    params.choice("deletePropagationPolicy", &["RETAIN"])
}

/// Gives the capability's role its access entry and policies.
fn admit(cloud: &mut Cloud, cluster: &mut Cluster, name: &str) {
    let Some(Capability { kind, role_arn, settings, .. }) = cluster.capabilities.get(name) else { return };
    let (role_arn, policies) = (role_arn.clone(), kind.policies(settings.namespace()));
    cluster.admit_capability_role(cloud, &role_arn, policies);
}

pub(super) fn create(call: Call) -> AwsResult<Value> {
    let params = &call.params;
    let is_name =
        |name: &String| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    let name = params.checked("capabilityName", is_name, || "have only letters, digits, - and _".to_owned())?;
    let name = name.ok_or_else(|| params.missing("capabilityName"))?;
    let (kind, role_arn): (_, String) = (Kind::read(params)?, params.need("roleArn")?);
    read_propagation(params)?.ok_or_else(|| params.missing("deletePropagationPolicy"))?;
    let (mut settings, tags) = (Settings::read(params, kind)?, tags::read(params)?);
    once_on_cluster(call, |cloud, cluster| {
        cluster.require_idle()?;
        if cluster.access.mode == Mode::ConfigMap {
            return Err(bad_request("A capability needs the authentication mode API or API_AND_CONFIG_MAP"));
        }
        if cluster.capabilities.contains_key(&name) {
            return Err(in_use(format!("Capability already exists with name: {name}")));
        }
        // eks:CreateCapability has the rule, but does not say which of its errors this is.
        if cluster.capabilities.values().any(|other| other.kind.name == kind.name) {
            return Err(over_quota(format!("A cluster can have only one capability of type {}", kind.name)));
        }
        check_role(cloud, &role_arn)?;
        settings.check(cloud)?;
        settings.publish(cloud);
        let (id, now) = (cloud.ids.uuid(), cloud.now);
        let arn = cloud.arn("eks", &format!("capability/{}/{}/{name}/{id}", cluster.name, kind.name.to_lowercase()));
        let capability =
            Capability { arn, tags, kind, role_arn, settings, status: "CREATING", created_at: now, modified_at: now };
        cluster.capabilities.insert(name.clone(), capability);

        // The entry comes some time after the reply (eksctl, pkg/actions/capability/creator.go), and before ACTIVE.
        let (cluster_name, key) = (cluster.name.clone(), name.clone());
        cloud.after(cloud.delay("eks:CreateCapability", kind.seconds_to_create) / 2, move |cloud| {
            let _gone = with_cluster(cloud, &cluster_name, |cloud, cluster| {
                admit(cloud, cluster, &key);
                Ok(())
            });
        });
        let key = name.clone();
        later(cloud, cluster, ("eks:CreateCapability", kind.seconds_to_create), move |_, cluster| {
            cluster.capabilities.entry(key).and_modify(|capability| capability.status = "ACTIVE");
        });
        json(cluster, &name)
    })
}

pub(super) fn update(call: Call) -> AwsResult<Value> {
    let params = &call.params;
    let (name, role_arn): (String, Option<String>) = (params.need("capabilityName")?, params.get("roleArn")?);
    read_propagation(params)?;
    let edit = settings::Edit::read(params)?;
    once_on_cluster(call, |cloud, cluster| {
        cluster.require_idle()?;
        let capability = find(cluster, &name)?;
        capability.require_active(&name)?;
        role_arn.iter().try_for_each(|arn| check_role(cloud, arn))?;
        let mut changes = Vec::from_iter(role_arn.clone().map(|arn| ("RoleArn", arn)));
        changes.extend(edit.changes());
        let settings = capability.settings.edited(edit)?;
        settings.check(cloud)?;
        capability.status = "UPDATING";
        let subject = Subject::Capability(name.clone());
        let answer = cluster.updates.begin(cloud, subject.clone(), "CapabilityUpdate", changes);
        later(cloud, cluster, ("eks:UpdateCapability", 7.0), move |cloud, cluster| {
            let Ok(capability) = find(cluster, &name) else { return };
            (capability.status, capability.settings, capability.modified_at) = ("ACTIVE", settings, cloud.now);
            if let Some(arn) = role_arn {
                capability.role_arn = arn;
                admit(cloud, cluster, &name);
            }
            cluster.updates.end(&subject, Ok(()));
        });
        Ok(answer)
    })
}

/// The role's access entry stays (the measurements that `kind` cites).
pub(super) fn delete(call: Call) -> AwsResult<Value> {
    let name: String = call.params.need("capabilityName")?;
    on_cluster(call, |cloud, cluster| {
        let capability = find(cluster, &name)?;
        capability.require_active(&name)?;
        capability.status = "DELETING";
        let (seconds, key) = (capability.kind.seconds_to_delete, name.clone());
        later(cloud, cluster, ("eks:DeleteCapability", seconds), move |_, cluster| {
            cluster.capabilities.remove(&key);
            cluster.updates.forget(&Subject::Capability(key));
        });
        json(cluster, &name)
    })
}

pub(super) fn describe(call: Call) -> AwsResult<Value> {
    let name: String = call.params.need("capabilityName")?;
    on_cluster(call, |_, cluster| json(cluster, &name))
}

pub(super) fn list(call: Call) -> AwsResult<Value> {
    let listing = Listing::read(&call.params)?;
    on_cluster(call, |_, cluster| {
        let summaries = cluster.capabilities.iter().map(|(name, capability)| capability.summary(name));
        Ok(listing.items("capabilities", "capabilityName", summaries))
    })
}
