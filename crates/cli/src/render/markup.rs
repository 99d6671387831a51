//! Markdown: escaped text, and blocks that are cut to fit a page.

use super::words::count;

/// For the closing of a fence and a fold, and the words on what was cut.
const CLOSING: usize = 400;

/// A part of the page.
pub struct Block {
    opening: String,
    /// These may be cut.
    pub lines: Vec<String>,
    closing: String,
}

impl Block {
    pub fn of(lines: Vec<String>) -> Self {
        Self { opening: String::new(), lines, closing: String::new() }
    }

    pub fn list(title: &str, items: impl Iterator<Item = String>) -> Self {
        Self { opening: format!("#### {title}\n\n"), ..Self::of(items.map(|item| format!("- {item}")).collect()) }
    }

    pub fn folded(self, title: &str) -> Self {
        let opening = format!("<details><summary>{title}</summary>\n\n{}", self.opening);
        Self { opening, lines: self.lines, closing: format!("{}\n</details>\n", self.closing) }
    }
}

pub fn fit(blocks: Vec<Block>, room: usize) -> String {
    let (mut page, mut cut) = (String::new(), 0);
    for Block { opening, lines, closing } in blocks.into_iter().filter(|block| !block.lines.is_empty()) {
        let mut used = page.len() + opening.len() + closing.len() + CLOSING;
        let fits = |line: &&String| {
            used += line.len() + 1;
            used <= room
        };
        let kept: Vec<&str> = lines.iter().take_while(fits).map(String::as_str).collect();
        cut += lines.len() - kept.len();
        if !kept.is_empty() {
            page += &format!("{opening}{}\n{closing}\n", kept.join("\n"));
        }
    }
    if cut > 0 {
        page += &format!("**{} left out, to fit a comment.** `eksact plan --full` shows all.\n", count(cut, "line"));
    }
    page.trim_end().to_owned() + "\n"
}

pub fn fenced(language: &str, lines: Vec<String>) -> Block {
    // A script in the user data may hold a fence of its own.
    let longest_run = lines.iter().flat_map(|line| line.split(|c| c != '`')).map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    Block { opening: format!("{fence}{language}\n"), lines, closing: format!("{fence}\n") }
}

/// Keeps the code spans that messages use, where their backticks pair up plainly.
pub fn escape(text: &str) -> String {
    if text.contains("``") || text.matches('`').count() % 2 == 1 {
        return literal(text);
    }
    // Backslashes would show inside a code span.
    let part = |(index, part): (usize, &str)| if index % 2 == 0 { literal(part) } else { part.replace('\n', " ") };
    text.split('`').enumerate().map(part).collect::<Vec<String>>().join("`")
}

/// Text in which nothing is markup.
pub fn literal(text: &str) -> String {
    let escaped = |c| match c {
        '\\' | '*' | '_' | '<' | '[' | '`' | '&' | '~' => format!("\\{c}"),
        '\n' => " ".to_owned(),
        _ => c.to_string(),
    };
    text.chars().map(escaped).collect()
}
