//! Starting, finding and stopping a sandbox.

mod command;
mod directory;
mod process;
mod running;
mod throwaway;

use std::path::{Path, PathBuf};

pub use command::{SandboxCommand, StartOptions, run};
use directory::Directory;
pub use running::Running;
pub use throwaway::Throwaway;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SandboxError {
    #[error("no sandbox is running in {0}; start one with `eksact sandbox start`")]
    NotRunning(PathBuf),
    #[error(
        "a sandbox is already running in {0}; end it with `eksact sandbox stop`, or set EKSACT_SANDBOX_DIR to run another"
    )]
    AlreadyRunning(PathBuf),
    #[error("the sandbox has nowhere to keep its state; set EKSACT_SANDBOX_DIR or HOME")]
    NoDirectory,
    #[error("{0}; to go on without Kubernetes, pass --no-kubernetes")]
    NoKubernetes(String),
    #[error("the sandbox did not start; {0} says why")]
    DidNotStart(PathBuf),
    #[error("the sandbox did not stop; its process is {0}")]
    DidNotStop(u32),
    #[error("the sandbox refused: {0}")]
    Refused(String),
    #[error("{0}")]
    Cluster(String),
    #[error("cannot {action}: {cause}")]
    Io { action: String, cause: std::io::Error },
}

/// For `map_err`: names what was being done.
fn failed_to(action: impl Into<String>) -> impl FnOnce(std::io::Error) -> SandboxError {
    |cause| SandboxError::Io { action: action.into(), cause }
}

/// The user's sandbox, started now if it is not running. With no Kubernetes binaries to be had it runs without
/// control planes, and [`Running::without_kubernetes`] says why.
pub async fn ensure_running() -> Result<Running, SandboxError> {
    let directory = Directory::of_user()?;
    let _turn = directory.wait_for_turn().await?;
    if let Some(running) = directory.running()? {
        return Ok(running);
    }
    let reason = crate::kubernetes::ensure_binaries().await.err();
    process::spawn(&directory, &StartOptions::default(), reason).await
}

/// Starts a sandbox with its state in `path`, by running this program again as `sandbox serve`.
pub async fn start_in(path: &Path, options: &StartOptions) -> Result<Running, SandboxError> {
    let directory = Directory::at(path)?;
    let _turn = directory.wait_for_turn().await?;
    if directory.running()?.is_some() {
        return Err(SandboxError::AlreadyRunning(directory.path));
    }
    let reason = options.no_kubernetes.then(|| "the sandbox was started with --no-kubernetes".to_owned());
    if reason.is_none() {
        crate::kubernetes::ensure_binaries().await.map_err(SandboxError::NoKubernetes)?;
    }
    process::spawn(&directory, options, reason).await
}
