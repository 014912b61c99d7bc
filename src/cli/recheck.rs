use super::Context;
use crate::base::{Exit, Result};
use crate::ci;
use crate::report::ForgeMarkdown;

/// Set the open pull requests' statuses back to pending where a move of the base has made them stale
#[derive(clap::Args)]
#[command(after_help = "Example:\n  onebit-pins recheck")]
pub struct Args {
    /// The commit status that `check --status` sets
    #[arg(long, value_name = "NAME", default_value = ci::REVIEW_STATUS)]
    status: String,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        context.show(&ci::recheck(&context.project()?, &ForgeMarkdown::default(), &self.status)?)
    }
}
