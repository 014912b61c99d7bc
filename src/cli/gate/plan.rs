use std::sync::Arc;

use super::{WorkspaceArgs, summarise};
use crate::base::{Exit, Result, progress};
use crate::check::gate::Need;
use crate::ci::{self, Markdown, PullChoice, Subject};
use crate::cli::Context;
use crate::config::Config;
use crate::gate::{self, Listing, Selection};
use crate::report::ForgeMarkdown;
use crate::report::actions::Actions;
use crate::report::bot::NoPull;
use crate::report::gate::GatePlan;

/// Show every cell with its exact command, and whether the change needs the gate
#[derive(clap::Args)]
#[command(after_help = "Example:\n  onebit-pins gate plan --base origin/main")]
pub struct Args {
    #[command(flatten)]
    workspace: WorkspaceArgs,
    /// Compare with the merge base of REV [default: the default branch]
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    #[arg(long, default_value = "text")]
    format: PlanFormat,
    /// Share the cells among N machines [default: `shards` in pins.toml, or 1]
    #[arg(long, value_name = "N")]
    shards: Option<usize>,
    /// Plan for this pull request, by the default branch's policy; `event` is the workflow's own
    #[arg(long, value_name = "N")]
    pr: Option<PullChoice>,
    /// Also set the gate's commit status: pending, "not needed", or a stored receipt's verdict
    #[arg(long, requires = "pr")]
    publish: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum PlanFormat {
    Text,
    /// A job matrix for GitHub Actions
    Github,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let project = context.settled_project()?;
        let mut outputs = Vec::new();
        let (config, need) = match self.pr {
            Some(choice) => match Subject::chosen(&project, choice, None)? {
                Some(subject) => self.for_pull_request(&subject, &mut outputs)?,
                None => return context.show(&NoPull::default()),
            },
            None => (project.config()?, Need::since(&project, self.base.clone())?),
        };
        let scope = need.as_ref().map(|need| need.scope.clone()).unwrap_or_default();
        let selection = Selection { only: self.workspace.only.clone(), shard: None, scope };
        let plan = Listing::of(
            gate::configured(&config)?,
            &self.workspace.workspace(&project)?,
            &selection,
            self.shards,
        )?;
        let report = GatePlan { need, plan };
        outputs.extend(report.need.as_ref().map(|need| ("needed", need.needed.to_string())));
        outputs.push(("shards", report.plan.shards.len().to_string()));
        outputs.push(("matrix", report.job_matrix()));
        Actions::outputs(outputs).emit()?;
        match self.format {
            PlanFormat::Text => context.show(&report),
            PlanFormat::Github => context.terminal.raw((report.job_matrix() + "\n").as_bytes()),
        }
    }

    fn for_pull_request(
        &self,
        subject: &Subject<'_>,
        outputs: &mut Vec<(&'static str, String)>,
    ) -> Result<(Arc<Config>, Option<Need>)> {
        let markdown = ForgeMarkdown::default();
        let plan = ci::plan_gate(
            subject,
            self.base.as_deref(),
            self.publish.then_some(&markdown as &dyn Markdown),
        )?;
        if let Some(published) = &plan.published {
            summarise(&markdown, published)?;
            progress::note(&published.describe());
        }
        outputs.extend([
            ("run", plan.should_run.to_string()),
            ("bisect", plan.should_bisect.to_string()),
            ("head", subject.head.to_string()),
        ]);
        outputs.extend(subject.number().map(|number| ("pr", number.to_string())));
        Ok((plan.config, Some(plan.need)))
    }
}
