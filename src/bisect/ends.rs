//! The start of a search: which cells pass at the good end and fail at the bad one, and how.

use super::evidence::{Sample, State};
use super::search::Undecided;
use super::trial::{Tester, chosen, ensure_complete, failures};
use crate::base::text::count;
use crate::base::{Error, Result, progress};
use crate::gate::{self, Compare, Focus, Rerun, Run, RunRequest, Selection, Verdict};

/// How often an end is run before it counts as never doing what it should. A cell that fails three
/// times in ten passes the bad end's runs once in a thousand searches.
const GOOD_END_TRIES: usize = 4;
const BAD_END_TRIES: usize = 20;

/// The runs at one end.
struct End {
    /// The last, which may be from a receipt.
    run: Run,
    /// The cells that failed, for each run that was made now.
    failures: Vec<Vec<String>>,
}

impl End {
    fn samples(&self, cells: &[String]) -> Vec<Sample> {
        let sample = |failed: &Vec<String>| match failed.iter().any(|it| cells.contains(it)) {
            true => Sample::Fail,
            false => Sample::Pass,
        };
        self.failures.iter().map(sample).collect()
    }
}

fn passing(run: &Run) -> Vec<String> {
    let passed = chosen(run).filter(|cell| cell.outcome.verdict() == Verdict::Pass);
    passed.map(|cell| cell.name.clone()).collect()
}

fn has_failed(run: &Run) -> bool {
    !failures(run).is_empty()
}

impl Tester<'_> {
    /// Narrows the cells to those that can pass at the good end, and that fail at the bad one.
    pub fn confirm_ends(&mut self) -> Result<()> {
        let [good, bad] = self.ends.clone();
        let before = self.run_end(&good, GOOD_END_TRIES, Rerun::Failed, |run| !has_failed(run))?;
        if passing(&before.run).is_empty() {
            ensure_complete(&before.run, &good)?;
            return Err(Error::invalid(
                "the cells fail at the base's pins too, so no pin move is to blame",
            )
            .hint("name an older base with --base, or look at this repository's own changes"));
        }
        // A slowdown is a failure against the good end's speed.
        self.request = RunRequest {
            selection: Selection { only: passing(&before.run), ..Selection::default() },
            compare: Compare::Receipt(before.run.receipt.clone()),
            ..RunRequest::default()
        };

        let is_whole = before.run.verdict != Verdict::Incomplete;
        let tries = if is_whole { BAD_END_TRIES.max(self.options.repeats) } else { 1 };
        let mut after = self.run_end(&bad, tries, Rerun::All, has_failed)?;
        let mut failed = failures(&after.run);
        if failed.is_empty() {
            ensure_complete(&before.run, &good)?;
            ensure_complete(&after.run, &bad)?;
            if self.is_out_of_time() {
                let why = Undecided::OutOfBudget;
                let message = format!("{} before anything failed at the new pins", why.describe());
                return Err(Error::invalid(message).hint(why.advice()));
            }
            return Err(Error::invalid(format!(
                "nothing that passes at the base's pins failed at the new ones in {}, \
                 so there is nothing to find",
                count(after.failures.len(), "run")
            ))
            .hint("if it fails more rarely than that, add --repeat N"));
        }
        let unbuilt = &after.run.unbuilt;
        self.seeks_build_failure = failed.iter().all(|cell| unbuilt.contains(&cell.name));
        failed.retain(|cell| self.seeks_build_failure || !unbuilt.contains(&cell.name));
        self.request.selection.only = failed.iter().map(|cell| cell.name.clone()).collect();
        let rules = gate::configured(&self.planner.pins.config)?;
        if let Some(focused) =
            self.try_focus(gate::focus_on(rules, &self.workspace, &failed)?, tries)?
        {
            after = focused;
        }

        self.open_evidence(&before.run, &after.run)?;
        let mut samples = [&before, &after].map(|end| end.samples(self.cells()));
        if self.seeks_build_failure {
            // An end is run again only if it has built, so no earlier failure was a build's.
            samples.iter_mut().for_each(|all| *all = Vec::from_iter(all.pop()));
        }
        self.count(&good, &samples[0], Vec::new())?;
        self.count(&bad, &samples[1], failed)?;
        Ok(())
    }

    /// Keeps `focus` if the fault shows with it. Some faults need the cases that ran before them.
    fn try_focus(&mut self, focus: Focus, tries: usize) -> Result<Option<End>> {
        if focus.is_empty() || self.is_out_of_time() {
            return Ok(None);
        }
        self.request.focus = focus;
        let end = self.run_end(&self.ends[1].clone(), tries, Rerun::All, has_failed)?;
        if has_failed(&end.run) && self.has_run_its_focus(&end.run) {
            return Ok(Some(end));
        }
        progress::note("bisect: the failing cases don't fail alone, so whole cells are run");
        self.request.focus.clear();
        Ok(None)
    }

    /// Runs one of the two ends until `is_enough`, unless a receipt is. `again` says which cells
    /// are repeated.
    fn run_end(
        &mut self,
        state: &State,
        tries: usize,
        again: Rerun,
        is_enough: impl Fn(&Run) -> bool,
    ) -> Result<End> {
        let (content, mut rerun) = (self.content_at(state)??, Rerun::Incomplete);
        if !self.options.is_fresh
            && self.request.focus.is_empty()
            && let Some(run) =
                gate::stored(self.project, &self.workspace, content.clone(), &self.request)?
        {
            if is_enough(&run) {
                return Ok(End { run, failures: Vec::new() });
            }
            // The gate may know better than an earlier search did.
            rerun = again;
        }
        let mut failed = Vec::new();
        loop {
            let run = self.run_gate(state, &content, rerun)?;
            if run.reused.len() < run.chosen.len() {
                failed.push(failures(&run).into_iter().map(|cell| cell.name).collect());
            }
            if is_enough(&run)
                || !run.unbuilt.is_empty()
                || run.verdict == Verdict::Incomplete
                || failed.len() >= tries
                || self.is_out_of_time()
            {
                return Ok(End { run, failures: failed });
            }
            rerun = again;
        }
    }
}
