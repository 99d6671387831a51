//! What the network may want for a file.

use eksact_model::permissions::Wants;
use eksact_model::resources::cluster::LogGroup;
use eksact_model::resources::iam::Role;
use eksact_model::resources::network::{
    Addressing, EgressOnlyGateway, ElasticIp, FlowLog, InternetGateway, NatGateway, Route, RouteTable, SecurityGroup,
    Subnet, TransitAttachment, Vpc, VpcEndpoint, VpnAttachment,
};
use eksact_model::resources::pods::VpcBlock;
use eksact_model::spec::{ClusterConfig, NatMode};

use super::routes;
use crate::resolved::cluster::states_ipv6;

pub(crate) fn may_want(spec: &ClusterConfig, wants: &mut Wants) {
    let vpc = spec.vpc.clone().unwrap_or_default();
    let is_own = !spec.borrows_vpc();
    let is_private = spec.private_cluster.as_ref().is_some_and(|private| private.enabled == Some(true));
    let has_way_out = is_own && !is_private;
    let has_nat = has_way_out && vpc.nat.and_then(|nat| nat.gateway) != Some(NatMode::Disable);
    let has_ipv6_block = states_ipv6(spec) || vpc.auto_allocate_ipv6 == Some(true) || vpc.ipv6_pool.is_some();

    wants.kind_if::<Vpc>(is_own);
    wants.kind_if::<Subnet>(is_own);
    wants.kind_if::<RouteTable>(is_own);
    wants.kind_if::<InternetGateway>(has_way_out);
    wants.kind_if::<Route>(has_way_out);
    wants.kind_if::<ElasticIp>(has_nat);
    wants.kind_if::<NatGateway>(has_nat);

    wants.setting_if(Vpc::IPV6, has_ipv6_block);
    wants.kind_if::<Addressing>(is_own && (has_ipv6_block || vpc.hostname_type.is_some()));
    wants.kind_if::<EgressOnlyGateway>(has_way_out && states_ipv6(spec));

    let has_endpoints = is_private || vpc.endpoints.is_some();
    wants.kind_if::<VpcEndpoint>(has_endpoints);
    wants.kind_if::<SecurityGroup>(has_endpoints);

    wants.kind_if::<VpcBlock>(vpc.secondary_cidrs.is_some() || vpc.extra_pod_cidrs.is_some());
    wants.kind_if::<Subnet>(vpc.extra_pod_cidrs.is_some() || spec.subnets().any(|it| it.subnet.create == Some(true)));
    wants.setting_if(Subnet::IN_LOCAL_ZONES, spec.local_zones.is_some());

    wants.kind_if::<Route>(routes::are_stated(spec));
    wants.setting_if(Route::STATED, routes::are_stated(spec));
    wants.kind_if::<TransitAttachment>(routes::uses_gateway(spec, "tgw-"));
    wants.kind_if::<VpnAttachment>(routes::uses_gateway(spec, "vgw-"));

    wants.kind_if::<FlowLog>(vpc.flow_logs.is_some());
    wants.kind_if::<LogGroup>(vpc.flow_logs.is_some());
    wants.kind_if::<Role>(vpc.flow_logs.is_some());
}
