//! `check` and `review`: two views of one judgement.

use super::Context;
use crate::base::{Exit, Result};
use crate::check::{Check, CheckRequest, GateDemand, Range};
use crate::ci::{self, Posting, PullChoice, Subject};
use crate::report::ForgeMarkdown;
use crate::report::actions::Actions;
use crate::report::bot::NoPull;
use crate::report::review::Review;

/// Judge a change against its base, one line per rule
#[derive(clap::Args)]
#[command(after_help = "Example:\n  onebit-pins check --base origin/main")]
pub struct CheckArgs {
    #[command(flatten)]
    change: ChangeArgs,
}

/// Write the reviewer's verdict on a change, in Markdown
#[derive(clap::Args)]
#[command(after_help = "Example:\n  onebit-pins review --base origin/main")]
pub struct ReviewArgs {
    #[command(flatten)]
    change: ChangeArgs,
}

#[derive(clap::Args)]
struct ChangeArgs {
    /// Compare with the merge base of REV [default: the default branch]
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// Judge this commit [default: the index]
    #[arg(long, value_name = "REV")]
    head: Option<String>,
    /// Waive the direction rule, and no other
    #[arg(long)]
    allow_rollback: bool,
    /// Accept the change's own pins.toml, URLs and branches, and judge by them
    #[arg(long)]
    allow_policy_change: bool,
    /// Don't wait for a gate that hasn't run, as in a job beside the gate's own; a failed run still counts
    #[arg(long, overrides_with = "require_gate")]
    no_require_gate: bool,
    /// Wait for the gate, as is the default, and don't pass a moved pin if no gate is configured
    #[arg(long, overrides_with = "no_require_gate")]
    require_gate: bool,
    /// Judge this pull request, by its base and its labels, and keep one comment on it up to date; `event` is the workflow's own
    #[arg(long, value_name = "N")]
    pr: Option<PullChoice>,
    /// Leave the pull request's comment alone
    #[arg(long, requires = "pr")]
    no_comment: bool,
    /// Also set a commit status of this name
    #[arg(long, value_name = "NAME", requires = "pr")]
    status: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum View {
    Rules,
    Review,
}

impl ChangeArgs {
    fn gate_demand(&self) -> GateDemand {
        if self.no_require_gate {
            GateDemand::Waived
        } else if self.require_gate {
            GateDemand::Required
        } else {
            GateDemand::IfNeeded
        }
    }

    fn judge(self, context: &Context, view: View) -> Result<Option<Check>> {
        let project = context.settled_project()?;
        let request = CheckRequest {
            gate: self.gate_demand(),
            range: Range { base: self.base, head: self.head, branch: None },
            allow_rollback: self.allow_rollback,
            allow_policy_change: self.allow_policy_change,
            is_for_reader: view == View::Review || self.pr.is_some() && !self.no_comment,
        };
        let check = if let Some(choice) = self.pr {
            let Some(subject) = Subject::chosen(&project, choice, request.range.head.as_deref())?
            else {
                return Ok(None);
            };
            let posting = Posting { comment: !self.no_comment, status: self.status.as_deref() };
            ci::review_pull(&subject, &ForgeMarkdown::default(), request, &posting)?
        } else {
            Check::run(&project, &request)?
        };
        Actions::of_check(&check).emit()?;
        Ok(Some(check))
    }
}

impl CheckArgs {
    pub fn run(self, context: &Context) -> Result<Exit> {
        match self.change.judge(context, View::Rules)? {
            Some(check) => context.show(&check),
            None => context.show(&NoPull::default()),
        }
    }
}

impl ReviewArgs {
    pub fn run(self, context: &Context) -> Result<Exit> {
        match self.change.judge(context, View::Review)? {
            Some(check) => context.show(&Review::of(check)),
            None => context.show(&NoPull::default()),
        }
    }
}
