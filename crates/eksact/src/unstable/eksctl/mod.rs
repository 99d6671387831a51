//! eksctl's verbs, on the typed spec.
//!
//! A verb that creates or updates gives a partial [`Config`](crate::Config), which is applied like any other file. A
//! verb that scales, drains, upgrades or deletes starts from what is live, and gives a [`Goal`](crate::Goal). None of
//! them writes.

pub mod addons;
pub mod catalogue;
pub mod cluster;
pub mod entries;
mod filter;
pub mod flags;
pub mod identities;
pub mod listings;
pub mod migration;
pub mod node_groups;
pub mod secrets;
mod target;

pub use eksact_plan::orders::Part;
pub use filter::Filter;
pub use target::{Partial, Target};
