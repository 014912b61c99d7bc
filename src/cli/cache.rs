use super::Context;
use crate::base::{Exit, Result};
use crate::config::Span;
use crate::git::Cache;
use crate::git::gc::Inventory;

/// Show the cache's clones, each with its size and last use, or prune them
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  onebit-pins cache\n  onebit-pins cache prune")]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Remove the clones that no command has used lately
    #[command(after_help = "Example:\n  onebit-pins cache prune --older-than 7d")]
    Prune {
        /// Remove those last used longer ago than this
        #[arg(long, value_name = "AGE", default_value = "30d", value_parser = span)]
        older_than: Span,
        /// Remove every clone
        #[arg(long, conflicts_with = "older_than")]
        all: bool,
    },
}

fn span(text: &str) -> std::result::Result<Span, String> {
    text.to_owned().try_into()
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let inventory = Inventory::read(&Cache::default_root()?)?;
        match self.command {
            None => context.show(&inventory),
            Some(Command::Prune { older_than, all }) => {
                context.show(&inventory.prune((!all).then_some(older_than.0))?)
            }
        }
    }
}
