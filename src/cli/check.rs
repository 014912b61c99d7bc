//! `check` and `review`: two views of one judgement.

use super::Context;
use crate::base::{Exit, Result};
use crate::check::{Check, Range, Request};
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
    /// Be green only if a passing receipt covers a change that moves a gated pin
    #[arg(long)]
    require_gate: bool,
}

impl ChangeArgs {
    fn judge(self, context: &Context) -> Result<Check> {
        let ChangeArgs { base, head, allow_rollback, allow_policy_change, require_gate } = self;
        Check::run(
            &context.settled_project()?,
            &Request {
                range: Range { base, head },
                allow_rollback,
                allow_policy_change,
                require_gate,
            },
        )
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
