//! The sentences around a plan's changes, the same in every format.

use eksact::{Action, ClusterId, Finding, ImpactOutcome, Managed, Plan, Severity};

use super::findings::tag;
use super::words::{count, printable, roughly};

const ACTIONS: [Action; 5] = [Action::Create, Action::Update, Action::Roll, Action::Replace, Action::Delete];
/// Every plan has these, whatever it changes.
pub const ROUTINE_NOTES: [&str; 2] = ["max-pods", "address-space"];
const UNLISTED: &str = "Live, but not in the file";

/// Which command a plan is of, which decides the words around it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PlanKind {
    Change,
    Destroy,
    Adopt,
}

/// How much of a plan is shown.
#[derive(Debug, Clone, Copy, Default, clap::Args)]
pub struct Detail {
    /// Show every field of new resources, every step and every note
    #[arg(long)]
    pub full: bool,
}

/// What a confirmation must name.
pub fn target(plan: &Plan) -> String {
    format!("{}, account {}", unplanned_target(Some(&plan.cluster)), plan.account)
}

/// The same, as far as a file that is not valid says.
pub fn unplanned_target(cluster: Option<&ClusterId>) -> String {
    cluster.map_or("an unknown cluster".to_owned(), |it| printable(&format!("cluster {} in {}", it.name, it.region)))
}

/// A line for each error, with its place, its remedy and its code.
pub fn errors(findings: &[Finding]) -> Vec<String> {
    let errors = findings.iter().filter(|finding| finding.is_error());
    errors.map(|error| printable(&format!("{error} {}", tag(error)))).collect()
}

/// The last line of a plan that has errors.
pub fn refusal(findings: &[Finding]) -> String {
    let errors: Vec<_> = findings.iter().filter(|finding| finding.is_error()).collect();
    // Planning goes on past an error that can be accepted.
    let extent = match errors.iter().all(|error| error.accept_with.is_some()) {
        true => "None of this plan is done",
        false => "Nothing is done, and the plan may be incomplete",
    };
    format!("Refused, with {}. {extent}.", count(errors.len(), "error"))
}

/// Such as `3 to create`, for each action that the plan has.
pub fn totals(plan: &Plan) -> Vec<(Action, String)> {
    let all = || plan.changes.iter().chain(plan.later.iter().flat_map(|hop| &hop.changes));
    let total = |action| match all().filter(|change| change.action == action).count() {
        0 => None,
        number => Some((action, format!("{number} to {action}"))),
    };
    ACTIONS.into_iter().filter_map(total).collect()
}

/// For a row of a table.
pub fn in_brief(plan: &Plan) -> String {
    let harmed = plan.impact.iter().filter(|it| it.outcome != ImpactOutcome::Moves).count();
    let foreign = plan.unlisted.iter().flat_map(|it| &it.foreign).filter(|it| !it.accepted).count();
    let mut parts: Vec<_> = totals(plan).into_iter().map(|(_, words)| words).collect();
    if parts.is_empty() {
        parts.push(if plan.is_empty() {
            "no changes".to_owned()
        } else {
            format!("{} to finish", count(plan.steps.len(), "step"))
        });
    }
    parts.extend((harmed > 0).then(|| format!("{} harmed", count(harmed, "workload"))));
    parts.extend((foreign > 0).then(|| count(foreign, "foreign grant")));
    parts.join(", ")
}

/// The plan's last line, given its totals in words.
pub fn verdict(plan: &Plan, plan_kind: PlanKind, totals: &[String]) -> String {
    let time = format!("On AWS this typically takes {}.", roughly(plan.estimate));
    let foreign = match plan.unlisted.iter().flat_map(|it| &it.foreign).filter(|it| !it.accepted).count() {
        0 => String::new(),
        number => format!(" The cluster has {} that the file does not state.", count(number, "foreign grant")),
    };
    match totals {
        _ if plan.refused => refusal(&plan.findings),
        _ if plan.is_empty() && plan_kind == PlanKind::Destroy => "Nothing to destroy.".to_owned(),
        _ if plan.is_empty() && plan_kind == PlanKind::Adopt => "Nothing to adopt.".to_owned(),
        _ if plan.is_empty() && foreign.is_empty() => "No changes.".to_owned(),
        _ if plan.is_empty() => format!("Nothing to apply.{foreign}"),
        [] => format!("Plan: no changes, and {} to finish. {time}{foreign}", count(plan.steps.len(), "step")),
        _ => format!("Plan: {}. {time}{foreign}", totals.join(", ")),
    }
}

/// Titled lists of what else there is to know. Empty ones are left out.
pub fn sections(plan: &Plan, plan_kind: PlanKind, detail: Detail) -> Vec<(&'static str, Vec<String>)> {
    // With no change to show, the steps are all that a plan does.
    let shows_waits = detail.full || plan.changes.is_empty() || plan_kind != PlanKind::Change;
    let waits = plan.steps.iter().filter(|step| shows_waits && step.action.is_none()).map(|step| step.summary.clone());
    let foreign = plan.unlisted.iter().filter_map(|it| {
        let foreign = it.foreign.as_ref()?;
        let accepted = if foreign.accepted { ", accepted" } else { "" };
        Some(format!("{} {} allows {} [foreign-access{accepted}]", it.kind, it.name, foreign.grants))
    });
    let unlisted = plan.unlisted.iter().filter(|it| it.foreign.is_none()).map(|unlisted| {
        let fate = unlisted.kept_because.as_ref().map_or("--prune deletes it".to_owned(), |why| format!("kept: {why}"));
        format!("{} {} ({fate})", unlisted.kind, unlisted.name)
    });
    let notes = plan.findings.iter().filter(|finding| finding.severity == Severity::Note);
    let notes = notes.filter(|note| detail.full || !ROUTINE_NOTES.contains(&note.code.as_str()));
    let notes = notes.map(|note| match &note.remedy {
        Some(remedy) => format!("{}; {remedy} {}", note.message, tag(note)),
        None => format!("{} {}", note.message, tag(note)),
    });
    let held = plan.held.iter().map(|held| {
        let Managed { kind, name, manager, .. } = &held.resource;
        match held.takeable {
            true => format!("{kind} {name} ({manager}): pass --take {kind}/{name}"),
            false => format!("{kind} {name} ({manager}): eksact never replaces another manager's nodes"),
        }
    });
    let (others, left) = match plan_kind {
        PlanKind::Adopt => ("Made by", "Not adopted, so no destroy deletes it"),
        PlanKind::Destroy => ("Managed by others", "Left in place"),
        PlanKind::Change if plan.guest => ("eksact is a guest on this cluster. Managed by others", UNLISTED),
        PlanKind::Change => ("Managed by others", UNLISTED),
    };
    let sections: [(_, Vec<String>); 7] = [
        (others, managers(plan)),
        ("Other steps on the way", waits.collect()),
        (left, unlisted.collect()),
        ("Foreign access, which apply leaves in place", foreign.collect()),
        ("Skipped, since it needs the Kubernetes API", plan.skipped.clone()),
        ("Notes", notes.collect()),
        ("Apply refuses this plan, since others hold", held.collect()),
    ];
    let shown = |(title, items): (_, Vec<String>)| (title, items.iter().map(|item| printable(item)).collect());
    sections.into_iter().filter(|(_, items)| !items.is_empty()).map(shown).collect()
}

/// A line for each manager. Of a kind with many resources it gives only their number.
fn managers(plan: &Plan) -> Vec<String> {
    let mut sorted: Vec<_> = plan.managers.iter().collect();
    sorted.sort_by_key(|it| &it.manager);
    let of_kind = |same: &[&Managed]| match same {
        [first, _, _, _, _, ..] => format!("{} ({} of them)", first.kind, same.len()),
        _ => format!("{} {}", same[0].kind, same.iter().map(|it| it.name.as_str()).collect::<Vec<_>>().join(", ")),
    };
    let line = |same: &[&Managed]| {
        let kinds: Vec<_> = same.chunk_by(|a, b| a.kind == b.kind).map(of_kind).collect();
        format!("{}: {}", same[0].manager, kinds.join("; "))
    };
    sorted.chunk_by(|a, b| a.manager == b.manager).map(line).collect()
}
