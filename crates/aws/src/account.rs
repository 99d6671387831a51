use async_trait::async_trait;
use eksact_model::account::{Caller, ListZones, WhoAmI, Zone};
use eksact_model::{Fault, Handler, Ports, Scope};

use crate::Aws;
use crate::fault::{Called, required};
use crate::tagging::filter;

pub(crate) fn register(aws: &Aws, ports: &mut Ports) {
    ports.add_handler::<WhoAmI>(aws.clone());
    ports.add_handler::<ListZones>(aws.clone());
}

#[async_trait]
impl Handler<WhoAmI> for Aws {
    async fn handle(&self, _: &Scope, _: &WhoAmI) -> Result<Caller, Fault> {
        const ACTION: &str = "sts:GetCallerIdentity";
        let reply = self.sts().get_caller_identity().send().await.called(ACTION)?;
        Ok(Caller { account: required(reply.account, ACTION, "Account")?, arn: required(reply.arn, ACTION, "Arn")? })
    }
}

#[async_trait]
impl Handler<ListZones> for Aws {
    async fn handle(&self, _: &Scope, _: &ListZones) -> Result<Vec<Zone>, Fault> {
        // Not filtered by state: a zone that is impaired today is still the cluster's.
        let request = self.ec2().describe_availability_zones().filters(filter("zone-type", "availability-zone"));
        let zones =
            request.send().await.called("ec2:DescribeAvailabilityZones")?.availability_zones.unwrap_or_default();
        Ok(zones.into_iter().filter_map(|zone| Some(Zone { name: zone.zone_name?, id: zone.zone_id? })).collect())
    }
}
