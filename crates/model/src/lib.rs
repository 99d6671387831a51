//! Internal to eksact: the cluster spec, resource kinds, diffs and ports. It does no I/O.

pub mod account;
mod changes;
mod digest;
pub mod disruption;
mod erased;
mod facts;
mod fault;
mod finding;
mod key;
pub mod kubernetes;
pub mod leftovers;
pub mod link;
pub mod local;
mod ports;
pub mod record;
mod resource;
pub mod resources;
mod scope;
pub mod spec;
pub mod tags;
mod task;

pub use changes::{Changes, Effect, FieldChange, Rule};
pub use digest::{digest, fit_name};
pub use erased::{AnyEdit, AnyKind, AnyLive, kind_of};
pub use facts::{Answer, Facts, Question, Unanswered};
pub use fault::{Fault, FaultClass, Tolerate};
pub use finding::{FieldPath, Finding, Place, Segment, Severity};
pub use key::Key;
pub use link::{Link, Output, Ref};
pub use ports::{Call, Driver, Handler, Ports, Progress, Query, Request, Started};
pub use resource::{Claim, Kind, Live, Resource, Status};
pub use scope::Scope;
pub use tags::{TagEdit, Tags};
pub use task::{Gate, Task};
