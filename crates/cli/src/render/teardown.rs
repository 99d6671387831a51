//! The report that ends a destroy.

use std::collections::BTreeMap;

use console::Style;
use eksact::{Item, Outcome};

use super::words::printable;
use crate::streams::style;

pub fn report(outcome: &Outcome) -> String {
    let mut by_kind: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for item in &outcome.deleted {
        by_kind.entry(&item.kind).or_default().push(&item.name);
    }
    let width = by_kind.keys().map(|kind| kind.len()).max().unwrap_or(0);
    let deleted = by_kind.iter().map(|(kind, names)| match names.as_slice() {
        [_] | [_, _] => format!("{kind:width$}  {}", names.join(", ")),
        _ => format!("{kind:width$}  {} of them", names.len()),
    });
    let sections = [
        section("Deleted", style(), outcome.deleted.len(), deleted),
        listed("Kept", style().cyan(), &outcome.kept),
        listed("Blocked", style().red(), &outcome.blocked),
        listed("Not checked", style().red(), &outcome.not_checked),
    ];
    sections.into_iter().flatten().collect::<Vec<_>>().join("\n")
}

fn listed(title: &str, colour: Style, items: &[Item]) -> Option<String> {
    let line = |item: &Item| match &item.reason {
        Some(reason) => format!("{} {}: {reason}", item.kind, item.name),
        None => format!("{} {}", item.kind, item.name),
    };
    section(title, colour, items.len(), items.iter().map(line))
}

fn section(title: &str, colour: Style, total: usize, lines: impl Iterator<Item = String>) -> Option<String> {
    let body: String = lines.map(|line| format!("\n  {}", printable(&line))).collect();
    (total > 0).then(|| format!("\n{}{body}", colour.bold().apply_to(format!("{title} ({total}):"))))
}
