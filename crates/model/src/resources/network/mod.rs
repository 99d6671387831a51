//! The VPC and what is in it.

mod attachment;
mod endpoint;
mod flow_log;
mod gateway;
mod route;
mod security_group;
mod subnet;
mod vpc;

pub use attachment::{ListTransitGateways, TransitAttachment, TransitAttachmentEdit, VpnAttachment};
pub use endpoint::{EndpointEdit, EndpointService, FindEndpointService, ListEndpointServices, VpcEndpoint};
pub use flow_log::FlowLog;
pub use gateway::{EgressOnlyGateway, ElasticIp, InternetGateway, InternetGatewayEdit, NatGateway};
pub use route::{ListRouteTables, Route, RouteEntry, RouteTable, RouteTarget, Routes};
pub use security_group::{
    Admission, IngressRule, Peer, SecurityGroup, SecurityGroupEdit, SecurityGroupFacts, TrafficRule,
};
pub use subnet::{Addressing, AddressingEdit, ListSubnets, Subnet, SubnetEdit, SubnetUsage};
pub use vpc::{Ipv6Source, Vpc, VpcBlocks, VpcEdit};

use crate::{AnyKind, kind_of};

pub const KINDS: &[&dyn AnyKind] = &[
    kind_of::<Vpc>(),
    kind_of::<Subnet>(),
    kind_of::<InternetGateway>(),
    kind_of::<ElasticIp>(),
    kind_of::<NatGateway>(),
    kind_of::<RouteTable>(),
    kind_of::<Route>(),
    kind_of::<SecurityGroup>(),
    kind_of::<Admission>(),
    kind_of::<Addressing>(),
    kind_of::<EgressOnlyGateway>(),
    kind_of::<VpcEndpoint>(),
    kind_of::<IngressRule>(),
    kind_of::<TransitAttachment>(),
    kind_of::<VpnAttachment>(),
    kind_of::<FlowLog>(),
];
