//! Changes to a cluster: one at a time, of one kind, and never to what it already is.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::create::{check_support, encryption, logging, resolve_key, scaling_tier, support_type};
use super::network::VpcRequest;
use super::remote::RemoteRequest;
use super::rollback::{self, Upgrade};
use super::{Cluster, Phase, components};
use crate::cloud::Cloud;
use crate::eks::access::Mode;
use crate::eks::errors::{Issue, bad_request, invalid, require};
use crate::eks::insights::{self, Category};
use crate::eks::request::{later, once_on_cluster, within};
use crate::eks::updates::{Changes, Subject};
use crate::eks::{auto_mode, versions};
use crate::error::AwsResult;
use crate::kubernetes::overlay;
use crate::operation::Call;

/// aws-quickstart/quickstart-amazon-eks-cluster-resource-provider#38
const NO_CHANGE: &str = "Cluster is already at the desired configuration";

type Effect = Box<dyn FnOnce(&mut Cloud, &mut Cluster) -> AwsResult<()> + Send>;

struct Edit {
    kind: &'static str,
    real_seconds: f64,
    changes: Changes,
    effect: Effect,
}

impl Edit {
    fn new(
        kind: &'static str,
        real_seconds: f64,
        change: (&'static str, String),
        effect: impl FnOnce(&mut Cloud, &mut Cluster) + Send + 'static,
    ) -> Self {
        let effect: Effect = Box::new(|cloud, cluster| {
            effect(cloud, cluster);
            Ok(())
        });
        Self { kind, real_seconds, changes: vec![change], effect }
    }

    fn begin(self, cloud: &mut Cloud, cluster: &mut Cluster, action: &str) -> Value {
        cluster.shows_updating_from = cloud.now + cloud.delay(action, self.real_seconds) / 4;
        later(cloud, cluster, (action, self.real_seconds), |cloud, cluster| {
            let outcome = (self.effect)(cloud, cluster).map_err(|error| Issue::new("Unknown", error.message));
            cluster.updates.end(&Subject::Cluster, outcome);
        });
        cluster.updates.begin(cloud, Subject::Cluster, self.kind, self.changes)
    }
}

pub(in crate::eks) fn update_config(call: Call) -> AwsResult<Value> {
    let params = call.params.clone();
    let vpc = within(&params, "resourcesVpcConfig", |it| VpcRequest::read(it).map(Some))?;
    let logs = logging(&params, &BTreeSet::new())?;
    let mode = Mode::read(&params)?;
    let support = support_type(&params)?;
    let zonal_shift: Option<bool> = within(&params, "zonalShiftConfig", |it| it.get("enabled"))?;
    let protection: Option<bool> = params.get("deletionProtection")?;
    let (tier, components) = (scaling_tier(&params)?, components::read(&params)?);
    let auto_mode = auto_mode::Config::read(&params)?;
    let remote = RemoteRequest::read(&params)?;

    let endpoint = vpc.as_ref().is_some_and(|it| it.public.or(it.private).is_some() || it.public_cidrs.is_some());
    let placement = vpc.as_ref().is_some_and(|it| it.subnets.is_some() || it.groups.is_some());
    let egress = vpc.as_ref().is_some_and(|it| it.egress.is_some());
    let kinds = [endpoint, placement, egress, remote.is_some(), logs.is_some(), mode.is_some(), support.is_some()];
    let more = [zonal_shift.is_some(), protection.is_some(), tier.is_some(), components.is_some(), auto_mode.is_some()];
    let given = kinds.into_iter().chain(more).filter(|given| *given).count();
    // kubernetes-sigs/cluster-api-provider-aws#3553
    require!(given <= 1, "Only one type of update can be allowed.");

    once_on_cluster(call, |cloud, cluster| {
        cluster.require_idle()?;
        let edit = if let Some(request) = vpc.filter(|_| endpoint || placement || egress) {
            edit_network(cloud, cluster, request, endpoint)?
        } else if let Some(request) = remote {
            let next = cluster.remote.edited(request);
            // eksctl, pkg/actions/cluster/owned.go
            require!(next != cluster.remote, "No changes detected for remoteNetworkConfig");
            next.check(cloud, &cluster.network, cluster.access.mode)?;
            let change = ("RemoteNetworkConfig", params.to_json()["remoteNetworkConfig"].to_string());
            Edit::new("RemoteNetworkConfigUpdate", 451.0, change, |_, cluster| cluster.remote = next)
        } else if let Some(types) = logging(&params, &cluster.logging)? {
            // eksctl-io/eksctl#4043
            require!(types != cluster.logging, "No changes needed for the logging config provided");
            let change = ("ClusterLogging", params.to_json()["logging"].to_string());
            Edit::new("LoggingUpdate", 42.0, change, |cloud, cluster| {
                cluster.logging = types;
                cluster.open_log_group(cloud);
            })
        } else if let Some(mode) = mode {
            // One way, and one step at a time (EKS User Guide, "Change authentication mode to use access entries").
            let (from, to) = (cluster.access.mode.name(), mode.name());
            require!(
                cluster.access.mode.next() == Some(mode),
                "Unsupported authentication mode update from {from} to {to}"
            );
            let change = ("AuthenticationMode", json!(to).to_string());
            Edit::new("AccessConfigUpdate", 42.0, change, move |cloud, it| it.set_authentication_mode(cloud, mode))
        } else if let Some(support) = support {
            require!(support != cluster.support_type, "{NO_CHANGE}");
            check_support(cloud, &support, cluster.minor)?;
            let change = ("UpgradePolicy", json!({"supportType": support}).to_string());
            Edit::new("UpgradePolicyUpdate", 10.0, change, |_, cluster| cluster.support_type = support)
        } else if let Some(enabled) = zonal_shift {
            require!(enabled != cluster.zonal_shift.unwrap_or(false), "{NO_CHANGE}");
            let change = ("ZonalShiftConfig", json!({"enabled": enabled}).to_string());
            Edit::new("ZonalShiftConfigUpdate", 10.0, change, move |_, cluster| cluster.zonal_shift = Some(enabled))
        } else if let Some(enabled) = protection {
            require!(enabled != cluster.deletion_protection, "{NO_CHANGE}");
            let change = ("DeletionProtection", enabled.to_string());
            Edit::new("DeletionProtectionUpdate", 10.0, change, move |_, it| it.deletion_protection = enabled)
        } else if let Some(tier) = tier {
            require!(tier != cluster.scaling_tier, "{NO_CHANGE}");
            let change = ("UpdatedTier", tier.clone());
            Edit::new("ControlPlaneScalingConfigUpdate", 451.0, change, |_, cluster| cluster.scaling_tier = tier)
        } else if let Some(config) = auto_mode {
            require!(config != cluster.auto_mode.config, "No changes needed for EKS Auto Mode configuration provided");
            config.check(cloud, &cluster.role_arn, cluster.access.mode, &cluster.auto_mode.config)?;
            let change = ("ComputeConfig", config.json()["computeConfig"].to_string());
            Edit::new("AutoModeUpdate", 82.0, change, |cloud, cluster| cluster.set_auto_mode(cloud, config))
        } else if let Some(components) = components {
            return retune(cloud, cluster, components);
        } else {
            return Err(invalid("The type for cluster update was not provided."));
        };
        Ok(edit.begin(cloud, cluster, "eks:UpdateClusterConfig"))
    })
}

/// The servers restart with the new settings, as they do in an upgrade.
fn retune(cloud: &mut Cloud, cluster: &mut Cluster, given: Value) -> AwsResult<Value> {
    let sections = [
        ("KubeApiServerConfig", &given["kubeApiServerConfig"]),
        ("KubeSchedulerConfig", &given["kubeSchedulerConfig"]),
        ("KubeControllerManagerConfig", &given["kubeControllerManagerConfig"]),
    ];
    let changes = sections.iter().filter(|(_, it)| !it.is_null()).map(|(name, it)| (*name, it.to_string())).collect();
    let before = components::shown(&cluster.components);
    overlay(&mut cluster.components, given);
    require!(components::shown(&cluster.components) != before, "{NO_CHANGE}");
    cluster.plane.tuning = components::tuning(&cluster.components);
    cluster.restart(cloud, cluster.minor, "eks:UpdateClusterConfig");
    Ok(cluster.updates.begin(cloud, Subject::Cluster, "ControlPlaneComponentConfigUpdate", changes))
}

fn edit_network(cloud: &Cloud, cluster: &Cluster, request: VpcRequest, endpoint: bool) -> AwsResult<Edit> {
    let next = cluster.network.edited(cloud, request)?;
    if let Some(mode) = next.egress.clone().filter(|_| next.egress != cluster.network.egress) {
        let change = ("ControlPlaneEgressMode", mode);
        return Ok(Edit::new("ControlPlaneEgressUpdate", 451.0, change, |_, cluster| cluster.network = next));
    }
    let summary = |network: &super::Network| {
        let lists = [&network.subnets, &network.groups, &network.public_cidrs];
        (network.public, network.private, lists.map(|list| list.iter().cloned().collect::<BTreeSet<_>>()))
    };
    require!(summary(&next) != summary(&cluster.network), "{NO_CHANGE}");
    let (kind, changes) = if endpoint {
        let changes = vec![
            ("EndpointPublicAccess", next.public.to_string()),
            ("EndpointPrivateAccess", next.private.to_string()),
            ("PublicAccessCidrs", json!(next.public_cidrs).to_string()),
        ];
        ("EndpointAccessUpdate", changes)
    } else {
        let lists = [("Subnets", &next.subnets), ("SecurityGroups", &next.groups)];
        ("VpcConfigUpdate", lists.map(|(name, list)| (name, json!(list).to_string())).to_vec())
    };
    let effect: Effect = Box::new(move |cloud, cluster| {
        cluster.network = next;
        if endpoint { Ok(()) } else { cluster.network.place_interfaces(cloud, &cluster.name) }
    });
    Ok(Edit { kind, real_seconds: 82.0, changes, effect })
}

/// Encryption can be added, but never changed or removed (eks:AssociateEncryptionConfig).
pub(in crate::eks) fn associate_encryption(call: Call) -> AwsResult<Value> {
    let config = encryption(&call.params)?.ok_or_else(|| call.params.missing("encryptionConfig"))?;
    once_on_cluster(call, |cloud, cluster| {
        cluster.require_idle()?;
        require!(cluster.encryption.is_none(), "Encryption is already enabled on the cluster");
        let config = resolve_key(cloud, config)?;
        let change = ("EncryptionConfig", config.to_string());
        let edit = Edit::new("AssociateEncryptionConfig", 451.0, change, |_, it| it.encryption = Some(config));
        Ok(edit.begin(cloud, cluster, "eks:AssociateEncryptionConfig"))
    })
}

/// EKS User Guide, "Update existing cluster to new Kubernetes version", and eks:UpdateClusterVersion.
pub(in crate::eks) fn update_version(call: Call) -> AwsResult<Value> {
    let version: String = call.params.need("version")?;
    let force = call.params.flag("force")?;
    rollback::check_config(&call.params)?;
    once_on_cluster(call, |cloud, cluster| {
        let minor = cloud.calendar.supported(&version)?;
        cluster.require_serving()?;
        cluster.updates.refuse_overlap(|_| true)?;
        let current = cluster.minor;
        // EKS takes the version before an upgrade as an order to roll back, so a stale request is not harmless.
        let rollback = cluster.rollback_target(cloud) == Some(minor);
        require!(minor != current, "Cluster is already at the desired configuration with version 1.{minor}");
        require!(
            rollback || minor == current + 1,
            "Unsupported Kubernetes minor version update from 1.{current} to 1.{minor}"
        );
        if rollback {
            check_support(cloud, &cluster.support_type, minor)?;
        }
        let level = current.min(minor);
        // The model wants groups level with the cluster. The guide lets them end up three versions behind.
        let oldest = if rollback || cloud.eks.groups_may_trail { minor.saturating_sub(3) } else { current };
        let strays = cluster.nodegroups.values().filter(|it| !(oldest..=level).contains(&it.minor));
        let strays: Vec<_> = strays.map(|group| group.name.as_str()).collect();
        require!(
            strays.is_empty(),
            "Nodegroups {strays:?} must be updated to match cluster version 1.{level} before updating cluster version"
        );
        let free: Vec<_> = cluster.network.subnets.iter().map(|id| cloud.ec2.free_addresses(id)).collect();
        if free.iter().all(|free| *free < 5) {
            return Err(bad_request("Provided subnets have insufficient free IP addresses: 5 are needed to update"));
        }
        let (category, what) =
            if rollback { (Category::RollbackReadiness, "rollback") } else { (Category::UpgradeReadiness, "upgrade") };
        if let Some(name) = insights::blocker(cloud, cluster, category).filter(|_| !force) {
            return Err(bad_request(format!("The {what} insight '{name}' has status ERROR. Resolve it, or use force")));
        }
        cluster.restart(cloud, minor, "eks:UpdateClusterVersion");
        let kind = if rollback { "VersionRollback" } else { "VersionUpdate" };
        let changes = vec![("Version", versions::text(minor)), ("PlatformVersion", "eks.1".to_owned())];
        Ok(cluster.updates.begin(cloud, Subject::Cluster, kind, changes))
    })
}

impl Cluster {
    fn restart(&mut self, cloud: &Cloud, minor: u32, action: &str) {
        let delay = cloud.delay(action, 451.0);
        self.shows_updating_from = cloud.now + delay / 4;
        self.phase = Phase::Upgrading(cloud.now + delay);
        self.plane.switch_to(minor);
    }

    pub(super) fn finish_upgrade(&mut self, cloud: &Cloud, outcome: Result<(), Issue>) {
        if outcome.is_err() {
            self.plane.switch_to(self.minor);
        } else if self.minor != self.plane.minor {
            self.last_upgrade =
                (self.minor < self.plane.minor).then_some(Upgrade { from: self.minor, ended_at: cloud.now });
            self.minor = self.plane.minor;
        }
        self.phase = Phase::Active;
        self.updates.end(&Subject::Cluster, outcome.map_err(|issue| Issue { code: "Unknown", ..issue }));
    }
}
