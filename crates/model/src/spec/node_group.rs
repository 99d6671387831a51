//! An entry of `managedNodeGroups` or `nodeGroups`.

use std::collections::BTreeMap;

use ipnet::IpNet;
use serde_json::Value;

use super::declare::{choices, sections};
use super::{
    AmiFamily, CapacityReservation, CpuCredits, InstanceMarketOptions, InstanceSelector, InstancesDistribution,
    MetricsCollection, NodeIam, NodeRepairConfig, Placement, ScalingProcess, Taint, UpdateConfig, Volume, VolumeType,
    WarmPoolConfig,
};

sections! {
    /// A group of like nodes. The last two blocks of fields belong to one kind of group each.
    pub struct NodeGroup {
        /// The group's name, unique among both kinds of group.
        pub name: String,

        /// The EC2 instance type. Default: `m5.large`.
        pub instance_type: Option<String>,
        /// Chooses instance types by what they offer.
        pub instance_selector: Option<InstanceSelector>,
        /// The number of nodes. Default: 2.
        pub desired_capacity: Option<u32>,
        /// The fewest nodes. Default: `desiredCapacity`.
        pub min_size: Option<u32>,
        /// The most nodes. Default: `desiredCapacity`.
        pub max_size: Option<u32>,

        /// The operating system. Default: `AmazonLinux2023`.
        pub ami_family: Option<AmiFamily>,
        /// The ID of your own image. `auto` and `auto-ssm` mean the official one, as omitting it does.
        pub ami: Option<String>,

        /// Puts the nodes in the private subnets.
        pub private_networking: Option<bool>,
        /// Keeps the nodes to these zones.
        pub availability_zones: Option<Vec<String>>,
        /// Keeps the nodes to these subnets: IDs, or keys of `vpc.subnets`.
        pub subnets: Option<Vec<String>>,
        /// The nodes' security groups.
        pub security_groups: Option<NodeSecurityGroups>,
        /// SSH access to the nodes.
        pub ssh: Option<Ssh>,
        /// The nodes' IAM role.
        pub iam: Option<NodeIam>,

        /// Kubernetes labels of the nodes.
        pub labels: Option<BTreeMap<String, String>>,
        /// Kubernetes taints of the nodes: a list, or a map of `key: "value:Effect"`.
        pub taints: Option<Vec<Taint>>,
        /// The most pods on a node. Derived from the instance type and the CNI's mode if omitted.
        pub max_pods_per_node: Option<u32>,
        /// Kubelet flags and their values, without the leading `--`.
        pub kubelet_extra_args: Option<BTreeMap<String, String>>,
        /// Fields of the kubelet's `KubeletConfiguration`.
        pub kubelet_extra_config: Option<Value>,
        /// Commands run on a node before it joins.
        pub pre_bootstrap_commands: Option<Vec<String>>,
        /// Replaces the step that joins a node to the cluster.
        pub override_bootstrap_command: Option<String>,
        /// Settings for Bottlerocket nodes.
        pub bottlerocket: Option<Bottlerocket>,

        /// The main volume's device.
        pub volume_name: Option<String>,
        /// The main volume's size in GiB. Default: 80.
        pub volume_size: Option<u32>,
        /// The main volume's EBS type. Default: `gp3`.
        pub volume_type: Option<VolumeType>,
        /// The main volume's operations a second, for `gp3`, `io1` and `io2`.
        #[serde(rename = "volumeIOPS")]
        pub volume_iops: Option<u32>,
        /// The main volume's MiB a second, for `gp3`.
        pub volume_throughput: Option<u32>,
        /// Encrypts the main volume, and any other that the image has. Default: `true`.
        pub volume_encrypted: Option<bool>,
        /// The KMS key of those volumes. Default: the account's key for EBS.
        #[serde(rename = "volumeKmsKeyID")]
        pub volume_kms_key_id: Option<String>,
        /// More volumes on every node.
        pub additional_volumes: Option<Vec<Volume>>,
        /// Gives the instances dedicated bandwidth to EBS.
        pub ebs_optimized: Option<bool>,

        /// AWS tags for the group and its instances.
        pub tags: Option<BTreeMap<String, String>>,
        /// Copies labels and taints to the Auto Scaling group's tags, so that Cluster Autoscaler can scale from zero.
        #[serde(rename = "propagateASGTags")]
        pub propagate_asg_tags: Option<bool>,
        /// The instances' `Name` tag.
        pub instance_name: Option<String>,
        /// A prefix for the instances' `Name` tag.
        pub instance_prefix: Option<String>,

        /// Requires a session token for the instance metadata service. Default: `true`.
        #[serde(rename = "disableIMDSv1")]
        pub disable_imds_v1: Option<bool>,
        /// Keeps pods that are not on the host's network from the instance metadata service.
        #[serde(rename = "disablePodIMDS")]
        pub disable_pod_imds: Option<bool>,
        /// Sends EC2's metrics to CloudWatch every minute.
        pub enable_detailed_monitoring: Option<bool>,
        /// Gives the nodes Elastic Fabric Adapters.
        pub efa_enabled: Option<bool>,
        /// Runs the device plugins that offer the group's GPUs, Neuron devices and EFA to pods. Default: `true` for a new group.
        pub install_device_plugins: Option<bool>,
        /// The nodes' placement group.
        pub placement: Option<Placement>,
        /// Starts the nodes in reserved capacity.
        pub capacity_reservation: Option<CapacityReservation>,
        /// Starts the nodes in a Capacity Block.
        pub instance_market_options: Option<InstanceMarketOptions>,
        /// Auto Scaling processes to suspend.
        pub asg_suspend_processes: Option<Vec<ScalingProcess>>,
        /// How many nodes a change may take down, or add, at once.
        pub update_config: Option<UpdateConfig>,
        /// For a managed group: instances that have booted already, so that it grows faster.
        pub warm_pool_config: Option<WarmPoolConfig>,

        // Managed groups only.
        /// Several instance types, in place of `instanceType`.
        pub instance_types: Option<Vec<String>>,
        /// Uses Spot Instances.
        pub spot: Option<bool>,
        /// The release of the official image, such as `1.34.1-20251108`. With `latest`, each new one rolls the group.
        pub release_version: Option<String>,
        /// Your own launch template, in place of the one that eksact creates.
        pub launch_template: Option<LaunchTemplateRef>,
        /// Lets EKS repair unhealthy nodes.
        pub node_repair_config: Option<NodeRepairConfig>,

        // Self-managed groups only.
        /// Puts the nodes in these of the cluster's `localZones`.
        pub local_zones: Option<Vec<String>>,
        /// A mix of instance types, and of On-Demand and Spot.
        pub instances_distribution: Option<InstancesDistribution>,
        /// Auto Scaling metrics to send to CloudWatch.
        pub asg_metrics_collection: Option<Vec<MetricsCollection>>,
        /// Classic Load Balancers that the nodes register with.
        pub classic_load_balancer_names: Option<Vec<String>>,
        /// Target groups that the nodes register with.
        #[serde(rename = "targetGroupARNs")]
        pub target_group_arns: Option<Vec<String>>,
        /// The address of the DNS server that pods use. Derived from the Service range if omitted.
        #[serde(rename = "clusterDNS")]
        pub cluster_dns: Option<String>,
        /// The container runtime.
        pub container_runtime: Option<ContainerRuntime>,
        /// Whether burstable instances may spend more CPU credits than they have.
        pub cpu_credits: Option<CpuCredits>,
        /// Turns on Nitro Enclaves.
        pub enclave_enabled: Option<bool>,
        /// Seconds after which Auto Scaling replaces a node: at least 86400, or 0 for never.
        pub max_instance_lifetime: Option<u32>,
    }

    /// The nodes' security groups.
    pub struct NodeSecurityGroups {
        /// Existing groups to attach as well.
        #[serde(rename = "attachIDs")]
        pub attach_ids: Option<Vec<String>>,
        /// Attaches the group that all the cluster's nodes share. Default: `true`.
        pub with_shared: Option<bool>,
        /// Attaches a group of this node group's own, where it needs one. Default: `true`.
        pub with_local: Option<bool>,
    }

    /// SSH access to the nodes.
    pub struct Ssh {
        /// Opens port 22 to the VPC. With no key given, `~/.ssh/id_rsa.pub` is used.
        pub allow: Option<bool>,
        /// A public key, as text.
        pub public_key: Option<String>,
        /// The name of an existing EC2 key pair.
        pub public_key_name: Option<String>,
        /// A file that holds a public key.
        pub public_key_path: Option<String>,
        /// More ranges that port 22 is open to.
        #[serde(rename = "sourceCIDRs")]
        #[schemars(with = "Option<Vec<super::vpc::AnyCidrText>>")]
        pub source_cidrs: Option<Vec<IpNet>>,
        /// Opens port 22 to these security groups, in place of the VPC.
        pub source_security_group_ids: Option<Vec<String>>,
        /// Lets Session Manager reach the nodes.
        pub enable_ssm: Option<bool>,
    }

    /// Settings for Bottlerocket nodes.
    pub struct Bottlerocket {
        /// Runs the admin container.
        pub enable_admin_container: Option<bool>,
        /// What goes under `settings` in Bottlerocket's user data.
        pub settings: Option<Value>,
    }

    /// Your own launch template.
    pub struct LaunchTemplateRef {
        /// The template's ID.
        pub id: String,
        /// The version's number. The template's default version if omitted.
        pub version: Option<String>,
    }
}

choices! {
    pub enum ContainerRuntime {
        Containerd = "containerd",
    }
}

impl NodeGroup {
    /// The user's own image, if `ami` names one.
    pub fn custom_ami(&self) -> Option<&str> {
        self.ami.as_deref().filter(|ami| !matches!(*ami, "auto" | "auto-ssm"))
    }
}

impl NodeGroup {
    /// `releaseVersion: latest`, under which the group moves to each new release.
    pub fn follows_releases(&self) -> bool {
        self.release_version.as_deref() == Some("latest")
    }

    /// The one release that the group is pinned to.
    pub fn named_release(&self) -> Option<&str> {
        self.release_version.as_deref().filter(|_| !self.follows_releases())
    }
}
