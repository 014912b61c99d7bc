//! The start of a search: which cells pass at the good end and fail at the bad one, and how.

use super::belief::Tally;
use super::trial::{State, Tester, chosen, ensure_complete, failures};
use crate::base::text::count;
use crate::base::{Error, Result, progress};
use crate::gate::{self, Compare, Focus, Rerun, Run, RunRequest, Selection, Verdict};

/// How often an end is run before it counts as never doing what it should. A cell that fails three
/// times in ten passes the bad end's runs once in a thousand searches.
const GOOD_END_TRIES: usize = 4;
const BAD_END_TRIES: usize = 20;

/// The last run at one end.
struct End {
    run: Run,
    /// How many runs came before it, and ended the other way.
    earlier: u32,
    /// Whether it is from the gate's receipts.
    is_borrowed: bool,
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
        let before = self.run_end(&good, GOOD_END_TRIES, |run| !passing(run).is_empty())?;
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
        let mut after = self.run_end(&bad, tries, has_failed)?;
        let mut failed = failures(&after.run);
        if failed.is_empty() {
            ensure_complete(&before.run, &good)?;
            ensure_complete(&after.run, &bad)?;
            return Err(Error::invalid(format!(
                "nothing that passes at the base's pins failed at the new ones in {}, \
                 so there is nothing to find",
                count(after.earlier as usize + 1, "run")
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

        // The good end's earlier failures weren't those of a build, or it wouldn't have run again.
        let failures = if self.seeks_build_failure { 0 } else { before.earlier };
        let tallies = [Tally { passes: 1, failures }, Tally { passes: after.earlier, failures: 1 }];
        for ((state, end, failed), tally) in
            [(good, before, Vec::new()), (bad, after, failed)].into_iter().zip(tallies)
        {
            self.count(&state, &end.run, tally, failed)?;
            self.trial_at(&state).borrowed = if end.is_borrowed { tally } else { Tally::default() };
        }
        Ok(())
    }

    /// Keeps `focus` if the fault shows with it. Some faults need the cases that ran before them.
    fn try_focus(&mut self, focus: Focus, tries: usize) -> Result<Option<End>> {
        if focus.is_empty() || self.is_out_of_time() {
            return Ok(None);
        }
        self.request.focus = focus;
        let end = self.run_end(&self.ends[1].clone(), tries, has_failed)?;
        if has_failed(&end.run) && self.has_run_its_focus(&end.run) {
            return Ok(Some(end));
        }
        progress::note("bisect: the failing cases don't fail alone, so whole cells are run");
        self.request.focus.clear();
        Ok(None)
    }

    /// Runs one of the two ends until `is_enough`, unless the gate's own receipt is.
    fn run_end(
        &mut self,
        state: &State,
        tries: usize,
        is_enough: impl Fn(&Run) -> bool,
    ) -> Result<End> {
        let content = self.content_at(state)??;
        if !self.options.is_fresh
            && self.request.focus.is_empty()
            && let Some(run) =
                gate::stored(self.project, &self.workspace, content.clone(), &self.request)?
            && is_enough(&run)
        {
            return Ok(End { run, earlier: 0, is_borrowed: true });
        }
        let (mut earlier, mut run) = (0, self.run_gate(state, &content, Rerun::Incomplete)?);
        while !is_enough(&run)
            && run.unbuilt.is_empty()
            && run.verdict != Verdict::Incomplete
            && earlier as usize + 1 < tries
            && !self.is_out_of_time()
        {
            (earlier, run) = (earlier + 1, self.run_gate(state, &content, Rerun::All)?);
        }
        Ok(End { run, earlier, is_borrowed: false })
    }
}
