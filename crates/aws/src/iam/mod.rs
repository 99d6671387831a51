//! IAM.

mod attachment;
mod policy;
mod profile;
mod role;
mod role_index;

use eksact_model::Ports;
use eksact_model::resources::iam::{GetPolicyStatements, GetRoleFacts};

use crate::Aws;

pub(crate) fn register(aws: &Aws, ports: &mut Ports) {
    ports.add_handler::<GetPolicyStatements>(aws.clone());
    ports.add_handler::<GetRoleFacts>(aws.clone());
}
