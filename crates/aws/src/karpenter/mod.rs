//! What Karpenter needs beside its roles, and what it leaves.

mod event_rule;
mod leftovers;
mod linked_role;
mod queue;
mod resource_tag;

use eksact_model::Ports;
use eksact_model::resources::karpenter::ListKarpenterLeftovers;

use crate::Aws;

pub(crate) fn register(aws: &Aws, ports: &mut Ports) {
    ports.add_handler::<ListKarpenterLeftovers>(aws.clone());
}
