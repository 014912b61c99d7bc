//! Runs the gate on a trial's content, and measures what that costs.

use std::path::PathBuf;

use super::bounds::{PinCommits, describe};
use super::logs::TrialLogs;
use super::search::Costs;
use super::symptom::{FailedCell, Symptom};
use crate::base::{Error, Result, clock};
use crate::gate::{
    self, CellResult, Outcome, Rerun, Run, RunRequest, Selection, Verdict, Workspace,
};
use crate::git::Snapshot;
use crate::pins::Project;

/// In seconds. A quick build says little of the next one, which may have more to compile.
const LEAST_BUILD_COST: f64 = 15.0;
const LEAST_RUN_COST: f64 = 0.25;

pub struct GateRunner<'a> {
    project: &'a Project,
    /// The gate's own. ccache knows files by their paths, so a trial builds there too.
    pub workspace: Workspace,
    pub request: RunRequest,
    pub logs: TrialLogs,
    /// The pins that the work tree is built at.
    pub built: Option<PinCommits>,
    /// How many times cells really ran.
    pub runs: usize,
    /// How many of those runs needed a build at other pins than the run before.
    pub builds: usize,
    seconds_of_all_builds: f64,
    /// Only the last counts, since a focused run is often far quicker than those at the ends.
    seconds_of_last_run: f64,
}

impl<'a> GateRunner<'a> {
    pub fn new(project: &'a Project, workspace: Workspace, only: Vec<String>) -> GateRunner<'a> {
        let selection = Selection { only, ..Selection::default() };
        GateRunner {
            project,
            logs: TrialLogs::open(&workspace.work),
            workspace,
            request: RunRequest { selection, ..RunRequest::default() },
            built: None,
            runs: 0,
            builds: 0,
            seconds_of_all_builds: 0.0,
            seconds_of_last_run: 0.0,
        }
    }

    /// It is apart from the gate's receipts, since a trial covers nothing.
    pub fn results_folder(&self) -> PathBuf {
        self.workspace.work.join("trials")
    }

    pub fn costs(&self) -> Costs {
        Costs {
            build: (self.seconds_of_all_builds / self.builds.max(1) as f64).max(LEAST_BUILD_COST),
            run: self.seconds_of_last_run.max(LEAST_RUN_COST),
        }
    }

    /// What the gate's own receipts say of `content`.
    pub fn stored(&self, content: &Snapshot) -> Result<Option<Run>> {
        gate::stored(self.project, &self.workspace, content.clone(), &self.request)
    }

    /// An older commit may lack the cases that are sought, and then its whole cells must tell.
    pub fn run_trial(&mut self, pins: &PinCommits, content: &Snapshot) -> Result<Run> {
        let run = self.run(pins, content, Rerun::All)?;
        if self.has_run_its_focus(&run) {
            return Ok(run);
        }
        let focus = std::mem::take(&mut self.request.focus);
        let whole = self.run(pins, content, Rerun::All);
        self.request.focus = focus;
        whole
    }

    /// Whether each focused cell passed, or named a case that failed.
    pub fn has_run_its_focus(&self, run: &Run) -> bool {
        let focused = chosen(run).filter(|cell| self.request.focus.contains_key(&cell.name));
        focused.filter(|cell| !cell.unbuilt).all(|cell| {
            let has_cases = !cell.failed.is_empty() || !cell.metrics.is_empty();
            cell.outcome.verdict() == Verdict::Pass || cell.outcome == Outcome::Fail && has_cases
        })
    }

    pub fn run(&mut self, pins: &PinCommits, content: &Snapshot, rerun: Rerun) -> Result<Run> {
        let request = RunRequest { rerun, ..self.request.clone() };
        let kind = if request.focus.is_empty() { "whole" } else { "focused" };
        let workspace = self.workspace.with_receipts_in(self.results_folder().join(kind));
        let started = clock::now()?;
        let run = gate::run(self.project, &workspace, Some(content.clone()), &request)?;
        self.logs.add(&run.log_folder)?;
        if has_run_anything(&run) {
            let seconds = clock::now()?.duration_since(started).as_secs_f64().max(0.0);
            self.count(pins, &run, seconds);
        }
        Ok(run)
    }

    fn count(&mut self, pins: &PinCommits, run: &Run, seconds: f64) {
        self.runs += 1;
        self.seconds_of_last_run = seconds;
        if run.has_built && self.built.as_ref() != Some(pins) {
            let in_cells = chosen(run).filter(|cell| !cell.unbuilt).map(|cell| cell.seconds);
            self.builds += 1;
            self.seconds_of_last_run = seconds.min(in_cells.sum());
            self.seconds_of_all_builds += seconds - self.seconds_of_last_run;
        }
        self.built = Some(pins.clone());
    }
}

pub fn has_run_anything(run: &Run) -> bool {
    run.reused.len() < run.chosen.len()
}

/// Read their `outcome`. A verdict also counts the failures of earlier runs on the same content.
pub fn chosen(run: &Run) -> impl Iterator<Item = &CellResult> {
    run.receipt.cells.iter().filter(|cell| run.chosen.contains(&cell.name))
}

pub fn failures(run: &Run) -> Vec<FailedCell> {
    let failure = |cell: &CellResult| {
        let whole = run.withheld.get(&cell.name).unwrap_or(&cell.measurement);
        FailedCell { result: cell.clone(), symptom: Symptom::of(whole) }
    };
    chosen(run).filter(|cell| cell.outcome == Outcome::Fail).map(failure).collect()
}

/// Whether cells failed, and it is known how. A receipt doesn't say how a private cell did.
pub fn shows_a_failure(run: &Run) -> bool {
    let failed: Vec<&CellResult> = chosen(run).filter(|it| it.outcome == Outcome::Fail).collect();
    let is_known = |cell: &&CellResult| !cell.private || run.withheld.contains_key(&cell.name);
    !failed.is_empty() && failed.iter().all(is_known)
}

pub fn first_incomplete(run: &Run) -> Option<&CellResult> {
    chosen(run).find(|cell| !cell.is_conclusive())
}

/// What the machine couldn't run is no commit's fault.
pub fn ensure_complete(run: &Run, pins: &PinCommits) -> Result<()> {
    let Some(cell) = first_incomplete(run) else { return Ok(()) };
    Err(Error::system(format!(
        "{} is incomplete at {}, so no commit is blamed: {}",
        cell.name,
        describe(pins),
        cell.summary
    ))
    .hint("fix the machine, and run it again: it goes on from here"))
}
