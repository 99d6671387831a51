//! Clusters, from creation to deletion.

mod components;
mod create;
mod network;
mod remote;
mod rollback;
mod update;

use std::collections::{BTreeMap, BTreeSet};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
pub(super) use create::{create, plant};
use jiff::Timestamp;
pub(super) use network::Network;
use serde_json::{Value, json};
pub(super) use update::{associate_encryption, update_config, update_version};

use super::errors::{Issue, bad_request, health, in_use};
use super::plane::Plane;
use super::request::{Listing, on_cluster};
use super::updates::{Subject, Updates};
use super::{
    access, addon, auto_mode, balancers, capability, fargate, identity_provider, insights, nodegroup, nodes,
    pod_identity, versions,
};
use crate::cloud::{Cloud, Tags};
use crate::error::AwsResult;
use crate::kubernetes::overlay;
use crate::operation::Call;
use crate::wire::epoch;

const LOG_TYPES: [&str; 5] = ["api", "audit", "authenticator", "controllerManager", "scheduler"];

#[derive(Debug, Clone)]
pub(super) enum Phase {
    /// Lasts until then, and until the control plane answers.
    Creating(Timestamp),
    Active,
    /// Likewise.
    Upgrading(Timestamp),
    Deleting(Timestamp),
    Failed(Issue),
}

pub(super) struct Cluster {
    pub name: String,
    /// Tells this cluster from an earlier one of the same name.
    pub id: String,
    pub arn: String,
    pub tags: Tags,
    pub minor: u32,
    pub role_arn: String,
    pub issuer: String,
    pub phase: Phase,
    pub network: Network,
    pub plane: Plane,
    pub updates: Updates,
    pub access: access::Access,
    pub addons: BTreeMap<String, addon::Addon>,
    pub capabilities: BTreeMap<String, capability::Capability>,
    pub nodegroups: BTreeMap<String, nodegroup::Nodegroup>,
    pub fargate_profiles: BTreeMap<String, fargate::Profile>,
    pub pod_identities: BTreeMap<String, pod_identity::Association>,
    pub nodes: nodes::Nodes,
    pub micro_vms: nodes::MicroVms,
    pub auto_mode: auto_mode::AutoMode,
    pub karpenter: crate::karpenter::State,
    pub identity_provider: Option<identity_provider::Provider>,
    pub balancers: balancers::Balancers,
    pub insights: insights::Planted,
    created_at: Timestamp,
    /// The status turns to UPDATING only some time into an update (eks:UpdateClusterConfig).
    shows_updating_from: Timestamp,
    last_upgrade: Option<rollback::Upgrade>,
    logging: BTreeSet<String>,
    remote: remote::Remote,
    encryption: Option<Value>,
    support_type: String,
    zonal_shift: Option<bool>,
    deletion_protection: bool,
    scaling_tier: String,
    /// The settings of kube-apiserver, the scheduler and the controller manager, as `DescribeCluster` shows them.
    components: Value,
    /// A test's stand-in for somebody else's cluster: it has no network or control plane, and counts for no quota.
    is_planted: bool,
}

impl Cluster {
    pub(super) fn endpoint(&self) -> String {
        format!("https://127.0.0.1:{}", self.plane.gate.port)
    }

    pub(super) fn certificate(&self) -> String {
        BASE64_STANDARD.encode(&self.plane.pki.authority)
    }

    pub(super) fn is_serving(&self) -> bool {
        matches!(self.phase, Phase::Active | Phase::Upgrading(_))
    }

    pub(super) fn require_serving(&self) -> AwsResult<()> {
        let refusal = || bad_request(format!("Cluster '{}' is not in ACTIVE status", self.name));
        self.is_serving().then_some(()).ok_or_else(refusal)
    }

    /// What may overlap an update of the cluster is not documented, so nothing that takes time may.
    pub(super) fn require_idle(&self) -> AwsResult<()> {
        self.require_serving()?;
        self.updates.refuse_overlap(|subject| *subject == Subject::Cluster)
    }

    /// Returns whether the cluster still exists.
    pub(super) fn tick(&mut self, cloud: &mut Cloud) -> bool {
        match (self.phase.clone(), self.plane.progress(cloud)) {
            (Phase::Creating(_), Some(Err(issue))) => self.phase = Phase::Failed(issue),
            (Phase::Creating(until), Some(Ok(()))) if until <= cloud.now => {
                self.phase = Phase::Active;
                self.open_log_group(cloud);
            }
            (Phase::Upgrading(until), Some(outcome)) if until <= cloud.now => self.finish_upgrade(cloud, outcome),
            (Phase::Deleting(until), _) if self.wind_down(cloud) && until <= cloud.now => {
                self.network.release(cloud);
                self.open_log_group(cloud);
                return false;
            }
            _ => {}
        }
        let reachable = self.is_serving() && (self.network.public || cloud.eks.inside_vpc);
        self.plane.gate.lead_to(self.plane.port.filter(|_| reachable));
        if self.is_serving() && !self.is_planted && self.plane.is_sync_due(cloud.now) {
            nodes::tick(cloud, self);
            self.tick_auto_mode(cloud);
            self.tick_karpenter(cloud);
            balancers::tick(cloud, self);
            super::volumes::tick(cloud, self);
        }
        addon::tick(cloud, self);
        nodegroup::tick(cloud, self);
        true
    }

    /// Returns whether all that EKS itself runs for the cluster is gone. Auto Mode takes its instances and load
    /// balancers with it (EKS User Guide, "Delete a cluster").
    fn wind_down(&mut self, cloud: &mut Cloud) -> bool {
        self.set_auto_mode(cloud, auto_mode::Config::default());
        std::mem::take(&mut self.micro_vms).into_values().for_each(|vm| vm.end(cloud));
        balancers::remove_automatic(cloud, self) && !self.has_auto_mode_instances(cloud)
    }

    /// EKS makes the group whenever it has something to log, even while deleting (terraform-aws-eks#1594).
    fn open_log_group(&self, cloud: &mut Cloud) {
        if !self.logging.is_empty() {
            crate::logs::ensure_group(cloud, &format!("/aws/eks/{}/cluster", self.name));
        }
    }

    fn json(&self, now: Timestamp) -> Value {
        let (status, issue) = match &self.phase {
            Phase::Creating(_) => ("CREATING", None),
            Phase::Deleting(_) => ("DELETING", None),
            Phase::Failed(issue) => ("FAILED", Some(issue)),
            _ if self.require_idle().is_err() && self.shows_updating_from <= now => ("UPDATING", None),
            _ => ("ACTIVE", None),
        };
        let born = !matches!(self.phase, Phase::Creating(_) | Phase::Failed(_));
        let logging = [true, false].map(|enabled| {
            let types: Vec<_> = LOG_TYPES.iter().filter(|kind| self.logging.contains(**kind) == enabled).collect();
            (!types.is_empty()).then(|| json!({"types": types, "enabled": enabled}))
        });
        let mut cluster = json!({
            "name": self.name,
            "arn": self.arn,
            "createdAt": epoch(self.created_at),
            "version": versions::text(self.minor),
            "platformVersion": "eks.1",
            "status": status,
            "health": health(issue),
            "roleArn": self.role_arn,
            "endpoint": born.then(|| self.endpoint()),
            "certificateAuthority": {
                "data": born.then(|| self.certificate()),
                "active": born.then(|| json!({"id": self.id.to_lowercase(), "activatedBy": "EKS"})),
            },
            "identity": born.then(|| json!({"oidc": {"issuer": self.issuer}})),
            "resourcesVpcConfig": self.network.vpc_json(born),
            "kubernetesNetworkConfig": self.network.kubernetes_json(),
            "remoteNetworkConfig": self.remote.json(),
            "logging": {"clusterLogging": logging.iter().flatten().collect::<Vec<_>>()},
            "encryptionConfig": self.encryption,
            "accessConfig": {"authenticationMode": self.access.mode.name()},
            "upgradePolicy": {"supportType": self.support_type},
            "zonalShiftConfig": self.zonal_shift.map(|enabled| json!({"enabled": enabled})),
            "deletionProtection": self.deletion_protection,
            "controlPlaneScalingConfig": {"tier": self.scaling_tier},
            "tags": self.tags,
        });
        overlay(&mut cluster, self.auto_mode.config.json());
        // What is left out is as in radkawar/stackd testdata/aws/eks/addon_conflict_events_native.json.
        if !self.auto_mode.is_stated {
            (cluster["computeConfig"], cluster["storageConfig"]) = (Value::Null, Value::Null);
        }
        if matches!(self.phase, Phase::Creating(_) | Phase::Deleting(_)) {
            cluster["health"] = Value::Null;
        }
        if !matches!(self.phase, Phase::Deleting(_)) {
            overlay(&mut cluster, components::shown(&self.components));
        }
        json!({"cluster": cluster})
    }
}

pub(super) fn describe(call: Call) -> AwsResult<Value> {
    on_cluster(call, |cloud, cluster| Ok(cluster.json(cloud.now)))
}

pub(super) fn list(call: Call) -> AwsResult<Value> {
    let listing = Listing::read(&call.params)?;
    // It adds connected clusters, of which there are none.
    call.params.list::<String>("include")?;
    Ok(listing.names("clusters", call.open()?.eks.clusters.keys()))
}

/// Node groups and Fargate profiles must go first (eks:DeleteCluster). Load balancers and instances stay behind.
pub(super) fn delete(call: Call) -> AwsResult<Value> {
    on_cluster(call, |cloud, cluster| {
        if cluster.deletion_protection {
            return Err(bad_request(format!("Cluster {} has deletion protection enabled", cluster.name)));
        }
        if !cluster.nodegroups.is_empty() {
            return Err(in_use("Cluster has nodegroups attached"));
        }
        if !cluster.fargate_profiles.is_empty() {
            return Err(in_use("Cluster has Fargate profiles attached"));
        }
        // ekristen/aws-nuke#970
        if !cluster.capabilities.is_empty() {
            return Err(in_use("Cluster has capabilities attached"));
        }
        cluster.updates.refuse_overlap(|subject| *subject == Subject::Cluster)?;
        match cluster.phase {
            Phase::Creating(_) => return Err(in_use("Cannot delete because the cluster's creation is in progress")),
            Phase::Deleting(_) => {}
            _ => cluster.phase = Phase::Deleting(cloud.deadline("eks:DeleteCluster", 101.0)),
        }
        cluster.plane.stop();
        Ok(cluster.json(cloud.now))
    })
}
