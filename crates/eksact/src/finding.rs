//! Errors, warnings and notes, with their places in the file.

use std::fmt;
use std::ops::Range;

use eksact_config::LocatedFinding;
use eksact_model::Acceptance;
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
    /// What kind of problem it is, such as `workload-stranded`. A code stays the same between releases, and
    /// `docs/reference/findings.md` explains each.
    pub code: String,
    /// What it is about, such as a node group's name or a workload's `namespace/name`. Failing that it is the field of its
    /// first place, and then the cluster's name. `None` only where a file does not say which cluster it is for.
    pub subject: Option<String>,
    /// Whether it is an error that was overruled, and so is a warning.
    pub accepted: bool,
    /// For an error that can be overruled, the `CODE:SUBJECT` to give to [`Goal::accepting`](crate::Goal::accepting). The
    /// last clause of the remedy then says the same in the command's words.
    #[serde(rename = "acceptWith")]
    pub accept_with: Option<String>,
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
    /// Where several files are merged, the name of the one that it is in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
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

    pub(crate) fn located(finding: LocatedFinding, cluster: Option<&str>) -> Self {
        let LocatedFinding { severity, code, subject, accepted, message, remedy, places } = finding;
        let places = places.into_iter().map(|place| Place {
            field: place.path.map(|path| without_value(path.to_string())).filter(|path| !path.is_empty()),
            label: place.label,
            file: place.file,
            line: place.line,
            column: place.column,
            span: place.span,
        });
        let finding = eksact_model::Finding { severity, code, subject, accepted, message, remedy, places: Vec::new() };
        Self::new(finding, places.collect(), cluster)
    }

    /// For operations that have no file to point at.
    pub(crate) fn unplaced(finding: eksact_model::Finding, cluster: &str) -> Self {
        Self::new(finding, Vec::new(), Some(cluster))
    }

    fn new(finding: eksact_model::Finding, places: Vec<Place>, cluster: Option<&str>) -> Self {
        let severity = match finding.severity {
            eksact_model::Severity::Error => Severity::Error,
            eksact_model::Severity::Warning => Severity::Warning,
            eksact_model::Severity::Note => Severity::Note,
        };
        let accept_with = Acceptance::of(&finding).map(|acceptance| acceptance.to_string());
        let overruling = accept_with.as_deref().map(how_to_accept);
        let remedy = finding.remedy.into_iter().chain(overruling).reduce(|remedy, more| format!("{remedy}; {more}"));
        let subject = finding.subject.or_else(|| places.first()?.field.clone()).or_else(|| cluster.map(str::to_owned));
        let (code, message) = (finding.code.to_string(), crate::value::readable(&finding.message));
        Self { severity, code, subject, accepted: finding.accepted, accept_with, message, remedy, places }
    }
}

/// A flag that is written whole as a key, such as `--token=abc`, has its value in the path.
fn without_value(path: String) -> String {
    path.split_once('=').map(|(name, _)| format!("{name}={}", eksact_model::free_form::HIDDEN)).unwrap_or(path)
}

/// The flag is quoted for a shell where it must be, since a subject may come from the cluster.
fn how_to_accept(text: &str) -> String {
    let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:@+=,".contains(c));
    let word = if is_plain { text.to_owned() } else { format!("'{}'", text.replace('\'', r"'\''")) };
    format!("to go ahead regardless, pass --accept {word} or list that under `accept:` in the file")
}

/// One line: the field, the message and the remedy.
impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(Place { field, file, line, .. }) = self.places.first() {
            let line = file.as_ref().map_or(format!("line {line}"), |file| format!("{file}, line {line}"));
            match field {
                Some(field) => write!(f, "{field} ({line}): ")?,
                None => write!(f, "{line}: ")?,
            }
        }
        f.write_str(&self.message)?;
        self.remedy.iter().try_for_each(|remedy| write!(f, " ({remedy})"))
    }
}
