//! Reading the pod network back, and the user's own steps before nodes.

use crate::Runners;

pub(super) fn register(_runners: &mut Runners) {}
