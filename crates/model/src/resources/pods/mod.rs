//! Pod networking, and the Kubernetes objects that come before nodes.

mod addresses;
pub mod cni;
mod object;
mod tasks;

pub use addresses::{ListTakenRanges, PrefixReservation, VpcBlock};
pub use object::{KubernetesObject, ObjectFacts};
pub use tasks::{ApplyFields, AwaitCni, RunCommand};

use crate::{AnyKind, kind_of};

pub const KINDS: &[&dyn AnyKind] =
    &[kind_of::<VpcBlock>(), kind_of::<PrefixReservation>(), kind_of::<KubernetesObject>()];
