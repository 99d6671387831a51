//! Application and Network Load Balancers, and their listeners.

use serde_json::{Value, json};

use super::{Balancer, BalancerKind, balancer_not_found, create_balancer, delete_balancer, read_balancer, read_page};
use crate::cloud::Cloud;
use crate::error::{AwsError, AwsResult, refuse};
use crate::operation::{Call, Operation};
use crate::wire::{Params, iso};

pub const OPERATIONS: &[Operation] = &[
    Operation::transition("CreateLoadBalancer", create),
    Operation::transition("DeleteLoadBalancer", delete),
    Operation::read("DescribeLoadBalancers", describe),
    Operation::write("CreateListener", create_listener),
    Operation::write("DeleteListener", delete_listener),
    Operation::read("DescribeListeners", describe_listeners),
];

pub const PROTOCOLS: &[&str] = &["HTTP", "HTTPS", "TCP", "TLS", "UDP", "TCP_UDP"];

pub struct Listener {
    pub balancer: String,
    pub target_group: String,
    protocol: String,
    port: i64,
}

fn render(cloud: &Cloud, (arn, balancer): (&String, &Balancer)) -> Value {
    let spec = &balancer.spec;
    let subnets = spec.subnets.iter().filter_map(|id| cloud.ec2.subnets.get(id));
    json!({
        "LoadBalancerArn": arn,
        "LoadBalancerName": spec.name,
        "DNSName": balancer.dns_name,
        "VpcId": balancer.vpc_id,
        "Type": if spec.kind == BalancerKind::Network { "network" } else { "application" },
        "Scheme": if spec.internal { "internal" } else { "internet-facing" },
        "State": {"Code": if balancer.active_at <= cloud.now { "active" } else { "provisioning" }},
        "AvailabilityZones": subnets.map(|subnet| json!({"ZoneName": subnet.zone, "SubnetId": subnet.id})).collect::<Value>(),
        "SecurityGroups": spec.groups,
        "IpAddressType": "ipv4",
        "CreatedTime": iso(balancer.created_at),
    })
}

fn read_arn(params: &Params) -> AwsResult<String> {
    let is_arn = |arn: &String| arn.starts_with("arn:") && arn.contains(":loadbalancer/");
    params
        .checked("LoadBalancerArn", is_arn, || "be a load balancer's ARN".into())?
        .ok_or_else(|| params.missing("LoadBalancerArn"))
}

fn create(call: Call) -> AwsResult<Value> {
    let is_network = call.params.choice("Type", &["application", "network"])?.as_deref() == Some("network");
    call.params.choice("IpAddressType", &["ipv4"])?;
    let new = read_balancer(
        &call.params,
        "Name",
        if is_network { BalancerKind::Network } else { BalancerKind::Application },
    )?;
    let cloud = &mut call.open()?;
    let arn = create_balancer(cloud, new)?;
    Ok(json!({"LoadBalancers": [cloud.elb.balancers.get_key_value(&arn).map(|found| render(cloud, found))]}))
}

/// The API model says that deleting what does not exist succeeds, and also lists LoadBalancerNotFound for the call.
/// The error is the harsher reading.
fn delete(call: Call) -> AwsResult<Value> {
    let arn = read_arn(&call.params)?;
    let cloud = &mut call.open()?;
    cloud.elb.balancers.get(&arn).ok_or_else(|| balancer_not_found(&arn))?;
    delete_balancer(cloud, &arn);
    Ok(Value::Null)
}

fn describe(call: Call) -> AwsResult<Value> {
    let params = &call.params;
    let (arns, names, page) = (params.short_list("LoadBalancerArns", 20)?, params.list("Names")?, read_page(params)?);
    let cloud = call.open()?;
    let found = match (arns.is_empty(), names.is_empty()) {
        (true, _) => cloud.elb.select(false, &names, |_, balancer| &balancer.spec.name)?,
        (false, true) => cloud.elb.select(false, &arns, |arn, _| arn)?,
        (false, false) => refuse!(
            "ValidationError",
            "Load balancer names and load balancer ARNs cannot be specified at the same time"
        ),
    };
    let (found, next) = page.cut(found, |(arn, _)| (*arn).clone());
    Ok(json!({"LoadBalancers": found.into_iter().map(|it| render(&cloud, it)).collect::<Value>(), "NextMarker": next}))
}

fn render_listener((arn, listener): (&String, &Listener)) -> Value {
    json!({
        "ListenerArn": arn, "LoadBalancerArn": listener.balancer, "Protocol": listener.protocol, "Port": listener.port,
        "DefaultActions": [{"Type": "forward", "TargetGroupArn": listener.target_group}],
    })
}

fn create_listener(call: Call) -> AwsResult<Value> {
    let params = &call.params;
    let action =
        params.short_list::<Params>("DefaultActions", 1)?.pop().ok_or_else(|| params.missing("DefaultActions"))?;
    action.choice("Type", &["forward"])?;
    let listener = Listener {
        balancer: read_arn(params)?,
        target_group: action.need("TargetGroupArn")?,
        protocol: params.choice("Protocol", PROTOCOLS)?.ok_or_else(|| params.missing("Protocol"))?,
        port: params.number("Port", 1..=65_535)?.ok_or_else(|| params.missing("Port"))?,
    };
    let cloud = call.open()?;
    cloud.elb.balancers.get(&listener.balancer).ok_or_else(|| balancer_not_found(&listener.balancer))?;
    cloud.elb.target_group(&listener.target_group)?;
    if cloud.elb.listeners.values().any(|other| other.balancer == listener.balancer && other.port == listener.port) {
        refuse!("DuplicateListener", "A listener already exists on this port for this load balancer");
    }
    let arn = format!("{}/{}", listener.balancer.replace(":loadbalancer/", ":listener/"), cloud.ids.hex(16));
    let reply = json!({"Listeners": [render_listener((&arn, &listener))]});
    cloud.elb.listeners.insert(arn, listener);
    Ok(reply)
}

fn delete_listener(call: Call) -> AwsResult<Value> {
    let arn: String = call.params.need("ListenerArn")?;
    let removed = call.open()?.elb.listeners.remove(&arn);
    removed.map(|_| Value::Null).ok_or_else(|| AwsError::bad("ListenerNotFound", "One or more listeners not found"))
}

fn describe_listeners(call: Call) -> AwsResult<Value> {
    let (arn, page) = (read_arn(&call.params)?, read_page(&call.params)?);
    let elb = call.open()?.elb;
    elb.balancers.get(&arn).ok_or_else(|| balancer_not_found(&arn))?;
    let (found, next) =
        page.cut(elb.listeners.iter().filter(|(_, it)| it.balancer == arn).collect(), |(arn, _)| (*arn).clone());
    Ok(json!({"Listeners": found.into_iter().map(render_listener).collect::<Value>(), "NextMarker": next}))
}
