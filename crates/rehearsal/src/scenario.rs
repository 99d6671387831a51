//! What is rehearsed.

use std::path::Path;

use eksact::unstable::spec_of;
use eksact::{ClusterId, Config};
use eksact_sandbox::rehearsal::Manifest;
use eksact_snapshot::Snapshot;

use crate::{Error, FileError, manifests};

/// What is there before the change.
pub enum Start {
    /// No cluster, so its creation is rehearsed.
    Nothing,
    /// The cluster that an earlier file describes.
    File(Config),
    /// A mirror of a live cluster.
    Snapshot(Box<Snapshot>),
}

/// A change, and the workloads that run through it. It is checked before any sandbox is started.
pub struct Scenario {
    pub(crate) cluster: ClusterId,
    pub(crate) start: Start,
    pub(crate) new: Config,
    pub(crate) manifests: Vec<Manifest>,
    pub(crate) allow_commands: bool,
}

impl Scenario {
    /// `workloads` is a manifest, or a folder of them. Unless `allow_commands` is set, a file with commands among its
    /// steps is refused. On a mirror that happens only if one of them is due to run.
    pub fn new(start: Start, new: Config, workloads: Option<&Path>, allow_commands: bool) -> Result<Self, Error> {
        let cluster = cluster_of(&new)?;
        let built = match &start {
            Start::Nothing => vec![&new],
            Start::File(old) => {
                let before = cluster_of(old)?;
                if before != cluster {
                    let named = |file: &Config, cluster| Box::new((file.name().to_owned(), cluster));
                    return Err(Error::DifferentClusters { old: named(old, before), new: named(&new, cluster) });
                }
                vec![old, &new]
            }
            Start::Snapshot(snapshot) if !snapshot.has_kubernetes() => return Err(Error::NoWorkloads),
            Start::Snapshot(_) => Vec::new(),
        };
        for file in built {
            if !allow_commands && has_commands(file)? {
                return Err(Error::CommandsNotAllowed(file.name().to_owned()));
            }
        }
        let manifests = workloads.map(manifests::read).transpose()?.unwrap_or_default();
        Ok(Self { cluster, start, new, manifests, allow_commands })
    }
}

/// Fails if the file has any error.
fn cluster_of(file: &Config) -> Result<ClusterId, Error> {
    Ok(spec_of(file).and_then(|_| file.cluster()).map_err(FileError::about(file))?)
}

fn has_commands(file: &Config) -> Result<bool, Error> {
    let spec = spec_of(file).map_err(FileError::about(file))?;
    Ok(spec.flux().is_some() || spec.steps().any(|(_, step, _)| step.command.is_some()))
}
