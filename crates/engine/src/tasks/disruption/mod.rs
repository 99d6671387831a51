//! Moving workloads off nodes.

use crate::Runners;

pub(super) fn register(_runners: &mut Runners) {}
