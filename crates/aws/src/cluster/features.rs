//! The control plane's optional settings, as EKS reports and takes them.

use std::collections::BTreeSet;

use aws_sdk_eks::operation::create_cluster::builders::CreateClusterFluentBuilder;
use aws_sdk_eks::types::{
    self, BlockStorage, ComputeConfigRequest, ControlPlaneScalingConfig, ElasticLoadBalancing, EncryptionConfig,
    HorizontalPodAutoscalerControllerConfigRequest, KubeApiServerConfigRequest, KubeControllerManagerConfigRequest,
    KubeSchedulerConfigRequest, KubernetesNetworkConfigRequest, NodeResourcesFitConfig, Provider,
    RemoteNetworkConfigRequest, RemoteNodeNetwork, RemotePodNetwork, ResourceWeight, ScoringStrategy,
    ServiceNodePortRange, StorageConfigRequest, VpcConfigRequest, ZonalShiftConfigRequest,
};
use eksact_model::resources::cluster::{AutoMode, Cluster, FeatureEdit, Features, RemoteNetworks};
use eksact_model::{Call, Fault, Live, Started};
use ipnet::Ipv4Net;

use super::started;
use crate::Aws;
use crate::fault::Called;

/// What EKS leaves out of its reply is at its default.
pub(super) fn read(cluster: &types::Cluster) -> Features {
    let ports = cluster.kube_api_server_config().and_then(|server| server.service_node_port_range());
    let scoring =
        cluster.kube_scheduler_config().and_then(|scheduler| scheduler.node_resources_fit()?.scoring_strategy());
    let weight = |resource: &ResourceWeight| Some((resource.name.clone()?, resource.weight.unwrap_or(1)));
    let autoscaler = cluster
        .kube_controller_manager_config()
        .and_then(|manager| manager.horizontal_pod_autoscaler_controller_config());
    let egress = cluster.resources_vpc_config().and_then(|vpc| vpc.control_plane_egress_mode());
    Features {
        secrets_key: cluster.encryption_config().iter().find_map(|config| config.provider()?.key_arn.clone()),
        auto_mode: cluster.compute_config().map(|compute| AutoMode {
            enabled: compute.enabled == Some(true),
            node_pools: compute.node_pools().iter().cloned().collect(),
            node_role: compute.node_role_arn.clone(),
        }),
        zonal_shift: Some(cluster.zonal_shift_config().and_then(|shift| shift.enabled) == Some(true)),
        tier: Some(
            cluster
                .control_plane_scaling_config()
                .and_then(|scaling| scaling.tier())
                .map_or("standard", |tier| tier.as_str())
                .into(),
        ),
        egress_mode: Some(egress.map_or("AWS_MANAGED", |mode| mode.as_str()).into()),
        event_ttl: cluster.kube_api_server_config().and_then(|server| server.event_ttl.clone()),
        min_node_port: ports.map(|ports| ports.min_port),
        max_node_port: ports.map(|ports| ports.max_port),
        autoscaler_sync_period: autoscaler.and_then(|config| config.horizontal_pod_autoscaler_sync_period.clone()),
        scoring_strategy: scoring.and_then(|scoring| Some(scoring.r#type()?.as_str().to_owned())),
        scoring_weights: scoring.map(|scoring| scoring.resources().iter().filter_map(weight).collect()),
        remote_networks: cluster.remote_network_config().map(|remote| RemoteNetworks {
            nodes: ranges(remote.remote_node_networks().iter().flat_map(RemoteNodeNetwork::cidrs)),
            pods: ranges(remote.remote_pod_networks().iter().flat_map(RemotePodNetwork::cidrs)),
        }),
    }
}

fn ranges<'a>(texts: impl Iterator<Item = &'a String>) -> BTreeSet<Ipv4Net> {
    texts.filter_map(|text| text.parse().ok()).collect()
}

/// An empty list takes a network away (eks:RemoteNetworkConfigRequest).
fn remote_networks(wanted: &RemoteNetworks) -> RemoteNetworkConfigRequest {
    let texts =
        |ranges: &BTreeSet<Ipv4Net>| (!ranges.is_empty()).then(|| ranges.iter().map(ToString::to_string).collect());
    let nodes = texts(&wanted.nodes).map(|cidrs| RemoteNodeNetwork::builder().set_cidrs(Some(cidrs)).build());
    let pods = texts(&wanted.pods).map(|cidrs| RemotePodNetwork::builder().set_cidrs(Some(cidrs)).build());
    RemoteNetworkConfigRequest::builder()
        .set_remote_node_networks(Some(Vec::from_iter(nodes)))
        .set_remote_pod_networks(Some(Vec::from_iter(pods)))
        .build()
}

fn encryption(wanted: &Features) -> Option<Vec<EncryptionConfig>> {
    let provider = Provider::builder().key_arn(wanted.secrets_key.as_ref()?).build();
    // Deprecated, but still taken, and older regions may need it (eks:EncryptionConfig).
    #[allow(deprecated)]
    Some(vec![EncryptionConfig::builder().resources("secrets").provider(provider).build()])
}

// Auto Mode's compute, storage and load balancing go on and off together (EKS User Guide, "Enable EKS Auto Mode").

fn compute(wanted: &Features) -> Option<ComputeConfigRequest> {
    let AutoMode { enabled, node_pools, node_role } = wanted.auto_mode.as_ref()?;
    let pools = enabled.then(|| node_pools.iter().cloned().collect());
    Some(
        ComputeConfigRequest::builder()
            .enabled(*enabled)
            .set_node_pools(pools)
            .set_node_role_arn(node_role.clone())
            .build(),
    )
}

fn storage(wanted: &Features) -> Option<StorageConfigRequest> {
    let block = BlockStorage::builder().enabled(wanted.auto_mode.as_ref()?.enabled).build();
    Some(StorageConfigRequest::builder().block_storage(block).build())
}

pub(super) fn load_balancing(wanted: &Features) -> Option<ElasticLoadBalancing> {
    Some(ElasticLoadBalancing::builder().enabled(wanted.auto_mode.as_ref()?.enabled).build())
}

fn zonal_shift(wanted: &Features) -> Option<ZonalShiftConfigRequest> {
    Some(ZonalShiftConfigRequest::builder().enabled(wanted.zonal_shift?).build())
}

fn tier(wanted: &Features) -> Option<ControlPlaneScalingConfig> {
    Some(ControlPlaneScalingConfig::builder().tier(wanted.tier.as_deref()?.into()).build())
}

/// What the file leaves out is sent as it is, since the API does not say what becomes of an omitted member.
fn api_server(wanted: &Features, is: &Features) -> Option<KubeApiServerConfigRequest> {
    let (min, max) = (wanted.min_node_port.or(is.min_node_port), wanted.max_node_port.or(is.max_node_port));
    // Kubernetes' defaults.
    let range = min
        .or(max)
        .map(|_| ServiceNodePortRange::builder().min_port(min.unwrap_or(30000)).max_port(max.unwrap_or(32767)).build());
    let ttl = wanted.event_ttl.clone().or_else(|| is.event_ttl.clone());
    (ttl.is_some() || range.is_some())
        .then(|| KubeApiServerConfigRequest::builder().set_event_ttl(ttl).set_service_node_port_range(range).build())
}

fn controller_manager(wanted: &Features) -> Option<KubeControllerManagerConfigRequest> {
    let autoscaler = HorizontalPodAutoscalerControllerConfigRequest::builder();
    let autoscaler = autoscaler.horizontal_pod_autoscaler_sync_period(wanted.autoscaler_sync_period.as_ref()?).build();
    Some(KubeControllerManagerConfigRequest::builder().horizontal_pod_autoscaler_controller_config(autoscaler).build())
}

fn scheduler(wanted: &Features, is: &Features) -> Option<KubeSchedulerConfigRequest> {
    let strategy = wanted.scoring_strategy.as_deref().or(is.scoring_strategy.as_deref());
    let weights = wanted.scoring_weights.as_ref().or(is.scoring_weights.as_ref()).filter(|weights| !weights.is_empty());
    let weights = weights.map(|weights| {
        weights.iter().map(|(name, weight)| ResourceWeight::builder().name(name).weight(*weight).build()).collect()
    });
    (strategy.is_some() || weights.is_some()).then(|| {
        let scoring = ScoringStrategy::builder().set_type(strategy.map(Into::into)).set_resources(weights).build();
        KubeSchedulerConfigRequest::builder()
            .node_resources_fit(NodeResourcesFitConfig::builder().scoring_strategy(scoring).build())
            .build()
    })
}

pub(super) fn on_create(request: CreateClusterFluentBuilder, wanted: &Features) -> CreateClusterFluentBuilder {
    let unset = Features::default();
    request
        .set_encryption_config(encryption(wanted))
        .set_remote_network_config(
            wanted.remote_networks.as_ref().filter(|it| !it.nodes.is_empty()).map(remote_networks),
        )
        .set_compute_config(compute(wanted))
        .set_storage_config(storage(wanted))
        .set_zonal_shift_config(zonal_shift(wanted))
        .set_control_plane_scaling_config(tier(wanted))
        .set_kube_api_server_config(api_server(wanted, &unset))
        .set_kube_controller_manager_config(controller_manager(wanted))
        .set_kube_scheduler_config(scheduler(wanted, &unset))
}

impl Aws {
    pub(super) async fn edit_feature(
        &self,
        call: &Call,
        live: &Live<Cluster>,
        wanted: &Features,
        edit: FeatureEdit,
    ) -> Result<Started, Fault> {
        const CONFIGURE: &str = "eks:UpdateClusterConfig";
        const ENCRYPT: &str = "eks:AssociateEncryptionConfig";
        let (request, is) =
            (self.eks().update_cluster_config().name(&live.id).client_request_token(&call.token), &live.spec.features);
        let request = match edit {
            FeatureEdit::SecretsKey => {
                let request =
                    self.eks().associate_encryption_config().cluster_name(&live.id).client_request_token(&call.token);
                return started(
                    request.set_encryption_config(encryption(wanted)).send().await.called(ENCRYPT)?.update,
                    ENCRYPT,
                );
            }
            FeatureEdit::AutoMode => {
                let network =
                    KubernetesNetworkConfigRequest::builder().set_elastic_load_balancing(load_balancing(wanted));
                request
                    .set_compute_config(compute(wanted))
                    .set_storage_config(storage(wanted))
                    .kubernetes_network_config(network.build())
            }
            FeatureEdit::EgressMode => {
                let mode = wanted.egress_mode.as_deref().map(Into::into);
                request.resources_vpc_config(VpcConfigRequest::builder().set_control_plane_egress_mode(mode).build())
            }
            FeatureEdit::ZonalShift => request.set_zonal_shift_config(zonal_shift(wanted)),
            FeatureEdit::RemoteNetworks => {
                request.set_remote_network_config(wanted.remote_networks.as_ref().map(remote_networks))
            }
            FeatureEdit::Tier => request.set_control_plane_scaling_config(tier(wanted)),
            FeatureEdit::ApiServer => request.set_kube_api_server_config(api_server(wanted, is)),
            FeatureEdit::ControllerManager => request.set_kube_controller_manager_config(controller_manager(wanted)),
            FeatureEdit::Scheduler => request.set_kube_scheduler_config(scheduler(wanted, is)),
        };
        started(request.send().await.called(CONFIGURE)?.update, CONFIGURE)
    }
}
