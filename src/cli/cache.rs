use std::path::{Path, PathBuf};

use super::Context;
use crate::base::{Exit, Result};
use crate::config::Span;
use crate::gate::Workspace;
use crate::git::{Cache, Repo};
use crate::storage::Storage;

/// Show the clones, trees, builds and logs that are kept on this machine, or prune them
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  onebit-pins cache\n  onebit-pins cache prune")]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Remove what no command has used lately. Receipts stay
    #[command(after_help = "Example:\n  onebit-pins cache prune --older-than 7d")]
    Prune {
        /// Remove what was last used longer ago than this
        #[arg(long, value_name = "AGE", default_value = "30d", value_parser = span)]
        older_than: Span,
        /// Remove everything that isn't in use, except receipts
        #[arg(long, conflicts_with = "older_than")]
        all: bool,
    },
}

fn span(text: &str) -> std::result::Result<Span, String> {
    text.to_owned().try_into()
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let storage = Storage::new(Cache::default_root()?, gate_folders()?);
        match self.command {
            None => context.show(&storage.inventory()?),
            Some(Command::Prune { older_than, all }) => {
                let age = if all { None } else { Some(older_than.0) };
                context.show(&storage.prune(age)?)
            }
        }
    }
}

/// The one that the environment names, and those of the repository that we may be in.
fn gate_folders() -> Result<Vec<PathBuf>> {
    let mut folders = Vec::new();
    folders.extend(std::env::var_os("ONEBIT_PINS_GATE_DIR").map(PathBuf::from));
    if let Ok(repo) = Repo::discover(Path::new(".")) {
        let workspace = Workspace::new(&repo, None, None)?;
        folders.push(workspace.work);
        folders.extend(workspace.siblings);
    }
    Ok(folders)
}
