//! Markdown that is cut to size and escaped.

use eksact_cli::render::markup::{Block, escape, fenced, fit, literal};

#[test]
fn a_page_that_is_cut_closes_what_it_opened_and_says_so() {
    let lines = (0..1000).map(|number| format!("line {number}")).collect();
    let page = fit(vec![fenced("diff", lines).folded("Changes"), Block::of(vec!["x".repeat(99)])], 2000);
    assert!(page.len() <= 2000 && page.contains("line 1\n"));
    assert!(page.contains("\n```\n\n</details>\n\n**") && page.ends_with("shows all.\n"), "{page}");
}

#[test]
fn a_stray_backtick_lets_no_markup_through() {
    assert_eq!(escape("`a_b` and <c>"), r"`a_b` and \<c>");
    assert_eq!(escape("a`<img> [b](c)"), r"a\`\<img> \[b](c)");
    assert_eq!(literal("`<b>`"), r"\`\<b>\`");
}
