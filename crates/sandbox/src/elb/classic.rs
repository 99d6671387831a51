//! Classic Load Balancers.

use serde_json::{Value, json};

use super::{BalancerKind, create_balancer, delete_balancer, read_balancer, read_page};
use crate::error::AwsResult;
use crate::operation::{Call, Operation};
use crate::wire::{Params, iso};

pub const OPERATIONS: &[Operation] = &[
    Operation::write("CreateLoadBalancer", create),
    Operation::transition("DeleteLoadBalancer", delete),
    Operation::read("DescribeLoadBalancers", describe),
];

fn read_listener(listener: &Params) -> AwsResult<Value> {
    let protocol: String = listener.need("Protocol")?;
    Ok(json!({"Listener": {
        "InstanceProtocol": listener.get::<String>("InstanceProtocol")?.as_ref().unwrap_or(&protocol),
        "Protocol": protocol,
        "LoadBalancerPort": listener.need::<i64>("LoadBalancerPort")?,
        "InstancePort": listener.need::<i64>("InstancePort")?,
    }}))
}

fn create(call: Call) -> AwsResult<Value> {
    let new = read_balancer(&call.params, "LoadBalancerName", BalancerKind::Classic)?;
    let listeners =
        call.params.need::<Vec<Params>>("Listeners")?.iter().map(read_listener).collect::<AwsResult<_>>()?;
    let cloud = &mut call.open()?;
    let key = create_balancer(cloud, new)?;
    let dns_name = cloud.elb.balancers.get_mut(&key).map(|balancer| {
        balancer.listeners = listeners;
        &balancer.dns_name
    });
    Ok(json!({"DNSName": dns_name}))
}

/// "If the load balancer does not exist or has already been deleted, the call still succeeds": elb:DeleteLoadBalancer.
fn delete(call: Call) -> AwsResult<Value> {
    let name: String = call.params.need("LoadBalancerName")?;
    super::check_name(&name)?;
    delete_balancer(&mut call.open()?, &name);
    Ok(Value::Null)
}

fn describe(call: Call) -> AwsResult<Value> {
    let (names, page) = (call.params.list("LoadBalancerNames")?, read_page(&call.params)?);
    let cloud = call.open()?;
    let (balancers, next) = page.cut(cloud.elb.select(true, &names, |key, _| key)?, |(key, _)| (*key).clone());
    let shown = balancers.into_iter().map(|(name, balancer)| {
        let spec = &balancer.spec;
        let zones: Vec<_> = spec.subnets.iter().filter_map(|id| cloud.ec2.subnets.get(id)).map(|it| &it.zone).collect();
        json!({
            "LoadBalancerName": name, "DNSName": balancer.dns_name, "VPCId": balancer.vpc_id, "Subnets": spec.subnets,
            "AvailabilityZones": zones, "SecurityGroups": spec.groups, "ListenerDescriptions": balancer.listeners,
            "Scheme": if spec.internal { "internal" } else { "internet-facing" }, "Instances": [],
            "CreatedTime": iso(balancer.created_at),
        })
    });
    Ok(json!({"LoadBalancerDescriptions": shown.collect::<Value>(), "NextMarker": next}))
}
