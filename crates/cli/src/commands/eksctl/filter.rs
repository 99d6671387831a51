//! `--include` and `--exclude`.

use clap::Args;
use eksact::unstable::eksctl::Filter;

/// Which of a file's entries a command is about.
#[derive(Debug, Args)]
pub struct FilterArgs {
    /// With -f, only the names that match, such as 'web-*,batch'
    #[arg(long, alias = "only", value_name = "GLOBS", value_delimiter = ',', value_parser = glob, conflicts_with = "cluster")]
    include: Vec<String>,
    /// With -f, not the names that match
    #[arg(long, value_name = "GLOBS", value_delimiter = ',', value_parser = glob, conflicts_with = "cluster")]
    exclude: Vec<String>,
}

impl From<FilterArgs> for Filter {
    fn from(FilterArgs { include, exclude }: FilterArgs) -> Self {
        Self { include, exclude }
    }
}

fn glob(text: &str) -> Result<String, &'static str> {
    if text.contains(['[', '{', '\\']) { Err("only * and ? are supported") } else { Ok(text.to_owned()) }
}
