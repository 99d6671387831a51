//! The top of the file, and the small sections that describe the control plane.

use std::collections::{BTreeMap, BTreeSet};

use ipnet::{Ipv4Net, Ipv6Net};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::declare::{choices, sections};
use super::{
    AccessConfig, Addon, AddonsConfig, AutoModeConfig, Capability, ControlPlaneScalingConfig, FargateProfile, GitOps,
    IdentityMapping, IdentityProvider, Karpenter, KubeApiServerConfig, KubeControllerManagerConfig,
    KubeSchedulerConfig, KubernetesVersion, NodeGroup, PodIdentityAssociation, PrivateCluster, RemoteNetworkConfig,
    RollbackConfig, Rollout, SecretsEncryption, ServiceAccount, Step, Vpc, VpcCni, ZonalShiftConfig,
};
use crate::{Acceptance, FieldPath};

sections! {
    /// An Amazon EKS cluster.
    pub struct ClusterConfig {
        /// The version of the file format.
        pub api_version: ApiVersion,
        /// What the file describes.
        pub kind: Kind,
        /// The cluster's name, region and Kubernetes version.
        pub metadata: Metadata,
        /// The IDs of the AWS accounts that the file may be used in. Any other is refused, by `destroy` too.
        pub allowed_accounts: Option<Vec<String>>,
        /// The zones of a VPC that eksact creates: at least two. Chosen for you if omitted. More can be added later.
        pub availability_zones: Option<Vec<String>>,
        /// Local Zones in which that VPC gets subnets too, for self-managed groups.
        pub local_zones: Option<Vec<String>>,
        /// Makes EKS, and `destroy`, refuse to delete the cluster.
        pub deletion_protection: Option<bool>,
        /// What happens when the Kubernetes version leaves standard support.
        pub upgrade_policy: Option<UpgradePolicy>,
        /// The addresses of Kubernetes Services.
        pub kubernetes_network_config: Option<KubernetesNetworkConfig>,
        /// Logs sent to CloudWatch.
        pub cloud_watch: Option<CloudWatch>,
        /// The network: one that eksact creates, or your own.
        pub vpc: Option<Vpc>,
        /// A cluster with no route to the internet, which reaches AWS through VPC endpoints.
        pub private_cluster: Option<PrivateCluster>,
        /// Hybrid nodes: machines of your own, outside AWS, that join the cluster.
        pub remote_network_config: Option<RemoteNetworkConfig>,
        /// Encrypts Kubernetes Secrets with a key of your own. It cannot be undone.
        pub secrets_encryption: Option<SecretsEncryption>,
        /// Lets Application Recovery Controller move traffic away from a zone.
        pub zonal_shift_config: Option<ZonalShiftConfig>,
        /// The control plane's capacity.
        pub control_plane_scaling_config: Option<ControlPlaneScalingConfig>,
        /// Settings of kube-apiserver.
        #[serde(rename = "kubeAPIServerConfig")]
        pub kube_api_server_config: Option<KubeApiServerConfig>,
        /// Settings of kube-controller-manager.
        pub kube_controller_manager_config: Option<KubeControllerManagerConfig>,
        /// Settings of kube-scheduler.
        pub kube_scheduler_config: Option<KubeSchedulerConfig>,
        /// IAM roles for the control plane and for pods.
        pub iam: Option<ClusterIam>,
        /// Who may use the Kubernetes API.
        pub access_config: Option<AccessConfig>,
        /// Entries of the aws-auth ConfigMap, the older way to admit IAM principals.
        pub iam_identity_mappings: Option<Vec<IdentityMapping>>,
        /// An OpenID Connect provider whose users may authenticate. EKS takes one.
        pub identity_providers: Option<Vec<IdentityProvider>>,
        /// Settings for all add-ons.
        pub addons_config: Option<AddonsConfig>,
        /// EKS add-ons, besides or in place of the default ones.
        pub addons: Option<Vec<Addon>>,
        /// Pod networking. It is in place before the first node starts.
        pub vpc_cni: Option<VpcCni>,
        /// Your own steps, run in order after the control plane is up and before any node starts.
        pub before_nodes: Option<Vec<Step>>,
        /// Node groups that EKS manages.
        pub managed_node_groups: Option<Vec<NodeGroup>>,
        /// Self-managed node groups, each an Auto Scaling group.
        pub node_groups: Option<Vec<NodeGroup>>,
        /// The order in which node groups take a change.
        pub rollout: Option<Rollout>,
        /// Which pods run on Fargate.
        pub fargate_profiles: Option<Vec<FargateProfile>>,
        /// EKS Auto Mode, in which EKS runs the nodes, their storage and load balancing.
        pub auto_mode_config: Option<AutoModeConfig>,
        /// Karpenter, which launches nodes for pods that have none.
        pub karpenter: Option<Karpenter>,
        /// Your own steps, run in order once the nodes and the add-ons work. Each waits until the one before is ready.
        pub after_nodes: Option<Vec<Step>>,
        /// EKS Capabilities: ACK, kro and Argo CD, run by EKS outside the cluster.
        pub capabilities: Option<Vec<Capability>>,
        /// Hands the cluster to Flux, as the last step.
        pub gitops: Option<GitOps>,
        /// Foreseen problems that do not refuse a plan, each as `CODE` or `CODE:SUBJECT`, as `--accept` takes them.
        pub accept: Option<Vec<Acceptance>>,
        /// What `--prune` leaves although the file does not list it, each as `KIND/NAME`.
        pub never_prune: Option<Vec<String>>,
    }

    /// The cluster's name, region and Kubernetes version.
    pub struct Metadata {
        /// The cluster's name: up to 100 letters, digits, `-` and `_`.
        pub name: String,
        /// The AWS region, such as `us-west-2`.
        pub region: String,
        /// The Kubernetes version, such as `"1.36"`. Raising it plans an upgrade, and lowering it a rollback. Default: the one that EKS names.
        pub version: Option<KubernetesVersion>,
        /// AWS tags for the cluster and what eksact creates for it.
        pub tags: Option<BTreeMap<String, String>>,
        /// Notes for people and other tools. They are sent nowhere.
        pub annotations: Option<BTreeMap<String, String>>,
        /// Upgrades even when EKS's upgrade insights report an error.
        pub force_update_version: Option<bool>,
        /// Settings for going back a Kubernetes version.
        pub rollback_config: Option<RollbackConfig>,
    }

    /// What happens when the Kubernetes version leaves standard support.
    pub struct UpgradePolicy {
        /// `EXTENDED`, the default, stays on the version at a higher price. `STANDARD` lets EKS upgrade it.
        pub support_type: Option<SupportType>,
    }

    /// The addresses of Kubernetes Services.
    pub struct KubernetesNetworkConfig {
        /// The address family of pods and Services.
        pub ip_family: Option<IpFamily>,
        /// The range of Service addresses: private, /12 to /24, outside the VPC. EKS picks one if omitted.
        #[serde(rename = "serviceIPv4CIDR")]
        #[schemars(with = "Option<super::vpc::CidrText>")]
        pub service_ipv4_cidr: Option<Ipv4Net>,
        /// The range of Service addresses in an IPv6 cluster. EKS picks it, so this must match the live one.
        #[serde(rename = "serviceIPv6CIDR")]
        #[schemars(with = "Option<super::vpc::Ipv6CidrText>")]
        pub service_ipv6_cidr: Option<Ipv6Net>,
    }

    /// Logs sent to CloudWatch.
    pub struct CloudWatch {
        /// The control plane's logs.
        pub cluster_logging: Option<ClusterLogging>,
    }

    /// The control plane's logs.
    pub struct ClusterLogging {
        /// The logs to turn on. `all` and `"*"` stand for every type.
        pub enable_types: Option<Vec<LogType>>,
        /// Days that CloudWatch keeps the logs. For ever if omitted.
        pub log_retention_in_days: Option<u32>,
    }

    /// IAM roles for the control plane and for pods.
    pub struct ClusterIam {
        /// The IAM path, such as `/platform/`, of every role that eksact creates from now on.
        pub role_path: Option<String>,
        /// The ARN of a permissions boundary for every role that eksact makes, unless its own entry states another.
        pub permissions_boundary: Option<String>,
        /// The ARN, or the name, of an existing role for the control plane. eksact creates one if omitted.
        #[serde(rename = "serviceRoleARN")]
        pub service_role_arn: Option<String>,
        /// The ARN of a permissions boundary for the role that eksact creates.
        pub service_role_permissions_boundary: Option<String>,
        /// Attaches `AmazonEKSVPCResourceController`, which Windows and pod security groups need. Default: `true`.
        pub vpc_resource_controller_policy: Option<bool>,
        /// Registers the cluster's OIDC issuer with IAM, so that service accounts can have roles.
        #[serde(rename = "withOIDC")]
        pub with_oidc: Option<bool>,
        /// Service accounts with IAM roles, through OIDC.
        pub service_accounts: Option<Vec<ServiceAccount>>,
        /// Service accounts with IAM roles, through EKS Pod Identity.
        pub pod_identity_associations: Option<Vec<PodIdentityAssociation>>,
        /// An existing role for Fargate to start pods with. eksact creates one if omitted.
        #[serde(rename = "fargatePodExecutionRoleARN")]
        pub fargate_pod_execution_role_arn: Option<String>,
        /// The ARN of a permissions boundary for the Fargate role that eksact creates.
        pub fargate_pod_execution_role_permissions_boundary: Option<String>,
    }
}

/// The version of the file format.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ApiVersion {
    #[default]
    #[serde(rename = "eksctl.io/v1alpha5")]
    V1Alpha5,
}

/// What the file describes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Kind {
    #[default]
    ClusterConfig,
}

choices! {
    pub enum SupportType {
        Standard = "STANDARD",
        Extended = "EXTENDED",
    }

    pub enum IpFamily {
        Ipv4 = "IPv4",
        Ipv6 = "IPv6",
    }

    /// A control plane log, or one of the two names for all of them. See [`ClusterLogging::enabled`].
    pub enum LogType {
        Api = "api",
        Audit = "audit",
        Authenticator = "authenticator",
        ControllerManager = "controllerManager",
        Scheduler = "scheduler",
        All = "all",
        Wildcard = "*",
    }
}

impl LogType {
    /// The logs that EKS has.
    pub const REAL: [Self; 5] = [Self::Api, Self::Audit, Self::Authenticator, Self::ControllerManager, Self::Scheduler];
}

impl ClusterLogging {
    /// The logs to turn on, with `all` and `*` spelled out.
    pub fn enabled(&self) -> BTreeSet<LogType> {
        let listed = self.enable_types.as_deref().unwrap_or_default();
        let everything = listed.contains(&LogType::All) || listed.contains(&LogType::Wildcard);
        LogType::REAL.into_iter().filter(|log| everything || listed.contains(log)).collect()
    }
}

/// A node group with its kind and its place in the file.
#[derive(Debug, Clone, PartialEq)]
pub struct ListedGroup<'a> {
    pub spec: &'a NodeGroup,
    pub managed: bool,
    pub path: FieldPath,
}

impl ClusterConfig {
    /// Every node group: the managed ones, then the self-managed.
    pub fn groups(&self) -> impl Iterator<Item = ListedGroup<'_>> {
        let lists = [("managedNodeGroups", true, &self.managed_node_groups), ("nodeGroups", false, &self.node_groups)];
        lists.into_iter().flat_map(|(key, managed, list)| {
            let groups = list.iter().flatten().enumerate();
            groups.map(move |(index, spec)| ListedGroup { spec, managed, path: FieldPath::of(key).index(index) })
        })
    }

    /// The entry of `addons` with this name, and its place in the file.
    pub fn addon(&self, name: &str) -> Option<(&Addon, FieldPath)> {
        let (index, addon) = self.addons.iter().flatten().enumerate().find(|(_, addon)| addon.name == name)?;
        Some((addon, FieldPath::of("addons").index(index)))
    }
}
