//! The columns of each listing: eksctl's in its order, and then eksact's own.

use serde_json::Value;

use crate::render::table::Column;

pub const CLUSTERS: &[Column<Value>] = &[
    ("NAME", |row| cell(&row["Name"])),
    ("REGION", |row| cell(&row["Region"])),
    ("EKSACT CREATED", |row| cell(&row["Owned"])),
    ("MANAGED BY", |row| cell(&row["Manager"]["tool"])),
];
pub const CLUSTER: &[Column<Value>] = &[
    ("NAME", |row| cell(&row["Name"])),
    ("VERSION", |row| cell(&row["Version"])),
    ("STATUS", |row| cell(&row["Status"])),
    ("CREATED", |row| time(&row["CreatedAt"])),
    ("VPC", |row| cell(&row["ResourcesVpcConfig"]["VpcId"])),
    ("SUBNETS", |row| cell(&row["ResourcesVpcConfig"]["SubnetIds"])),
    ("SECURITYGROUPS", |row| cell(&row["ResourcesVpcConfig"]["SecurityGroupIds"])),
    ("PROVIDER", |_| "EKS".to_owned()),
    ("ENDPOINT", |row| cell(&row["Endpoint"])),
    ("MANAGED BY", |row| cell(&row["Manager"]["tool"])),
];
pub const GROUPS: &[Column<Value>] = &[
    ("CLUSTER", |row| cell(&row["Cluster"])),
    ("NODEGROUP", |row| cell(&row["Name"])),
    ("STATUS", |row| cell(&row["Status"])),
    ("CREATED", |row| time(&row["CreationTime"])),
    ("MIN SIZE", |row| cell(&row["MinSize"])),
    ("MAX SIZE", |row| cell(&row["MaxSize"])),
    ("DESIRED CAPACITY", |row| cell(&row["DesiredCapacity"])),
    ("INSTANCE TYPE", |row| cell(&row["InstanceType"])),
    ("IMAGE ID", |row| cell(&row["ImageID"])),
    ("ASG NAME", |row| cell(&row["AutoScalingGroupName"])),
    ("TYPE", |row| cell(&row["Type"])),
    ("MANAGED BY", |row| cell(&row["Manager"]["tool"])),
    ("GENERATION", |row| cell(&row["Generation"])),
];
pub const ADDONS: &[Column<Value>] = &[
    ("NAME", |row| cell(&row["Name"])),
    ("VERSION", |row| cell(&row["Version"])),
    ("STATUS", |row| cell(&row["Status"])),
    ("ISSUES", |row| length(&row["Issues"])),
    ("IAMROLE", |row| cell(&row["IAMRole"])),
    ("UPDATE AVAILABLE", |row| cell(&row["NewerVersion"])),
    ("CONFIGURATION VALUES", |row| cell(&row["ConfigurationValues"])),
    ("NAMESPACE", |row| cell(&row["NamespaceConfig"]["namespace"])),
    ("POD IDENTITY ASSOCIATION ROLES", |row| {
        cell(&items(&row["PodIdentityAssociations"]).iter().map(|it| it["RoleARN"].clone()).collect())
    }),
    ("MANAGED BY", |row| cell(&row["Manager"]["tool"])),
];
pub const LABELS: &[Column<Value>] = &[
    ("CLUSTER", |row| cell(&row["Cluster"])),
    ("NODEGROUP", |row| cell(&row["NodeGroup"])),
    ("LABELS", |row| cell(&row["Labels"])),
];
pub const PROFILES: &[Column<Value>] = &[
    ("NAME", |row| cell(&row["name"])),
    ("SELECTOR_NAMESPACE", |row| cell(&row["selectors"]["namespace"])),
    ("SELECTOR_LABELS", |row| cell(&row["selectors"]["labels"])),
    ("POD_EXECUTION_ROLE_ARN", |row| cell(&row["podExecutionRoleARN"])),
    ("SUBNETS", |row| cell(&row["subnets"])),
    ("TAGS", |row| cell(&row["tags"])),
    ("STATUS", |row| cell(&row["status"])),
];
pub const CAPABILITIES: &[Column<Value>] = &[
    ("NAME", |row| cell(&row["name"])),
    ("TYPE", |row| cell(&row["type"])),
    ("STATUS", |row| cell(&row["Status"])),
    ("VERSION", |row| cell(&row["Version"])),
];
pub const PROVIDERS: &[Column<Value>] = &[
    ("NAME", |row| cell(&row["Name"])),
    ("TYPE", |row| cell(&row["Type"])),
    ("CLIENT_ID", |row| cell(&row["ClientID"])),
    ("ISSUER_URL", |row| cell(&row["IssuerURL"])),
    ("ARN", |row| cell(&row["Arn"])),
    ("STATUS", |row| cell(&row["Status"])),
];
pub const ACCESS_ENTRIES: &[Column<Value>] = &[
    ("PRINCIPAL ARN", |row| cell(&row["principalARN"])),
    ("KUBERNETES GROUPS", |row| length(&row["kubernetesGroups"])),
    ("ACCESS POLICIES", |row| length(&row["accessPolicies"])),
];
pub const MAPPINGS: &[Column<Value>] = &[
    ("ARN", |row| cell(&row["rolearn"]) + &cell(&row["userarn"])),
    ("USERNAME", |row| cell(&row["username"])),
    ("GROUPS", |row| cell(&row["groups"])),
    ("ACCOUNT", |row| cell(&row["account"])),
];
pub const SERVICE_ACCOUNTS: &[Column<Value>] = &[
    ("NAMESPACE", |row| cell(&row["metadata"]["namespace"])),
    ("NAME", |row| cell(&row["metadata"]["name"])),
    ("ROLE ARN", |row| cell(&row["status"]["roleARN"])),
];
pub const ASSOCIATIONS: &[Column<Value>] = &[
    ("ASSOCIATION ARN", |row| cell(&row["AssociationARN"])),
    ("NAMESPACE", |row| cell(&row["Namespace"])),
    ("SERVICE ACCOUNT NAME", |row| cell(&row["ServiceAccountName"])),
    ("IAM ROLE ARN", |row| cell(&row["RoleARN"])),
    ("OWNER ARN", |row| cell(&row["OwnerARN"])),
];

/// A Fargate profile has a row for each selector.
pub fn by_selector(profiles: &[Value]) -> Vec<Value> {
    let row = |profile: &Value, selector: &Value| {
        let mut row = profile.clone();
        row["selectors"] = selector.clone();
        row
    };
    profiles.iter().flat_map(|profile| items(&profile["selectors"]).iter().map(move |it| row(profile, it))).collect()
}

fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(cell).collect::<Vec<_>>().join(","),
        Value::Object(map) => map.iter().map(|(key, it)| format!("{key}={}", cell(it))).collect::<Vec<_>>().join(","),
        Value::Bool(_) | Value::Number(_) => value.to_string(),
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn length(list: &Value) -> String {
    items(list).len().to_string()
}

fn time(value: &Value) -> String {
    value
        .as_str()
        .and_then(|text| text.parse::<jiff::Timestamp>().ok())
        .map(|time| format!("{time:.0}"))
        .unwrap_or_default()
}
