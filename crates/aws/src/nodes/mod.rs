//! Node groups, launch templates and images.

pub(crate) mod auto_scaling;
mod auto_scaling_group;
mod catalogue;
mod diagnosis;
mod key_pair;
mod launch_data;
mod launch_template;
mod members;
mod node_group;
mod node_group_shapes;
mod node_tags;
mod placement_group;

use std::collections::BTreeSet;

use eksact_model::Ports;
use eksact_model::resources::nodes::{
    DescribeInstanceTypes, DiagnoseNodes, FindInstanceTypes, GetImage, GetPublicParameter, GetTemplateVersion,
    ListLaunched, ListMachines, ListNodeResources, ListOfferings, TagNodeResources,
};

use crate::Aws;

pub(crate) fn register(aws: &Aws, ports: &mut Ports) {
    ports.add_handler::<ListNodeResources>(aws.clone());
    ports.add_handler::<TagNodeResources>(aws.clone());
    ports.add_handler::<DescribeInstanceTypes>(aws.clone());
    ports.add_handler::<FindInstanceTypes>(aws.clone());
    ports.add_handler::<ListOfferings>(aws.clone());
    ports.add_handler::<GetImage>(aws.clone());
    ports.add_handler::<GetPublicParameter>(aws.clone());
    ports.add_handler::<GetTemplateVersion>(aws.clone());
    ports.add_handler::<ListLaunched>(aws.clone());
    ports.add_handler::<ListMachines>(aws.clone());
    ports.add_handler::<DiagnoseNodes>(aws.clone());
}

/// AWS's counts are signed.
fn count(number: Option<i32>) -> Option<u32> {
    u32::try_from(number?).ok()
}

/// A count too large to send is sent as the largest, which AWS then refuses in its own words.
fn signed(count: u32) -> i32 {
    i32::try_from(count).unwrap_or(i32::MAX)
}

/// `None` for an empty set, which is left out of a request.
fn members(set: &BTreeSet<String>) -> Option<Vec<String>> {
    (!set.is_empty()).then(|| set.iter().cloned().collect())
}
