//! Runs the gate at one set of pins, in its isolated tree, and counts how it ends.
//!
//! The counts are stored by content, beside the receipts, so that a search can be resumed.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Instant;

use indexmap::IndexMap;
use serde::Serialize;

use super::Request;
use super::belief::Tally;
use super::search::{Costs, Mark};
use crate::base::text::count;
use crate::base::{Error, Kind, Result, clock, disk, progress};
use crate::bump::Planner;
use crate::gate::{
    self, CellResult, Outcome, Rerun, Run, RunRequest, Selection, Verdict, Workspace,
};
use crate::git::{Id, Snapshot};
use crate::pins::Project;

/// In seconds. A quick build says little of the next one, which may have more to compile.
const LEAST_BUILD_COST: f64 = 15.0;
const LEAST_RUN_COST: f64 = 0.25;

/// A commit for each pin that the change moves.
pub type State = IndexMap<String, Id>;

/// One set of pins that was tested.
#[derive(Clone, Serialize)]
pub struct Trial {
    pub pins: State,
    pub mark: Mark,
    #[serde(flatten)]
    pub tally: Tally,
    /// The cells that failed, in the last run in which any did.
    #[serde(skip)]
    pub failed_cells: Vec<CellResult>,
    /// The part of `tally` that is from the gate's receipts.
    #[serde(skip)]
    pub borrowed: Tally,
    /// What `tally` is stored under.
    #[serde(skip)]
    key: Option<String>,
}

/// Runs trials, and remembers their results.
pub struct Tester<'a> {
    pub planner: &'a Planner<'a>,
    pub project: &'a Project,
    pub options: &'a Request,
    /// The gate's own, isolated. ccache knows files by their paths, so a trial builds there too.
    pub workspace: Workspace,
    pub request: RunRequest,
    /// The good and the bad end.
    pub ends: [State; 2],
    /// Whether the failure that we are after is that it doesn't build.
    pub seeks_build_failure: bool,
    pub trials: Vec<Trial>,
    /// The pins that the work tree is built at.
    pub built: Option<State>,
    /// How many times cells really ran.
    pub runs: usize,
    /// How many of those runs needed a build at other pins than the run before.
    pub builds: usize,
    /// Saves running the `after` commands again to repeat a trial.
    last_content: std::cell::RefCell<Option<(State, Snapshot)>>,
    started: Instant,
    /// The seconds that all the builds took, and the last run.
    spent: Costs,
    /// The tallies of this search and earlier ones, by [`Tester::key_of`].
    stored: BTreeMap<String, Tally>,
}

impl<'a> Tester<'a> {
    pub fn new(
        project: &'a Project,
        planner: &'a Planner<'a>,
        workspace: &Workspace,
        options: &'a Request,
        only: Vec<String>,
        ends: [State; 2],
    ) -> Result<Tester<'a>> {
        let workspace = workspace.clone();
        if options.is_fresh {
            disk::remove(&results_folder(&workspace))?;
        }
        // Without them the search only takes longer.
        let stored = disk::read(&tallies_file(&workspace)).ok().flatten();
        Ok(Tester {
            planner,
            project,
            options,
            workspace,
            request: RunRequest {
                selection: Selection { only, ..Selection::default() },
                ..RunRequest::default()
            },
            ends,
            seeks_build_failure: false,
            trials: Vec::new(),
            built: None,
            last_content: Default::default(),
            runs: 0,
            builds: 0,
            started: Instant::now(),
            spent: Costs { build: 0.0, run: 0.0 },
            stored: stored.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default(),
        })
    }

    pub fn cells(&self) -> &[String] {
        &self.request.selection.only
    }

    pub fn costs(&self) -> Costs {
        Costs {
            build: (self.spent.build / self.builds.max(1) as f64).max(LEAST_BUILD_COST),
            run: self.spent.run.max(LEAST_RUN_COST),
        }
    }

    pub fn is_out_of_time(&self) -> bool {
        self.options.budget.is_some_and(|budget| self.started.elapsed() >= budget)
    }

    pub fn trial(&self, state: &State) -> Option<&Trial> {
        self.trials.iter().find(|trial| trial.pins == *state)
    }

    /// Runs the cells at `state` once, and on while they have passed fewer times than `--repeat`.
    pub fn sample(&mut self, state: &State) -> Result<()> {
        let Ok(content) = self.content_at(state)? else { return self.skip(state) };
        loop {
            let rerun = if self.trial(state).is_some() { Rerun::All } else { Rerun::Incomplete };
            let run = match self.run_trial(state, &content, rerun) {
                // Its sources can't be checked out.
                Err(error) if error.kind == Kind::Refused => return self.skip(state),
                run => run?,
            };
            let (unbuilt, failed): (Vec<_>, Vec<_>) =
                failures(&run).into_iter().partition(|cell| run.unbuilt.contains(&cell.name));
            let (sought, other) =
                if self.seeks_build_failure { (unbuilt, Vec::new()) } else { (failed, unbuilt) };
            if sought.is_empty() {
                ensure_complete(&run, state)?;
                if !other.is_empty() {
                    return self.skip(state);
                }
            }
            let mut tally = self.trial(state).map(|trial| trial.tally).unwrap_or_default();
            tally.add(!sought.is_empty());
            self.count(state, &run, tally, sought)?;
            if tally.failures > 0 || tally.passes as usize >= self.options.repeats {
                return Ok(());
            }
        }
    }

    /// Takes `tally` for `state`, unless an earlier search stored a longer one.
    pub fn count(
        &mut self,
        state: &State,
        run: &Run,
        tally: Tally,
        failed: Vec<CellResult>,
    ) -> Result<()> {
        let key = self.key_of(run)?;
        let key = self.trial_at(state).key.get_or_insert(key).clone();
        let earlier = self.stored.get(&key).copied().unwrap_or_default();
        let is_longer = earlier.runs() > tally.runs()
            && earlier.passes >= tally.passes
            && earlier.failures >= tally.failures;
        let tally = if is_longer { earlier } else { tally };
        self.stored.insert(key, tally);
        let text =
            serde_json::to_string(&self.stored).map_err(|it| Error::system(it.to_string()))?;
        disk::write(&tallies_file(&self.workspace), text)?;
        progress::note(&format!(
            "bisect: {}: failed {} of {}",
            describe(state),
            tally.failures,
            count(tally.runs() as usize, "run")
        ));
        let trial = self.trial_at(state);
        // A guess, until a search decides.
        (trial.tally, trial.mark) =
            (tally, if tally.failures > 0 { Mark::Bad } else { Mark::Good });
        if !failed.is_empty() {
            trial.failed_cells = failed;
        }
        Ok(())
    }

    /// All that a tally depends on: the content, each cell's inputs, and what it is compared with.
    fn key_of(&self, run: &Run) -> Result<String> {
        let cells = run.receipt.cells.iter().filter(|cell| self.cells().contains(&cell.name));
        let inputs: Vec<_> = cells.map(|cell| (&cell.name, &cell.inputs)).collect();
        gate::digest_of(&(
            &run.receipt.key,
            inputs,
            describe(&self.ends[0]),
            self.seeks_build_failure,
            self.request.focus.keys().collect::<Vec<_>>(),
        ))
    }

    fn skip(&mut self, state: &State) -> Result<()> {
        progress::note(&format!("bisect: {}: doesn't build; stepping around it", describe(state)));
        self.trial_at(state).mark = Mark::Skipped;
        Ok(())
    }

    pub fn trial_at(&mut self, state: &State) -> &mut Trial {
        let at = self.trials.iter().position(|trial| trial.pins == *state).unwrap_or_else(|| {
            let (pins, mark) = (state.clone(), Mark::Good);
            let (tally, failed_cells, borrowed, key) = Default::default();
            self.trials.push(Trial { pins, mark, tally, failed_cells, borrowed, key });
            self.trials.len() - 1
        });
        &mut self.trials[at]
    }

    /// The index, bumped to `state`. The inner error is a fault of the sources at those commits.
    pub fn content_at(&self, state: &State) -> Result<Result<Snapshot>> {
        let mut last = self.last_content.borrow_mut();
        if let Some((_, content)) = last.as_ref().filter(|(pins, _)| pins == state) {
            return Ok(Ok(content.clone()));
        }
        match self.planner.content_with(state) {
            Err(error) if matches!(error.kind, Kind::Invalid | Kind::Refused) => Ok(Err(error)),
            content => Ok(Ok(last.insert((state.clone(), content?)).1.clone())),
        }
    }

    /// An older commit may lack the cases that are sought, and then its whole cells must tell.
    fn run_trial(&mut self, state: &State, content: &Snapshot, rerun: Rerun) -> Result<Run> {
        let run = self.run_gate(state, content, rerun)?;
        if self.has_run_its_focus(&run) {
            return Ok(run);
        }
        let focus = std::mem::take(&mut self.request.focus);
        let whole = self.run_gate(state, content, rerun);
        self.request.focus = focus;
        whole
    }

    /// Whether each focused cell passed, or named a case that failed.
    pub fn has_run_its_focus(&self, run: &Run) -> bool {
        let focused = chosen(run).filter(|cell| self.request.focus.contains_key(&cell.name));
        focused.filter(|cell| !run.unbuilt.contains(&cell.name)).all(|cell| {
            let has_cases = !cell.failed.is_empty() || !cell.metrics.is_empty();
            cell.outcome.verdict() == Verdict::Pass || cell.outcome == Outcome::Fail && has_cases
        })
    }

    pub fn run_gate(&mut self, state: &State, content: &Snapshot, rerun: Rerun) -> Result<Run> {
        let (request, started) = (RunRequest { rerun, ..self.request.clone() }, clock::now()?);
        let kind = if request.focus.is_empty() { "whole" } else { "focused" };
        let workspace = self.workspace.with_receipts_in(results_folder(&self.workspace).join(kind));
        let run = gate::run(self.project, &workspace, Some(content.clone()), &request)?;
        if run.reused.len() < run.chosen.len() {
            let seconds = clock::now()?.duration_since(started).as_secs_f64().max(0.0);
            let is_new = self.built.replace(state.clone()).as_ref() != Some(state) && run.has_built;
            let in_cells =
                chosen(&run).filter(|it| !run.unbuilt.contains(&it.name)).map(|it| it.seconds);
            let running = if is_new { seconds.min(in_cells.sum()) } else { seconds };
            (self.runs, self.builds) = (self.runs + 1, self.builds + usize::from(is_new));
            self.spent.build += seconds - running;
            // A focused run is often far quicker than the whole ones at the ends.
            self.spent.run = running;
        }
        Ok(run)
    }
}

/// Apart from the gate's receipts, since a trial covers nothing.
fn results_folder(workspace: &Workspace) -> PathBuf {
    workspace.work.join("trials")
}

fn tallies_file(workspace: &Workspace) -> PathBuf {
    results_folder(workspace).join("tallies.json")
}

pub fn describe(state: &State) -> String {
    state
        .iter()
        .map(|(name, commit)| format!("{name} {}", commit.short()))
        .collect::<Vec<_>>()
        .join(", ")
}

pub fn chosen(run: &Run) -> impl Iterator<Item = &CellResult> {
    run.receipt.cells.iter().filter(|cell| run.chosen.contains(&cell.name))
}

pub fn failures(run: &Run) -> Vec<CellResult> {
    chosen(run).filter(|cell| cell.outcome == Outcome::Fail).cloned().collect()
}

/// What the machine couldn't run is no commit's fault.
pub fn ensure_complete(run: &Run, state: &State) -> Result<()> {
    match chosen(run).find(|cell| cell.outcome.verdict() == Verdict::Incomplete) {
        None => Ok(()),
        Some(cell) => Err(Error::system(format!(
            "{} is incomplete at {}, so no commit is blamed: {}",
            cell.name,
            describe(state),
            cell.summary
        ))
        .hint("fix the machine, and run it again: it goes on from here")),
    }
}
