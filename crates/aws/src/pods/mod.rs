//! Address blocks for pods.

mod block;
mod reservation;

use eksact_model::Ports;
use eksact_model::resources::pods::ListTakenRanges;

use crate::Aws;

pub(crate) fn register(aws: &Aws, ports: &mut Ports) {
    ports.add_handler::<ListTakenRanges>(aws.clone());
}
