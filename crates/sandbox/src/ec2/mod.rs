//! Amazon EC2 and VPC. An error code that cites nothing has not been checked against AWS.

mod addresses;
mod allocation;
mod catalog;
mod consistency;
mod describe;
mod endpoints;
mod flow_log_delivery;
mod flow_logs;
mod gateways;
mod instance_types;
mod instances;
mod interfaces;
mod key_pairs;
mod launch;
mod launch_data;
mod launch_templates;
mod local_zones;
mod nat_gateways;
mod network_acls;
mod peering;
mod placement_groups;
mod prefix_lists;
mod rate_limits;
mod reservations;
mod routes;
mod rules;
mod security_groups;
mod state;
mod subnets;
mod tags;
mod targets;
mod transit_attachments;
mod transit_gateways;
mod visibility;
mod volumes;
mod vpcs;
mod vpn_gateways;

pub use allocation::{assign_address, assign_prefix};
pub use consistency::{History, refuse_too_new};
pub use flow_log_delivery::SERVICE as FLOW_LOGS_SERVICE;
pub use instance_types::{Arch, InstanceType};
pub use instances::{Instance, InstanceState, start, stop, terminate};
pub use interfaces::{Interface, NewInterface, attach_interface, create_interface, remove_interface};
pub use launch::{Launch, launch};
pub use launch_data::{InterfaceSpec, LaunchData};
pub use launch_templates::{
    LaunchTemplate, add_template_version, create_template, read_template_reference, remove_template,
};
pub use local_zones::usable_zones;
pub use rate_limits::Buckets;
pub use rules::{allow_from_group, revoke_from_group};
pub use security_groups::{SecurityGroup, create_security_group, delete_security_group};
pub use state::State;
pub use subnets::Subnet;
pub use targets::{Trial, targets};
pub use volumes::{Disk, add_volume, remove_volume};
pub use vpcs::Vpc;

use crate::operation::Operation;

pub const OPERATIONS: &[&[Operation]] = &[
    addresses::OPERATIONS,
    catalog::OPERATIONS,
    crate::prices::OF_EC2,
    endpoints::OPERATIONS,
    flow_logs::OPERATIONS,
    gateways::OPERATIONS,
    instance_types::OPERATIONS,
    instances::OPERATIONS,
    interfaces::OPERATIONS,
    key_pairs::OPERATIONS,
    launch_templates::OPERATIONS,
    local_zones::OPERATIONS,
    nat_gateways::OPERATIONS,
    network_acls::OPERATIONS,
    peering::OPERATIONS,
    placement_groups::OPERATIONS,
    prefix_lists::OPERATIONS,
    reservations::OPERATIONS,
    routes::OPERATIONS,
    rules::OPERATIONS,
    security_groups::OPERATIONS,
    subnets::OPERATIONS,
    tags::OPERATIONS,
    transit_attachments::OPERATIONS,
    transit_gateways::OPERATIONS,
    visibility::OPERATIONS,
    volumes::OPERATIONS,
    vpcs::OPERATIONS,
    vpn_gateways::OPERATIONS,
];

/// The reply of an operation that has nothing to say.
fn done() -> crate::error::AwsResult<serde_json::Value> {
    Ok(serde_json::json!({"return": true}))
}
