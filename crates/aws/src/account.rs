use async_trait::async_trait;
use aws_sdk_ec2::types::{AvailabilityZone, AvailabilityZoneOptInStatus};
use eksact_model::account::{Caller, ListLocalZones, ListZones, LocalZone, WhoAmI, Zone};
use eksact_model::{Fault, Handler, Ports, Scope};

use crate::Aws;
use crate::fault::{Called, required};
use crate::tagging::filter;

pub(crate) fn register(aws: &Aws, ports: &mut Ports) {
    ports.add_handler::<WhoAmI>(aws.clone());
    ports.add_handler::<ListZones>(aws.clone());
    ports.add_handler::<ListLocalZones>(aws.clone());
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

#[async_trait]
impl Handler<ListLocalZones> for Aws {
    async fn handle(&self, _: &Scope, _: &ListLocalZones) -> Result<Vec<LocalZone>, Fault> {
        let request = self.ec2().describe_availability_zones().all_availability_zones(true);
        let reply = request.filters(filter("zone-type", "local-zone")).send().await;
        let read = |zone: AvailabilityZone| {
            let is_open = zone.opt_in_status != Some(AvailabilityZoneOptInStatus::NotOptedIn);
            Some(LocalZone { name: zone.zone_name?, group: zone.group_name?, is_open })
        };
        let zones = reply.called("ec2:DescribeAvailabilityZones")?.availability_zones;
        Ok(zones.into_iter().flatten().filter_map(read).collect())
    }
}
