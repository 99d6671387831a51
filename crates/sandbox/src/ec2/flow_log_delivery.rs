//! Where a flow log goes, and whether it gets there.

use std::time::Duration;

use serde_json::{Value, json};

use super::Interface;
use crate::cloud::Cloud;
use crate::error::{AwsError, AwsResult, refuse};
use crate::iam::{Access, Role};
use crate::logs;
use crate::wire::Params;

pub const SERVICE: &str = "vpc-flow-logs.amazonaws.com";

#[derive(Clone)]
pub enum Sink {
    /// `arn` is there if the request named the group by it.
    Logs {
        group: String,
        arn: Option<String>,
        role: String,
    },
    Bucket {
        arn: String,
        options: Value,
    },
}

impl Sink {
    /// The combinations are those of ec2:CreateFlowLogs.
    pub fn read(params: &Params) -> AwsResult<Self> {
        let is_s3 = params.choice("LogDestinationType", &["cloud-watch-logs", "s3"])?.as_deref() == Some("s3");
        let arn: Option<String> = params.get("LogDestination")?;
        match (is_s3, params.text("LogGroupName", 1..=512)?, arn, params.get("DeliverLogsPermissionArn")?) {
            (false, Some(group), None, Some(role)) => Ok(Self::Logs { group, arn: None, role }),
            (false, None, Some(arn), Some(role)) => {
                let group = arn.split(':').nth(6).unwrap_or_default().to_owned();
                Ok(Self::Logs { group, arn: Some(arn), role })
            }
            (true, None, Some(arn), None) => {
                let given = params.get::<Params>("DestinationOptions")?;
                let flag = |name| given.as_ref().map_or(Ok(false), |it| it.flag(name));
                let format =
                    given.as_ref().map_or(Ok(None), |it| it.choice("FileFormat", &["plain-text", "parquet"]))?;
                let options = json!({
                    "fileFormat": format.as_deref().unwrap_or("plain-text"),
                    "hiveCompatiblePartitions": flag("HiveCompatiblePartitions")?,
                    "perHourPartition": flag("PerHourPartition")?,
                });
                Ok(Self::Bucket { arn, options })
            }
            (true, ..) => {
                refuse!(
                    "InvalidParameter",
                    "s3 needs LogDestination, and takes no LogGroupName or DeliverLogsPermissionArn."
                )
            }
            (false, ..) => refuse!(
                "InvalidParameter",
                "cloud-watch-logs needs DeliverLogsPermissionArn, and one of LogGroupName and LogDestination."
            ),
        }
    }

    pub fn check(&self, cloud: &Cloud) -> AwsResult<()> {
        match self {
            Self::Logs { group, arn, role } => {
                let expected = cloud.arn("logs", &format!("log-group:{group}"));
                if group.is_empty() || arn.as_ref().is_some_and(|arn| arn.trim_end_matches(":*") != expected) {
                    refuse!("InvalidParameter", "LogDestination is not a log group of this account and region.");
                }
                // Also the answer while a new role propagates: hashicorp/terraform-provider-aws retries it.
                if assumable(cloud, role).is_none() {
                    refuse!("InvalidParameter", "Unable to assume given IAM role.");
                }
            }
            Self::Bucket { arn, .. } => {
                let path = arn.strip_prefix(&format!("arn:{}:s3:::", cloud.region.partition));
                if path.is_none_or(|path| path.split('/').skip(1).any(|folder| folder == "AWSLogs")) {
                    refuse!("InvalidParameter", "LogDestination must be a bucket's ARN, with no folder named AWSLogs.");
                }
            }
        }
        Ok(())
    }

    /// There is no S3 here, so every bucket exists but those whose name starts with `missing`. The item is moto's.
    pub fn absence(&self) -> Option<AwsError> {
        let Self::Bucket { arn, .. } = self else { return None };
        let path = arn.split_once(":::").map_or("", |(_, path)| path);
        let is_absent = path.is_empty() || path.starts_with("missing");
        is_absent.then(|| AwsError::bad("400", format!("LogDestination: {path} does not exist.")))
    }

    pub fn place(&self) -> &str {
        match self {
            Self::Logs { group, .. } => group,
            Self::Bucket { arn, .. } => arn,
        }
    }

    pub fn render(&self) -> Value {
        match self {
            Self::Logs { group, arn, role } => json!({
                "logDestinationType": "cloud-watch-logs", "logGroupName": group, "logDestination": arn,
                "deliverLogsPermissionArn": role,
            }),
            Self::Bucket { arn, options } => {
                json!({"logDestinationType": "s3", "logDestination": arn, "destinationOptions": options})
            }
        }
    }
}

fn assumable<'a>(cloud: &'a Cloud, arn: &str) -> Option<&'a Role> {
    cloud.iam.usable_role(arn, cloud.now).filter(|role| role.trusts(SERVICE, "sts:AssumeRole"))
}

/// Amazon VPC User Guide, "IAM role for publishing flow logs to CloudWatch Logs". terraform-aws-vpc leaves out
/// `CreateLogGroup` for a group that exists.
fn may_deliver(cloud: &Cloud, role: &str, group: &str) -> bool {
    assumable(cloud, role).is_some_and(|role| {
        let may = |action: &str, stream: &str| {
            let arn = cloud.arn("logs", &format!("log-group:{group}:log-stream:{stream}"));
            cloud.authorize(role, Access::new(action, arn)).is_ok()
        };
        ["logs:DescribeLogGroups", "logs:DescribeLogStreams"].iter().all(|action| cloud.iam.grants(role, action))
            && ["logs:CreateLogStream", "logs:PutLogEvents"].iter().all(|action| may(action, "eni"))
            && (cloud.logs.has_group(group) || may("logs:CreateLogGroup", ""))
    })
}

/// Delivers for as long as the flow log lasts. The first delivery can take ten minutes, and makes the group if there has been
/// traffic (the guide's "Troubleshoot VPC Flow Logs").
pub fn deliver_soon(cloud: &mut Cloud, id: String) {
    let period = cloud.delay("ec2:CreateFlowLogs", 600.0).max(Duration::from_millis(50));
    cloud.after(period, move |cloud| {
        let Some(log) = cloud.ec2.flow_logs.get(&id).cloned() else { return };
        let Sink::Logs { group, role, .. } = &log.sink else { return };
        let is_denied = !may_deliver(cloud, role, group);
        if !is_denied && cloud.ec2.any(|it: &Interface| [&it.vpc_id, &it.subnet_id].contains(&&log.resource_id)) {
            logs::ensure_group(cloud, group);
        }
        cloud.ec2.flow_logs.entry(id.clone()).and_modify(|log| log.is_denied = is_denied);
        deliver_soon(cloud, id);
    });
}
