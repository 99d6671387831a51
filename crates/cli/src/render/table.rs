//! Rows of JSON as aligned columns.

use serde_json::Value;

use super::words::printable;

/// Each column is a heading, and a pointer into the row.
pub fn table(rows: &[Value], columns: &[(&str, &str)]) -> String {
    let cell = |value: Option<&Value>| match value {
        Some(Value::String(text)) if !text.is_empty() => printable(text),
        Some(Value::Number(number)) => number.to_string(),
        _ => "-".to_owned(),
    };
    let mut lines = vec![String::new(); rows.len() + 1];
    for (heading, pointer) in columns {
        let cells: Vec<_> =
            [(*heading).to_owned()].into_iter().chain(rows.iter().map(|row| cell(row.pointer(pointer)))).collect();
        let width = cells.iter().map(String::len).max().unwrap_or(0);
        lines.iter_mut().zip(cells).for_each(|(line, cell)| *line += &format!("{cell:width$}  "));
    }
    lines.iter().map(|line| format!("{}\n", line.trim_end())).collect()
}
