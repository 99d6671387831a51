//! The cluster role: ours, or the user's.

use std::collections::{BTreeMap, BTreeSet};

use eksact_model::resources::cluster::Cluster;
use eksact_model::resources::iam::{PolicyAttachment, Role, name_in_arn};
use eksact_model::{FieldPath, Finding, Ref};

use crate::Planner;

const NAME: &str = "cluster";

/// Returns the role's ARN, or a link to it.
pub(super) fn expand(cx: &mut Planner<'_>, controller_need: Option<(String, FieldPath)>) -> Option<String> {
    let origin = FieldPath::of("iam");
    let iam = cx.spec.iam.clone().unwrap_or_default();
    let controller = cx.scope.aws_policy("AmazonEKSVPCResourceController");
    if let (Some(false), Some((reason, path))) = (iam.vpc_resource_controller_policy, &controller_need) {
        let finding = Finding::error(format!("the cluster role needs AmazonEKSVPCResourceController for {reason}"));
        let finding = finding.at_labelled(origin.field("vpcResourceControllerPolicy"), "turned off here");
        return cx
            .refuse(finding.at_labelled(path.clone(), "needed here").remedy("remove iam.vpcResourceControllerPolicy"));
    }

    let ours = cx.live::<Role>(NAME);
    let name = cx.scope.iam_name(NAME);
    let live_borrowed = cx.cluster().map(|cluster| &cluster.spec.role).filter(|arn| name_in_arn(arn) != name);
    if let Some(arn) = iam.service_role_arn.as_ref().or(live_borrowed) {
        let Some(role) = cx.get::<Role>(name_in_arn(arn))? else {
            let finding = Finding::error(format!("there is no role {arn} in account {}", cx.account));
            return cx.refuse(
                finding.at(origin.field("serviceRoleARN")).remedy("check the ARN, or remove it to have a role made"),
            );
        };
        if controller_need.is_some() || iam.vpc_resource_controller_policy == Some(true) {
            let attachment = PolicyAttachment { role: name_in_arn(arn).to_owned(), policy: controller };
            let cluster = Cluster::of(cx.scope);
            cx.want("vpc-resource-controller", &attachment, &origin).borrowed().before(cluster.key());
        }
        // The file may give the name alone.
        return Some(if arn.starts_with("arn:") { arn } else { &role.observed.arn }.clone());
    }

    // An omitted section stays as it is live.
    let kept = ours.map(|role| &role.spec).filter(|_| cx.spec.iam.is_none() && cx.cluster().is_some());
    let mut policies = BTreeSet::from([cx.scope.aws_policy("AmazonEKSClusterPolicy")]);
    let by_default = kept.is_none_or(|role| role.policies.contains(&controller));
    if controller_need.is_some() || iam.vpc_resource_controller_policy.unwrap_or(by_default) {
        policies.insert(controller);
    }
    let live_boundary = ours.and_then(|role| role.spec.permissions_boundary.clone());
    let role = Role {
        name,
        trust: Role::trust_service("eks.amazonaws.com", &["sts:AssumeRole", "sts:TagSession"]),
        policies,
        inline_policies: BTreeMap::new(),
        // Sticky: a partial file must not lift a boundary.
        permissions_boundary: iam.service_role_permissions_boundary.or(live_boundary),
        tags: cx.tags.clone(),
    };
    cx.want(NAME, &role, &origin);
    Some(Ref::<Role>::new(NAME).get(Role::ARN))
}
