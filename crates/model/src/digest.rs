//! Short, stable digests. They end up in names and tags, so they must never change.

use sha2::{Digest, Sha256};

/// The first `digits` hexadecimal digits of the text's SHA-256.
pub fn digest(text: &str, digits: usize) -> String {
    let mut hex = hex::encode(Sha256::digest(text.as_bytes()));
    hex.truncate(digits);
    hex
}

/// The name itself if it fits in `limit` characters, and otherwise its start and a digest of the whole.
pub fn fit_name(name: &str, limit: usize) -> String {
    if name.chars().count() <= limit {
        return name.to_owned();
    }
    let start: String = name.chars().take(limit.saturating_sub(9)).collect();
    format!("{start}-{}", digest(name, 8))
}
