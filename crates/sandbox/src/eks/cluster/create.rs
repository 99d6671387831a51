//! `CreateCluster`.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::network::{Network, Ranges, VpcRequest};
use super::remote::{Remote, RemoteRequest};
use super::{Cluster, LOG_TYPES, Phase, components};
use crate::cloud::{ACCOUNT_ID, Cloud};
use crate::eks::access::{Access, Mode};
use crate::eks::errors::{bad_request, in_use, invalid, over_quota, require};
use crate::eks::plane::Plane;
use crate::eks::request::{once, resource_name, within};
use crate::eks::{addon, auto_mode, tags};
use crate::error::AwsResult;
use crate::iam;
use crate::kubernetes::Json;
use crate::operation::Call;
use crate::wire::Params;

pub(in crate::eks) fn create(call: Call) -> AwsResult<Value> {
    let params = &call.params;
    let name = resource_name(params, "name", 100)?;
    let role_arn: String = params.need("roleArn")?;
    let version: Option<String> = params.get("version")?;
    let vpc = VpcRequest::read(&params.need("resourcesVpcConfig")?)?;
    let ranges = Ranges::read(params)?;
    let remote = RemoteRequest::read(params)?.map(|it| Remote::default().edited(it)).unwrap_or_default();
    let logging = logging(params, &BTreeSet::new())?.unwrap_or_default();
    let encryption = encryption(params)?;
    let mode = Mode::read(params)?.unwrap_or(Mode::ConfigMap);
    let creator_is_admin = within(params, "accessConfig", |it| it.get("bootstrapClusterCreatorAdminPermissions"))?;
    let creator = creator_is_admin.unwrap_or(true).then(|| call.caller.clone());
    require!(
        creator.is_some() || mode != Mode::ConfigMap,
        "bootstrapClusterCreatorAdminPermissions must be true if authenticationMode is CONFIG_MAP"
    );
    let default_addons = params.get("bootstrapSelfManagedAddons")?;
    let auto_mode = auto_mode::Config::read_for_creation(params)?;
    // hashicorp/terraform-provider-aws#40483
    require!(
        !auto_mode.enabled || default_addons != Some(true),
        "When EKS Auto Mode is enabled, bootstrapSelfManagedAddons must be set to false."
    );
    let default_addons = default_addons.unwrap_or(!auto_mode.enabled);
    let support_type = support_type(params)?.unwrap_or_else(|| "EXTENDED".to_owned());
    let zonal_shift = within(params, "zonalShiftConfig", |it| it.get("enabled"))?;
    let deletion_protection = params.flag("deletionProtection")?;
    let (tags, states_auto_mode) = (tags::read(params)?, params.has("computeConfig"));
    let (scaling_tier, components) = (scaling_tier(params)?, components::read(params)?.unwrap_or_default());

    once(call, |cloud| {
        let minor = version.map_or(Ok(cloud.calendar.default_minor()), |it| cloud.calendar.supported(&it))?;
        check_support(cloud, &support_type, minor)?;
        if cloud.eks.clusters.contains_key(&name) {
            return Err(in_use(format!("Cluster already exists with name: {name}")));
        }
        if cloud.eks.clusters.values().filter(|cluster| !cluster.is_planted).count() >= 100 {
            return Err(over_quota("You have reached the limit of 100 clusters in this region"));
        }
        check_role(cloud, &role_arn)?;
        let encryption = encryption.map(|config| resolve_key(cloud, config)).transpose()?;
        auto_mode.check(cloud, &role_arn, mode, &auto_mode::Config::default())?;
        let mut plane = Plane::new(minor)?;
        plane.tuning = components::tuning(&components);
        let mut network = Network::plan(cloud, vpc, ranges)?;
        remote.check(cloud, &network, mode)?;
        network.build(cloud, &name)?;
        iam::ensure_service_linked_role(cloud, "eks.amazonaws.com");
        let defaults = Cluster::new(cloud, &name, plane);
        let mut cluster = Cluster {
            phase: Phase::Creating(cloud.deadline("eks:CreateCluster", 522.0)),
            access: Access::new(creator),
            scaling_tier: scaling_tier.unwrap_or(defaults.scaling_tier),
            tags,
            role_arn,
            network,
            remote,
            logging,
            encryption,
            support_type,
            zonal_shift,
            deletion_protection,
            components,
            ..defaults
        };
        cluster.set_authentication_mode(cloud, mode);
        cluster.auto_mode.is_stated = states_auto_mode;
        cluster.set_auto_mode(cloud, auto_mode);
        if default_addons {
            cluster.plane.self_managed = addon::self_managed(cloud, &cluster);
        }
        let mut answer = cluster.json(cloud.now);
        // No later reply has it.
        answer["cluster"]["accessConfig"]["bootstrapClusterCreatorAdminPermissions"] = creator_is_admin.into();
        cloud.eks.clusters.insert(name, Box::new(cluster));
        Ok(answer)
    })
}

/// Makes ACTIVE clusters that belong to nobody, for tests of how a client copes with a busy account.
pub(in crate::eks) fn plant(cloud: &mut Cloud, count: u16) -> AwsResult<()> {
    let plane = Plane::new(cloud.calendar.default_minor())?;
    for _ in 0..count {
        let name = format!("unrelated-{}", cloud.ids.hex(12));
        let role_arn = format!("arn:{}:iam::{ACCOUNT_ID}:role/{name}", cloud.region.partition);
        let cluster = Cluster { is_planted: true, role_arn, ..Cluster::new(cloud, &name, plane.decoy()) };
        cloud.eks.clusters.insert(name, Box::new(cluster));
    }
    Ok(())
}

impl Cluster {
    /// With every default, and no role or network.
    fn new(cloud: &mut Cloud, name: &str, plane: Plane) -> Self {
        let id = cloud.ids.hex(32).to_uppercase();
        Self {
            name: name.to_owned(),
            arn: cloud.arn("eks", &format!("cluster/{name}")),
            issuer: (cloud.ids.take_reserved("issuer")).unwrap_or_else(|| {
                format!("https://oidc.eks.{}.{}/id/{id}", cloud.region.name, cloud.region.dns_suffix)
            }),
            id,
            tags: BTreeMap::new(),
            minor: plane.minor,
            role_arn: String::new(),
            phase: Phase::Active,
            network: Network::default(),
            plane,
            updates: Default::default(),
            access: Access::new(None),
            addons: BTreeMap::new(),
            capabilities: BTreeMap::new(),
            nodegroups: BTreeMap::new(),
            fargate_profiles: BTreeMap::new(),
            pod_identities: BTreeMap::new(),
            nodes: Default::default(),
            micro_vms: BTreeMap::new(),
            auto_mode: Default::default(),
            karpenter: Default::default(),
            identity_provider: None,
            balancers: BTreeMap::new(),
            insights: BTreeMap::new(),
            created_at: cloud.now,
            shows_updating_from: cloud.now,
            last_upgrade: None,
            logging: BTreeSet::new(),
            remote: Remote::default(),
            encryption: None,
            support_type: "EXTENDED".to_owned(),
            zonal_shift: None,
            deletion_protection: false,
            scaling_tier: "standard".to_owned(),
            components: Value::Null,
            is_planted: false,
        }
    }
}

/// A role that has not propagated looks like one that does not exist. The texts are those that
/// hashicorp/terraform-provider-aws retries in internal/service/eks/cluster.go.
fn check_role(cloud: &Cloud, arn: &str) -> AwsResult<()> {
    let role = cloud.iam.usable_role(arn, cloud.now);
    let role =
        role.ok_or_else(|| invalid(format!("Role with arn: {arn}, could not be assumed because it does not exist")))?;
    require!(
        role.trusts("eks.amazonaws.com", "sts:AssumeRole"),
        "Role could not be assumed because the trusted entity is not correct"
    );
    require!(
        role.has_managed("AmazonEKSClusterPolicy") || cloud.iam.grants(role, "ec2:CreateTags"),
        "The provided role doesn't have the Amazon EKS Managed Policies associated with it. Please ensure the \
         following policy is attached: arn:aws:iam::aws:policy/AmazonEKSClusterPolicy"
    );
    Ok(())
}

/// The types that are on after this request. One that it does not list stays as it is.
pub(super) fn logging(params: &Params, current: &BTreeSet<String>) -> AwsResult<Option<BTreeSet<String>>> {
    let Some(logging) = params.get::<Params>("logging")? else { return Ok(None) };
    let (mut enabled, mut seen) = (current.clone(), BTreeSet::new());
    for setup in logging.list::<Params>("clusterLogging")? {
        let on = setup.flag("enabled")?;
        for kind in setup.list::<String>("types")? {
            require!(LOG_TYPES.contains(&kind.as_str()), "The log type {kind} is not one of {LOG_TYPES:?}");
            require!(seen.insert(kind.clone()), "The log type {kind} is given more than once");
            if on {
                enabled.insert(kind);
            } else {
                enabled.remove(&kind);
            }
        }
    }
    Ok(Some(enabled))
}

pub(super) fn encryption(params: &Params) -> AwsResult<Option<Value>> {
    let Some(config) = params.short_list::<Params>("encryptionConfig", 1)?.pop() else { return Ok(None) };
    let resources: Vec<String> = config.list("resources")?;
    require!(resources.iter().all(|kind| kind == "secrets"), "The only resource that can be encrypted is secrets");
    let key: String = config.need::<Params>("provider")?.need("keyArn")?;
    Ok(Some(json!([{"resources": ["secrets"], "provider": {"keyArn": key}}])))
}

pub(super) fn support_type(params: &Params) -> AwsResult<Option<String>> {
    within(params, "upgradePolicy", |policy| policy.choice("supportType", &["STANDARD", "EXTENDED"]))
}

/// EKS User Guide, "Disable EKS extended support".
pub(super) fn check_support(cloud: &Cloud, support_type: &str, minor: u32) -> AwsResult<()> {
    require!(
        support_type == "EXTENDED" || cloud.calendar.status(minor) == "STANDARD_SUPPORT",
        "The support type cannot be STANDARD for version 1.{minor}, which is in extended support"
    );
    Ok(())
}

pub(super) fn scaling_tier(params: &Params) -> AwsResult<Option<String>> {
    let tiers = ["standard", "tier-xl", "tier-2xl", "tier-4xl", "tier-8xl"];
    within(params, "controlPlaneScalingConfig", |config| config.choice("tier", &tiers))
}

/// The key must be symmetric, enabled and of the cluster's region (eks:Provider). An alias is replaced by its key
/// (kubernetes-sigs/cluster-api-provider-aws#3096).
pub(super) fn resolve_key(cloud: &Cloud, mut encryption: Value) -> AwsResult<Value> {
    let key = cloud.kms.check_key(encryption.text("/0/provider/keyArn")).map_err(bad_request)?;
    encryption[0]["provider"]["keyArn"] = key.into();
    Ok(encryption)
}
