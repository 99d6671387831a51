//! A plan for a pull request's comment.

use eksact::{Change, Plan, Severity};

use super::changes::{Line, Mark, paragraphs, symbol};
use super::summary::{self, Framing};
use super::words::printable;

pub fn plan(plan: &Plan) -> String {
    let totals: Vec<_> = summary::totals(plan).into_iter().map(|(_, words)| format!("**{words}**")).collect();
    let mut parts = vec![
        format!("### Plan for {}", escape(&summary::target(plan))),
        summary::verdict(plan, Framing::Change, &totals),
    ];
    let warnings = plan.findings.iter().filter(|finding| finding.severity == Severity::Warning);
    parts.extend(warnings.map(|warning| format!("> **Warning:** {}", escape(&printable(&warning.to_string())))));
    parts.extend(changes(&plan.changes));
    for hop in &plan.later {
        parts.push(format!("#### Then, to reach Kubernetes {}", hop.version));
        parts.extend(changes(&hop.changes));
    }
    for (title, items) in summary::sections(plan, Framing::Change) {
        let items: Vec<_> = items.iter().map(|item| format!("- {}", escape(item))).collect();
        parts.push(format!("#### {title}\n\n{}", items.join("\n")));
    }
    parts.join("\n\n") + "\n"
}

fn changes(changes: &[Change]) -> Option<String> {
    let paragraph = |lines: &Vec<Line>| lines.iter().map(line).collect::<Vec<_>>().join("\n");
    let body = paragraphs(changes).iter().map(paragraph).collect::<Vec<_>>().join("\n\n");
    // A script in the user data may hold a fence of its own.
    let longest_run = body.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    (!changes.is_empty()).then(|| format!("{fence}diff\n{body}\n{fence}"))
}

/// The sign stands in the first column, where a `diff` block is coloured by it.
fn line(line: &Line) -> String {
    let start = match line.mark {
        Mark::Heading(action) => symbol(action),
        Mark::Added => "+    ",
        Mark::Removed => "-    ",
        Mark::Changed => "~    ",
        Mark::Plain => "     ",
        Mark::Remark => "#    ",
    };
    match line.aside.as_str() {
        "" => format!("{start} {}", line.text),
        aside => format!("{start} {}  # {aside}", line.text),
    }
}

fn escape(text: &str) -> String {
    let escaped = |c| match c {
        '\\' | '*' | '_' | '<' | '[' => format!("\\{c}"),
        '\n' => " ".to_owned(),
        _ => c.to_string(),
    };
    // Backslashes would show inside the code spans that messages use.
    let part = |(index, part): (usize, &str)| match index % 2 {
        0 => part.chars().map(escaped).collect(),
        _ => part.replace('\n', " "),
    };
    text.split('`').enumerate().map(part).collect::<Vec<String>>().join("`")
}
