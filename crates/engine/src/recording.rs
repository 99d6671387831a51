//! Saving what was read, and starting from it, for tests. Only a debug build has it, since facts hold users' data.

use std::io::Write as _;
use std::path::Path;

use eksact_model::{Facts, FactsError, Ports};

use crate::context::lock;

/// Names a folder, which gets one new file for each observation.
const FOLDER: &str = "EKSACT_RECORD_FACTS";
/// Names such a file. What it answers is not read again, so it suits only plans of an account that has not changed.
const KNOWN: &str = "EKSACT_KNOWN_FACTS";

#[derive(Debug, thiserror::Error)]
enum RecordingError {
    #[error(transparent)]
    Facts(#[from] FactsError),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

pub(crate) fn save_if_asked(facts: &Facts) {
    let Some(folder) = std::env::var_os(FOLDER).filter(|folder| !folder.is_empty()) else { return };
    if let Err(error) = save(facts, Path::new(&folder)) {
        tracing::error!(%error, "cannot save facts in {FOLDER}");
    }
}

pub(crate) fn load_if_asked(ports: &Ports) {
    let Some(file) = std::env::var_os(KNOWN) else { return };
    let load = || Ok::<_, RecordingError>(Facts::from_json(&std::fs::read(file)?)?);
    match load() {
        Ok(facts) => *lock(&ports.known) = facts.into(),
        Err(error) => tracing::error!(%error, "cannot load the facts in {KNOWN}"),
    }
}

fn save(facts: &Facts, folder: &Path) -> Result<(), RecordingError> {
    // A temporary file has a name of its own, and only its owner can read it.
    let mut file = tempfile::Builder::new().prefix("facts-").suffix(".json").tempfile_in(folder)?;
    file.write_all(facts.to_json()?.as_bytes())?;
    file.keep().map_err(std::io::Error::from)?;
    Ok(())
}
