//! What EKS says of Kubernetes versions.

use serde::{Deserialize, Serialize};

use crate::spec::KubernetesVersion;
use crate::{Query, Request};

#[derive(Debug, Clone, Serialize)]
pub struct ListVersions;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Support {
    Standard,
    Extended,
    Ended,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct VersionOffer {
    pub version: KubernetesVersion,
    pub support: Support,
    pub is_default: bool,
    /// When its present kind of support ends.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub until: Option<jiff::Timestamp>,
}

impl Request for ListVersions {
    type Reply = Vec<VersionOffer>;
}
impl Query for ListVersions {
    const NAME: &'static str = "ListVersions";
    const IS_CATALOGUE: bool = true;
}

/// EKS's upgrade checks that do not pass.
#[derive(Debug, Clone, Serialize)]
pub struct ListUpgradeInsights;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Insight {
    pub name: String,
    /// The version whose upgrade it checks.
    pub version: Option<KubernetesVersion>,
    /// An error, not a warning.
    pub blocking: bool,
    pub reason: String,
}

impl Request for ListUpgradeInsights {
    type Reply = Vec<Insight>;
}
impl Query for ListUpgradeInsights {
    const NAME: &'static str = "ListUpgradeInsights";
}
