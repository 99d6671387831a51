//! The kinds of resource, by area. Each area also holds its own requests and tasks.

pub mod addons;
pub mod cluster;
pub mod iam;
pub mod identity;
pub mod karpenter;
mod kinds;
pub mod network;
pub mod nodes;
pub mod pods;
pub mod software;

pub use kinds::{add_aws_drivers, all_kinds, kind_named};
