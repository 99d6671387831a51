//! The VPC and what is in it.

mod gateway;
mod route;
mod security_group;
mod subnet;
mod vpc;

pub use gateway::{ElasticIp, InternetGateway, InternetGatewayEdit, NatGateway};
pub use route::{ListEndpointServices, ListRouteTables, Route, RouteEntry, RouteTable, RouteTarget, Routes};
pub use security_group::{Peer, SecurityGroup, SecurityGroupEdit, TrafficRule};
pub use subnet::{ListSubnets, Subnet, SubnetEdit, SubnetUsage};
pub use vpc::{Vpc, VpcBlocks, VpcEdit};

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
];
