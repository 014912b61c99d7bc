//! Runs the gate at one set of pins, in its own tree, and counts how it ends.

use std::path::PathBuf;
use std::time::Instant;

use serde::Serialize;

use super::Request;
use super::belief::Tally;
use super::evidence::{Evidence, Sample, State};
use super::search::{Costs, Mark, Undecided};
use crate::base::text::count;
use crate::base::{Error, Kind, Result, clock, disk, progress};
use crate::bump::Planner;
use crate::gate::{
    self, CellResult, Outcome, Rerun, Run, RunRequest, Selection, Verdict, Workspace,
};
use crate::git::Snapshot;
use crate::pins::Project;

/// In seconds. A quick build says little of the next one, which may have more to compile.
const LEAST_BUILD_COST: f64 = 15.0;
const LEAST_RUN_COST: f64 = 0.25;

/// One set of pins that was tested.
#[derive(Clone, Serialize)]
pub struct Trial {
    pub pins: State,
    pub mark: Mark,
    #[serde(flatten)]
    pub tally: Tally,
}

/// Runs trials, and remembers their results.
pub struct Tester<'a> {
    pub planner: &'a Planner<'a>,
    pub project: &'a Project,
    pub options: &'a Request,
    /// The gate's own. ccache knows files by their paths, so a trial builds there too.
    pub workspace: Workspace,
    pub request: RunRequest,
    /// The good and the bad end.
    pub ends: [State; 2],
    /// Whether the failure that we are after is that it doesn't build.
    pub seeks_build_failure: bool,
    pub trials: Vec<Trial>,
    /// Empty until the ends have shown what is sought.
    pub evidence: Evidence,
    /// The pins that the work tree is built at.
    pub built: Option<State>,
    /// How many times cells really ran.
    pub runs: usize,
    /// How many of those runs needed a build at other pins than the run before.
    pub builds: usize,
    /// Why a step had no answer. The later steps rest on it, so they run nothing and have none.
    pub undecided: Option<Undecided>,
    /// Saves running the `after` commands again to repeat a trial.
    last_content: std::cell::RefCell<Option<(State, Snapshot)>>,
    started: Instant,
    /// The seconds that all the builds took, and the last run.
    spent: Costs,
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
            undecided: None,
            started: Instant::now(),
            spent: Costs { build: 0.0, run: 0.0 },
            evidence: Evidence::default(),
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
            let run = match self.run_trial(state, &content) {
                // Its sources can't be checked out.
                Err(error) if error.kind == Kind::Refused => return self.skip(state),
                run => run?,
            };
            let (unbuilt, failed): (Vec<_>, Vec<_>) =
                failures(&run).into_iter().partition(|cell| run.unbuilt.contains(&cell.name));
            let (sought, other) =
                if self.seeks_build_failure { (unbuilt, failed) } else { (failed, unbuilt) };
            if sought.is_empty() {
                ensure_complete(&run, state)?;
            }
            let sample = match () {
                () if !sought.is_empty() => Sample::Fail,
                () if other.is_empty() => Sample::Pass,
                () if self.seeks_build_failure => Sample::OtherFailure,
                () => return self.skip(state),
            };
            let tally = self.count(state, &[sample], sought)?;
            if tally.failures > 0 || tally.passes as usize >= self.options.repeats {
                return Ok(());
            }
        }
    }

    /// Adds runs at `state` to the evidence, and returns the tally of all its runs.
    pub fn count(
        &mut self,
        state: &State,
        samples: &[Sample],
        failed: Vec<CellResult>,
    ) -> Result<Tally> {
        self.evidence.add(state, samples, failed)?;
        let tally = self.recall(state);
        progress::note(&format!(
            "bisect: {}: failed {} of {}",
            describe(state),
            tally.failures,
            count(tally.runs() as usize, "run")
        ));
        Ok(tally)
    }

    /// Brings the trial at `state` up to the evidence, if there is any.
    pub fn recall(&mut self, state: &State) -> Tally {
        let mut tally = self.evidence.tally(state);
        // An end may be known only from a receipt.
        tally.passes = tally.passes.max(u32::from(*state == self.ends[0]));
        tally.failures = tally.failures.max(u32::from(*state == self.ends[1]));
        if tally.runs() > self.trial(state).map_or(0, |it| it.tally.runs()) {
            let trial = self.trial_at(state);
            // A guess, until a search decides.
            (trial.tally, trial.mark) =
                (tally, if tally.failures > 0 { Mark::Bad } else { Mark::Good });
        }
        tally
    }

    /// Opens the evidence of searches for the same fault, on the same files, programs and models.
    pub fn open_evidence(&mut self, at_good_end: &Run, at_bad_end: &Run) -> Result<()> {
        let sought = |run| chosen(run).filter(|cell| self.cells().contains(&cell.name));
        let key = gate::digest_of(&(
            &at_good_end.receipt.key,
            Vec::from_iter(sought(at_good_end).map(|cell| (&cell.name, &cell.conditions.inputs))),
            Vec::from_iter(sought(at_bad_end).map(|cell| &cell.baseline)),
            self.seeks_build_failure,
            &self.request.focus,
        ))?;
        self.evidence = Evidence::open(results_folder(&self.workspace).join(key + ".json"));
        Ok(())
    }

    fn skip(&mut self, state: &State) -> Result<()> {
        progress::note(&format!("bisect: {}: doesn't build; stepping around it", describe(state)));
        self.trial_at(state).mark = Mark::Skipped;
        Ok(())
    }

    fn trial_at(&mut self, state: &State) -> &mut Trial {
        let at = self.trials.iter().position(|trial| trial.pins == *state).unwrap_or_else(|| {
            self.trials.push(Trial {
                pins: state.clone(),
                mark: Mark::Good,
                tally: Tally::default(),
            });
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
    fn run_trial(&mut self, state: &State, content: &Snapshot) -> Result<Run> {
        let run = self.run_gate(state, content, Rerun::All)?;
        if self.has_run_its_focus(&run) {
            return Ok(run);
        }
        let focus = std::mem::take(&mut self.request.focus);
        let whole = self.run_gate(state, content, Rerun::All);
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
