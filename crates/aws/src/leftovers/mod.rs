//! What controllers inside a cluster leave in the account.

use eksact_model::Ports;

use crate::Aws;

pub(crate) fn register(_aws: &Aws, _ports: &mut Ports) {}
