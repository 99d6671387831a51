//! Target groups.

use serde_json::{Value, json};

use super::v2::PROTOCOLS;
use super::{State, balancer_not_found, check_name, read_page};
use crate::cloud::{Cloud, Tags};
use crate::error::{AwsError, AwsResult, refuse};
use crate::operation::{Call, Operation};
use crate::wire::read_tags;

pub const OPERATIONS: &[Operation] = &[
    Operation::write("CreateTargetGroup", create),
    Operation::write("DeleteTargetGroup", delete),
    Operation::read("DescribeTargetGroups", describe),
];

pub struct TargetGroup {
    pub tags: Tags,
    name: String,
    vpc_id: String,
    port: i64,
    protocol: String,
    target_type: String,
}

fn not_found() -> AwsError {
    AwsError::bad("TargetGroupNotFound", "One or more target groups not found")
}

impl State {
    pub(super) fn target_group(&mut self, arn: &str) -> AwsResult<&mut TargetGroup> {
        self.target_groups.get_mut(arn).ok_or_else(not_found)
    }

    fn balancers_of(&self, arn: &str) -> Vec<&String> {
        let mut balancers: Vec<_> =
            self.listeners.values().filter(|it| it.target_group == arn).map(|it| &it.balancer).collect();
        balancers.dedup();
        balancers
    }

    fn render_target_group(&self, (arn, group): (&String, &TargetGroup)) -> Value {
        json!({
            "TargetGroupArn": arn, "TargetGroupName": group.name, "VpcId": group.vpc_id, "Port": group.port,
            "Protocol": group.protocol, "TargetType": group.target_type, "LoadBalancerArns": self.balancers_of(arn),
        })
    }
}

/// A group of instances that take TCP. Returns its ARN.
pub fn create_target_group(cloud: &mut Cloud, name: &str, vpc_id: &str, port: i64, tags: Tags) -> AwsResult<String> {
    check_name(name)?;
    if !cloud.ec2.vpcs.contains_key(vpc_id) {
        refuse!("ValidationError", "The VPC ID '{vpc_id}' is not found");
    }
    if cloud.elb.target_groups.values().any(|other| other.name == name) {
        refuse!("DuplicateTargetGroupName", "A target group with the same name '{name}' exists");
    }
    let resource = format!("targetgroup/{name}/{}", cloud.ids.hex(16));
    let arn = cloud.arn("elasticloadbalancing", &resource);
    let (protocol, target_type) = ("TCP".to_owned(), "instance".to_owned());
    let group = TargetGroup { tags, name: name.to_owned(), vpc_id: vpc_id.to_owned(), port, protocol, target_type };
    cloud.elb.target_groups.insert(arn.clone(), group);
    Ok(arn)
}

/// One that does not exist is no error: the API model lists only ResourceInUse for the call.
pub fn delete_target_group(cloud: &mut Cloud, arn: &str) -> AwsResult<()> {
    if !cloud.elb.balancers_of(arn).is_empty() {
        refuse!("ResourceInUse", "Target group '{arn}' is currently in use by a listener or a rule");
    }
    cloud.elb.target_groups.remove(arn);
    Ok(())
}

fn create(call: Call) -> AwsResult<Value> {
    let params = &call.params;
    let (name, vpc_id, tags): (String, String, _) = (params.need("Name")?, params.need("VpcId")?, read_tags(params)?);
    let port = params.number("Port", 1..=65_535)?.ok_or_else(|| params.missing("Port"))?;
    let protocol = params.choice("Protocol", PROTOCOLS)?.ok_or_else(|| params.missing("Protocol"))?;
    let target_type = params.choice("TargetType", &["instance", "ip"])?.unwrap_or("instance".into());
    let cloud = &mut call.open()?;
    let arn = create_target_group(cloud, &name, &vpc_id, port, tags)?;
    let group = cloud.elb.target_group(&arn)?;
    (group.protocol, group.target_type) = (protocol, target_type);
    Ok(
        json!({"TargetGroups": [cloud.elb.target_groups.get_key_value(&arn).map(|it| cloud.elb.render_target_group(it))]}),
    )
}

fn delete(call: Call) -> AwsResult<Value> {
    let arn: String = call.params.need("TargetGroupArn")?;
    delete_target_group(&mut call.open()?, &arn).map(|()| Value::Null)
}

fn describe(call: Call) -> AwsResult<Value> {
    let params = &call.params;
    let (arns, names): (Vec<String>, Vec<String>) =
        (params.short_list("TargetGroupArns", 20)?, params.short_list("Names", 20)?);
    let (balancer, page) = (params.get::<String>("LoadBalancerArn")?, read_page(params)?);
    if [!arns.is_empty(), !names.is_empty(), balancer.is_some()].into_iter().filter(|given| *given).count() > 1 {
        refuse!("ValidationError", "Specify only one of load balancer ARN, target group names and target group ARNs");
    }
    let elb = &*call.open()?.elb;
    if let Some(balancer) = balancer.as_ref().filter(|arn| !elb.balancers.contains_key(*arn)) {
        return Err(balancer_not_found(balancer));
    }
    let wanted = [arns, names].concat();
    let is_named = |name: &String, arn: &String, group: &TargetGroup| name == arn || *name == group.name;
    if !wanted.iter().all(|name| elb.target_groups.iter().any(|(arn, group)| is_named(name, arn, group))) {
        return Err(not_found());
    }
    let found = elb.target_groups.iter().filter(|(arn, group)| {
        (wanted.is_empty() || wanted.iter().any(|name| is_named(name, arn, group)))
            && balancer.as_ref().is_none_or(|balancer| elb.balancers_of(arn).contains(&balancer))
    });
    let (found, next) = page.cut(found.collect(), |(arn, _)| (*arn).clone());
    Ok(
        json!({"TargetGroups": found.into_iter().map(|it| elb.render_target_group(it)).collect::<Value>(), "NextMarker": next}),
    )
}
