//! The `eksact sandbox` commands alone, which build without the AWS SDK.

use std::process::ExitCode;

use clap::Parser;
use eksact_sandbox::SandboxCommand;

#[derive(Parser)]
enum Command {
    /// A local stand-in for AWS
    #[command(subcommand)]
    Sandbox(SandboxCommand),
}

#[tokio::main]
async fn main() -> ExitCode {
    let outcome = match Command::try_parse() {
        Ok(Command::Sandbox(command)) => eksact_sandbox::run(command).await.map_err(|error| format!("error: {error}")),
        Err(usage) if usage.use_stderr() => Err(usage.to_string()),
        Err(help) => help.exit(),
    };
    outcome.inspect_err(|message| eprintln!("{message}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
