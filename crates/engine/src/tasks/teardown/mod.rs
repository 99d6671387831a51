//! Sweeping what controllers left behind.

use crate::Runners;

pub(super) fn register(_runners: &mut Runners) {}
