use super::Context;
use crate::base::{Exit, Result};
use crate::bump::sync_fork;

/// Keep a fork that carries patches in step with its upstream
#[derive(clap::Args)]
#[command(after_help = "Example:\n  onebit-pins fork sync llama")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Bring upstream into the patched branch and push it; the pin stays where it is
    #[command(after_help = "Example:\n  onebit-pins fork sync llama --dry-run")]
    Sync {
        pin: String,
        /// Bring in this commit, branch or tag of upstream
        #[arg(long, value_name = "REV")]
        to: Option<String>,
        /// Work it out, and push nothing
        #[arg(long)]
        dry_run: bool,
    },
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let Command::Sync { pin, to, dry_run } = self.command;
        context.show(&sync_fork(&context.settled_project()?, &pin, to.as_deref(), dry_run)?)
    }
}
