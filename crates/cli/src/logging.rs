//! How much is written to standard error, and in what colours.

use clap::{Args, ValueEnum};
use tracing_subscriber::EnvFilter;
use tracing_subscriber::filter::filter_fn;
use tracing_subscriber::prelude::*;

use crate::progress;

/// The global flags for logs, as eksctl has them.
#[derive(Debug, Args)]
#[command(next_help_heading = "Logs")]
pub struct LogArgs {
    /// 0 to 2 hide the progress of steps, and 4 or more adds debug logs
    #[arg(short, long, global = true, value_name = "LEVEL", default_value_t = 3)]
    verbose: u8,
    /// Whether to write in colour [default: on a terminal]
    #[arg(short = 'C', long, global = true, value_enum, value_name = "BOOL", hide_possible_values = true)]
    color: Option<Color>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Color {
    #[value(alias = "fabulous")]
    True,
    False,
}

impl LogArgs {
    pub fn start(&self) {
        if let Some(color) = self.color {
            console::set_colors_enabled(color == Color::True);
            console::set_colors_enabled_stderr(color == Color::True);
        }
        let filter = EnvFilter::try_from_env("EKSACT_LOG").ok();
        let filter = filter.or_else(|| (self.verbose > 3).then(|| EnvFilter::new("eksact=debug")));
        progress::choose(match (self.verbose, &filter) {
            (0..=2, _) => progress::Style::Hidden,
            // Logs would tear a display that is redrawn.
            (_, Some(_)) => progress::Style::Lines,
            (_, None) => progress::Style::Redrawn,
        });
        if let Some(filter) = filter {
            let logger = tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr);
            let logger = logger.with_ansi(console::colors_enabled_stderr()).log_internal_errors(false).finish();
            // The libraries beneath log whole requests, which hold session tokens and user data.
            logger.with(filter_fn(|event| event.target().starts_with("eksact"))).init();
        }
    }
}
