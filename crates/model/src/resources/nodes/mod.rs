//! Node groups and what they launch from.

mod instance_type;

pub use instance_type::InstanceType;

use crate::AnyKind;

pub const KINDS: &[&dyn AnyKind] = &[];
