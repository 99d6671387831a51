//! What a survey says of one thing, and how to put it in words.

use std::collections::BTreeMap;

use super::Removal;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Standing {
    /// It is this cluster's, and nothing holds it.
    Removable(Removal),
    /// It will go, or become removable, if we wait.
    Leaving(String),
    /// Waiting will not help.
    Staying(String),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Found {
    pub kind: &'static str,
    pub id: String,
    pub standing: Standing,
}

impl Found {
    pub(super) fn new(kind: &'static str, id: &str, standing: Standing) -> Self {
        Self { kind, id: id.to_owned(), standing }
    }

    pub fn is_staying(&self) -> bool {
        matches!(self.standing, Standing::Staying(_))
    }

    /// Why it is still there.
    pub fn reason(&self) -> &str {
        match &self.standing {
            Standing::Removable(_) => "it is being deleted",
            Standing::Leaving(reason) | Standing::Staying(reason) => reason,
        }
    }
}

/// Names them all. Those of one kind that are there for one reason share it.
pub fn all_of(found: &[Found]) -> String {
    let mut alike: BTreeMap<_, Vec<&str>> = BTreeMap::new();
    for found in found {
        alike.entry((found.kind, found.reason())).or_default().push(&found.id);
    }
    let phrases = alike.into_iter().map(|((kind, reason), ids)| format!("{kind} {} ({reason})", ids.join(", ")));
    phrases.collect::<Vec<_>>().join("; ")
}

/// Names the first few, and counts the rest.
pub fn some_of(found: &[Found]) -> String {
    const SHOWN: usize = 5;
    match found.split_at_checked(SHOWN) {
        Some((first, rest)) if !rest.is_empty() => format!("{}; and {} more", all_of(first), rest.len()),
        _ => all_of(found),
    }
}

/// The standing of something that these hold, or `None` if there are none.
pub(super) fn held_by(holders: impl IntoIterator<Item = Found>) -> Option<Standing> {
    let (staying, leaving): (Vec<_>, Vec<_>) = holders.into_iter().partition(Found::is_staying);
    match (staying.is_empty(), leaving.is_empty()) {
        (false, _) => Some(Standing::Staying(format!("used by {}", all_of(&staying)))),
        (true, false) => Some(Standing::Leaving(format!("used by {}", some_of(&leaving)))),
        (true, true) => None,
    }
}
