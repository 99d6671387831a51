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
