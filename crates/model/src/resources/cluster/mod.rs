//! The control plane, who may use it, and where it logs.

mod access_entry;
mod capability;
mod control_plane;
mod fargate_profile;
mod features;
mod log_group;
mod versions;

pub use access_entry::{AccessEntry, AccessEntryEdit, AccessEntryFacts, PolicyScope};
pub use capability::{AccessGrant, ArgoCdSettings, Capability, CapabilityEdit, CapabilityFacts, ListCapabilities};
pub use control_plane::{
    AUTHENTICATION_MODES, AwaitUpdates, CanRollBack, Cluster, ClusterEdit, ClusterFacts, LOG_TYPES, ListClusters,
    ListRunningUpdates, ListSomeClusters,
};
pub use fargate_profile::{FargateProfile, FargateSelector, RescheduleOnFargate};
pub use features::{AutoMode, FeatureEdit, Features, RemoteNetworks};
pub use log_group::{LogGroup, LogGroupEdit};
pub use versions::{Insight, ListUpgradeInsights, ListVersions, Support, VersionOffer};
