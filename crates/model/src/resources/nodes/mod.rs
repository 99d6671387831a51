//! Node groups and what they launch from.

mod auto_scaling_group;
mod diagnosis;
mod image;
mod instance_type;
mod key_pair;
mod launch_template;
mod members;
mod node_group;
mod node_tags;
mod placement_group;
mod scaling;

pub use auto_scaling_group::{AutoScalingGroup, AutoScalingGroupEdit, InstanceMix};
pub use diagnosis::{Console, DiagnoseNodes, Diagnosis, FailedLaunch};
pub use image::{GetImage, GetPublicParameter, Image};
pub use instance_type::{DescribeInstanceTypes, FindInstanceTypes, InstanceType, ListOfferings};
pub use key_pair::KeyPair;
pub use launch_template::{
    Disk, GetTemplateVersion, LaunchData, LaunchTemplate, LaunchTemplateEdit, Reservation, TemplateRef, TemplateVersion,
};
pub use members::{ListLaunched, ListMachines, Machine, Member};
pub use node_group::{NodeGroup, NodeGroupEdit, NodeGroupFacts};
pub use node_tags::{ListNodeResources, NodeResource, TagNodeResources, TagNodes};
pub use placement_group::PlacementGroup;
pub use scaling::Scaling;

use crate::{AnyKind, kind_of};

/// The kinds that run nodes. Whatever a node uses outlives them.
const COMPUTE: &[&dyn AnyKind] = &[kind_of::<NodeGroup>(), kind_of::<AutoScalingGroup>()];

/// The tags that hold what AWS does not keep about a group. They are a stored format.
pub mod group_tags {
    /// On each generation and on what only its group uses: the group's name in the file.
    pub const NAME: &str = "eksact.dev/node-group";
    /// On each generation: its `amiFamily`.
    pub const FAMILY: &str = "eksact.dev/ami-family";
    /// On each generation: the last `desiredCapacity` that was applied.
    pub const DESIRED: &str = "eksact.dev/desired-capacity";
    /// On a generation that was made under `maxSurge`: `MIN/SIZE`, which it is to have once its predecessor is gone.
    pub const FULL_SIZE: &str = "eksact.dev/full-size";
    /// On a self-managed generation: the ARN of its nodes' role.
    pub const ROLE: &str = "eksact.dev/node-role";
    /// Among a template's instance tags, if eksact chose its image: `VARIANT/VERSION`.
    pub const IMAGE: &str = "eksact.dev/image";
    /// On a group's security group, as `listed`: port 22 is open to what the file lists, and never to all by default.
    pub const SSH_SOURCES: &str = "eksact.dev/ssh-sources";
    /// On an adopted generation: `DIGEST/STAMP`, of the file's settings that cannot be read back and of the pod network.
    pub const ADOPTED_AS: &str = "eksact.dev/adopted-as";
}
