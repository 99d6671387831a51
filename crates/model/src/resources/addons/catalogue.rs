//! What EKS offers.

use serde_json::Value;

use crate::spec::KubernetesVersion;
use crate::{Query, Request};

/// The versions of an add-on that fit a Kubernetes version. Empty if EKS has no such add-on.
#[derive(Debug, Clone)]
pub struct ListAddonVersions {
    pub name: String,
    pub kubernetes: KubernetesVersion,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AddonOffer {
    pub version: String,
    pub is_default: bool,
}

impl Request for ListAddonVersions {
    type Reply = Vec<AddonOffer>;
}
impl Query for ListAddonVersions {}

/// The JSON Schema of an add-on's values. `None` if that version publishes none.
#[derive(Debug, Clone)]
pub struct GetAddonSchema {
    pub name: String,
    pub version: String,
}

impl Request for GetAddonSchema {
    type Reply = Option<Value>;
}
impl Query for GetAddonSchema {}
