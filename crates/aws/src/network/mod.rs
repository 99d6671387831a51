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
    FindEndpointService, ListEndpointServices, ListRouteTables, ListSubnets, ListTransitGateways,
};

use crate::Aws;

pub(crate) fn register(aws: &Aws, ports: &mut Ports) {
    ports.add_handler::<FindEndpointService>(aws.clone());
    ports.add_handler::<ListSubnets>(aws.clone());
    ports.add_handler::<ListRouteTables>(aws.clone());
    ports.add_handler::<ListTransitGateways>(aws.clone());
    ports.add_handler::<ListEndpointServices>(aws.clone());
}
