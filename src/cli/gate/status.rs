use crate::base::{Exit, Result};
use crate::check::gate::coverage_at;
use crate::cli::Context;

/// Say whether a passing receipt covers the current content
#[derive(clap::Args)]
#[command(after_help = "Example:\n  onebit-pins gate status")]
pub struct Args {
    /// Ask about this commit [default: the tracked files as they are now]
    #[arg(long, value_name = "REV")]
    head: Option<String>,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        context.show(&coverage_at(&context.settled_project()?, self.head.as_deref())?)
    }
}
