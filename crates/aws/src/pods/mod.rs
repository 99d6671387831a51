//! Address blocks for pods.

mod block;
mod reservation;

use eksact_model::Ports;
use eksact_model::resources::pods::{ListTakenRanges, PrefixReservation, VpcBlock};

use crate::Aws;

pub(crate) fn register(aws: &Aws, ports: &mut Ports) {
    ports.add_driver::<VpcBlock>(aws.clone());
    ports.add_driver::<PrefixReservation>(aws.clone());
    ports.add_handler::<ListTakenRanges>(aws.clone());
}
