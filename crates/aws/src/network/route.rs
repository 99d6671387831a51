use async_trait::async_trait;
use aws_sdk_ec2::types::{self, Filter, ResourceType, RouteState};
use eksact_model::resources::network::{ListRouteTables, Route, RouteEntry, RouteTable, RouteTarget, Routes};
use eksact_model::{Call, Driver, Fault, Handler, Live, Resource, Scope, Started, Status, TagEdit, Tags};

use crate::Aws;
use crate::fault::{Called, required};
use crate::tagging::{filter, from_ec2, of_cluster, on_create};

impl Aws {
    pub(super) async fn route_tables(&self, filter: Filter) -> Result<Vec<types::RouteTable>, Fault> {
        let pages = self.ec2().describe_route_tables().filters(filter).into_paginator();
        pages.items().send().try_collect().await.called("ec2:DescribeRouteTables")
    }

    /// The listings of tables, routes and subnets all start from these.
    pub(super) async fn cluster_route_tables(&self, scope: &Scope) -> Result<Vec<types::RouteTable>, Fault> {
        let (aws, ours) = (self.clone(), of_cluster(scope));
        self.sharing().route_tables.read(&scope.cluster, async move { aws.route_tables(ours).await }).await
    }

    async fn live_tables(&self, filter: Filter) -> Result<Vec<Live<RouteTable>>, Fault> {
        Ok(self.route_tables(filter).await?.iter().filter_map(read_table).collect())
    }
}

fn read_table(table: &types::RouteTable) -> Option<Live<RouteTable>> {
    let tags = from_ec2(table.tags());
    let entries = table.routes().iter().filter_map(read_entry).collect();
    let is_main = table.associations().iter().any(|association| association.main == Some(true));
    let spec = RouteTable { vpc: table.vpc_id.clone()?, tags: tags.clone() };
    Some(Live {
        id: table.route_table_id.clone()?,
        spec,
        observed: Routes { entries, is_main },
        tags,
        status: Status::Ready,
    })
}

fn read_entry(route: &types::Route) -> Option<RouteEntry> {
    let destination = route
        .destination_cidr_block()
        .or(route.destination_ipv6_cidr_block())
        .or(route.destination_prefix_list_id())?
        .to_owned();
    let target = match (route.nat_gateway_id(), route.gateway_id()) {
        _ if route.egress_only_internet_gateway_id.is_some() => {
            RouteTarget::EgressOnlyGateway(route.egress_only_internet_gateway_id.clone()?)
        }
        (Some(nat), _) => RouteTarget::NatGateway(nat.to_owned()),
        (_, Some(gateway)) if gateway.starts_with("igw-") => RouteTarget::InternetGateway(gateway.to_owned()),
        (_, gateway) => {
            let others = [
                gateway,
                route.transit_gateway_id(),
                route.network_interface_id(),
                route.vpc_peering_connection_id(),
                route.core_network_arn(),
            ];
            RouteTarget::Other(others.into_iter().flatten().next().unwrap_or("another target").to_owned())
        }
    };
    Some(RouteEntry { destination, target, blackhole: route.state() == Some(&RouteState::Blackhole) })
}

fn routes_of(table: Live<RouteTable>) -> impl Iterator<Item = Live<Route>> {
    table.observed.entries.into_iter().filter_map(move |entry| {
        let spec = Route { table: table.id.clone(), destination: entry.destination, target: entry.target };
        Some(Live { id: spec.natural_id()?, spec, observed: (), tags: Tags::new(), status: Status::Ready })
    })
}

/// The destination as `(DestinationCidrBlock, DestinationIpv6CidrBlock)`.
fn destination(route: &Route) -> (Option<String>, Option<String>) {
    let cidr = Some(route.destination.clone());
    if route.destination.contains(':') { (None, cidr) } else { (cidr, None) }
}

/// Fills in a CreateRoute or a ReplaceRoute, which have the same members and no common type.
macro_rules! describe_route {
    ($request:expr, $route:expr) => {{
        let (v4, v6) = destination($route);
        let request = $request.route_table_id(&$route.table);
        let request = request.set_destination_cidr_block(v4).set_destination_ipv6_cidr_block(v6);
        match &$route.target {
            RouteTarget::NatGateway(id) => request.nat_gateway_id(id),
            RouteTarget::EgressOnlyGateway(id) => request.egress_only_internet_gateway_id(id),
            RouteTarget::Other(id) if id.starts_with("tgw-") => request.transit_gateway_id(id),
            RouteTarget::Other(id) if id.starts_with("pcx-") => request.vpc_peering_connection_id(id),
            RouteTarget::Other(id) if id.starts_with("eni-") => request.network_interface_id(id),
            RouteTarget::InternetGateway(id) | RouteTarget::Other(id) => request.gateway_id(id),
        }
    }};
}

#[async_trait]
impl Driver<RouteTable> for Aws {
    async fn list(&self, scope: &Scope) -> Result<Vec<Live<RouteTable>>, Fault> {
        Ok(self.cluster_route_tables(scope).await?.iter().filter_map(read_table).collect())
    }

    async fn get(&self, _: &Scope, id: &str) -> Result<Option<Live<RouteTable>>, Fault> {
        Ok(self.live_tables(filter("route-table-id", id)).await?.pop())
    }

    async fn create(&self, call: &Call, wanted: &RouteTable) -> Result<String, Fault> {
        const ACTION: &str = "ec2:CreateRouteTable";
        let request = self.ec2().create_route_table().vpc_id(&wanted.vpc).client_token(&call.token);
        let reply = request
            .set_tag_specifications(on_create(ResourceType::RouteTable, call, &wanted.tags))
            .send()
            .await
            .called(ACTION)?;
        required(reply.route_table.and_then(|table| table.route_table_id), ACTION, "RouteTableId")
    }

    async fn edit(&self, _: &Call, live: &Live<RouteTable>, _: &RouteTable, tags: &TagEdit) -> Result<Started, Fault> {
        self.edit_ec2_tags(&live.id, tags).await
    }

    async fn delete(&self, _: &Scope, live: &Live<RouteTable>) -> Result<(), Fault> {
        self.ec2().delete_route_table().route_table_id(&live.id).send().await.called("ec2:DeleteRouteTable").map(drop)
    }
}

#[async_trait]
impl Driver<Route> for Aws {
    async fn list(&self, scope: &Scope) -> Result<Vec<Live<Route>>, Fault> {
        Ok(Driver::<RouteTable>::list(self, scope).await?.into_iter().flat_map(routes_of).collect())
    }

    async fn get(&self, _: &Scope, id: &str) -> Result<Option<Live<Route>>, Fault> {
        let table = id.split(' ').next().unwrap_or(id);
        Ok(self
            .live_tables(filter("route-table-id", table))
            .await?
            .into_iter()
            .flat_map(routes_of)
            .find(|route| route.id == id))
    }

    async fn create(&self, _: &Call, wanted: &Route) -> Result<String, Fault> {
        describe_route!(self.ec2().create_route(), wanted).send().await.called("ec2:CreateRoute")?;
        Ok(wanted.natural_id().unwrap_or_default())
    }

    async fn edit(&self, _: &Call, _: &Live<Route>, wanted: &Route, (): &()) -> Result<Started, Fault> {
        describe_route!(self.ec2().replace_route(), wanted)
            .send()
            .await
            .called("ec2:ReplaceRoute")
            .map(|_| Started::Done)
    }

    async fn delete(&self, _: &Scope, live: &Live<Route>) -> Result<(), Fault> {
        let (v4, v6) = destination(&live.spec);
        let request = self
            .ec2()
            .delete_route()
            .route_table_id(&live.spec.table)
            .set_destination_cidr_block(v4)
            .set_destination_ipv6_cidr_block(v6);
        request.send().await.called("ec2:DeleteRoute").map(drop)
    }
}

#[async_trait]
impl Handler<ListRouteTables> for Aws {
    async fn handle(&self, _: &Scope, request: &ListRouteTables) -> Result<Vec<Live<RouteTable>>, Fault> {
        self.live_tables(filter("vpc-id", &request.vpc)).await
    }
}
