//! Access entries (EKS User Guide, "Grant IAM users access to Kubernetes with EKS access entries").

mod authenticator;
mod aws_auth;
pub(super) mod policies;

use std::collections::BTreeMap;

pub(super) use authenticator::Authenticator;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::errors::{bad_request, in_use, invalid, not_found, over_quota, require};
use super::request::{Listing, on_cluster, once_on_cluster, within};
use super::{Cluster, tags};
use crate::cloud::{ACCOUNT_ID, Cloud, Tags};
use crate::error::AwsResult;
use crate::operation::Call;
use crate::sts::Caller;
use crate::wire::{Params, epoch};

const STANDARD: &str = "STANDARD";
const TYPES: [&str; 7] =
    [STANDARD, "EC2_LINUX", "EC2_WINDOWS", "EC2", "FARGATE_LINUX", "HYBRID_LINUX", "HYPERPOD_LINUX"];
const RESERVED_PREFIXES: [&str; 5] = ["system:", "eks:", "aws:", "amazon:", "iam:"];
pub(super) const WINDOWS_GROUP: &str = "eks:kube-proxy-windows";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    ConfigMap,
    Both,
    Api,
}

impl Mode {
    const ALL: [Self; 3] = [Self::ConfigMap, Self::Both, Self::Api];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::ConfigMap => "CONFIG_MAP",
            Self::Both => "API_AND_CONFIG_MAP",
            Self::Api => "API",
        }
    }

    pub(super) fn next(self) -> Option<Self> {
        Self::ALL.into_iter().skip_while(|mode| *mode != self).nth(1)
    }

    pub(super) fn read(params: &Params) -> AwsResult<Option<Self>> {
        let name = within(params, "accessConfig", |it| it.choice("authenticationMode", &Self::ALL.map(Self::name)))?;
        Ok(Self::ALL.into_iter().find(|mode| Some(mode.name()) == name.as_deref()))
    }
}

pub(super) struct Access {
    pub mode: Mode,
    /// By principal ARN.
    pub entries: BTreeMap<String, Entry>,
    /// An administrator that nothing shows, until the cluster has access entries.
    creator: Option<Caller>,
}

impl Access {
    pub(super) fn new(creator: Option<Caller>) -> Self {
        Self { mode: Mode::ConfigMap, entries: BTreeMap::new(), creator }
    }
}

pub(super) struct Entry {
    pub arn: String,
    pub tags: Tags,
    kind: String,
    /// A principal that is made again has another ID, and the entry no longer fits it.
    principal_id: String,
    username: String,
    groups: Vec<String>,
    policies: BTreeMap<String, policies::Association>,
    created_at: Timestamp,
    modified_at: Timestamp,
    /// An entry takes some seconds to work.
    effective_at: Timestamp,
}

/// The username and groups that EKS gives an entry of this type.
fn defaults(kind: &str, principal: &str) -> (String, Vec<String>) {
    let node = |name: &str, groups: &[&str]| {
        (format!("system:node:{{{{{name}}}}}"), groups.iter().map(ToString::to_string).collect())
    };
    match (kind, principal.split_once(":role/")) {
        (STANDARD, Some((account, role))) => {
            let (account, name) = (account.replace(":iam:", ":sts:"), role.rsplit('/').next().unwrap_or(role));
            (format!("{account}:assumed-role/{name}/{{{{SessionName}}}}"), Vec::new())
        }
        (STANDARD, None) => (principal.to_owned(), Vec::new()),
        ("EC2_LINUX", _) => node("EC2PrivateDNSName", &["system:nodes"]),
        ("EC2_WINDOWS", _) => node("EC2PrivateDNSName", &["system:nodes", WINDOWS_GROUP]),
        ("FARGATE_LINUX", _) => node("SessionName", &["system:bootstrappers", "system:nodes", "system:node-proxier"]),
        _ => node("SessionName", &["system:nodes"]),
    }
}

impl Entry {
    fn new(cloud: &mut Cloud, cluster: &str, principal: &str, kind: &str) -> Self {
        let (username, groups) = defaults(kind, principal);
        let class = if principal.contains(":role/") { "role" } else { "user" };
        let (name, id) = (principal.rsplit('/').next().unwrap_or_default(), cloud.ids.uuid());
        Self {
            arn: cloud.arn("eks", &format!("access-entry/{cluster}/{class}/{ACCOUNT_ID}/{name}/{id}")),
            tags: Tags::new(),
            kind: kind.to_owned(),
            principal_id: cloud.iam.principal_id(principal, cloud.now).unwrap_or_default(),
            username,
            groups,
            policies: BTreeMap::new(),
            created_at: cloud.now,
            modified_at: cloud.now,
            effective_at: cloud.deadline("eks:AccessEntryPropagation", 5.0),
        }
    }

    /// eks:CreateAccessEntry. An update replaces both: what it omits goes back to the default.
    fn name_as(&mut self, principal: &str, params: &Params) -> AwsResult<()> {
        let (username, groups) = identity(params)?;
        let default = defaults(&self.kind, principal);
        if self.kind != STANDARD {
            let kind = &self.kind;
            require!(
                username.is_none() && groups.is_empty(),
                "An access entry of type {kind} takes no username or groups"
            );
            return Ok(());
        }
        let username = username.unwrap_or(default.0);
        for name in groups.iter().chain([&username]) {
            let prefix = RESERVED_PREFIXES.iter().find(|prefix| name.starts_with(**prefix));
            require!(prefix.is_none(), "The name {name} is invalid: it cannot start with any of {RESERVED_PREFIXES:?}");
        }
        (self.username, self.groups) = (username, groups);
        Ok(())
    }

    fn json(&self, cluster: &str, principal: &str) -> Value {
        json!({"accessEntry": {
            "clusterName": cluster,
            "principalArn": principal,
            "accessEntryArn": self.arn,
            "type": self.kind,
            "username": self.username,
            "kubernetesGroups": self.groups,
            "createdAt": epoch(self.created_at),
            "modifiedAt": epoch(self.modified_at),
            "tags": self.tags,
        }})
    }
}

impl Cluster {
    /// On gaining access entries, EKS makes them for the creator and for the compute that it manages, and no others.
    pub(super) fn set_authentication_mode(&mut self, cloud: &mut Cloud, mode: Mode) {
        let gains_entries = self.access.mode == Mode::ConfigMap && mode != Mode::ConfigMap;
        self.access.mode = mode;
        if !gains_entries {
            return;
        }
        if let Some(creator) = self.access.creator.take() {
            let mut entry = Entry::new(cloud, &self.name, &creator.principal_arn, STANDARD);
            (entry.principal_id, entry.effective_at) = (creator.principal_id, cloud.now);
            entry.policies.extend([policies::cluster_wide(cloud, policies::CLUSTER_ADMIN)]);
            self.access.entries.insert(creator.principal_arn, entry);
        }
        let groups = self.nodegroups.values().map(|group| (group.role_arn.clone(), group.access_type()));
        let profiles = self.fargate_profiles.values().map(|profile| (profile.role_arn.clone(), "FARGATE_LINUX"));
        for (role, kind) in groups.chain(profiles).collect::<Vec<_>>() {
            self.admit_role(cloud, &role, kind);
        }
    }

    /// What EKS does for a managed group or Fargate profile. An entry that exists is left as it is, whatever its type.
    pub(super) fn admit_role(&mut self, cloud: &mut Cloud, role_arn: &str, kind: &str) {
        if self.access.mode != Mode::ConfigMap && !self.access.entries.contains_key(role_arn) {
            // Windows groups have been given this type too (terraform-aws-modules/terraform-aws-eks#3291).
            let entry = Entry::new(cloud, &self.name, role_arn, &kind.replace("EC2_WINDOWS", "EC2_LINUX"));
            self.access.entries.insert(role_arn.to_owned(), entry);
        }
        if self.access.mode != Mode::Api {
            aws_auth::add(&self.plane, role_arn, defaults(kind, role_arn));
        }
    }

    /// EKS User Guide, "Create a Node Class for Amazon EKS".
    pub(super) fn admit_auto_node_role(&mut self, cloud: &mut Cloud, role_arn: &str) {
        let mut entry = Entry::new(cloud, &self.name, role_arn, "EC2");
        entry.policies.extend([policies::cluster_wide(cloud, policies::AUTO_NODE)]);
        self.access.entries.entry(role_arn.to_owned()).or_insert(entry);
    }

    /// An entry that exists gains the policies. Each has a namespace, or is for the whole cluster.
    pub(super) fn admit_capability_role(
        &mut self,
        cloud: &mut Cloud,
        role_arn: &str,
        granted: Vec<(&str, Option<String>)>,
    ) {
        let entry = self.access.entries.entry(role_arn.to_owned());
        let entry = entry.or_insert_with(|| Entry::new(cloud, &self.name, role_arn, STANDARD));
        entry.policies.extend(granted.into_iter().map(|(name, namespace)| policies::scoped(cloud, name, namespace)));
    }

    /// EKS does this when the last managed user of a role goes, even if self-managed nodes share it
    /// (EKS User Guide, "Delete a managed node group from your cluster"). That is said of aws-auth. A managed group's
    /// access entry stays (aws/containers-roadmap#2441 and #2631, eksctl-io/eksctl#8516).
    pub(super) fn dismiss_role(&mut self, role_arn: &str, drops_entry: bool) {
        let groups = self.nodegroups.values().map(|group| &group.role_arn);
        if groups.chain(self.fargate_profiles.values().map(|profile| &profile.role_arn)).any(|role| role == role_arn) {
            return;
        }
        if drops_entry {
            self.access.entries.retain(|principal, entry| principal != role_arn || entry.kind == STANDARD);
        }
        if self.access.mode != Mode::Api {
            aws_auth::remove(&self.plane, role_arn);
        }
    }

    fn entries(&mut self) -> AwsResult<&mut BTreeMap<String, Entry>> {
        self.require_serving()?;
        if self.access.mode == Mode::ConfigMap {
            return Err(bad_request(
                "The cluster's authentication mode must be set to one of [API, API_AND_CONFIG_MAP] to perform this \
                 operation.",
            ));
        }
        Ok(&mut self.access.entries)
    }

    fn entry(&mut self, principal: &str) -> AwsResult<&mut Entry> {
        let missing = || not_found("The specified principalArn could not be found.");
        self.entries()?.get_mut(principal).ok_or_else(missing)
    }
}

fn identity(params: &Params) -> AwsResult<(Option<String>, Vec<String>)> {
    Ok((params.get("username")?, params.list("kubernetesGroups")?))
}

fn check_principal(cloud: &Cloud, principal: &str, kind: &str) -> AwsResult<()> {
    if cloud.eks.mirroring.is_loading() {
        return Ok(());
    }
    let refusal = |why| invalid(format!("The specified principalArn is invalid: {why}"));
    let ["arn", _, "iam", "", account, resource] = principal.splitn(6, ':').collect::<Vec<_>>()[..] else {
        return Err(refusal("it is not the ARN of an IAM role or user"));
    };
    if resource.starts_with("role/aws-service-role/") {
        return Err(refusal("service-linked roles are not supported"));
    }
    if kind != STANDARD && (account != ACCOUNT_ID.as_str() || !resource.starts_with("role/")) {
        return Err(refusal("an entry of this type needs a role of the cluster's account"));
    }
    // Also the answer while a new role propagates (aws/eks-hybrid#603). Other accounts are taken on trust.
    if account == ACCOUNT_ID.as_str() && resource != "root" && cloud.iam.principal_id(principal, cloud.now).is_none() {
        return Err(refusal("invalid principal."));
    }
    Ok(())
}

pub(super) fn create(call: Call) -> AwsResult<Value> {
    let params = call.params.clone();
    let principal: String = params.need("principalArn")?;
    let kind = params.choice("type", &TYPES)?.unwrap_or_else(|| STANDARD.to_owned());
    let tags = tags::read(&params)?;
    identity(&params)?;
    once_on_cluster(call, |cloud, cluster| {
        if cluster.entries()?.contains_key(&principal) {
            return Err(in_use("The specified access entry resource is already in use on this cluster."));
        }
        if cluster.access.entries.len() >= 3000 {
            return Err(over_quota("A cluster can have at most 3000 access entries"));
        }
        check_principal(cloud, &principal, &kind)?;
        let mut entry = Entry { tags, ..Entry::new(cloud, &cluster.name, &principal, &kind) };
        entry.name_as(&principal, &params)?;
        let answer = entry.json(&cluster.name, &principal);
        cluster.access.entries.insert(principal, entry);
        Ok(answer)
    })
}

pub(super) fn update(call: Call) -> AwsResult<Value> {
    let params = call.params.clone();
    let (principal, name): (String, String) = (params.need("principalArn")?, params.need("name")?);
    identity(&params)?;
    once_on_cluster(call, |cloud, cluster| {
        let entry = cluster.entry(&principal)?;
        entry.name_as(&principal, &params)?;
        entry.modified_at = cloud.now;
        Ok(entry.json(&name, &principal))
    })
}

pub(super) fn describe(call: Call) -> AwsResult<Value> {
    let (principal, name): (String, String) = (call.params.need("principalArn")?, call.params.need("name")?);
    on_cluster(call, |_, cluster| Ok(cluster.entry(&principal)?.json(&name, &principal)))
}

pub(super) fn delete(call: Call) -> AwsResult<Value> {
    let principal: String = call.params.need("principalArn")?;
    on_cluster(call, |_, cluster| {
        cluster.entry(&principal)?;
        cluster.access.entries.remove(&principal);
        Ok(json!({}))
    })
}

pub(super) fn list(call: Call) -> AwsResult<Value> {
    let listing = Listing::read(&call.params)?;
    let policy: Option<String> = call.params.get("associatedPolicyArn")?;
    on_cluster(call, |_, cluster| {
        let wanted = |entry: &Entry| policy.as_ref().is_none_or(|arn| entry.policies.contains_key(arn));
        let entries = cluster.entries()?.iter().filter(|(_, entry)| wanted(entry));
        Ok(listing.names("accessEntries", entries.map(|(principal, _)| principal)))
    })
}
