//! Real control planes, and the simulated nodes that join them.

use std::sync::Arc;

use crate::shared::Shared;

pub async fn ensure_binaries() -> Result<(), String> {
    Err("this build runs no control planes".to_owned())
}

pub async fn run(_shared: Arc<Shared>) {}

pub fn routes(_shared: Arc<Shared>) -> axum::Router {
    axum::Router::new()
}
