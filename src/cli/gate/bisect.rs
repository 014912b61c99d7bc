use super::WorkspaceArgs;
use crate::base::{Error, Exit, Result};
use crate::bisect::{self, SearchOptions};
use crate::ci::BisectionSummary;
use crate::cli::Context;
use crate::config::Span;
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
    /// Try first the commits that change these files of the pinned repository; can be repeated
    #[arg(long = "path", value_name = "GLOB")]
    paths: Vec<String>,
    /// Run each commit at least N times, unless it fails; a flaky cell is repeated without it
    #[arg(long, value_name = "N", default_value = "1", value_parser = clap::value_parser!(u16).range(1..))]
    repeat: u16,
    /// Name a commit only when it is this likely to be the one, as a percentage or a fraction
    #[arg(long, value_name = "PERCENT", default_value = "99", value_parser = probability)]
    confidence: f64,
    /// Start no more trials after this long, such as 2h, and list the likeliest commits
    #[arg(long, value_name = "TIME", value_parser = |text: &str| Span::try_from(text.to_owned()))]
    budget: Option<Span>,
    /// Forget the trials of earlier searches and ignore the gate's receipts, as after a fault of the machine
    #[arg(long)]
    rerun: bool,
    /// Then commit a move to the newest good commit or pair, and record the bad one as known-bad
    #[arg(long)]
    bump: bool,
}

fn probability(text: &str) -> std::result::Result<f64, &'static str> {
    let number: f64 = text.trim_end_matches('%').parse().unwrap_or_default();
    let chance = if number < 1.0 { number } else { number / 100.0 };
    (0.5..=0.999_999).contains(&chance).then_some(chance).ok_or("expected 50 to 99.9999")
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let project = context.settled_project()?;
        let workspace = self.workspace.workspace(&project)?;
        let options = SearchOptions {
            base: self.base,
            only: self.workspace.only,
            paths: self.paths.try_into().map_err(|why| Error::invalid(why).about("--path"))?,
            repeats: self.repeat.into(),
            confidence: self.confidence,
            budget: self.budget.map(|span| span.0),
            is_fresh: self.rerun,
            then_bump: self.bump,
        };
        let (found, bump) = bisect::run(&project, &workspace, &options)?;
        let report = Bisected::of(found, bump);
        let result = serde_json::json!(BisectionSummary::of(&report.found)).to_string();
        Actions::summary(report.upstream_report.clone()).with_output("result", result).emit()?;
        context.show(&report)
    }
}
