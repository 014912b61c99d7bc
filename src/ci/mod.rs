//! What runs in CI: bump pull requests, statuses, and which policy and receipts are trusted.

mod bump;
mod comment;
mod failure_issue;
mod gate_status;
mod pull_request;
mod review;
mod subject;
mod trust;

pub use self::bump::propose_bumps;
pub use self::comment::PART_LIMIT;
pub use self::gate_status::{Published, plan_gate, publish_gate};
pub use self::review::{Posting, review_pull};
pub use self::subject::Subject;
use crate::base::{Error, Result};
use crate::bump::Plan;
use crate::check::Check;

const GATE_LABEL: &str = "hw-gate";
const ROLLBACK_LABEL: &str = "pin rollback";
const POLICY_LABEL: &str = "pin policy";

/// The Markdown that is posted on the forge. `report` writes it.
pub trait Markdown {
    fn pull_request(&self, plan: &Plan, check: &Check, is_draft: bool, needs_gate: bool) -> String;
    fn review(&self, check: &Result<Check>) -> String;
    fn gate(&self, published: &Published) -> String;
    /// For a bump that has now failed on `runs` runs in a row.
    fn failure(&self, error: &Error, notes: &[String], runs: usize, log: Option<&str>) -> String;
}
