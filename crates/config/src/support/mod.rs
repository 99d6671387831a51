//! The support table: every path of the format is honoured with a class, or refused with a reason.
//!
//! To honour a refused field, add it to the spec's types, take it out of `refused` and give it a class in `classes`.

mod classes;
mod refused;

use std::sync::LazyLock;

pub(crate) use refused::{Refusal, refused_in, refused_value};

use crate::shape::{FORMAT, Field};

/// What happens to a setting when its section is in the file and the field is not.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Class {
    /// It goes back to its default.
    Enforced,
    /// It keeps its live value.
    Sticky,
    /// It matters only when the resource is created.
    Initial,
    /// It describes the file or steers a run, and is no setting of any resource.
    Inert,
}

impl Class {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Enforced => "enforced",
            Self::Sticky => "sticky",
            Self::Initial => "initial",
            Self::Inert => "inert",
        }
    }
}

/// What eksact does with a path of the format.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Honoured(Class),
    /// It holds other fields, which have rows of their own.
    Section,
    /// With the reason. This covers everything below the path.
    Refused(&'static str),
    /// The same, for a field that has no effect in eksctl either. It gets a note.
    WithoutEffect(&'static str),
}

/// One path of the support table.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SupportRow {
    /// Such as `managedNodeGroups[].ssh.allow`. `[]` stands for any item of a list, and `*` for any key of a map.
    pub path: String,
    pub status: Status,
}

static TABLE: LazyLock<Vec<SupportRow>> = LazyLock::new(|| {
    let known = FORMAT.descendants().into_iter().filter_map(|field| Some((&field.path, status(field)?)));
    let is_covered = |path: &str| refused::all().any(|above| above.path != path && is_within(path, &above.path));
    let refused = refused::all().filter(|refusal| !is_covered(&refusal.path));
    let refused = refused.map(|refusal| {
        let status = if refusal.is_tolerated { Status::WithoutEffect } else { Status::Refused };
        (&refusal.path, status(refusal.reason))
    });
    known.chain(refused).map(|(path, status)| SupportRow { path: path.clone(), status }).collect()
});

/// Every row: the honoured fields, each after its section, and then the refused ones.
pub fn support_table() -> &'static [SupportRow] {
    &TABLE
}

/// The status of a path that is written as in [`SupportRow::path`]. `None` if the format has no such path.
pub fn support_of(path: &str) -> Option<Status> {
    let covers = |row: &&SupportRow| {
        row.path == path
            || (matches!(row.status, Status::Refused(_) | Status::WithoutEffect(_)) && is_within(path, &row.path))
    };
    TABLE.iter().find(covers).map(|row| row.status)
}

pub(crate) fn status(field: &Field) -> Option<Status> {
    if field.children().is_empty() { classes::of(&field.path).map(Status::Honoured) } else { Some(Status::Section) }
}

fn is_within(path: &str, section: &str) -> bool {
    path.strip_prefix(section).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
}
