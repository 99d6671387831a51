//! What a group's entry says that its nodes are launched with. An inherited generation is compared with that.

mod compare;

use std::collections::BTreeMap;

use eksact_model::spec::{
    AmiFamily, Bottlerocket, CapacityReservation, CpuCredits, InstanceMarketOptions, LaunchTemplateRef, NodeGroup,
    NodeIam, NodeSecurityGroups, Placement, Ssh, Taint, Volume, VolumeType,
};
use serde_json::{Value, json};

pub(super) use compare::compare;

/// An entry's fields, by how much of them a live group shows.
///
/// It is made and read with no `..`, so a new field of a group does not compile until it is compared or set aside.
struct LaunchSettings {
    ami_family: Option<AmiFamily>,
    ami: Option<String>,
    release_version: Option<String>,
    volume_name: Option<String>,
    labels: Option<BTreeMap<String, String>>,
    taints: Option<Vec<Taint>>,
    in_template: InTemplate,
    one_way: OneWay,
}

/// Those that a launch template shows in full.
struct InTemplate {
    volume_size: Option<u32>,
    volume_type: Option<VolumeType>,
    volume_iops: Option<u32>,
    volume_throughput: Option<u32>,
    volume_encrypted: Option<bool>,
    volume_kms_key_id: Option<String>,
    additional_volumes: Option<Vec<Volume>>,
    disable_imds_v1: Option<bool>,
    disable_pod_imds: Option<bool>,
    enable_detailed_monitoring: Option<bool>,
    efa_enabled: Option<bool>,
    capacity_reservation: Option<CapacityReservation>,
    instance_market_options: Option<InstanceMarketOptions>,
    cpu_credits: Option<CpuCredits>,
    enclave_enabled: Option<bool>,
    ebs_optimized: Option<bool>,
    placement: Option<Placement>,
}

/// Those of which the live group shows at most that what is stated is there. Only their [`digest`] shows a removal.
struct OneWay {
    bottlerocket: Option<Bottlerocket>,
    cluster_dns: Option<String>,
    iam: Option<NodeIam>,
    instance_name: Option<String>,
    instance_prefix: Option<String>,
    kubelet_extra_args: Option<BTreeMap<String, String>>,
    kubelet_extra_config: Option<Value>,
    launch_template: Option<LaunchTemplateRef>,
    max_pods_per_node: Option<u32>,
    override_bootstrap_command: Option<String>,
    pre_bootstrap_commands: Option<Vec<String>>,
    security_groups: Option<NodeSecurityGroups>,
    ssh: Option<Ssh>,
}

impl From<NodeGroup> for LaunchSettings {
    fn from(entry: NodeGroup) -> Self {
        let NodeGroup {
            ami_family,
            ami,
            release_version,
            volume_name,
            labels,
            taints,
            volume_size,
            volume_type,
            volume_iops,
            volume_throughput,
            volume_encrypted,
            volume_kms_key_id,
            additional_volumes,
            disable_imds_v1,
            disable_pod_imds,
            enable_detailed_monitoring,
            efa_enabled,
            capacity_reservation,
            instance_market_options,
            cpu_credits,
            enclave_enabled,
            ebs_optimized,
            placement,
            bottlerocket,
            cluster_dns,
            iam,
            instance_name,
            instance_prefix,
            kubelet_extra_args,
            kubelet_extra_config,
            launch_template,
            max_pods_per_node,
            override_bootstrap_command,
            pre_bootstrap_commands,
            security_groups,
            ssh,
            // These come to a list of instance types, which is compared.
            instance_type: _,
            instance_types: _,
            instance_selector: _,
            // This is of the cluster, not of a node.
            install_device_plugins: _,
            // These are of the group itself, whose kind's `diff` compares them.
            name: _,
            desired_capacity: _,
            min_size: _,
            max_size: _,
            private_networking: _,
            availability_zones: _,
            local_zones: _,
            subnets: _,
            tags: _,
            propagate_asg_tags: _,
            asg_suspend_processes: _,
            update_config: _,
            warm_pool_config: _,
            spot: _,
            node_repair_config: _,
            instances_distribution: _,
            asg_metrics_collection: _,
            classic_load_balancer_names: _,
            target_group_arns: _,
            max_instance_lifetime: _,
            // It has only one value.
            container_runtime: _,
        } = entry;
        let in_template = InTemplate {
            volume_size,
            volume_type,
            volume_iops,
            volume_throughput,
            volume_encrypted,
            volume_kms_key_id,
            additional_volumes,
            disable_imds_v1,
            disable_pod_imds,
            enable_detailed_monitoring,
            efa_enabled,
            capacity_reservation,
            instance_market_options,
            cpu_credits,
            enclave_enabled,
            ebs_optimized,
            placement,
        };
        let one_way = OneWay {
            bottlerocket,
            cluster_dns,
            iam,
            instance_name,
            instance_prefix,
            kubelet_extra_args,
            kubelet_extra_config,
            launch_template,
            max_pods_per_node,
            override_bootstrap_command,
            pre_bootstrap_commands,
            security_groups,
            ssh,
        };
        Self { ami_family, ami, release_version, volume_name, labels, taints, in_template, one_way }
    }
}

/// Of the entry's `OneWay` fields. It is kept in a tag, and another value replaces the group. So the same entry must
/// give the same text in every release: put a new field at the end, and only if it is stated.
pub fn digest(entry: &NodeGroup) -> String {
    let OneWay {
        bottlerocket,
        cluster_dns,
        iam,
        instance_name,
        instance_prefix,
        kubelet_extra_args,
        kubelet_extra_config,
        launch_template,
        max_pods_per_node,
        override_bootstrap_command,
        pre_bootstrap_commands,
        security_groups,
        ssh,
    } = LaunchSettings::from(entry.clone()).one_way;
    // EKS rolls a group to another version of its template.
    let launch_template = launch_template.map(|template| LaunchTemplateRef { version: None, ..template });
    let values = json!([
        bottlerocket,
        cluster_dns,
        iam,
        instance_name,
        instance_prefix,
        kubelet_extra_args,
        kubelet_extra_config,
        launch_template,
        max_pods_per_node,
        override_bootstrap_command,
        pre_bootstrap_commands,
        security_groups,
        ssh,
    ]);
    eksact_model::digest(&values.to_string(), 12)
}
