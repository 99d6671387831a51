use serde::{Deserialize, Serialize};

use super::Vpc;
use crate::permissions::{Permission, When};
use crate::users::Used;
use crate::{Changes, Disturbs, Kind, Listed, Live, Resource, Scope, TagEdit, Tags};

/// A VPC's flow log. EC2 cannot edit one, and takes only one for each type of traffic and destination, so those are its ID.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FlowLog {
    pub vpc: String,
    pub traffic_type: String,
    /// An S3 ARN, or the name of a log group.
    pub destination: String,
    /// The role that writes to the log group.
    pub role: Option<String>,
    pub tags: Tags,
}

impl FlowLog {
    /// The logical name of its role.
    pub const ROLE: &str = "flow-logs";
    /// The service that assumes that role.
    pub const SERVICE: &str = "vpc-flow-logs.amazonaws.com";

    pub fn log_group(scope: &Scope) -> String {
        format!("/aws/eks/{}/cluster-flow-logs", scope.cluster)
    }
}

impl Resource for FlowLog {
    const KIND: Kind = Kind {
        listed: Listed::Never,
        permissions: &[
            Permission::to(When::Read, &["ec2:DescribeFlowLogs"]),
            Permission::to(When::Create, &["ec2:CreateFlowLogs", "ec2:CreateTags"]),
            Permission::to(When::Create, &["iam:PassRole"]).for_field("role"),
            // Amazon VPC User Guide, "Publish flow logs to Amazon S3".
            Permission::to(When::Create, &["logs:CreateLogDelivery", "logs:DeleteLogDelivery"]).perhaps(),
            Permission::to(When::Edit, &["ec2:CreateTags", "ec2:DeleteTags"]).perhaps(),
            Permission::to(When::Delete, &["ec2:DeleteFlowLogs"]),
        ],
        ..Kind::named("flow-log", Disturbs::Nothing)
    };
    type Edit = TagEdit;
    /// EC2's ID for it.
    type Observed = String;

    fn diff(&self, live: &Live<Self>, changes: &mut Changes<TagEdit>) {
        let Self { vpc: _, traffic_type: _, destination: _, role, tags } = self;
        changes.field("role", role, &live.spec.role).refuse("EC2 cannot edit a flow log");
        changes.tags(tags, &live.tags, |edit| edit);
    }

    fn natural_id(&self) -> Option<String> {
        Some(format!("{} {} {}", self.vpc, self.traffic_type, self.destination))
    }

    fn references(&self) -> Vec<Used> {
        self.role.iter().map(Used::role).chain([Used::of::<Vpc>(&self.vpc)]).collect()
    }
}
