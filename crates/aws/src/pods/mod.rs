//! Address blocks for pods.

use eksact_model::Ports;

use crate::Aws;

pub(crate) fn register(_aws: &Aws, _ports: &mut Ports) {}
