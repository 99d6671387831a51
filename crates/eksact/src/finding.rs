//! Errors, warnings and notes, with their places in the file.

use std::fmt;
use std::ops::Range;

use eksact_config::LocatedFinding;
use serde::Serialize;

/// How much a [`Finding`] matters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Severity {
    /// The operation cannot succeed until it is put right.
    Error,
    /// Likely a mistake, but it stops nothing.
    Warning,
    /// Worth knowing.
    Note,
}

/// Something the user should know: the cause, where it is, and what to do.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// How much it matters.
    pub severity: Severity,
    /// The cause. Its wording may change between releases.
    pub message: String,
    /// What to do about it.
    pub remedy: Option<String>,
    /// The main place comes first. Empty if it is not about one part of the file.
    pub places: Vec<Place>,
}

/// A place in the file that a [`Finding`] points at.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Place {
    /// The field, such as `managedNodeGroups[0].labels`. Syntax errors have none.
    pub field: Option<String>,
    /// What this place contributes, in a finding with several.
    pub label: Option<String>,
    /// Counted from 1.
    pub line: usize,
    /// Counted from 1, in characters.
    pub column: usize,
    /// Bytes of [`Config::text`](crate::Config::text).
    #[serde(skip)]
    pub span: Range<usize>,
}

impl Finding {
    /// Whether its severity is [`Severity::Error`].
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    pub(crate) fn located(finding: LocatedFinding) -> Self {
        let places = finding.places.into_iter().map(|place| Place {
            field: place.path.map(|path| path.to_string()).filter(|path| !path.is_empty()),
            label: place.label,
            line: place.line,
            column: place.column,
            span: place.span,
        });
        Self::new(finding.severity, &finding.message, finding.remedy, places.collect())
    }

    /// For operations that have no file to point at.
    pub(crate) fn unplaced(finding: eksact_model::Finding) -> Self {
        Self::new(finding.severity, &finding.message, finding.remedy, Vec::new())
    }

    fn new(severity: eksact_model::Severity, message: &str, remedy: Option<String>, places: Vec<Place>) -> Self {
        let severity = match severity {
            eksact_model::Severity::Error => Severity::Error,
            eksact_model::Severity::Warning => Severity::Warning,
            eksact_model::Severity::Note => Severity::Note,
        };
        Self { severity, message: crate::value::readable(message), remedy, places }
    }
}

/// One line: the field, the message and the remedy.
impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.places.first() {
            Some(Place { field: Some(field), line, .. }) => write!(f, "{field} (line {line}): ")?,
            Some(Place { line, .. }) => write!(f, "line {line}: ")?,
            None => {}
        }
        f.write_str(&self.message)?;
        self.remedy.iter().try_for_each(|remedy| write!(f, " ({remedy})"))
    }
}
