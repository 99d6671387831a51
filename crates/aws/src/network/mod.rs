//! The VPC and what is in it. Reads by ID use a filter, which is empty where an ID list would be an error.

mod address;
mod addressing;
mod attachment;
mod contents;
mod egress_only_gateway;
mod endpoint;
mod flow_log;
mod internet_gateway;
mod nat_gateway;
mod route;
mod security_group;
mod subnet;
mod vpc;

use eksact_model::Ports;
use eksact_model::resources::network::{
    Addressing, Admission, EgressOnlyGateway, ElasticIp, FindEndpointService, FlowLog, IngressRule, InternetGateway,
    ListEndpointServices, ListRouteTables, ListSubnets, ListTransitGateways, NatGateway, Route, RouteTable,
    SecurityGroup, Subnet, TransitAttachment, Vpc, VpcEndpoint, VpnAttachment,
};

use crate::Aws;

pub(crate) fn register(aws: &Aws, ports: &mut Ports) {
    ports.add_driver::<Vpc>(aws.clone());
    ports.add_driver::<Subnet>(aws.clone());
    ports.add_driver::<InternetGateway>(aws.clone());
    ports.add_driver::<ElasticIp>(aws.clone());
    ports.add_driver::<NatGateway>(aws.clone());
    ports.add_driver::<RouteTable>(aws.clone());
    ports.add_driver::<Route>(aws.clone());
    ports.add_driver::<SecurityGroup>(aws.clone());
    ports.add_driver::<Admission>(aws.clone());
    ports.add_driver::<Addressing>(aws.clone());
    ports.add_driver::<EgressOnlyGateway>(aws.clone());
    ports.add_driver::<VpcEndpoint>(aws.clone());
    ports.add_driver::<IngressRule>(aws.clone());
    ports.add_driver::<TransitAttachment>(aws.clone());
    ports.add_driver::<VpnAttachment>(aws.clone());
    ports.add_driver::<FlowLog>(aws.clone());
    ports.add_handler::<FindEndpointService>(aws.clone());
    ports.add_handler::<ListSubnets>(aws.clone());
    ports.add_handler::<ListRouteTables>(aws.clone());
    ports.add_handler::<ListTransitGateways>(aws.clone());
    ports.add_handler::<ListEndpointServices>(aws.clone());
}
