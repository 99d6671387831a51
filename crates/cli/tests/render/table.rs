//! Aligned columns.

use eksact_cli::render::table::{Column, table};

const COLUMNS: &[Column<(&str, &str)>] = &[("NAME", |row| row.0.to_owned()), ("NOTE", |row| row.1.to_owned())];

#[test]
fn columns_are_two_spaces_apart_and_a_cell_is_one_line() {
    assert_eq!(table(&[("general", ""), ("a", "b\nc")], COLUMNS), "NAME     NOTE\ngeneral  -\na        b\\nc\n");
    assert_eq!(table(&[], COLUMNS), "NAME  NOTE\n");
}

#[test]
fn widths_are_those_on_a_terminal() {
    let rows = [("café", "a"), ("cafe\u{301}", "b"), ("日本語", "c")];
    assert_eq!(table(&rows, COLUMNS), "NAME    NOTE\ncafé    a\ncafe\u{301}    b\n日本語  c\n");
}
