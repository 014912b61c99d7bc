//! What runs in CI: bump pull requests, statuses, and which policy and receipts are trusted.

mod approval;
mod automerge;
mod body;
mod branch;
mod bump;
mod checks;
mod claim;
mod closing;
mod comment;
mod culprit;
mod describe;
mod failure_issue;
mod gate_edits;
mod gate_files;
mod gate_status;
mod issue;
pub mod markdown;
mod merger;
mod objections;
mod proposer;
mod readiness;
mod recheck;
mod review;
pub mod schedule;
mod staleness;
mod standing;
mod subject;
mod tags;
mod trust;
pub mod watch;
mod workflows;

pub use self::automerge::{MergeOutcome, Merges, automerge};
pub use self::bump::{BumpRequest, Selection, propose_bumps};
pub use self::comment::PART_LIMIT;
pub use self::culprit::{BisectionSummary, Culprit, propose_good_pins};
pub use self::gate_status::{Published, plan_gate, publish_gate};
pub use self::issue::IssueChange;
pub use self::merger::Merger;
pub use self::proposer::Signer;
pub use self::recheck::{Rechecks, recheck};
pub use self::review::{Posting, refresh_review, review_pull, set_review_status_again};
pub use self::subject::{PullChoice, Subject};
use crate::base::{Error, Result};
use crate::bump::Plan;
use crate::check::Check;
use crate::forge::CiEnvironment;
use crate::gate::Rerun;

/// The status that the generated workflows have `check` set.
pub const REVIEW_STATUS: &str = "pins";
pub const GATE_LABEL: &str = "hw-gate";
pub const ROLLBACK_LABEL: &str = "pin rollback";
pub const POLICY_LABEL: &str = "pin policy";

/// The Markdown that is posted on the forge. `report` writes it.
pub trait Markdown {
    /// The three parts of a bump's pull request. The review is written anew when the gate has run.
    fn draft_notice(&self) -> String;
    fn bump_review(&self, check: &Check) -> String;
    fn bump_notes(&self, plan: &Plan, needs_gate: bool) -> String;
    fn culprit(&self, culprit: &Culprit) -> String;
    fn review(&self, check: &Result<Check>) -> String;
    fn gate(&self, published: &Published) -> String;
    /// For a bump that has now failed on `runs` runs in a row.
    fn failure(&self, error: &Error, notes: &[String], runs: usize, log: Option<&str>) -> String;
}

/// Whoever starts a job by hand, or starts it again, wants its failed cells repeated.
pub fn default_rerun() -> Rerun {
    if CiEnvironment::get().wants_fresh_run { Rerun::Failed } else { Rerun::Incomplete }
}
