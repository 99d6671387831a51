//! The `eksact` command.

fn main() -> std::process::ExitCode {
    eksact_cli::main()
}
