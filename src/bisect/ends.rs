//! The start of a search: which cells pass at the good end and fail at the bad one, and how.

use super::bounds::PinCommits;
use super::contents::is_fault_of_sources;
use super::evidence::{Evidence, Sample};
use super::runner::{
    chosen, ensure_complete, failures, first_incomplete, has_run_anything, shows_a_failure,
};
use super::search::Undecided;
use super::symptom::{FailedCell, Reading, Sought};
use super::trial::Tester;
use crate::base::text::count;
use crate::base::{Error, Kind, Result, progress};
use crate::gate::{self, CellResult, Compare, Rerun, Run, Verdict};
use crate::git::Snapshot;
use crate::pins::Pin;

/// How often an end is run before it counts as never doing what it should. A cell that fails three
/// times in ten passes the bad end's runs once in a thousand searches.
const GOOD_END_TRIES: usize = 4;
const BAD_END_TRIES: usize = 20;

/// What an end is run until it does.
#[derive(Clone, Copy)]
enum Expected {
    Pass,
    Failure { tries: usize },
}

/// The runs at one end.
struct EndRuns {
    /// It may be from a receipt.
    last: Run,
    /// The cells that failed, for each run that was made now.
    failures: Vec<Vec<FailedCell>>,
}

impl Expected {
    fn is_met_by(self, run: &Run) -> bool {
        match self {
            Expected::Pass => failures(run).is_empty(),
            Expected::Failure { .. } => shows_a_failure(run),
        }
    }

    fn tries(self) -> usize {
        match self {
            Expected::Pass => GOOD_END_TRIES,
            Expected::Failure { tries } => tries,
        }
    }

    /// The cells that another try repeats.
    fn repeated(self) -> Rerun {
        match self {
            Expected::Pass => Rerun::Failed,
            Expected::Failure { .. } => Rerun::All,
        }
    }
}

impl EndRuns {
    fn samples(&self, sought: &Sought) -> Vec<Sample> {
        let sample = |failed: &Vec<FailedCell>| match sought.read(failed) {
            Reading::Passes => Some(Sample::Pass),
            Reading::Shows => Some(Sample::Fail),
            Reading::OnlyBuilds | Reading::Unbuilt | Reading::FailsOtherwise => None,
        };
        self.failures.iter().filter_map(sample).collect()
    }
}

fn passing(run: &Run) -> Vec<String> {
    let passed = chosen(run).filter(|cell| cell.outcome.verdict() == Verdict::Pass);
    passed.map(|cell| cell.name.clone()).collect()
}

impl<'a> Tester<'a> {
    /// Narrows the cells to those that can pass at the good end, and that fail at the bad one.
    pub fn confirm_ends(&mut self) -> Result<()> {
        let confirmed = self.find_what_is_sought();
        // What an `after` command wrote may be the cause, and its tools may be mended next.
        if confirmed.as_ref().is_err_and(|error| error.kind == Kind::Invalid) {
            self.contents.forget()?;
        }
        confirmed
    }

    fn find_what_is_sought(&mut self) -> Result<()> {
        let ends = self.ends.clone();
        let before = self.confirm_good_end()?;
        self.runner.request.selection.only = passing(&before.last);
        // Speeds, replies and skipped cases are judged against the good end's.
        self.runner.request.compare = Compare::Receipt(before.last.receipt.clone());
        let tagged = self.pins_written_by_tag()?;
        let passing_untagged =
            if tagged.is_empty() { self.cells().to_vec() } else { self.passing_without_tags()? };

        let tries = match first_incomplete(&before.last) {
            Some(_) => 1,
            None => BAD_END_TRIES.max(self.options.repeats),
        };
        let expected = Expected::Failure { tries };
        let mut after = self.run_end(&ends.bad, expected)?;
        let failed = failures(&after.last);
        if failed.is_empty() {
            ensure_complete(&before.last, &ends.good)?;
            ensure_complete(&after.last, &ends.bad)?;
            return Err(self.nothing_to_find(after.failures.len()));
        }
        self.sought = Sought::among(&failed);
        let shown = self.sought.shown_by(&failed);
        self.runner.request.selection.only = shown.iter().map(|cell| cell.name.clone()).collect();
        if self.cells().iter().any(|cell| !passing_untagged.contains(cell)) {
            progress::note("bisect: the old pin fails without its tag, so only tags are tried");
            self.needing_tags = tagged;
        }
        if let Some(focused) = self.try_focus(&shown, expected)? {
            after = focused;
        }

        self.open_evidence(&before.last, &after.last)?;
        self.evidence.note_speeds(&ends.good, chosen(&before.last));
        self.count(&ends.good, &before.samples(&self.sought), Vec::new())?;
        self.count(&ends.bad, &after.samples(&self.sought), shown)?;
        Ok(())
    }

    fn confirm_good_end(&mut self) -> Result<EndRuns> {
        let good = self.ends.good.clone();
        let runs = self.run_end(&good, Expected::Pass)?;
        if passing(&runs.last).is_empty() {
            ensure_complete(&runs.last, &good)?;
            return Err(self.why_no_good_end(&failures(&runs.last))?);
        }
        Ok(runs)
    }

    /// The old pins may fail only because the branch has been adapted to the new ones.
    fn why_no_good_end(&mut self, at_good_end: &[FailedCell]) -> Result<Error> {
        let runs = self.run_end(&self.ends.bad.clone(), Expected::Failure { tries: 1 })?;
        let at_bad_end = failures(&runs.last);
        let fails_otherwise = !at_bad_end.is_empty()
            && Sought::among(&at_bad_end).read(at_good_end) != Reading::Shows;
        let Some(FailedCell { result, .. }) = at_good_end.first().filter(|_| fails_otherwise)
        else {
            let error =
                Error::invalid("the cells fail at the base's pins too, so no pin move is to blame");
            return Ok(error
                .hint("name an older base with --base, or look at this repository's own changes"));
        };
        Ok(Error::invalid(format!(
            "with this branch's files, the base's pins fail in another way than the new ones, \
             so the search has no good end: {}: {}",
            result.name, result.summary
        ))
        .hint(
            "commit a bump to the oldest pins that this branch works with, and name it with --base",
        ))
    }

    fn nothing_to_find(&self, runs: usize) -> Error {
        if self.is_out_of_time() {
            let why = Undecided::OutOfBudget;
            let message = format!("{} before anything failed at the new pins", why.describe());
            return Error::invalid(message).hint(why.advice());
        }
        Error::invalid(format!(
            "nothing that passes at the base's pins failed at the new ones in {}, \
             so there is nothing to find",
            count(runs, "run")
        ))
        .hint("if it fails more rarely than that, add --repeat N")
    }

    fn pins_written_by_tag(&self) -> Result<Vec<&'a Pin>> {
        let mut tagged = Vec::new();
        for (name, &commit) in &self.ends.good {
            let pin = self.planner.pins.pin(name)?;
            if self.planner.writes_tag_of(pin, commit)? {
                tagged.push(pin);
            }
        }
        Ok(tagged)
    }

    /// Most trials have no tag. If that alone fails a cell, the oldest of them would be blamed.
    fn passing_without_tags(&mut self) -> Result<Vec<String>> {
        let content = match self.contents.good_end_untagged() {
            Err(error) if is_fault_of_sources(&error) => return Ok(Vec::new()),
            content => content?,
        };
        let good = self.ends.good.clone();
        let runs = self.run_until(&good, &content, Expected::Pass)?;
        // This build is not the good end's own.
        self.runner.built = None;
        ensure_complete(&runs.last, &good)?;
        Ok(passing(&runs.last))
    }

    /// Runs only the failing cases from now on, unless they need those that ran before them.
    fn try_focus(&mut self, failed: &[CellResult], expected: Expected) -> Result<Option<EndRuns>> {
        let rules = gate::configured(&self.planner.pins.config)?;
        let focus = gate::focus_on(rules, &self.runner.workspace, failed)?;
        if focus.is_empty() || self.is_out_of_time() {
            return Ok(None);
        }
        self.runner.request.focus = focus;
        let runs = self.run_end(&self.ends.bad.clone(), expected)?;
        let shows = self.sought.read(&failures(&runs.last)) == Reading::Shows;
        if shows && self.runner.has_run_its_focus(&runs.last) {
            return Ok(Some(runs));
        }
        progress::note("bisect: the failing cases don't fail alone, so whole cells are run");
        self.runner.request.focus.clear();
        Ok(None)
    }

    /// Opens the evidence of searches for the same fault, on the same files, programs and models.
    fn open_evidence(&mut self, at_good_end: &Run, at_bad_end: &Run) -> Result<()> {
        let sought = |run| chosen(run).filter(|cell| self.sought.has_cell(&cell.name));
        let key = gate::digest_of(&(
            &at_good_end.receipt.key,
            Vec::from_iter(sought(at_good_end).map(|cell| &cell.conditions.inputs)),
            Vec::from_iter(sought(at_bad_end).map(|cell| &cell.baseline)),
            &self.sought,
            &self.runner.request.focus,
        ))?;
        self.evidence = Evidence::open(self.runner.results_folder().join(key + ".json"));
        Ok(())
    }

    fn run_end(&mut self, pins: &PinCommits, expected: Expected) -> Result<EndRuns> {
        // Whatever refuses an end, the answer is cannot-tell and not a finding.
        let content = self.contents.at(pins).map_err(|error| match error.kind {
            Kind::Refused => Error { kind: Kind::Invalid, ..error },
            _ => error,
        })?;
        self.run_until(pins, &content, expected)
    }

    /// Runs `content` until it does what is expected, unless a receipt shows that it has.
    fn run_until(
        &mut self,
        pins: &PinCommits,
        content: &Snapshot,
        expected: Expected,
    ) -> Result<EndRuns> {
        let mut rerun = Rerun::Incomplete;
        if !self.options.is_fresh
            && self.runner.request.focus.is_empty()
            && let Some(last) = self.runner.stored(content)?
        {
            if expected.is_met_by(&last) {
                return Ok(EndRuns { last, failures: Vec::new() });
            }
            // The gate may know better than an earlier search did.
            rerun = expected.repeated();
        }
        let mut failed = Vec::new();
        loop {
            let last = self.runner.run(pins, content, rerun)?;
            if has_run_anything(&last) {
                failed.push(failures(&last));
            }
            let has_failed = !failures(&last).is_empty();
            let is_hopeless = !last.unbuilt.is_empty()
                || !has_failed && first_incomplete(&last).is_some()
                || failed.len() >= expected.tries()
                || self.is_out_of_time();
            // A private cell's failure that was reused must be seen once more, to learn how it fails.
            let lacks_symptom = rerun == Rerun::Incomplete && has_failed && !shows_a_failure(&last);
            if expected.is_met_by(&last) || is_hopeless && !lacks_symptom {
                return Ok(EndRuns { last, failures: failed });
            }
            rerun = expected.repeated();
        }
    }
}
