//! The second net: names and shapes that give away a secret in text that would otherwise be shown.

use std::sync::LazyLock;

use eksact_model::free_form::HIDDEN;
use eksact_model::link;
use regex::{Captures, Regex};

/// What the names of secrets hold, in lower case and with no `_` or `-`.
const SECRET_WORDS: [&str; 11] = [
    "password",
    "passwd",
    "passphrase",
    "secret",
    "token",
    "credential",
    "accesskey",
    "apikey",
    "privatekey",
    "licensekey",
    "authorization",
];

/// The same for a chart's values and a manifest, where no typed field can be mistaken for one.
const SECRET_ENDINGS: [&str; 8] =
    ["encryptionkey", "masterkey", "signingkey", "tlskey", "cookie", "dockerconfigjson", "dsn", "webhookurl"];

const NAME_ENDING: &str = r"(?i:pass(?:word|wd)|secret|token|(?:api|private|license|access)[_-]?key)";

/// The one group of each is what is hidden.
static PATTERNS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let name = NAME_ENDING;
    let patterns = [
        r"://[^/\s:@]*:([^/\s@]+)@".to_owned(),
        r"https?://([^/\s:@]+)@".to_owned(),
        r"hooks\.slack\.com/([\w/-]+)".to_owned(),
        r"(?i:bearer) ([\w.~+/=-]{12,})".to_owned(),
        r"(k8s-aws-v1\.[\w-]+)".to_owned(),
        r"(?s)PRIVATE KEY-----(.+?)-----END".to_owned(),
        format!(r#"{name}\s?=\s?["']?([^\s"',(][^\s"',]*)"#),
        format!(r#"{name}": ?"([^"(][^"]*)"#),
        format!(r#"(?m)^\s+[\w.-]*{name}: +([^\s(].*)$"#),
        format!(r#"--[\w-]*{name} ["']?([^\s"'(-][^\s"']*)"#),
    ];
    patterns.iter().filter_map(|pattern| Regex::new(pattern).ok()).collect()
});

pub(super) fn is_secret_name(name: &str) -> bool {
    let name = name.to_lowercase();
    let joined = name.replace(['_', '-'], "");
    SECRET_WORDS.iter().any(|word| joined.contains(word))
        || name.split(['_', '-', '.']).any(|word| ["pass", "pwd", "pw"].contains(&word))
}

pub(super) fn is_secret_setting(name: &str) -> bool {
    let joined = name.to_lowercase().replace(['_', '-', '.'], "");
    SECRET_ENDINGS.iter().any(|ending| joined.ends_with(ending))
}

pub(super) fn scrub(text: &str) -> String {
    // Compiling the patterns takes longer than a plan's own work, and most texts need none.
    let (lower, hints) =
        (text.to_lowercase(), ["@", "bearer", "slack", "k8s-aws-v1", "key", "pass", "secret", "token"]);
    if !hints.iter().any(|hint| lower.contains(hint)) {
        return text.to_owned();
    }
    let hide = |found: &Captures<'_>| {
        let (whole, secret) = (&found[0], &found[1]);
        match whole.rsplit_once(secret) {
            Some((before, after)) if !secret.contains("(hidden") && !link::is_unknown(secret) => {
                [before, HIDDEN, after].concat()
            }
            _ => whole.to_owned(),
        }
    };
    PATTERNS.iter().fold(text.to_owned(), |text, pattern| pattern.replace_all(&text, hide).into_owned())
}

/// Replaces each word that looks like a key or a password: letters and digits, mixed as they are in no name.
pub(super) fn replace_random_words(text: &str, mut hide: impl FnMut(&str) -> String) -> String {
    let mut before = "";
    let piece = |piece| {
        let word = str::trim_end_matches(piece, |c: char| !c.is_ascii_alphanumeric());
        let numbers = word.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty()).count();
        let is_mixed = word.contains(char::is_alphabetic)
            && (word.len() >= 8 && numbers >= 1 && word.contains(char::is_uppercase)
                || word.len() >= 10 && numbers >= 2);
        // Such as `subnet-0a1b…` and an image's digest.
        let is_id = word.bytes().all(|c| c.is_ascii_hexdigit())
            && (word.len() == 17 && before.ends_with('-') || before == "sha256:");
        before = piece;
        if is_mixed && !is_id { piece.replacen(word, &hide(word), 1) } else { piece.to_owned() }
    };
    text.split_inclusive(|c: char| !c.is_ascii_alphanumeric()).map(piece).collect()
}
