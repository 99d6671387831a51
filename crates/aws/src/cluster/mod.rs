//! The control plane, who may use it, and where it logs.

mod access_entry;
mod capability;
mod control_plane;
mod fargate_profile;
mod features;
mod log_group;
mod update;
mod versions;

use eksact_model::Ports;
use eksact_model::resources::cluster::{
    CanRollBack, ListCapabilities, ListClusters, ListRunningUpdates, ListSomeClusters, ListUpgradeInsights,
    ListVersions,
};

pub(crate) use update::started;

use crate::Aws;

pub(crate) fn register(aws: &Aws, ports: &mut Ports) {
    ports.add_handler::<ListCapabilities>(aws.clone());
    ports.add_handler::<CanRollBack>(aws.clone());
    ports.add_handler::<ListRunningUpdates>(aws.clone());
    ports.add_handler::<ListClusters>(aws.clone());
    ports.add_handler::<ListSomeClusters>(aws.clone());
    ports.add_handler::<ListVersions>(aws.clone());
    ports.add_handler::<ListUpgradeInsights>(aws.clone());
}
