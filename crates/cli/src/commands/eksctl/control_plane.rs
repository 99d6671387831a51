//! The `eksact utils` that each change one setting of the control plane.

use clap::Args;
use eksact::unstable::eksctl::{Target, flags, secrets};
use eksact::unstable::live;
use eksact::unstable::spec::{
    AccessConfig, CloudWatch, ClusterConfig, ClusterEndpoints, ClusterLogging, LogType, SecretsEncryption, Vpc,
    ZonalShiftConfig,
};

use super::values::{list, section};
use super::{Approval, Plain, RunArgs, TargetArgs, missing, note, or_name, required};
use crate::cloud::{Cloud, CloudArgs};
use crate::failure::Failure;
use crate::render::words::count;

/// The flags of `utils update-cluster-vpc-config`, and of the two older commands that do a part of its work.
#[derive(Debug, Args)]
#[command(mut_arg("cluster", or_name))]
pub struct VpcConfig {
    #[command(flatten)]
    target: TargetArgs,
    /// Whether the API has an endpoint in the VPC
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL", conflicts_with = "config_file")]
    private_access: Option<bool>,
    /// Whether it has one on the internet
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL", conflicts_with = "config_file")]
    public_access: Option<bool>,
    /// Who may reach that one
    #[arg(long, value_name = "CIDRS", value_delimiter = ',', conflicts_with = "config_file")]
    public_access_cidrs: Vec<String>,
    #[arg(value_name = "CIDRS", value_delimiter = ',', hide = true, conflicts_with_all = ["config_file", "public_access_cidrs"])]
    bare_cidrs: Vec<String>,
    /// The control plane's subnets
    #[arg(long, value_name = "IDS", value_delimiter = ',', conflicts_with = "config_file")]
    control_plane_subnet_ids: Vec<String>,
    /// Its security groups
    #[arg(long, value_name = "IDS", value_delimiter = ',', conflicts_with = "config_file")]
    control_plane_security_group_ids: Vec<String>,
    /// AWS_MANAGED or CUSTOMER_ROUTED
    #[arg(long, value_name = "MODE", conflicts_with = "config_file")]
    control_plane_egress_mode: Option<String>,
    #[command(flatten)]
    approval: Approval,
    #[command(flatten)]
    run_args: RunArgs,
}

/// Which fields of a file's `vpc` a command takes.
#[derive(Clone, Copy, PartialEq)]
pub enum VpcFields {
    All,
    Endpoints,
    Cidrs,
}

impl VpcConfig {
    pub async fn run(mut self, cloud: CloudArgs, fields: VpcFields) -> Result<(), Failure> {
        let (cloud, target) = self.target.open(cloud).await?;
        let vpc = match target.section("vpc", |it| it.vpc)? {
            Some(vpc) => Vpc {
                cluster_endpoints: vpc.cluster_endpoints.filter(|_| fields != VpcFields::Cidrs),
                public_access_cidrs: vpc.public_access_cidrs.filter(|_| fields != VpcFields::Endpoints),
                control_plane_subnet_ids: vpc.control_plane_subnet_ids.filter(|_| fields == VpcFields::All),
                control_plane_security_group_ids: vpc
                    .control_plane_security_group_ids
                    .filter(|_| fields == VpcFields::All),
                control_plane_egress_mode: vpc.control_plane_egress_mode.filter(|_| fields == VpcFields::All),
                ..Vpc::default()
            },
            None => Vpc {
                cluster_endpoints: section(ClusterEndpoints {
                    public_access: self.public_access,
                    private_access: self.private_access,
                }),
                public_access_cidrs: flags::cidrs(&[self.public_access_cidrs, self.bare_cidrs].concat())?,
                control_plane_subnet_ids: list(self.control_plane_subnet_ids),
                control_plane_security_group_ids: list(self.control_plane_security_group_ids),
                control_plane_egress_mode: flags::field(
                    "vpc.controlPlaneEgressMode",
                    self.control_plane_egress_mode.as_deref(),
                )?,
                ..Vpc::default()
            },
        };
        // This machine may have no way to the API before the public endpoint is on, or after it is off.
        let is_public =
            cloud.read(live::existing_cluster(&cloud.client, &target.cluster)).await?.settings.public_access;
        self.run_args.aws_only |= vpc.cluster_endpoints.as_ref().and_then(|it| it.public_access) == Some(!is_public);
        let vpc = Some(required("a setting to change", section(vpc))?);
        self.run_args
            .apply_partial(&cloud, &target.config(ClusterConfig { vpc, ..Default::default() })?, self.approval.approve)
            .await
    }
}

/// The flags of `utils update-cluster-logging`.
#[derive(Debug, Args)]
#[command(mut_arg("cluster", or_name))]
pub struct Logging {
    #[command(flatten)]
    target: TargetArgs,
    /// The kinds of log to turn on, or all
    #[arg(long, value_name = "TYPES", value_delimiter = ',', value_parser = log_type, conflicts_with = "config_file")]
    enable_types: Vec<LogType>,
    /// The kinds to turn off, or all
    #[arg(long, value_name = "TYPES", value_delimiter = ',', value_parser = log_type, conflicts_with = "config_file")]
    disable_types: Vec<LogType>,
    #[command(flatten)]
    approval: Approval,
    #[command(flatten)]
    run_args: RunArgs,
}

fn log_type(text: &str) -> Result<LogType, String> {
    let all = || LogType::REAL.map(LogType::as_str).join(", ");
    LogType::named(text)
        .filter(|it| *it != LogType::Wildcard)
        .ok_or_else(|| format!("expected all, or some of {}", all()))
}

impl Logging {
    pub async fn run(self, cloud: CloudArgs) -> Result<(), Failure> {
        let (cloud, target) = self.target.open(cloud).await?;
        let cloud_watch = match target.section("cloudWatch", |it| it.cloud_watch)? {
            Some(section) => section,
            None => {
                let enable_types = Some(self.types(&cloud, &target).await?);
                CloudWatch { cluster_logging: Some(ClusterLogging { enable_types, log_retention_in_days: None }) }
            }
        };
        let config = target.config(ClusterConfig { cloud_watch: Some(cloud_watch), ..Default::default() })?;
        self.run_args.apply_partial(&cloud, &config, self.approval.approve).await
    }

    /// A kind that is named outranks `all`, and one that is in neither list stays as it is.
    async fn types(&self, cloud: &Cloud, target: &Target) -> Result<Vec<LogType>, Failure> {
        let (on, off) = (&self.enable_types, &self.disable_types);
        if let Some(both) = on.iter().find(|it| off.contains(it)) {
            return Err(Failure::new(format!("{both} is in both --enable-types and --disable-types")));
        } else if on.is_empty() && off.is_empty() {
            return Err(missing("--enable-types or --disable-types"));
        }
        let live = cloud.read(live::existing_cluster(&cloud.client, &target.cluster)).await?.settings.logging;
        let stated = |kind: &LogType| (on.contains(kind) || off.contains(kind)).then(|| on.contains(kind));
        let is_on = |kind: &LogType| stated(kind).or(stated(&LogType::All)).unwrap_or(live.contains(kind.as_str()));
        Ok(LogType::REAL.into_iter().filter(is_on).collect())
    }
}

/// The flags of `utils enable-secrets-encryption`.
#[derive(Debug, Args)]
pub struct Encryption {
    #[command(flatten)]
    target: TargetArgs,
    /// The KMS key
    #[arg(long, value_name = "ARN", conflicts_with = "config_file")]
    key_arn: Option<String>,
    /// With =false, leave the Secrets that exist as they are stored
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    encrypt_existing_secrets: Option<bool>,
    /// Always so, as in eksctl
    #[arg(long)]
    approve: bool,
    #[command(flatten)]
    run_args: RunArgs,
}

impl Encryption {
    pub async fn run(self, cloud: CloudArgs) -> Result<(), Failure> {
        let (cloud, target) = self.target.open(cloud).await?;
        let section = match target.section("secretsEncryption", |it| it.secrets_encryption)? {
            Some(section) => section,
            None => SecretsEncryption { key_arn: required("--key-arn", self.key_arn)? },
        };
        let config = target.config(ClusterConfig { secrets_encryption: Some(section), ..Default::default() })?;
        if self.encrypt_existing_secrets == Some(false) {
            return self.run_args.apply_partial(&cloud, &config, true).await;
        } else if self.run_args.is_aws_only(&cloud) {
            let failure = Failure::new("the Secrets that exist can be encrypted only through the Kubernetes API");
            return Err(failure.remedy("pass --encrypt-existing-secrets=false"));
        }
        self.run_args.apply_partial(&cloud, &config, true).await?;
        let stored = cloud.wait("encrypting Secrets", secrets::encrypt_again(&cloud.client, &target.cluster)).await?;
        note(&format!("stored {} again, under the key", count(stored, "Secret")));
        Ok(())
    }
}

/// The flags of `utils update-zonal-shift-config`.
#[derive(Debug, Args)]
pub struct ZonalShift {
    #[command(flatten)]
    target: TargetArgs,
    /// With =false, turn it off
    #[arg(long, alias = "enabled", num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL", conflicts_with = "config_file")]
    enable_zonal_shift: Option<bool>,
    #[command(flatten)]
    run_args: RunArgs,
}

impl ZonalShift {
    pub async fn run(self, cloud: CloudArgs) -> Result<(), Failure> {
        let (cloud, target) = self.target.open(cloud).await?;
        let of_flag = ZonalShiftConfig { enabled: self.enable_zonal_shift.or(Some(true)) };
        let zonal_shift_config = target.section("zonalShiftConfig", |it| it.zonal_shift_config)?.or(Some(of_flag));
        self.run_args
            .apply_partial(&cloud, &target.config(ClusterConfig { zonal_shift_config, ..Default::default() })?, true)
            .await
    }
}

/// The flags of `utils update-authentication-mode`.
#[derive(Debug, Args)]
pub struct Authentication {
    #[command(flatten)]
    target: TargetArgs,
    /// API_AND_CONFIG_MAP or API
    #[arg(long, value_name = "MODE", conflicts_with = "config_file")]
    authentication_mode: Option<String>,
    #[command(flatten)]
    run_args: RunArgs,
}

impl Authentication {
    pub async fn run(self, cloud: CloudArgs) -> Result<(), Failure> {
        let (cloud, target) = self.target.open(cloud).await?;
        const FIELD: &str = "accessConfig.authenticationMode";
        let of_file = target.section(FIELD, |it| it.access_config?.authentication_mode)?;
        let mode =
            required("--authentication-mode", of_file.or(flags::field(FIELD, self.authentication_mode.as_deref())?))?;
        let access_config = Some(AccessConfig { authentication_mode: Some(mode), ..AccessConfig::default() });
        self.run_args
            .apply_partial(&cloud, &target.config(ClusterConfig { access_config, ..Default::default() })?, true)
            .await
    }
}

/// `utils update-control-plane-component-config`.
pub async fn update_components(Plain { target, run_args }: Plain, cloud: CloudArgs) -> Result<(), Failure> {
    let (cloud, target) = target.open(cloud).await?;
    let components = |spec: ClusterConfig| {
        let ClusterConfig { kube_api_server_config, kube_controller_manager_config, kube_scheduler_config, .. } = spec;
        section(ClusterConfig {
            kube_api_server_config,
            kube_controller_manager_config,
            kube_scheduler_config,
            ..Default::default()
        })
    };
    let sections =
        target.section("kubeAPIServerConfig, kubeControllerManagerConfig or kubeSchedulerConfig", components)?;
    run_args.apply_partial(&cloud, &target.config(required("-f", sections)?)?, true).await
}
