//! Pod networking.

mod addresses;
pub mod cni;
mod tasks;

pub use addresses::{ListTakenRanges, PrefixReservation, VpcBlock};
pub use tasks::{ApplyFields, AwaitCni};
