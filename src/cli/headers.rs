use super::Context;
use crate::base::{Error, Exit, Result};
use crate::check::headers::HeaderReport;

/// Check or add the licence header of every tracked or unignored file
#[derive(clap::Args)]
#[command(after_help = "Example:\n  onebit-pins headers fix")]
pub struct Args {
    action: Action,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Action {
    /// List the files that lack it
    Check,
    /// Add it where it is missing
    Fix,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let project = context.project()?;
        let config = project.config()?;
        let headers = config.headers.as_ref().ok_or_else(|| {
            Error::invalid("no licence header is configured here")
                .hint("add a [headers] table with its `text` to pins.toml")
        })?;
        context.show(&HeaderReport::of_work_tree(
            &project.repo,
            headers,
            self.action == Action::Fix,
        )?)
    }
}
