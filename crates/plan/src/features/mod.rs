//! One folder for each part of the file. A feature adds steps, and imports no other feature.

pub mod addons;
pub mod capabilities;
pub mod control_plane;
pub mod device_plugins;
pub mod groups;
pub mod hybrid;
pub mod identity;
pub mod karpenter;
pub mod network;
pub mod pods;
pub mod steps;
pub mod windows;
