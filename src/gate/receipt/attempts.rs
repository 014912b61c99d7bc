//! How the runs of a cell add up. A later run adds to what was seen, and erases nothing.

use std::collections::HashMap;

use serde::Serialize;

use super::{Attempt, CellResult, Conditions, Measurement, Outcome, Receipt, SetAside, Verdict};
use crate::base::PublicView;
use crate::base::text::clip;
use crate::git::Id;

/// A cell that passes now, but failed before on the same content.
#[derive(Serialize)]
pub struct Flaky {
    pub cell: String,
    pub failures: usize,
    pub attempts: usize,
    pub last_failure: String,
    /// Whether one of those failures still fails the gate.
    pub fails: bool,
}

/// Whose result stands when two records of a cell are joined.
#[derive(Clone, Copy, PartialEq)]
pub enum Keep {
    Ours,
    Theirs,
}

impl Flaky {
    pub fn describe(&self) -> String {
        let Flaky { failures, attempts, last_failure, .. } = self;
        format!("it failed {failures} of {attempts} attempts, last with: {last_failure}")
    }
}

impl Attempt {
    /// A copy of a run may have been set aside since, or have had its summary withheld.
    fn is_same_run(&self, other: &Attempt) -> bool {
        (self.outcome, self.finished, self.seconds)
            == (other.outcome, other.finished, other.seconds)
            && (&self.log, &self.machine) == (&other.log, &other.machine)
    }
}

impl CellResult {
    /// Failing and then passing is no pass.
    pub fn verdict(&self) -> Verdict {
        match self.flaky() {
            Some(flaky) if flaky.fails => Verdict::Fail,
            _ => self.outcome.verdict(),
        }
    }

    fn attempt(&self) -> Option<Attempt> {
        self.is_conclusive().then(|| Attempt {
            outcome: self.outcome,
            summary: self.summary.clone(),
            private_commit: self.conditions.private_commit,
            finished: self.finished,
            seconds: self.seconds,
            log: self.log.clone(),
            machine: self.conditions.machine.clone(),
            inputs: self.conditions.inputs.clone(),
            toolchain_digest: self.conditions.toolchain_digest.clone(),
            environment_digest: self.conditions.environment_digest.clone(),
            models: self.conditions.models.clone(),
            known_flaky: self.known_flaky,
            set_aside: None,
        })
    }

    /// Whether `other`'s result is this one, or one that this has since replaced.
    pub(super) fn includes(&self, other: &CellResult) -> bool {
        let own = self.attempt();
        let has = |theirs| self.earlier.iter().chain(&own).any(|it| it.is_same_run(&theirs));
        other.attempt().is_some_and(has)
    }

    /// Its earlier attempts that count. Another commit of the private tree is other code.
    fn standing_attempts(&self) -> impl Iterator<Item = &Attempt> {
        let is_same_code = |it: &&Attempt| it.private_commit == self.conditions.private_commit;
        self.earlier.iter().filter(is_same_code).filter(|it| it.set_aside.is_none())
    }

    /// Empty unless it passes now.
    fn failures_before_pass(&self) -> impl Iterator<Item = &Attempt> {
        let passes = self.outcome.verdict() == Verdict::Pass;
        self.standing_attempts().filter(move |it| passes && it.outcome == Outcome::Fail)
    }

    pub fn flaky(&self) -> Option<Flaky> {
        let unexplained = self.failures_before_pass().filter(|it| !self.is_due_to_inputs(it));
        let failed: Vec<&Attempt> = unexplained.collect();
        Some(Flaky {
            last_failure: failed.last()?.summary.clone(),
            cell: self.name.clone(),
            failures: failed.len(),
            attempts: self.standing_attempts().count() + 1,
            fails: failed.iter().any(|it| !it.known_flaky),
        })
    }

    /// Whether every pass had other inputs than this failure. Only one machine's inputs can be
    /// compared, so another machine's failure always counts.
    fn is_due_to_inputs(&self, failure: &Attempt) -> bool {
        let Conditions { machine, inputs, .. } = &self.conditions;
        let is_pass_of_same_inputs =
            |it: &Attempt| it.outcome != Outcome::Fail && it.inputs == failure.inputs;
        machine.is_some()
            && *machine == failure.machine
            && *inputs != failure.inputs
            && !self.standing_attempts().any(is_pass_of_same_inputs)
    }

    /// Says which inputs have changed, if it failed with others than it passes with.
    pub fn failure_with_other_inputs(&self) -> Option<String> {
        let failure = self.failures_before_pass().filter(|it| self.is_due_to_inputs(it)).last()?;
        let now = &self.conditions;
        let differs = |then: &Option<String>, now: &Option<String>| then.is_some() && then != now;
        let mut changed = Vec::new();
        if differs(&failure.environment_digest, &now.environment_digest) {
            changed.push("the environment variables".to_owned());
        }
        if differs(&failure.toolchain_digest, &now.toolchain_digest) {
            changed.push("the toolchain or the build's outside files".to_owned());
        }
        for (name, digest) in &failure.models {
            if now.models.get(name) != Some(digest) {
                changed.push(format!("the model {name}"));
            }
        }
        if changed.is_empty() && !now.untracked.is_empty() {
            changed.push("an untracked file, or a file that its command names".to_owned());
        } else if changed.is_empty() {
            changed.push("a file or folder that its command names".to_owned());
        }
        let changed = clip(&changed.join(", "), 200);
        Some(format!("it failed ({}), and passes since a change to {changed}", failure.summary))
    }

    /// Marks each of its failures as the machine's, and returns how many that were.
    pub(super) fn set_failures_aside(&mut self, mark: &SetAside) -> usize {
        if self.outcome == Outcome::Fail {
            self.earlier.extend(self.attempt());
            self.measurement = Measurement::incomplete(SET_ASIDE);
        }
        let mut marked = 0;
        for attempt in &mut self.earlier {
            if attempt.outcome == Outcome::Fail && attempt.set_aside.is_none() {
                attempt.set_aside = Some(mark.clone());
                marked += 1;
            }
        }
        marked
    }

    /// Takes in a later run, which becomes the cell's result unless it shows less.
    pub fn absorb(&mut self, later: CellResult) {
        let lacks_private_tree =
            later.conditions.private_commit.is_none() && self.conditions.private_commit.is_some();
        if later.skips_the_baseline_of(self) || lacks_private_tree && self.is_conclusive() {
            return;
        }
        let replaces = match self.is_conclusive() {
            true => later.is_conclusive() && !self.includes(&later),
            false => later.outcome != Outcome::NotRun,
        };
        self.join(later, if replaces { Keep::Theirs } else { Keep::Ours });
    }

    /// Keeps the attempts of both, and the result of one.
    pub fn join(&mut self, mut other: CellResult, keep: Keep) {
        // What is private in one run is private in all, though the others didn't know it.
        if self.private && !other.private {
            other = other.public_view();
        } else if other.private && !self.private {
            *self = std::mem::take(self).public_view();
        }
        let mut attempts = std::mem::take(&mut self.earlier);
        attempts.extend(self.attempt());
        for attempt in std::mem::take(&mut other.earlier).into_iter().chain(other.attempt()) {
            match attempts.iter_mut().find(|it| it.is_same_run(&attempt)) {
                Some(known) => known.set_aside = known.set_aside.take().or(attempt.set_aside),
                None => attempts.push(attempt),
            }
        }
        if keep == Keep::Theirs {
            self.measurement = other.measurement;
            self.conditions = other.conditions;
        }
        let own = self.attempt();
        match attempts.iter().position(|it| own.as_ref().is_some_and(|own| own.is_same_run(it))) {
            Some(at) if attempts[at].set_aside.is_some() => {
                self.measurement = Measurement::incomplete(SET_ASIDE);
            }
            Some(at) => drop(attempts.remove(at)),
            None => {}
        }
        attempts.shrink_to_fit();
        self.earlier = attempts;
    }

    /// Whether it passed without the comparison that `earlier` was judged by.
    fn skips_the_baseline_of(&self, earlier: &CellResult) -> bool {
        // The first release didn't record the baseline, only the speeds that failed.
        let had_one = earlier.baseline.is_some()
            || earlier.failed.iter().any(|it| self.unjudged.contains(it));
        let is_same_code = self.conditions.private_commit == earlier.conditions.private_commit;
        let has_measured = !self.metrics.is_empty() || !self.unjudged.is_empty();
        self.outcome.worked() && has_measured && self.baseline.is_none() && had_one && is_same_code
    }
}

const SET_ASIDE: &str = "its failure was set aside, so it must run again";

impl Receipt {
    /// Takes in what another receipt of the same content says of this one's cells.
    pub fn absorb(&mut self, other: Receipt) {
        let by_name: HashMap<String, usize> =
            self.cells.iter().enumerate().map(|(at, cell)| (cell.name.clone(), at)).collect();
        for mut theirs in other.cells {
            let Some(&at) = by_name.get(&theirs.name) else { continue };
            let cell = &mut self.cells[at];
            // What a cell *is* stays as the policy says, whichever of the two ran first.
            if theirs.is_conclusive() && theirs.finished < cell.finished {
                std::mem::swap(&mut cell.measurement, &mut theirs.measurement);
                std::mem::swap(&mut cell.conditions, &mut theirs.conditions);
                std::mem::swap(&mut cell.earlier, &mut theirs.earlier);
                std::mem::swap(&mut cell.private, &mut theirs.private);
            }
            cell.absorb(theirs);
        }
        self.commit = other.commit;
        self.pins = other.pins;
        let private_commit = |cell: &CellResult| cell.conditions.private_commit;
        let private =
            self.cells.iter().filter(|it| it.is_conclusive() && private_commit(it).is_some());
        if let Some(newest) = private.max_by_key(|cell| cell.finished).and_then(private_commit) {
            self.retire_passes_except_at(newest);
        }
    }

    /// Passes at two commits of the private tree don't add up to a pass of either.
    pub fn retire_passes_except_at(&mut self, private_commit: Id) {
        for cell in &mut self.cells {
            let is_other = cell.conditions.private_commit.is_some_and(|it| it != private_commit);
            if is_other && cell.outcome.verdict() == Verdict::Pass {
                let device = cell.conditions.device.clone();
                let conditions = Conditions { device, ..Conditions::default() };
                cell.join(CellResult { conditions, ..CellResult::default() }, Keep::Theirs);
            }
        }
    }

    pub fn flaky(&self) -> Vec<Flaky> {
        self.cells.iter().filter_map(CellResult::flaky).collect()
    }
}
