//! The syntax of Kubernetes names, after `k8s.io/apimachinery/pkg/util/validation`.

use super::{Fault, Verdict, is_word};
use crate::variables;

const WORD: &str = "up to 63 letters, digits, `-`, `_` and `.`, with a letter or digit at each end";

fn is_dns_label(text: &str, longest: usize) -> bool {
    is_word(text, "-", longest) && !text.contains(char::is_uppercase)
}

fn is_dns_name(text: &str) -> bool {
    text.len() <= 253 && text.split('.').all(|part| is_dns_label(part, 253))
}

pub(super) fn label_key(text: &str) -> Verdict {
    let (prefix, name) = text.split_once('/').map_or((None, text), |(prefix, name)| (Some(prefix), name));
    Fault::error("Kubernetes does not take as a key")
        .remedy(format!("use {WORD}, after an optional lower-case prefix such as `example.com/`"))
        .unless(prefix.is_none_or(is_dns_name) && is_word(name, "-_.", 63))
}

pub(super) fn label_value(text: &str) -> Verdict {
    let fault = Fault::error("Kubernetes does not take as a value").remedy(format!("use {WORD}"));
    fault.unless(text.is_empty() || is_word(text, "-_.", 63))
}

pub(super) fn object_name(text: &str) -> Verdict {
    let fault = Fault::error("is not a Kubernetes name").remedy("use lower-case letters, digits, `-` and `.`");
    fault.unless(is_dns_name(text))
}

pub(super) fn namespace(text: &str) -> Verdict {
    let fault =
        Fault::error("is not the name of a namespace").remedy("use up to 63 lower-case letters, digits and `-`");
    fault.unless(is_dns_label(text, 63))
}

pub(super) fn namespace_pattern(text: &str) -> Verdict {
    namespace(&text.replace(['*', '?'], "x"))
}

pub(super) fn variable_name(text: &str) -> Verdict {
    let fault = Fault::error("is not the name of an environment variable").remedy("use letters, digits and `_`");
    fault.unless(variables::is_name(text))
}

pub(super) fn image(text: &str) -> Verdict {
    let fault = Fault::error("is not a container image").remedy("write it as `registry/name:tag`");
    fault.unless(is_word(text, "-_./:@", 512) && !text.contains("//"))
}
