//! eksctl's flags and commands that eksact does not have, each with what to do instead.

use clap::error::{ContextKind, ContextValue, ErrorKind};

use crate::failure::Failure;

const REFUSED: &[(&[&str], &str)] = &[
    (&["register", "deregister"], "eksact does not use the EKS Connector; run `aws eks register-cluster`"),
    (&["anywhere"], "eksact manages only Amazon EKS; run `eksctl-anywhere`"),
    (&["describe-stacks"], "eksact makes no stacks; `eksact status` and `eksact history` show a cluster"),
    (&["--vpc-from-kops-cluster"], "name that cluster's subnets with --vpc-private-subnets and --vpc-public-subnets"),
];

/// A better answer than clap's, for an argument of eksctl's and for a flag that says what the file would.
pub fn explain(error: &clap::Error) -> Option<Failure> {
    let context = match error.kind() {
        ErrorKind::UnknownArgument => ContextKind::InvalidArg,
        ErrorKind::InvalidSubcommand => ContextKind::InvalidSubcommand,
        ErrorKind::ArgumentConflict => return flag_with_file(error),
        _ => return None,
    };
    let word = error.get(context)?.to_string();
    let (_, remedy) = REFUSED.iter().find(|(words, _)| words.contains(&word.as_str()))?;
    Some(Failure::new(format!("eksctl's `{word}` is not supported")).remedy(*remedy))
}

fn flag_with_file(error: &clap::Error) -> Option<Failure> {
    let usages = [ContextKind::InvalidArg, ContextKind::PriorArg].into_iter().flat_map(|kind| match error.get(kind) {
        Some(ContextValue::String(one)) => std::slice::from_ref(one),
        Some(ContextValue::Strings(many)) => many.as_slice(),
        _ => &[],
    });
    // clap names a flag with its value, as in `--zones <ZONES>` or `--spot[=<BOOL>]`.
    let flags = usages.filter_map(|usage| usage.split([' ', '[']).next()).filter(|flag| flag.starts_with("--"));
    let (file, others): (Vec<_>, Vec<_>) = flags.partition(|flag| *flag == "--config-file");
    let other = others.first().filter(|_| !file.is_empty())?;
    Some(Failure::new(format!("{other} cannot be used with -f")).remedy("write it in the file, or drop -f"))
}
