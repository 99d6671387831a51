//! What a run did.

use eksact_engine::{Ending, Failure, LeaseError, Purpose, Verdict};
use eksact_model::{Code, Reading};
use eksact_plan::{health, verify};
use serde::Serialize;

use crate::value::readable;
use crate::{Action, Change, Error, ErrorKind, Finding, Goal, Plan};

const RESUME: &str = "run the same command again to resume";
/// Starts the kind in the key of a step that deletes.
const DELETION: &str = "delete-";

/// What a run did, whether or not it reached its goal.
#[derive(Debug, Clone)]
#[must_use = "a run that failed says so in `error`"]
#[non_exhaustive]
pub struct Outcome {
    /// Why the goal was not reached, or `None` if it was.
    pub error: Option<Error>,
    /// The changes that were made.
    pub applied: Vec<Change>,
    /// The summaries of the steps that were not done, failed ones included.
    pub undone: Vec<String>,
    /// What was deleted, whether it was planned by name or found by a sweep.
    pub deleted: Vec<Item>,
    /// What was left on purpose.
    pub kept: Vec<Item>,
    /// What should have been deleted and could not be. If there is any, there is an error.
    pub blocked: Vec<Item>,
    /// What could not be looked for, and so may be left. If there is any, there is an error.
    pub not_checked: Vec<Item>,
    /// Why the run could not be added to the cluster's history, if so. That is no failure of the run.
    pub unrecorded: Option<String>,
    /// The checks of health that the run ended with.
    pub(crate) checks: Vec<verify::Check>,
    pub(crate) last_reading: Reading,
}

/// One entry of an [`Outcome`]'s lists.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Item {
    /// Such as `network-interface`.
    pub kind: String,
    /// Its ID, where it has one.
    pub name: String,
    /// Why it is kept, what blocks it, and so on.
    pub reason: Option<String>,
}

impl Outcome {
    pub(crate) fn refused(plan: &Plan, error: Error) -> Self {
        let undone = plan.basis.planned.steps.iter().map(|step| readable(&step.summary)).collect();
        let (applied, deleted, kept, blocked, not_checked) = Default::default();
        Self {
            error: Some(error),
            applied,
            undone,
            deleted,
            kept,
            blocked,
            not_checked,
            unrecorded: None,
            checks: Vec::new(),
            last_reading: Reading::default(),
        }
    }

    pub(crate) fn of(plan: &Plan, run: eksact_engine::Outcome) -> Self {
        let remarked = |verdict| {
            let remarks = run.remarks.iter().filter(move |remark| remark.verdict == verdict);
            remarks.map(|remark| item(&remark.kind, &remark.id, &remark.detail))
        };
        let is_destroy = plan.goal().purpose() == Purpose::Destroy;
        let applied: Vec<_> = run.applied.iter().map(Change::of).collect();
        let deletions = applied.iter().filter(|change| change.action == Action::Delete);
        let deletions = deletions.filter_map(|change| Some(item(&change.kind, change.id.as_ref()?, "")));
        let unlisted = plan.basis.planned.unlisted.iter().filter(|_| is_destroy);
        let unlisted = unlisted.map(|it| item(&it.kind, &it.name, it.kept_because.as_deref().unwrap_or_default()));
        let failures = match &run.ending {
            Ending::Failed(failures) if is_destroy => failures.as_slice(),
            _ => &[],
        };
        // A check that fails has already said what it found.
        let is_explained = remarked(Verdict::Blocked).chain(remarked(Verdict::NotChecked)).next().is_some();
        let failures = failures
            .iter()
            .filter(|failure| failure.key.kind().starts_with(DELETION) || !is_explained)
            .map(|Failure { key, message, .. }| item(key.kind().trim_start_matches(DELETION), key.name(), message));

        let deleted = distinct(deletions.chain(remarked(Verdict::Deleted)));
        let blocked = distinct(remarked(Verdict::Blocked).chain(failures));
        let not_checked = distinct(remarked(Verdict::NotChecked));
        let kept = distinct(unlisted.chain(remarked(Verdict::Kept)));
        let is_incomplete = !blocked.is_empty() || !not_checked.is_empty();
        let incomplete = || Error::new(ErrorKind::Failed, "some resources may be left").remedied_by(RESUME);
        let checks = run.health.as_ref().map(health::Verdict::checks).unwrap_or_default();
        let unhealthy = run.health.and_then(|verdict| unhealthy(&verdict.problems, plan.goal()));
        let error = unhealthy.or_else(|| explain(run.ending, plan.goal())).or_else(|| is_incomplete.then(incomplete));
        let undone = run.undone.iter().map(|summary| readable(summary)).collect();
        Self {
            error,
            applied,
            undone,
            deleted,
            kept,
            blocked,
            not_checked,
            unrecorded: None,
            checks,
            last_reading: run.last_reading,
        }
    }
}

fn item(kind: &str, name: &str, reason: &str) -> Item {
    Item { kind: kind.to_owned(), name: name.to_owned(), reason: (!reason.is_empty()).then(|| reason.to_owned()) }
}

fn distinct(items: impl Iterator<Item = Item>) -> Vec<Item> {
    let mut seen = std::collections::BTreeSet::new();
    items.filter(|item| seen.insert((item.kind.clone(), item.name.clone()))).collect()
}

fn unhealthy(problems: &[health::Problem], goal: &Goal) -> Option<Error> {
    let (name, findings) = (&goal.cluster().name, problems.iter().map(|problem| goal.locate(problem.finding())));
    let error = Error::new(ErrorKind::Unhealthy, format!("cluster {name} is not healthy")).with(findings.collect());
    (!problems.is_empty()).then(|| error.remedied_by(format!("eksact status --name {name} shows the whole cluster")))
}

fn explain(ending: Ending, goal: &Goal) -> Option<Error> {
    Some(match ending {
        Ending::Converged => return None,
        Ending::Cancelled => Error::new(ErrorKind::Cancelled, "interrupted").remedied_by(RESUME),
        Ending::Failed(failures) => Error::new(ErrorKind::Failed, "stopped after a failure; nothing was rolled back")
            .with(failures.into_iter().map(|failure| failed_step(failure, goal)).collect())
            .remedied_by(format!("put the cause right, then {RESUME}")),
        Ending::Refused(findings) => Error::new(ErrorKind::Refused, "stopped, since a new plan has errors")
            .with(findings.into_iter().filter(|found| found.is_error()).map(|found| goal.locate(found)).collect()),
        Ending::Unapproved(excess) => crate::approval::exceeded(excess, &goal.cluster().name),
        Ending::Unsettled(changes) => {
            let pending = |change: &eksact_plan::Change| {
                let fields: Vec<_> = change.fields.iter().map(|field| field.name.as_str()).collect();
                let fields = if fields.is_empty() { String::new() } else { format!(" ({})", fields.join(", ")) };
                let message = format!("still to {}: {} {}{fields}", change.action.verb(), change.kind, change.name);
                goal.locate(
                    eksact_model::Finding::error(Code::NotConverged, message)
                        .about(format!("{}/{}", change.kind, change.name)),
                )
            };
            Error::new(ErrorKind::Failed, "every step was done, yet a new plan still has changes")
                .with(changes.iter().map(pending).collect())
                .remedied_by("see whether something else is changing the cluster, then run the command again")
        }
        Ending::Lease(lease) => {
            let kind = if matches!(lease, LeaseError::Call(_)) { ErrorKind::Failed } else { ErrorKind::Busy };
            lease.remedy().into_iter().fold(Error::new(kind, lease.to_string()), Error::remedied_by)
        }
        Ending::Record(fault) => Error::of(fault),
    })
}

fn failed_step(failure: Failure, goal: &Goal) -> Finding {
    let finding =
        eksact_model::Finding::error(Code::StepFailed, format!("{} failed: {}", failure.summary, failure.message))
            .about(&failure.key);
    let finding = eksact_model::Finding { remedy: failure.remedy, ..finding };
    goal.locate(failure.origin.into_iter().fold(finding, eksact_model::Finding::at))
}
