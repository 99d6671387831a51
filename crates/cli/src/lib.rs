//! Internal to eksact: the command. It parses flags and prints, and the crates below it do the work.

mod accept;
mod arguments;
mod cloud;
mod commands;
mod confirm;
mod execution;
mod fail_on;
mod failure;
mod input;
mod interrupt;
mod kubeconfig;
mod logging;
mod named_cluster;
mod plan_report;
mod progress;
mod proxy;
pub mod render;
mod run_report;
mod saving;
mod streams;
mod threads;
mod timeline;

use std::process::ExitCode;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::commands::Cli;
use crate::failure::Failure;

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    let cli = match arguments::parse() {
        Ok(cli) => cli,
        // clap would exit 2, which here means "changes pending".
        Err(error) => {
            match commands::eksctl::refused::explain(&error) {
                Some(failure) => failure.report(),
                None => drop(error.print()),
            }
            return if error.use_stderr() { ExitCode::FAILURE } else { ExitCode::SUCCESS };
        }
    };
    cli.logs.start();
    run(cli).unwrap_or_else(|failure| {
        failure.report();
        ExitCode::FAILURE
    })
}

fn run(cli: Cli) -> Result<ExitCode, Failure> {
    if cli.uses_sandbox() {
        proxy::exempt_loopback()?;
    }
    allow_connections();
    threads::block_on(cli.serves(), cli.run()).map_err(Failure::io("start"))?
}

/// A large plan holds nearly a thousand connections, and a shell's soft limit on open files may be as low as 256.
fn allow_connections() {
    const FILES: u64 = 4096;
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    if current.is_some_and(|current| current < FILES) {
        let _ = setrlimit(Resource::Nofile, Rlimit { current: Some(maximum.unwrap_or(FILES).min(FILES)), maximum });
    }
}
