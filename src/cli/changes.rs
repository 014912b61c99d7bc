use super::Context;
use crate::base::{Exit, Result};
use crate::check::changes::Changes;

/// Write release notes: how each pin moved between two revisions, in Markdown
#[derive(clap::Args)]
#[command(after_help = "Example:\n  onebit-pins changes v1.0 v1.1")]
pub struct Args {
    /// The earlier revision
    from: String,
    /// The later one
    #[arg(default_value = "HEAD")]
    to: String,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        context.show(&Changes::between(&context.project()?, &self.from, &self.to)?)
    }
}
