//! Which of a file's entries a command is about.

use clap::Args;
use wildmatch::WildMatch;

#[derive(Debug, Args)]
pub struct Filter {
    /// With -f, only the names that match, such as 'web-*,batch'
    #[arg(long, value_name = "GLOBS", value_delimiter = ',', value_parser = glob, conflicts_with = "cluster")]
    include: Vec<WildMatch>,
    /// With -f, not the names that match
    #[arg(long, value_name = "GLOBS", value_delimiter = ',', value_parser = glob, conflicts_with = "cluster")]
    exclude: Vec<WildMatch>,
}

impl Filter {
    pub fn takes(&self, name: &str) -> bool {
        let matches = |globs: &[WildMatch]| globs.iter().any(|glob| glob.matches(name));
        (self.include.is_empty() || matches(&self.include)) && !matches(&self.exclude)
    }
}

fn glob(text: &str) -> Result<WildMatch, String> {
    if text.contains(['[', '{', '\\']) {
        return Err("only * and ? are supported".to_owned());
    }
    Ok(WildMatch::new(text))
}
