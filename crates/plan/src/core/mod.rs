//! What every command builds on: what was observed, the plan in the making, and the finished plan.

pub(crate) mod approval;
mod concealing;
pub(crate) mod defaults;
pub(crate) mod defect;
pub mod gates;
pub(crate) mod holder;
pub(crate) mod impact;
pub mod kubelet_catalogue;
mod objections;
pub(crate) mod outlook;
pub mod ownership;
pub(crate) mod plan;
pub mod planner;
pub mod secrets;
