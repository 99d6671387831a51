//! A plan's steps as a Graphviz graph.

use eksact::{Action, Plan, Step};

use super::summary;
use super::words::{elapsed, printable};

pub fn plan(plan: &Plan) -> String {
    let mut lines = vec![
        format!("label={}; labelloc=t; rankdir=LR;", quote(&summary::target(plan))),
        "node [shape=box, style=\"rounded,filled\", fontname=sans];".to_owned(),
    ];
    lines.extend(plan.steps.iter().map(node));
    for step in &plan.steps {
        lines.extend(step.after.iter().map(|earlier| format!("{} -> {};", quote(earlier), quote(&step.id))));
    }
    format!("digraph plan {{\n  {}\n}}\n", lines.join("\n  "))
}

fn node(step: &Step) -> String {
    let colour = match step.action {
        None => "gray92",
        Some(Action::Create) => "palegreen",
        Some(Action::Update) => "lightyellow",
        Some(Action::Roll) => "plum",
        Some(_) => "lightpink",
    };
    let time = if step.estimate.as_secs() >= 10 { format!("\n{}", elapsed(step.estimate)) } else { String::new() };
    format!("{} [label={}, fillcolor={colour}];", quote(&step.id), quote(&format!("{}{time}", step.summary)))
}

fn quote(text: &str) -> String {
    format!("\"{}\"", printable(text).replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}
