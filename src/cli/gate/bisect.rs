use super::WorkspaceArgs;
use crate::base::{Exit, Result};
use crate::bisect::{self, Request};
use crate::cli::Context;
use crate::report::actions::Actions;
use crate::report::bisect::Bisected;

/// Find the upstream commit that made the gate fail; run it again to resume
#[derive(clap::Args)]
#[command(after_help = "Example:\n  onebit-pins gate bisect --base main --only public/ops --bump")]
pub struct Args {
    #[command(flatten)]
    workspace: WorkspaceArgs,
    /// A commit whose pins pass [default: the merge base with the default branch]
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// For a flaky cell: a commit is good only if it passes N times
    #[arg(long, value_name = "N", default_value = "1", value_parser = clap::value_parser!(u16).range(1..))]
    repeat: u16,
    /// Forget the trials of earlier searches, as after a fault of the machine
    #[arg(long)]
    rerun: bool,
    /// Then commit a move to the newest good commit or pair, and record the bad one as known-bad
    #[arg(long)]
    bump: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let project = context.settled_project()?;
        let workspace = self.workspace.workspace(&project)?;
        let request = Request {
            base: self.base,
            only: self.workspace.only,
            repeats: self.repeat.into(),
            is_fresh: self.rerun,
            then_bump: self.bump,
        };
        let (found, bump) = bisect::run(&project, &workspace, &request)?;
        let report = Bisected::of(found, bump);
        Actions::summary(report.upstream_report.clone()).emit()?;
        context.show(&report)
    }
}
