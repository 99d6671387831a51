//! Steps that are not one resource: gates, waits, drains and sweeps.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::permissions::Permission;

use crate::writes::Writes;

/// The data of a task. The engine holds its behaviour. Any of its strings may hold [links](crate::link).
pub trait Task: Writes + Serialize + DeserializeOwned + Send + Sync + 'static {
    /// The kind in its key.
    const NAME: &'static str;
    /// It needs the Kubernetes API, so `--aws-only` skips it.
    const KUBERNETES: bool;

    /// It undoes what an earlier step set up for the run, so it runs after a failure too.
    const CLEANS_UP: bool = false;

    /// It takes pods off their nodes.
    const EVICTS: bool = false;

    /// What it needs of IAM, beyond what every run and the kinds that it works on do.
    const PERMISSIONS: &'static [Permission] = &[];

    /// What it does, as an order in lower case: "drain node group web".
    fn summary(&self) -> String;

    /// How long it typically takes.
    fn seconds(&self) -> u32 {
        1
    }
}

/// A point in the plan that opens once every step before it is done.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Gate {
    pub summary: String,
}

impl Task for Gate {
    const NAME: &'static str = "gate";
    const KUBERNETES: bool = false;

    fn summary(&self) -> String {
        self.summary.clone()
    }

    fn seconds(&self) -> u32 {
        0
    }
}
