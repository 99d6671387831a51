//! Which of a file's entries a verb is about.

use wildmatch::WildMatch;

/// eksctl's `--include` and `--exclude`. In a pattern, `*` and `?` are wildcards.
#[derive(Debug, Clone, Default)]
pub struct Filter {
    /// A name must match one of these, unless there are none.
    pub include: Vec<String>,
    /// A name must match none of these.
    pub exclude: Vec<String>,
}

impl Filter {
    /// Whether it chooses the entry of this name.
    pub fn matches(&self, name: &str) -> bool {
        let any = |patterns: &[String]| patterns.iter().any(|pattern| WildMatch::new(pattern).matches(name));
        (self.include.is_empty() || any(&self.include)) && !any(&self.exclude)
    }
}
