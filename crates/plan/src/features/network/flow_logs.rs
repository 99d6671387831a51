//! `vpc.flowLogs`.

use eksact_model::resources::cluster::LogGroup;
use eksact_model::resources::iam::Role;
use eksact_model::resources::network::FlowLog;
use eksact_model::spec::TrafficType;
use eksact_model::{FieldPath, Key, Scope};
use serde_json::json;

use crate::resolved::network::{Network, named_tags};
use crate::resources::pod_roles::Permissions;
use crate::resources::role_settings::UsualPath;
use crate::resources::{recorded, service_roles};
use crate::{Planner, Stop};

const NAME: &str = "vpc";

pub(super) fn expand(cx: &mut Planner<'_>, network: &Network) -> Result<(), Stop> {
    let Some(stated) = cx.spec.vpc.as_ref().and_then(|vpc| vpc.flow_logs.as_ref()) else { return Ok(()) };
    let (origin, mut successor) = (FieldPath::of("vpc.flowLogs"), Vec::new());
    if stated.enabled != Some(false) {
        let destination = stated.bucket_arn.clone().unwrap_or_else(|| FlowLog::log_group(cx.scope));
        let role = stated.bucket_arn.is_none().then(|| want_role(cx, &destination, &origin));
        if role.is_some() {
            let retention_days = stated.log_retention_in_days.and_then(|days| i32::try_from(days).ok());
            let group = LogGroup { name: destination.clone(), retention_days };
            cx.want(FlowLog::ROLE, &group, &origin).before(&Key::of::<FlowLog>(NAME));
        }
        let traffic_type = stated.traffic_type.unwrap_or(TrafficType::All).to_string();
        let wanted =
            FlowLog { vpc: network.vpc.clone(), traffic_type, destination, role, tags: named_tags(cx, "flow-logs") };
        successor.push(cx.want(NAME, &wanted, &origin).borrowed().key());
    }
    // The new one records before the old one goes.
    let removals = recorded::remove_unwanted::<FlowLog>(cx, &successor, &origin)?;
    if let Some(role) = cx.live::<Role>(FlowLog::ROLE).filter(|_| !cx.has_entry(&Key::of::<Role>(FlowLog::ROLE))) {
        removals.iter().fold(cx.remove(role).origin(&origin), |step, log| step.after(log));
    }
    Ok(())
}

/// Amazon VPC User Guide, "IAM role for publishing flow logs to CloudWatch Logs".
fn want_role(cx: &mut Planner<'_>, group: &str, origin: &FieldPath) -> String {
    let mut trust = Role::trust_service(FlowLog::SERVICE, &["sts:AssumeRole"]);
    trust["Statement"][0]["Condition"] = json!({"StringEquals": {"aws:SourceAccount": cx.account}});
    let Scope { region, .. } = cx.scope;
    let groups = format!("arn:{}:logs:{region}:{}:log-group", cx.scope.partition(), cx.account);
    let writes = ["logs:CreateLogGroup", "logs:CreateLogStream", "logs:DescribeLogStreams", "logs:PutLogEvents"];
    let inline = [
        (
            "write".to_owned(),
            service_roles::allow(&writes, &[format!("{groups}:{group}"), format!("{groups}:{group}:*")]),
        ),
        ("find".to_owned(), service_roles::allow(&["logs:DescribeLogGroups"], &["*".to_owned()])),
    ];
    let permissions = Permissions { inline: inline.into(), ..Permissions::default() };
    service_roles::want(cx, (FlowLog::ROLE, UsualPath::OfCluster), trust, permissions, origin)
}
