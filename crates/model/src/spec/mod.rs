//! The cluster file as plain data, under eksctl's field names.
//!
//! No default is written in: whatever the file omits is `None`, lists and maps too, because an omitted list and an
//! empty one mean different things. The comments on fields are the text of the field reference.

mod access;
mod addon;
mod ami_family;
mod capability;
mod cluster;
mod control_plane;
mod declare;
mod embedded;
mod gitops;
mod hybrid;
mod instances;
mod karpenter;
mod node_group;
mod node_iam;
mod node_upkeep;
mod serverless;
mod steps;
mod taint;
mod user_identity;
mod version;
mod volume;
mod vpc;
mod vpc_cni;
mod vpc_traffic;
mod workload_identity;

pub use access::*;
pub use addon::*;
pub use ami_family::*;
pub use capability::*;
pub use cluster::*;
pub use control_plane::*;
pub use gitops::*;
pub use hybrid::*;
pub use instances::*;
pub use karpenter::*;
pub use node_group::*;
pub use node_iam::*;
pub use node_upkeep::*;
pub use serverless::*;
pub use steps::*;
pub use taint::*;
pub use user_identity::*;
pub use version::*;
pub use volume::*;
pub use vpc::*;
pub use vpc_cni::*;
pub use vpc_traffic::*;
pub use workload_identity::*;
