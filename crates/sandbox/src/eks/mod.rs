//! Amazon EKS.

use std::sync::Arc;

use crate::cloud::{Cloud, Entry};
use crate::operation::Operation;
use crate::shared::Shared;

#[derive(Default)]
pub struct State {}

pub const OPERATIONS: &[Operation] = &[];

pub fn tick(_cloud: &mut Cloud) {}

pub fn inventory(_state: &State) -> Vec<Entry> {
    Vec::new()
}

pub fn routes(_shared: Arc<Shared>) -> axum::Router {
    axum::Router::new()
}
