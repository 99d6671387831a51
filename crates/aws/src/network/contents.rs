//! Everything in a VPC, whoever made it.

use async_trait::async_trait;
use eksact_model::adoption::{ListVpcContents, VpcContents};
use eksact_model::resources::network::{ElasticIp, ListRouteTables, ListSubnets};
use eksact_model::{AnyLive, Driver, Fault, Handler, Live, Resource, Scope, Status};
use futures::future::try_join_all;

use crate::Aws;
use crate::fault::Called;
use crate::tagging::filter;

fn erased<R: Resource>(lives: impl IntoIterator<Item = Live<R>>) -> impl Iterator<Item = AnyLive> {
    lives.into_iter().map(AnyLive::from)
}

#[async_trait]
impl Handler<ListVpcContents> for Aws {
    async fn handle(&self, scope: &Scope, request: &ListVpcContents) -> Result<VpcContents, Fault> {
        let vpc = &request.vpc;
        let inside = || filter("vpc-id", vpc);
        let (subnets, tables) = (ListSubnets { vpc: vpc.clone() }, ListRouteTables { vpc: vpc.clone() });
        let (described, subnets, tables, gateways, mut nats, egress, endpoints, groups) = futures::try_join!(
            async { self.ec2().describe_vpcs().filters(inside()).send().await.called("ec2:DescribeVpcs") },
            self.handle(scope, &subnets),
            self.handle(scope, &tables),
            self.internet_gateways(filter("attachment.vpc-id", vpc)),
            self.nat_gateways(inside()),
            self.egress_only_gateways(None),
            self.vpc_endpoints(inside()),
            self.security_groups(inside()),
        )?;
        nats.retain(|nat| !matches!(nat.status, Status::Failed(_) | Status::Deleting));
        let addresses = nats.iter().map(|nat| Driver::<ElasticIp>::get(self, scope, &nat.spec.address));
        let addresses = try_join_all(addresses).await?.into_iter().flatten();
        let parts = erased(subnets)
            .chain(erased(tables))
            .chain(erased(gateways))
            .chain(erased(nats))
            .chain(erased(addresses))
            .chain(erased(egress.into_iter().filter(|gateway| gateway.spec.vpc == *vpc)))
            .chain(erased(endpoints))
            .chain(erased(groups));
        let described = described.vpcs().first();
        Ok(VpcContents {
            is_default: described.is_some_and(|vpc| vpc.is_default == Some(true)),
            owner: described.and_then(|vpc| vpc.owner_id.clone()),
            parts: parts.collect(),
        })
    }
}
