//! eksctl's flags and commands that eksact does not have, each with what to do instead.

use clap::error::{ContextKind, ErrorKind};

use crate::failure::Failure;

const REFUSED: &[(&[&str], &str)] = &[
    (&["--cfn-role-arn", "--cfn-disable-rollback"], "eksact does not use CloudFormation, so drop the flag"),
    (&["--parallel"], "a drain takes one node at a time, so drop the flag"),
    (&["--max-grace-period"], "each pod gets its own grace period; --drain-timeout limits the wait for a node"),
    (
        &["--node-drain-wait-period", "--pod-eviction-wait-period"],
        "a drain waits for workloads to recover, and not for a set time, so drop the flag",
    ),
    (&["--authenticator-role-arn", "--auto-kubeconfig"], "use --profile and --kubeconfig"),
    (&["--verbose", "-v", "--dumpLogs"], "set EKSACT_LOG=eksact=debug"),
    (&["--color", "-C"], "set NO_COLOR=1 or CLICOLOR_FORCE=1"),
    (&["create", "update"], "write it in the file, and run `eksact apply -f FILE`"),
    (&["delete"], "run `eksact destroy`; or take it out of the file, and run `eksact apply -f FILE --prune`"),
];

/// A better answer than "unexpected argument", if the argument is one of eksctl's.
pub fn explain(error: &clap::Error) -> Option<Failure> {
    let context = match error.kind() {
        ErrorKind::UnknownArgument => ContextKind::InvalidArg,
        ErrorKind::InvalidSubcommand => ContextKind::InvalidSubcommand,
        _ => return None,
    };
    let word = error.get(context)?.to_string();
    let (_, remedy) = REFUSED.iter().find(|(words, _)| words.contains(&word.as_str()))?;
    Some(Failure::new(format!("eksctl's `{word}` is not supported")).remedy(*remedy))
}
