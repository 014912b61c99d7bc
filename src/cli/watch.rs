use super::Context;
use crate::base::{Exit, Result};
use crate::ci::watch::Watch;
use crate::forge;
use crate::report::watch::issue_text;

/// Show what is new upstream of the pins that no schedule bumps
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  onebit-pins watch\n  onebit-pins watch --issue")]
pub struct Args {
    /// Keep one issue on the forge up to date with the result
    #[arg(long)]
    issue: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let project = context.settled_project()?;
        let connect = || forge::connect(&project.repo, project.options.offline);
        let forge = self.issue.then(connect).transpose()?;
        let mut watch = Watch::read(&project)?;
        if let Some(forge) = forge {
            let text = issue_text(&watch);
            watch.keep_issue(&*forge, &text);
        }
        context.show(&watch)
    }
}
