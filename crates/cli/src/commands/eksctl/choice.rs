//! Which of a file's entries a command is about.

use clap::Args;
use regex::Regex;

#[derive(Debug, Args)]
pub struct Filter {
    /// With -f, only the names that match, such as 'web-*,batch'
    #[arg(long, value_name = "GLOBS", value_delimiter = ',', value_parser = glob, conflicts_with = "cluster")]
    include: Vec<Regex>,
    /// With -f, not the names that match
    #[arg(long, value_name = "GLOBS", value_delimiter = ',', value_parser = glob, conflicts_with = "cluster")]
    exclude: Vec<Regex>,
}

impl Filter {
    pub fn takes(&self, name: &str) -> bool {
        let matches = |globs: &[Regex]| globs.iter().any(|glob| glob.is_match(name));
        (self.include.is_empty() || matches(&self.include)) && !matches(&self.exclude)
    }
}

fn glob(text: &str) -> Result<Regex, String> {
    if text.contains(['[', '{', '\\']) {
        return Err("only * and ? are supported".to_owned());
    }
    let pattern = regex::escape(text).replace(r"\*", ".*").replace(r"\?", ".");
    Regex::new(&format!("^{pattern}$")).map_err(|error| error.to_string())
}
