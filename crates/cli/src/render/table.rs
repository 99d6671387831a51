//! Rows as aligned columns.

use comfy_table::Table;
use comfy_table::presets::NOTHING;

use super::words::printable;

/// A heading, and the text of a row's cell below it.
pub type Column<T> = (&'static str, fn(&T) -> String);

/// A line of headings, and one for each row. An empty cell is shown as `-`, so that scripts can split lines on spaces.
pub fn table<'a, T: 'a>(rows: impl IntoIterator<Item = &'a T>, columns: &[Column<T>]) -> String {
    let cell = |text: String| if text.is_empty() { "-".to_owned() } else { printable(&text) };
    let mut table = Table::new();
    table.load_style(NOTHING).set_header(columns.iter().map(|(heading, _)| *heading));
    for row in rows {
        table.add_row(columns.iter().map(|(_, text)| cell(text(row))));
    }
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    table.trim_fmt() + "\n"
}
