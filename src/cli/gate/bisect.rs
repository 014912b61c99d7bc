use super::SiteArgs;
use crate::base::{Exit, Result};
use crate::bump::bisect::{self, Bisection, Request};
use crate::bump::{Plan, Planner, Workbench};
use crate::cli::Context;
use crate::git::Commit;
use crate::pins::Project;
use crate::report::actions::Actions;
use crate::report::bisect::Bisected;
use crate::report::commit_message;

/// Find the upstream commit that made the gate fail; run it again to resume
#[derive(clap::Args)]
#[command(after_help = "Example:\n  onebit-pins gate bisect --base main --only public/ops --bump")]
pub struct Args {
    #[command(flatten)]
    site: SiteArgs,
    /// A commit whose pins pass [default: the merge base with the default branch]
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// For a flaky cell: a commit is good only if it passes N times
    #[arg(long, value_name = "N", default_value = "1", value_parser = clap::value_parser!(u16).range(1..))]
    repeat: u16,
    /// Forget the trials of earlier searches, as after a fault of the box
    #[arg(long)]
    rerun: bool,
    /// Then commit a move to the newest good commit or pair, and record the bad one as known-bad
    #[arg(long)]
    bump: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let project = context.settled_project()?;
        if self.bump {
            bisect::ensure_can_retreat(&project)?;
        }
        let site = self.site.site(&project)?;
        let request = Request {
            base: self.base,
            only: self.site.only,
            repeats: self.repeat.into(),
            is_fresh: self.rerun,
        };
        let found = project.cache()?.mending(|| bisect::bisect(&project, &site, &request))?;
        let mut report = Bisected::of(found);
        if let Some(culprit) = report.found.first_bad.as_ref().filter(|_| self.bump) {
            // What was found is worth showing, even if the commit then fails.
            report.bump = Some(retreat(&project, &report.found, culprit).unwrap_or_else(|error| {
                let mut plan = Plan::named(&report.found.pin);
                plan.fail(error);
                plan
            }));
        }
        let mut actions = Actions::default();
        actions.summary.clone_from(&report.upstream_report);
        actions.emit()?;
        context.show(&report)
    }
}

fn retreat(project: &Project, found: &Bisection, culprit: &Commit) -> Result<Plan> {
    let (cache, mut bench) = (project.cache()?, Workbench::open(&project.repo)?);
    let snapshot = Workbench::start(Some(&bench), &project.repo)?;
    let pins = project.pins(&snapshot)?;
    let mut plan = Planner { cache, pins: &pins, snapshot }.plan_retreat(found, culprit)?;
    let message = commit_message::render(&plan);
    bench.commit(cache, &pins, &mut plan, &message)?;
    Ok(plan)
}
