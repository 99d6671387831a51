//! What EKS says of Kubernetes versions.

use crate::spec::KubernetesVersion;
use crate::{Query, Request};

#[derive(Debug, Clone)]
pub struct ListVersions;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Support {
    Standard,
    Extended,
    Ended,
}

#[derive(Debug, Clone)]
pub struct VersionOffer {
    pub version: KubernetesVersion,
    pub support: Support,
    pub is_default: bool,
}

impl Request for ListVersions {
    type Reply = Vec<VersionOffer>;
}
impl Query for ListVersions {}

/// EKS's upgrade checks that do not pass.
#[derive(Debug, Clone)]
pub struct ListUpgradeInsights;

#[derive(Debug, Clone)]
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
impl Query for ListUpgradeInsights {}
