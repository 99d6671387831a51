//! What eksctl's `get` and `describe` verbs print and no plan needs. The names of the fields are eksctl's.

use jiff::Timestamp;
use serde::Serialize;

use crate::Request;

/// The regions that the account may use.
#[derive(Debug, Clone)]
pub struct ListRegions;

impl Request for ListRegions {
    type Reply = Vec<String>;
}

/// When a managed node group, or an Auto Scaling group, was created.
#[derive(Debug, Clone)]
pub struct GetGroupCreation {
    pub name: String,
    pub is_managed: bool,
}

impl Request for GetGroupCreation {
    type Reply = Option<Timestamp>;
}

/// EKS's health issues of the add-on with this name.
#[derive(Debug, Clone)]
pub struct ListAddonIssues(pub String);

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct AddonIssue {
    pub code: String,
    pub message: String,
    #[serde(rename = "ResourceIDs")]
    pub resource_ids: Vec<String>,
}

impl Request for ListAddonIssues {
    type Reply = Vec<AddonIssue>;
}

/// Every Pod Identity association of the cluster, those of add-ons too.
#[derive(Debug, Clone)]
pub struct ListAllAssociations;

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct AssociationSummary {
    #[serde(rename = "AssociationARN")]
    pub association_arn: String,
    pub namespace: String,
    pub service_account_name: String,
    #[serde(rename = "RoleARN")]
    pub role_arn: String,
    /// The add-on's, or empty.
    #[serde(rename = "OwnerARN")]
    pub owner_arn: String,
}

impl Request for ListAllAssociations {
    type Reply = Vec<AssociationSummary>;
}

/// The add-ons that EKS offers. An empty list selects everything.
#[derive(Debug, Clone, Default)]
pub struct SearchAddons {
    pub kubernetes: Option<String>,
    pub name: Option<String>,
    pub types: Vec<String>,
    pub owners: Vec<String>,
    pub publishers: Vec<String>,
}

impl Request for SearchAddons {
    /// Each as eks:DescribeAddonVersions has it, with a capital letter at the start of each key.
    type Reply = Vec<serde_json::Value>;
}
