//! What EKS offers.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::spec::KubernetesVersion;
use crate::{Query, Request};

/// The versions of an add-on that fit a Kubernetes version. Empty if EKS has no such add-on.
#[derive(Debug, Clone, Serialize)]
pub struct ListAddonVersions {
    pub name: String,
    pub kubernetes: KubernetesVersion,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct AddonOffer {
    pub version: String,
    pub is_default: bool,
    pub listing: AddonListing,
}

/// What EKS says of an add-on, whatever its version.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct AddonListing {
    pub owner: String,
    pub publisher: String,
    /// Such as `networking`.
    pub kind: String,
    /// Where it is installed by default.
    pub namespace: String,
}

impl Request for ListAddonVersions {
    type Reply = Vec<AddonOffer>;
}
impl Query for ListAddonVersions {
    const NAME: &'static str = "ListAddonVersions";
    const IS_CATALOGUE: bool = true;
}

/// What one version of an add-on can be given.
#[derive(Debug, Clone, Serialize)]
pub struct GetAddonSchema {
    pub name: String,
    pub version: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct AddonSchema {
    /// The JSON Schema of its values, if it publishes one.
    pub values: Option<Value>,
    /// The ARNs of managed policies, for each service account that needs some.
    pub recommended_policies: BTreeMap<String, Vec<String>>,
}

impl Request for GetAddonSchema {
    type Reply = AddonSchema;
}
impl Query for GetAddonSchema {
    const NAME: &'static str = "GetAddonSchema";
    const IS_CATALOGUE: bool = true;
}
