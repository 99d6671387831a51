//! How a live VPC is laid out.

use eksact_model::Live;
use eksact_model::resources::network::{ListRouteTables, ListSubnets, RouteTable, RouteTarget, Subnet};

use super::{PlacedSubnet, default_route, free_addresses};
use crate::{Observed, Stop};

/// The subnets and route tables of a live VPC.
pub(crate) struct Survey<'a> {
    pub subnets: &'a [Live<Subnet>],
    pub tables: &'a [Live<RouteTable>],
}

impl<'a> Survey<'a> {
    pub fn of(cx: &Observed<'a>, vpc: &str) -> Result<Self, Stop> {
        let subnets = cx.ask(ListSubnets { vpc: vpc.to_owned() });
        let tables = cx.ask(ListRouteTables { vpc: vpc.to_owned() });
        Ok(Self { subnets: subnets?, tables: tables? })
    }

    pub fn place(&self, name: &str, live: &Live<Subnet>) -> PlacedSubnet {
        let table = self.tables.iter().find(|table| match &live.spec.route_table {
            Some(id) => table.id == *id,
            None => table.observed.is_main,
        });
        let route = table.and_then(default_route);
        PlacedSubnet {
            name: name.to_owned(),
            key: None,
            id: live.id.clone(),
            live_id: Some(live.id.clone()),
            owned: false,
            zone: live.spec.zone.clone(),
            cidr: live.spec.cidr,
            public: matches!(route, Some(RouteTarget::InternetGateway(_))),
            public_ips: live.spec.public_ips,
            route_table: table.map(|table| table.id.clone()).unwrap_or_default(),
            has_default_route: route.is_some(),
            free_addresses: free_addresses(Some(live), live.spec.cidr),
        }
    }
}
