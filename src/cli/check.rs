//! `check` and `review`: two views of one judgement.

use super::Context;
use super::publish::Subject;
use crate::base::text::clip;
use crate::base::{Error, Exit, Result};
use crate::bump::pull_request::{POLICY_LABEL, ROLLBACK_LABEL};
use crate::check::{Check, Range, Request};
use crate::github::State;
use crate::report::actions::Actions;
use crate::report::inert;
use crate::report::pull_request::{PART_LIMIT, Part};
use crate::report::review::{self, Review};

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
    /// Be green only if a passing receipt covers a change that moves a gated pin
    #[arg(long)]
    require_gate: bool,
    /// Judge this pull request, by its base and its labels, and keep one comment on it up to date
    #[arg(long, value_name = "N")]
    pr: Option<u64>,
    /// Leave the pull request's comment alone
    #[arg(long, requires = "pr")]
    no_comment: bool,
    /// Also set a commit status of this name
    #[arg(long, value_name = "NAME", requires = "pr")]
    status: Option<String>,
}

impl ChangeArgs {
    fn judge(self, context: &Context) -> Result<Check> {
        let project = context.settled_project()?;
        let subject = self
            .pr
            .map(|number| Subject::find(&project, Some(number), self.head.as_deref()))
            .transpose()?;
        let check =
            self.request(subject.as_ref()).and_then(|request| Check::run(&project, &request));
        if let Some(subject) = &subject {
            self.post(subject, &check)?;
        }
        let check = check?;
        Actions::of_check(&check).emit()?;
        Ok(check)
    }

    fn request(&self, subject: Option<&Subject<'_>>) -> Result<Request> {
        let mut range = Range { base: self.base.clone(), head: self.head.clone(), branch: None };
        if let Some((subject, pull)) = subject.and_then(|it| Some((it, it.pull.as_ref()?))) {
            range.head = Some(subject.head.to_string());
            range.branch = pull.base.branch.parse().ok();
            if range.base.is_none() {
                range.base = Some(subject.origin.required_branch(&pull.base.branch)?.to_string());
            }
        }
        let has_label = |label| subject.is_some_and(|subject| subject.has_label(label));
        Ok(Request {
            range,
            allow_rollback: self.allow_rollback || has_label(ROLLBACK_LABEL),
            allow_policy_change: self.allow_policy_change || has_label(POLICY_LABEL),
            require_gate: self.require_gate,
        })
    }

    /// A check that broke down is posted too, so that an earlier green doesn't stand for it.
    fn post(&self, subject: &Subject<'_>, check: &Result<Check>) -> Result<()> {
        if !self.no_comment {
            let broken = |error: &Error| {
                format!("## CANNOT TELL\n\n{}\n", inert::markdown(&clip(&error.to_string(), 2000)))
            };
            subject.comment(
                Part::Review,
                &check.as_ref().map_or_else(broken, |check| review::render(check, PART_LIMIT)),
            );
        }
        let Some(name) = &self.status else { return Ok(()) };
        let (state, description) = match check {
            Err(error) => (State::Error, error.to_string()),
            Ok(check) => {
                let open =
                    check.rules.iter().filter(|finding| finding.outcome.exit() != Exit::Fine);
                let open = open
                    .map(|finding| format!("{}: {}", finding.rule, finding.outcome.name()))
                    .collect::<Vec<_>>()
                    .join(", ");
                match check.exit() {
                    Exit::Fine => (State::Success, "READY".to_owned()),
                    Exit::Finding => (State::Failure, open),
                    Exit::CannotTell => (State::Error, open),
                }
            }
        };
        subject.github.set_status(subject.head, &subject.status_name(name)?, state, &description)
    }
}

impl CheckArgs {
    pub fn run(self, context: &Context) -> Result<Exit> {
        context.show(&self.change.judge(context)?)
    }
}

impl ReviewArgs {
    pub fn run(self, context: &Context) -> Result<Exit> {
        context.show(&Review::of(self.change.judge(context)?))
    }
}
