//! Internal to eksact: the cluster spec, resource kinds, diffs and ports.

mod finding;
pub mod spec;

pub use finding::{FieldPath, Finding, Place, Segment, Severity};
