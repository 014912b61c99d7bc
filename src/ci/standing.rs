//! Where a commit stands with the gate, by the receipts of the tree that its merge will have.

use std::collections::BTreeSet;

use super::approval::{Approval, Waiver};
use super::body::Mark;
use super::branch::unit_of;
use super::claim::{STALE, WAITING};
use super::trust::Requirement;
use super::{GATE_LABEL, POLICY_LABEL, Subject};
use crate::base::text::{clip, count};
use crate::base::{Error, Result, progress};
use crate::forge::State;
use crate::gate::{CellResult, Coverage, Receipt, Verdict, shared_store};
use crate::git::Id;

/// The most pull requests that GitHub tests together in a merge queue.
const LONGEST_QUEUE: usize = 100;

/// What the gate's status is to say.
pub(super) struct Standing {
    pub state: State,
    pub description: String,
    /// The receipt that those come from.
    pub receipt: Option<Receipt>,
    /// Whether the merge will have other content than the head, and that has no verdict.
    pub is_overtaken: bool,
}

impl Standing {
    pub fn without_receipt(state: State, description: String) -> Standing {
        Standing { state, description, receipt: None, is_overtaken: false }
    }

    /// Whether another run of the same content would tell nothing new.
    pub fn has_verdict(&self) -> bool {
        self.receipt.is_some() && self.state != State::Error
    }

    fn of(coverage: Coverage, requirement: &Requirement) -> Standing {
        let state = match coverage.verdict {
            Verdict::Pass => State::Success,
            Verdict::Fail => State::Failure,
            Verdict::Incomplete => State::Error,
        };
        let mut description = coverage.receipt.tally();
        if state == State::Error && awaits_run_after_set_aside(&coverage.receipt) {
            description +=
                &format!("; a failure is set aside, and the label {GATE_LABEL} starts a new run");
        }
        if state == State::Success {
            description += &call_for_review(&requirement.files_to_review);
        }
        Standing { state, description, receipt: Some(coverage.receipt), is_overtaken: false }
    }
}

pub(super) fn awaits_run_after_set_aside(receipt: &Receipt) -> bool {
    let awaits_run = |cell: &CellResult| {
        !cell.is_conclusive() && cell.earlier.iter().any(|attempt| attempt.set_aside.is_some())
    };
    receipt.cells.iter().any(awaits_run)
}

/// Any file may be one that a check reads. The names come last, since a status is cut short.
fn call_for_review(files: &BTreeSet<String>) -> String {
    let names = Vec::from_iter(files.iter().map(String::as_str)).join(", ");
    if names.is_empty() {
        return String::new();
    }
    format!("; it ran with {} to review: {}", count(files.len(), "edited file"), clip(&names, 100))
}

impl Subject<'_> {
    /// By the published receipts, to which it first adds `run`.
    pub(super) fn standing(
        &self,
        requirement: &Requirement,
        run: Option<Result<Receipt>>,
    ) -> Result<Standing> {
        let has_run = matches!(run, Some(Ok(_)));
        if !requirement.need.needed && (!has_run || requirement.edits_gate) {
            let mut why = "not needed: no gated pin moved".to_owned();
            if requirement.edits_gate {
                why += "; it edits the gate itself, so review that";
            }
            return Ok(Standing::without_receipt(State::Success, why));
        }
        if requirement.edits_gate {
            let how = match requirement.approval {
                Approval::Outgrown => Waiver::Policy.advice(),
                _ => format!("a maintainer adds the label {POLICY_LABEL}"),
            };
            let why = format!("it edits the gate itself; {how}");
            return Ok(Standing::without_receipt(State::Pending, why));
        }
        let own = self.own_coverage(requirement, run)?;
        let mut is_overtaken = false;
        if let Some(tip) = requirement.overtaken_by {
            let landed = self.project.repo.landed_on(tip, self.head)?;
            match landed.map(|commit| self.coverage(requirement, commit, None)).transpose()? {
                Some(merge) if merge.key == own.key => {}
                Some(merge) if merge.verdict != Verdict::Incomplete => {
                    return Ok(Standing::of(merge, requirement));
                }
                _ => is_overtaken = true,
            }
        }
        let mut standing = match own.has_run() {
            true => Standing::of(own, requirement),
            false => Standing::without_receipt(State::Pending, self.how_to_start()),
        };
        standing.is_overtaken = is_overtaken;
        if is_overtaken && standing.state == State::Success {
            standing.state = State::Pending;
            standing.description = self.how_to_renew(requirement);
        }
        Ok(standing)
    }

    /// A run that left no usable receipt takes no verdict away.
    fn own_coverage(
        &self,
        requirement: &Requirement,
        run: Option<Result<Receipt>>,
    ) -> Result<Coverage> {
        let error = match run {
            None => return self.coverage(requirement, self.head, None),
            Some(Err(error)) => error,
            Some(Ok(receipt)) => {
                let tested = receipt.key.clone();
                let coverage = self.coverage(requirement, self.head, Some(receipt))?;
                if coverage.key == tested {
                    if coverage.has_run() {
                        shared_store::publish(&self.project.repo, &self.origin, &coverage.receipt)?;
                    }
                    return Ok(coverage);
                }
                Error::invalid(
                    "the run tested other content or other gate commands than this commit must pass",
                )
                .hint("merge the default branch, and run the gate on the result")
            }
        };
        let stored = self.coverage(requirement, self.head, None)?;
        if stored.verdict == Verdict::Incomplete {
            return Err(error);
        }
        progress::warn(&format!("{error}, so the published verdict stands"));
        Ok(stored)
    }

    pub(super) fn coverage(
        &self,
        requirement: &Requirement,
        commit: Id,
        run: Option<Receipt>,
    ) -> Result<Coverage> {
        let project = self.project;
        let find =
            |key: &str| Ok(shared_store::find(project, key)?.into_iter().chain(run).collect());
        let snapshot = project.repo.at(commit)?;
        let policy = &requirement.policy;
        let coverage = Coverage::by(project, policy, &snapshot, &requirement.need.scope, find)?;
        let base = project.repo.merge_base("the base", requirement.base, &[commit])?;
        // In a merge queue, a run is compared with the default branch as it was then.
        let depth = if self.queued_on.is_some() { LONGEST_QUEUE } else { 1 };
        coverage.against(project, policy, &project.repo.latest_tips(base, depth)?)
    }

    fn how_to_start(&self) -> String {
        if self.pull.as_ref().is_some_and(|pull| pull.is_from_fork) {
            return format!(
                "{WAITING}; a fork gets none, so a maintainer runs this commit from a branch here"
            );
        }
        format!("{WAITING}; the label {GATE_LABEL} starts one")
    }

    fn how_to_renew(&self, requirement: &Requirement) -> String {
        let pins = &requirement.policy;
        let ours = self.pull.as_ref().filter(|pull| Mark::Commit.is_in(&pull.body, self.head));
        let how = match ours.and_then(|pull| unit_of(pins, pull)) {
            Some(unit) if pins.is_automerged(unit) => {
                format!("wait for automerge, or run `onebit-pins bump {} --pr`", unit.name())
            }
            Some(unit) => format!("run `onebit-pins bump {} --pr`", unit.name()),
            None => {
                format!("merge the base into this branch, and keep the label {GATE_LABEL} on it")
            }
        };
        format!("{STALE}; for a new run, {how}")
    }
}
