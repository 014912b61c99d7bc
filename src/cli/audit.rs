use super::Context;
use crate::base::{Exit, Result};
use crate::check::audit::Audit;

/// Classify every pin move in the first-parent history; exit 1 if one went back or sideways
#[derive(clap::Args)]
#[command(after_help = "Example:\n  onebit-pins audit v1.0..main")]
pub struct Args {
    /// A commit, or a range as `git log` takes it
    #[arg(default_value = "HEAD")]
    range: String,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        context.show(&Audit::run(&context.project()?, &self.range)?)
    }
}
