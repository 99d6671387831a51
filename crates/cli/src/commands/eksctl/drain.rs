//! `eksact drain`.

use clap::{Args, Subcommand};
use eksact::Goal;
use regex::Regex;

use super::{Manner, Name, Target, missing};
use crate::cloud::CloudArgs;
use crate::failure::Failure;

#[derive(Debug, Subcommand)]
pub enum Drain {
    /// Cordon a node group's nodes, and evict their pods under their disruption budgets
    #[command(alias = "ng")]
    Nodegroup(Nodegroup),
}

#[derive(Debug, Args)]
pub struct Nodegroup {
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    name: Name,
    /// With -f, only the groups that match, such as 'web-*,batch'
    #[arg(long, value_name = "GLOBS", value_delimiter = ',', value_parser = glob, conflicts_with = "cluster")]
    include: Vec<Regex>,
    /// With -f, not the groups that match
    #[arg(long, value_name = "GLOBS", value_delimiter = ',', value_parser = glob, conflicts_with = "cluster")]
    exclude: Vec<Regex>,
    /// With -f, the live groups that the file does not list
    #[arg(long, conflicts_with_all = ["cluster", "include", "exclude"])]
    only_missing: bool,
    /// With -f, drain them. Without this they are only shown
    #[arg(long)]
    approve: bool,
    /// Put the nodes back in service
    #[arg(long)]
    undo: bool,
    /// Delete pods, whatever their disruption budgets say
    #[arg(long)]
    disable_eviction: bool,
    #[command(flatten)]
    manner: Manner,
}

impl Drain {
    pub async fn run(self, cloud: CloudArgs) -> Result<(), Failure> {
        let Self::Nodegroup(command) = self;
        let mut drain = eksact::Drain::default();
        (drain.undo, drain.ignore_budgets) = (command.undo, command.disable_eviction);
        drain.all_others = command.only_missing;
        let (cloud, cluster, config) = command.target.open(cloud).await?;
        drain.groups = match (&config, command.name.given()) {
            (None, name) => vec![name.ok_or_else(|| missing("--name"))?],
            (Some(_), Some(_)) => return Err(Failure::new("--name cannot be used with -f").remedy("use --include")),
            (Some(config), None) => {
                let matches = |globs: &[Regex], name: &str| globs.iter().any(|glob| glob.is_match(name));
                let names = config.node_groups()?.into_iter().map(|group| group.name);
                let included = names.filter(|name| command.include.is_empty() || matches(&command.include, name));
                included.filter(|name| !matches(&command.exclude, name)).collect()
            }
        };
        if drain.groups.is_empty() && !drain.all_others {
            return Err(Failure::new("no node group of the file is chosen").remedy("check --include and --exclude"));
        }
        // As in eksctl, a group that is named outright needs no approval.
        let is_approved = command.approve || config.is_none();
        command.manner.pursue(&cloud, Goal::drain_node_groups(cluster, drain), is_approved).await
    }
}

fn glob(text: &str) -> Result<Regex, String> {
    if text.contains(['[', '{', '\\']) {
        return Err("only * and ? are supported".to_owned());
    }
    let pattern = regex::escape(text).replace(r"\*", ".*").replace(r"\?", ".");
    Regex::new(&format!("^{pattern}$")).map_err(|error| error.to_string())
}
