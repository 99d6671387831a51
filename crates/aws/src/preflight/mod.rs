//! What is read before a run's first write.

mod quotas;
mod simulator;

use eksact_model::Ports;
use eksact_model::preflight::{Count, GetIamUsage, GetQuota, GetRoleArn, ListRunningTypes, SimulateActions};

use crate::Aws;

pub(crate) fn register(aws: &Aws, ports: &mut Ports) {
    ports.add_handler::<GetRoleArn>(aws.clone());
    ports.add_handler::<SimulateActions>(aws.clone());
    ports.add_handler::<GetQuota>(aws.clone());
    ports.add_handler::<Count>(aws.clone());
    ports.add_handler::<GetIamUsage>(aws.clone());
    ports.add_handler::<ListRunningTypes>(aws.clone());
}
