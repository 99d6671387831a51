//! What `eksact rehearse` needs of a sandbox: one that is thrown away, and an onlooker inside its cluster.

mod deploy;
mod tally;
mod witness;

pub use deploy::{LeftOut, Manifest};
pub use tally::{Disturbance, Group, Workload};
pub use witness::{Budget, Witness};
