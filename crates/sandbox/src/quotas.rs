//! Service Quotas: the quotas that a cluster can run into. Codes and defaults are from the AWS General Reference.

use serde_json::{Value, json};

use crate::cloud::Cloud;
use crate::error::{AwsError, AwsResult};
use crate::operation::{Call, Operation};
use crate::wire::Page;

pub const OPERATIONS: &[Operation] = &[
    Operation::read("GetServiceQuota", get),
    Operation::read("GetAWSDefaultServiceQuota", get),
    Operation::read("ListServiceQuotas", list),
    Operation::read("ListAWSDefaultServiceQuotas", list),
];

/// The account's own value, for a quota that the sandbox can change.
type Applied = Option<fn(&Cloud) -> usize>;

const VPCS: Applied = Some(|cloud| cloud.ec2.quotas.vpcs);
const VCPUS: Applied = Some(|cloud| cloud.ec2.quotas.vcpus);

/// The service, code, name, default and applied value.
type Quota = (&'static str, &'static str, &'static str, usize, Applied);

const QUOTAS: &[Quota] = &[
    ("autoscaling", "L-CDE20ADC", "Auto Scaling groups per region", 500, None),
    ("ec2", "L-0263D0A3", "EC2-VPC Elastic IPs", 5, Some(|cloud| cloud.ec2.quotas.addresses)),
    ("ec2", "L-1216C47A", "Running On-Demand Standard (A, C, D, H, I, M, R, T, Z) instances", 5, VCPUS),
    ("ec2", "L-34B43A08", "All Standard (A, C, D, H, I, M, R, T, Z) Spot Instance Requests", 5, VCPUS),
    ("ec2", "L-DB2E81BA", "Running On-Demand G and VT instances", 0, VCPUS),
    ("ec2", "L-417A185B", "Running On-Demand P instances", 0, VCPUS),
    ("eks", "L-1194D53C", "Clusters", 100, None),
    ("eks", "L-33415657", "Fargate profiles per cluster", 10, None),
    ("eks", "L-6D54EA21", "Managed node groups per cluster", 30, None),
    ("eks", "L-BD136A63", "Nodes per managed node group", 450, None),
    ("vpc", "L-0EA8095F", "Inbound or outbound rules per security group", 60, None),
    ("vpc", "L-2AFB9258", "Security groups per network interface", 5, None),
    ("vpc", "L-407747CB", "Subnets per VPC", 200, None),
    ("vpc", "L-83CA0A9D", "IPv4 CIDR blocks per VPC", 5, None),
    ("vpc", "L-A4707A72", "Internet gateways per Region", 5, VPCS),
    ("vpc", "L-F678F1CE", "VPCs per Region", 5, VPCS),
    ("vpc", "L-FE5A380F", "NAT gateways per Availability Zone", 5, None),
];

fn render(cloud: &Cloud, operation: &str, (service, code, name, default, applied): &Quota) -> Value {
    let value = applied.filter(|_| !operation.contains("Default")).map_or(*default, |applied| applied(cloud));
    json!({
        "ServiceCode": service, "QuotaCode": code, "QuotaName": name, "Value": value as f64, "Unit": "None",
        "QuotaArn": cloud.arn("servicequotas", &format!("{service}/{code}")), "Adjustable": true, "GlobalQuota": false,
    })
}

fn unknown() -> AwsError {
    AwsError::bad("NoSuchResourceException", "The sandbox does not know the specified service or quota.")
}

fn get(call: Call) -> AwsResult<Value> {
    let (service, code): (String, String) = (call.params.need("ServiceCode")?, call.params.need("QuotaCode")?);
    let (operation, cloud) = (call.operation, call.open()?);
    let quota = QUOTAS.iter().find(|quota| quota.0 == service && quota.1 == code).ok_or_else(unknown)?;
    Ok(json!({"Quota": render(&cloud, operation, quota)}))
}

fn list(call: Call) -> AwsResult<Value> {
    let service: String = call.params.need("ServiceCode")?;
    let page = Page::read(&call.params, "MaxResults", "NextToken", 1..=100, 5)?;
    let (operation, cloud) = (call.operation, call.open()?);
    let quotas: Vec<_> = QUOTAS.iter().filter(|quota| quota.0 == service).collect();
    quotas.first().ok_or_else(unknown)?;
    let (quotas, next) = page.cut(quotas, |quota| quota.1.to_owned());
    Ok(
        json!({"Quotas": quotas.iter().map(|quota| render(&cloud, operation, quota)).collect::<Value>(), "NextToken": next}),
    )
}
