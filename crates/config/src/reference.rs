//! Writes `docs/reference/fields.md`.

use crate::shape::{FORMAT, Field, Shape, either_group};
use crate::support::{self, Status, support_table};

const INTRODUCTION: &str = "\
# Field reference

<!-- Generated from crates/model/src/spec and crates/config/src/support. To rewrite it, run the tests with EKSACT_BLESS=1. -->

Every field that eksact reads is listed here, and so is every field of eksctl's format that it refuses.
[The file](file.md) explains the classes and the forms that a file may take. `eksact schema` prints a JSON Schema.

In a path, `[]` stands for any item of a list and `*` for any key of a map.
";

const TABLE_HEAD: &str = "\n| Field | Type | Class | Meaning |\n|---|---|---|---|\n";
const GROUP_LISTS: [&str; 2] = ["managedNodeGroups", "nodeGroups"];

/// The field reference, in Markdown.
pub fn reference_markdown() -> String {
    let (sections, single): (Vec<_>, Vec<_>) = FORMAT.children().iter().partition(|field| !field.children().is_empty());
    let (groups, sections): (Vec<_>, Vec<_>) =
        sections.into_iter().partition(|field| GROUP_LISTS.contains(&field.name.as_str()));

    let mut page = format!("{INTRODUCTION}\n## Top level\n{TABLE_HEAD}");
    page.extend(single.into_iter().map(|field| row(field, "")));
    for section in sections {
        let each =
            if matches!(section.shape, Shape::List(_)) { " It is a list, and each item has these fields." } else { "" };
        page += &format!("\n## {}\n\n{}{each}\n{TABLE_HEAD}", section.name, section.description);
        page.extend(section.descendants().into_iter().map(|field| row(field, &section.name)));
    }
    page += &node_groups(&groups);

    page += "\n## Refused fields\n\nA refused section covers everything in it.\n\n| Field | Reason |\n|---|---|\n";
    for row in support_table() {
        if let Status::Refused(reason) = row.status {
            page += &format!("| `{}` | {reason} |\n", row.path);
        }
    }
    page += "\n## Fields with no effect\n\neksctl reads these and does nothing with them. eksact does the same, with a note.\n\n";
    page += "| Field | Reason |\n|---|---|\n";
    for row in support_table() {
        if let Status::WithoutEffect(reason) = row.status {
            page += &format!("| `{}` | {reason} |\n", row.path);
        }
    }
    page
}

/// The fields that both lists share, and then those of each alone.
fn node_groups(lists: &[&Field]) -> String {
    let is_shared = |field: &Field| {
        lists
            .iter()
            .all(|list| list.descendants().iter().any(|other| either_group(&other.path) == either_group(&field.path)))
    };
    let rows = |list: &Field, shared: bool| -> String {
        list.descendants()
            .into_iter()
            .filter(|field| is_shared(field) == shared)
            .map(|field| row(field, &list.name))
            .collect()
    };
    let mut text = format!(
        "\n## Node groups\n\nItems of both `managedNodeGroups` and `nodeGroups` have these fields.\n{TABLE_HEAD}"
    );
    text.extend(lists.first().map(|list| rows(list, true)));
    for list in lists {
        text += &format!("\n### {} only\n\n{}\n{TABLE_HEAD}{}", list.name, list.description, rows(list, false));
    }
    text
}

fn row(field: &Field, section: &str) -> String {
    let path = field.path.strip_prefix(section).unwrap_or(&field.path).trim_start_matches(['[', ']', '.']);
    let required = if field.required { ", required" } else { "" };
    let class = match support::status(field) {
        Some(Status::Honoured(class)) => class.as_str(),
        _ => "",
    };
    format!("| `{path}` | {}{required} | {class} | {} |\n", type_name(&field.shape), field.description)
}

fn type_name(shape: &Shape) -> String {
    match shape {
        Shape::List(item) if matches!(**item, Shape::Section(_)) => "list".into(),
        Shape::List(item) => format!("list of {}", type_name(item)),
        Shape::Map(_) | Shape::Document => "map".into(),
        Shape::Section(_) => "section".into(),
        Shape::EmbeddedDocument => "text or map".into(),
        Shape::Text => "text".into(),
        Shape::Boolean => "boolean".into(),
        Shape::Whole => "integer".into(),
        Shape::Decimal => "number".into(),
        Shape::Choice(values) => crate::wording::alternatives(values.iter().map(String::as_str)),
        Shape::Cidr => "CIDR".into(),
        Shape::Ipv6Cidr => "IPv6 CIDR".into(),
        Shape::AnyCidr => "IPv4 or IPv6 CIDR".into(),
        Shape::Version => "version".into(),
        Shape::Timeout => "duration".into(),
    }
}
