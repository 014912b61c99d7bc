//! How the runs of a cell add up. A later run adds to what was seen, and erases nothing.

use std::collections::HashMap;

use serde::Serialize;

use super::receipt::Attempt;
use super::{CellResult, Outcome, Receipt, Verdict};
use crate::base::PublicView;
use crate::git::Id;

/// A cell that passes now, but failed before on the same content.
#[derive(Serialize)]
pub struct Flaky {
    pub cell: String,
    pub failures: usize,
    pub attempts: usize,
    pub last_failure: String,
}

impl Flaky {
    pub fn describe(&self) -> String {
        let Flaky { failures, attempts, last_failure, .. } = self;
        format!("it failed {failures} of {attempts} attempts, last with: {last_failure}")
    }
}

impl CellResult {
    /// Whether it passed or failed.
    pub fn is_conclusive(&self) -> bool {
        self.outcome.verdict() != Verdict::Incomplete
    }

    fn attempt(&self) -> Option<Attempt> {
        self.is_conclusive().then(|| Attempt {
            outcome: self.outcome,
            summary: self.summary.clone(),
            private_commit: self.private_commit,
            finished: self.finished,
            seconds: self.seconds,
            log: self.log.clone(),
        })
    }

    /// Whether `other`'s result is this one, or one that this has since replaced.
    pub(super) fn includes(&self, other: &CellResult) -> bool {
        other.attempt().is_some_and(|it| self.earlier.contains(&it) || self.attempt() == Some(it))
    }

    pub fn flaky(&self) -> Option<Flaky> {
        // Another commit of the private tree is other code.
        let earlier = || self.earlier.iter().filter(|it| it.private_commit == self.private_commit);
        let failed: Vec<&Attempt> = earlier().filter(|it| it.outcome == Outcome::Fail).collect();
        let last = failed.last().filter(|_| self.outcome.verdict() == Verdict::Pass)?;
        Some(Flaky {
            cell: self.name.clone(),
            failures: failed.len(),
            attempts: earlier().count() + 1,
            last_failure: last.summary.clone(),
        })
    }

    /// Takes in a later run, which becomes the cell's result unless it shows less.
    pub(super) fn absorb(&mut self, later: CellResult) {
        let lacks_private_tree = later.private_commit.is_none() && self.private_commit.is_some();
        if later.skips_the_baseline_of(self) || lacks_private_tree && self.is_conclusive() {
            return;
        }
        let replaces = match self.is_conclusive() {
            true => later.is_conclusive() && !self.includes(&later),
            false => later.outcome != Outcome::NotRun,
        };
        self.join(later, replaces);
    }

    /// Keeps the attempts of both, and the result of one.
    pub(super) fn join(&mut self, mut other: CellResult, takes_other: bool) {
        // What is private in one run is private in all, though the others didn't know it.
        if self.private && !other.private {
            other = other.public_view();
        } else if other.private && !self.private {
            *self = std::mem::take(self).public_view();
        }
        let mut attempts = std::mem::take(&mut self.earlier);
        attempts.extend(self.attempt());
        for attempt in std::mem::take(&mut other.earlier).into_iter().chain(other.attempt()) {
            if !attempts.contains(&attempt) {
                attempts.push(attempt);
            }
        }
        if takes_other {
            self.take_result_of(other);
        }
        let own = self.attempt();
        attempts.retain(|attempt| Some(attempt) != own.as_ref());
        attempts.shrink_to_fit();
        self.earlier = attempts;
    }

    /// What a cell *is* stays as the policy says, but a run may have found it to be private.
    pub(super) fn take_result_of(&mut self, other: CellResult) {
        let CellResult { name, build, check, axes, private, .. } = std::mem::take(self);
        *self = CellResult { name, build, check, axes, private: private || other.private, ..other };
    }

    /// Whether it passed without the comparison of speed that `earlier` was judged by.
    fn skips_the_baseline_of(&self, earlier: &CellResult) -> bool {
        // The first release didn't record the baseline, only the speeds that failed.
        let had_one = earlier.baseline.is_some()
            || earlier.failed.iter().any(|it| self.unjudged.contains(it));
        let is_same_code = self.private_commit == earlier.private_commit;
        self.outcome.worked() && self.baseline.is_none() && had_one && is_same_code
    }
}

impl Receipt {
    /// Takes in what another receipt of the same content says of this one's cells.
    pub fn absorb(&mut self, other: Receipt) {
        let by_name: HashMap<&str, usize> =
            self.cells.iter().enumerate().map(|(at, cell)| (&*cell.name, at)).collect();
        let positions =
            Vec::from_iter(other.cells.iter().map(|it| by_name.get(&*it.name).copied()));
        for (theirs, position) in other.cells.into_iter().zip(positions) {
            let Some(cell) = position.map(|at| &mut self.cells[at]) else { continue };
            if theirs.is_conclusive() && theirs.finished < cell.finished {
                let ours = cell.clone();
                cell.take_result_of(theirs);
                cell.absorb(ours);
            } else {
                cell.absorb(theirs);
            }
        }
        (self.commit, self.pins) = (other.commit, other.pins);
        let private =
            self.cells.iter().filter(|it| it.is_conclusive() && it.private_commit.is_some());
        let newest = private.max_by_key(|cell| cell.finished).and_then(|cell| cell.private_commit);
        newest.into_iter().for_each(|commit| self.retire_passes_except_at(commit));
    }

    /// Passes at two commits of the private tree don't add up to a pass of either.
    pub(super) fn retire_passes_except_at(&mut self, private_commit: Id) {
        for cell in &mut self.cells {
            let is_other = cell.private_commit.is_some_and(|commit| commit != private_commit);
            if is_other && cell.outcome.verdict() == Verdict::Pass {
                let not_run = CellResult { device: cell.device.clone(), ..CellResult::default() };
                cell.join(not_run, true);
            }
        }
    }

    pub fn flaky(&self) -> Vec<Flaky> {
        self.cells.iter().filter_map(CellResult::flaky).collect()
    }
}
