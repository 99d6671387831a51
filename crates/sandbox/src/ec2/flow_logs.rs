//! Flow logs of VPCs and subnets (Amazon VPC User Guide, "VPC Flow Logs"). They hold no records.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::describe::{Described, Listing, TAGS, describe};
use super::flow_log_delivery::{Sink, deliver_soon};
use super::state::add;
use super::tags::tags_for;
use crate::cloud::Cloud;
use crate::error::{AwsError, AwsResult, refuse};
use crate::operation::{Call, Operation};
use crate::token::ClientToken;
use crate::wire::{Params, iso};

pub const OPERATIONS: &[Operation] = &[
    Operation::transition("CreateFlowLogs", create),
    Operation::write("DeleteFlowLogs", delete),
    Operation::read("DescribeFlowLogs", describe::<FlowLog>),
];

/// The guide's "Available fields". Later ones are from the AWS CDK's `LogFormat` and from public configurations.
const DEFAULT_FIELDS: &str = "version account-id interface-id srcaddr dstaddr srcport dstport protocol packets bytes start end action log-status";
const OTHER_FIELDS: &str = "vpc-id subnet-id instance-id tcp-flags type pkt-srcaddr pkt-dstaddr region az-id \
    sublocation-type sublocation-id pkt-src-aws-service pkt-dst-aws-service flow-direction traffic-path ecs-cluster-arn \
    ecs-cluster-name ecs-container-instance-arn ecs-container-instance-id ecs-container-id ecs-second-container-id \
    ecs-service-name ecs-task-definition-arn ecs-task-arn ecs-task-id reject-reason resource-id encryption-status";

#[derive(Clone)]
pub struct FlowLog {
    pub resource_id: String,
    pub sink: Sink,
    pub is_denied: bool,
    traffic: String,
    format: String,
    interval: i64,
    created_at: Timestamp,
}

impl Described for FlowLog {
    const LISTING: Listing = Listing {
        id: ("FlowLogId", "flowLogId"),
        set: "flowLogSet",
        pages: Some(1..=i64::MAX),
        filters: &[
            ("deliver-log-status", "deliverLogsStatus"),
            ("flow-log-id", "flowLogId"),
            ("log-destination-type", "logDestinationType"),
            ("log-group-name", "logGroupName"),
            ("resource-id", "resourceId"),
            ("traffic-type", "trafficType"),
            TAGS,
        ],
    };

    fn render(&self, _: &Cloud) -> Value {
        let mut shown = json!({
            "resourceId": self.resource_id, "trafficType": self.traffic, "logFormat": self.format,
            "maxAggregationInterval": self.interval, "creationTime": iso(self.created_at), "flowLogStatus": "ACTIVE",
            "deliverLogsStatus": if self.is_denied { "FAILED" } else { "SUCCESS" },
            "deliverLogsErrorMessage": self.is_denied.then_some("Access error"),
        });
        crate::kubernetes::overlay(&mut shown, self.sink.render());
        shown
    }
}

/// ec2:CreateFlowLogs, on `LogFormat`.
fn read_format(params: &Params) -> AwsResult<String> {
    let Some(format) = params.get::<String>("LogFormat")? else {
        return Ok(DEFAULT_FIELDS.split(' ').map(|field| format!("${{{field}}}")).collect::<Vec<_>>().join(" "));
    };
    let is_known = |word: &str| {
        let field = word.strip_prefix("${").and_then(|rest| rest.strip_suffix('}'));
        DEFAULT_FIELDS.split(' ').chain(OTHER_FIELDS.split(' ')).any(|known| field == Some(known))
    };
    if format.trim().is_empty() || !format.split_whitespace().all(is_known) {
        refuse!("InvalidParameter", "LogFormat must list known fields as ${{field-id}}, separated by spaces.");
    }
    Ok(format)
}

/// Public reports show a missing resource both as an error and as an item of `Unsuccessful`, so a client must handle both.
/// Here it is an error if the call names nothing else.
fn missing(
    ids: &[String],
    exists: impl Fn(&str) -> bool,
    error: impl Fn(&str) -> AwsError,
) -> AwsResult<(Vec<String>, Vec<Value>)> {
    let (found, absent): (Vec<_>, Vec<_>) = ids.iter().cloned().partition(|id| exists(id));
    match absent.first() {
        Some(id) if found.is_empty() => Err(error(id)),
        _ => Ok((found, absent.iter().map(|id| unsuccessful(id, &error(id))).collect())),
    }
}

fn unsuccessful(id: &str, error: &AwsError) -> Value {
    json!({"resourceId": id, "error": {"code": error.code, "message": error.message}})
}

fn create(call: Call) -> AwsResult<Value> {
    let params = &call.params;
    let token = ClientToken::read(&call, "ClientToken")?;
    let kind = params.choice("ResourceType", &["VPC", "Subnet"])?.ok_or_else(|| params.missing("ResourceType"))?;
    let ids: Vec<String> = params.need::<Vec<String>>("ResourceId").and(params.short_list("ResourceId", 300))?;
    let traffic =
        params.choice("TrafficType", &["ACCEPT", "REJECT", "ALL"])?.ok_or_else(|| params.missing("TrafficType"))?;
    let interval =
        params.checked("MaxAggregationInterval", |it| [60, 600].contains(it), || "be 60 or 600".to_owned())?;
    let (sink, format, tags) = (Sink::read(params)?, read_format(params)?, tags_for::<FlowLog>(params)?);
    let answer = token.once(&mut call.open()?, |cloud| {
        sink.check(cloud)?;
        let is_vpc = kind == "VPC";
        let exists =
            |id: &str| if is_vpc { cloud.ec2.vpcs.contains_key(id) } else { cloud.ec2.subnets.contains_key(id) };
        let code = if is_vpc { "InvalidVpcId.NotFound" } else { "InvalidSubnetID.NotFound" };
        let (mut found, mut failed) =
            missing(&ids, exists, |id| AwsError::bad(code, format!("Unknown resource {id}")))?;
        if let Some(error) = sink.absence() {
            failed.extend(found.drain(..).map(|id| unsuccessful(&id, &error)));
        }
        // moto's ec2/models/flow_logs.py
        if cloud.ec2.any(|it: &FlowLog| found.contains(&it.resource_id) && it.sink.place() == sink.place()) {
            refuse!(
                "FlowLogAlreadyExists",
                "There is an existing Flow Log with the same configuration and log destination."
            );
        }
        let (interval, created_at) = (interval.unwrap_or(600), cloud.now);
        let log = FlowLog { resource_id: String::new(), sink, is_denied: false, traffic, format, interval, created_at };
        let mut made = Vec::new();
        for resource_id in found {
            let id = add(cloud, tags.clone(), |_| FlowLog { resource_id, ..log.clone() });
            deliver_soon(cloud, id.clone());
            made.push(id);
        }
        Ok(json!({"flowLogIdSet": made, "unsuccessful": failed}).to_string())
    })?;
    serde_json::from_str(&answer).map_err(|error| AwsError::new(500, "InternalError", error.to_string()))
}

fn delete(call: Call) -> AwsResult<Value> {
    let ids: Vec<String> =
        call.params.need::<Vec<String>>("FlowLogId").and(call.params.short_list("FlowLogId", 1000))?;
    let ec2 = call.open()?.ec2;
    let error = |id: &str| {
        let message = format!("These flow log ids in the input list are not found: [TotalCount: 1] {id}");
        AwsError::bad("InvalidFlowLogId.NotFound", message)
    };
    let (found, failed) = missing(&ids, |id| ec2.flow_logs.contains_key(id), error)?;
    for id in found {
        ec2.remove::<FlowLog>(&id);
    }
    Ok(json!({"unsuccessful": failed}))
}

/// A deleted VPC's flow logs are removed "eventually" (ec2:DeleteVpc). An hour is longer than any client should wait.
pub fn expire_with(cloud: &mut Cloud, resource_id: String) {
    if cloud.ec2.any(|log: &FlowLog| log.resource_id == resource_id) {
        cloud.after(Duration::from_secs(3600), move |cloud| {
            cloud.ec2.remove_where(|log: &FlowLog| log.resource_id == resource_id);
        });
    }
}
