//! Roles that come with no CreateRole: service-linked ones, and the unrelated ones of a busy account.

use serde_json::{Value, json};

use super::principals::add;
use super::{Principal, State};
use crate::cloud::Cloud;
use crate::error::{AwsError, AwsResult};
use crate::operation::{Call, Operation};

pub const OPERATIONS: &[Operation] = &[Operation::write("CreateServiceLinkedRole", create_service_linked)];

fn role_for(service: &str, path: String, name: String) -> Principal {
    let statement = json!({"Effect": "Allow", "Principal": {"Service": service}, "Action": "sts:AssumeRole"});
    let trust = json!({"Version": "2012-10-17", "Statement": [statement]}).to_string();
    Principal { name, path, trust, longest_session: 3600, ..Principal::default() }
}

pub fn plant_role(cloud: &mut Cloud) {
    let name = format!("unrelated-{}", cloud.ids.hex(12));
    add(cloud, "Role", role_for("lambda.amazonaws.com", "/".to_owned(), name));
}

impl State {
    pub fn has_service_linked_role(&self, service: &str) -> bool {
        service_linked_name(service).is_some_and(|name| self.roles.contains_key(&name.to_lowercase()))
    }
}

/// From each service's guide, "Using service-linked roles".
pub(super) fn service_linked_name(service: &str) -> Option<&'static str> {
    Some(match service {
        "autoscaling.amazonaws.com" => "AWSServiceRoleForAutoScaling",
        "eks.amazonaws.com" => "AWSServiceRoleForAmazonEKS",
        "eks-fargate.amazonaws.com" => "AWSServiceRoleForAmazonEKSForFargate",
        "eks-nodegroup.amazonaws.com" => "AWSServiceRoleForAmazonEKSNodegroup",
        "elasticloadbalancing.amazonaws.com" => "AWSServiceRoleForElasticLoadBalancing",
        "rolesanywhere.amazonaws.com" => "AWSServiceRoleForRolesAnywhere",
        "spot.amazonaws.com" => "AWSServiceRoleForEC2Spot",
        _ => return None,
    })
}

/// `None` if the role is there already, or the service has none.
fn add_service_linked(cloud: &mut Cloud, service: &str) -> Option<Value> {
    let name = service_linked_name(service).filter(|_| !cloud.iam.has_service_linked_role(service))?;
    let role = Principal {
        service_linked: true,
        ..role_for(service, format!("/aws-service-role/{service}/"), name.to_owned())
    };
    Some(add(cloud, "Role", role))
}

pub fn ensure_service_linked_role(cloud: &mut Cloud, service: &str) {
    add_service_linked(cloud, service);
}

fn create_service_linked(call: Call) -> AwsResult<Value> {
    let service: String = call.params.need("AWSServiceName")?;
    add_service_linked(&mut call.open()?, &service).ok_or_else(|| {
        let message = match service_linked_name(&service) {
            Some(name) => {
                format!("Service role name {name} has been taken in this account, please try a different suffix.")
            }
            None => format!("Cannot find Service Linked Role template for {service}"),
        };
        AwsError::bad("InvalidInput", message)
    })
}
