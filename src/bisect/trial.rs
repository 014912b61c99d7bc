//! Runs the gate at one set of pins, in a work tree of its own.
//!
//! Its receipts are kept by content like any other, which is all that resuming needs.

use indexmap::IndexMap;
use serde::Serialize;

use super::search::Mark;
use crate::base::{Error, Kind, Result, progress};
use crate::bump::{Draft, Edits, Planner};
use crate::gate::{
    self, CellResult, Compare, Outcome, Rerun, Run, RunRequest, Selection, Verdict, Workspace,
};
use crate::git::{Id, Snapshot};
use crate::pins::Project;

/// A commit for each pin that the change moves.
pub type State = IndexMap<String, Id>;

/// One set of pins that was tested.
#[derive(Clone, Serialize)]
pub struct Trial {
    pub pins: State,
    pub mark: Mark,
    /// The cells that failed.
    #[serde(skip)]
    pub failures: Vec<CellResult>,
}

/// Runs trials, and remembers their results.
pub struct Tester<'a> {
    planner: &'a Planner<'a>,
    project: &'a Project,
    pub workspace: Workspace,
    request: RunRequest,
    repeats: usize,
    /// Whether the failure that we are after is that it doesn't build.
    seeks_build_failure: bool,
    pub trials: Vec<Trial>,
    /// How many times cells really ran.
    pub runs: usize,
}

impl<'a> Tester<'a> {
    pub fn new(
        project: &'a Project,
        planner: &'a Planner<'a>,
        workspace: &Workspace,
        only: Vec<String>,
        repeats: usize,
    ) -> Result<Tester<'a>> {
        let workspace = workspace.for_bisection()?;
        let request = RunRequest {
            selection: Selection { only, ..Selection::default() },
            ..RunRequest::default()
        };
        Ok(Tester {
            planner,
            project,
            workspace,
            request,
            repeats,
            seeks_build_failure: false,
            trials: Vec::new(),
            runs: 0,
        })
    }

    pub fn cells(&self) -> &[String] {
        &self.request.selection.only
    }

    /// Narrows the cells to those that pass at `good` and fail at `bad`.
    pub fn confirm_ends(&mut self, good: &State, bad: &State) -> Result<()> {
        let before = self.run(good)?;
        let passing: Vec<String> = chosen(&before)
            .filter(|cell| cell.outcome.verdict() == Verdict::Pass)
            .map(|cell| cell.name.clone())
            .collect();
        if passing.is_empty() {
            ensure_complete(&before, good)?;
            return Err(Error::invalid(
                "the cells fail at the base's pins too, so no pin move is to blame",
            )
            .hint(
                "name an older base with --base, or look at this repository's own changes; \
                 if the machine was at fault, add --rerun",
            ));
        }
        self.note(good, Mark::Good, Vec::new());
        // A slowdown is a failure against the good end's speed.
        self.request = RunRequest {
            selection: Selection { only: passing, ..Selection::default() },
            compare: Compare::Receipt(before.receipt.clone()),
            ..RunRequest::default()
        };

        let after = self.run(bad)?;
        let mut failures = failures(&after);
        if failures.is_empty() {
            ensure_complete(&before, good)?;
            ensure_complete(&after, bad)?;
            return Err(Error::invalid(
                "nothing that passes at the base's pins fails at the new ones, \
                 so there is nothing to find",
            )
            .hint("if it fails only now and then, add --repeat N"));
        }
        self.seeks_build_failure = failures.iter().all(|cell| after.unbuilt.contains(&cell.name));
        failures.retain(|cell| self.seeks_build_failure || !after.unbuilt.contains(&cell.name));
        self.request.selection.only = failures.iter().map(|cell| cell.name.clone()).collect();
        self.note(bad, Mark::Bad, failures);
        Ok(())
    }

    pub fn trial(&self, state: &State) -> Option<&Trial> {
        self.trials.iter().find(|trial| trial.pins == *state)
    }

    pub fn test(&mut self, state: &State) -> Result<Mark> {
        if let Some(trial) = self.trial(state) {
            return Ok(trial.mark);
        }
        let Ok(content) = self.content_at(state)? else {
            return Ok(self.note(state, Mark::Skipped, Vec::new()));
        };
        let run = match self.run_gate(&content) {
            // Its sources can't be checked out.
            Err(error) if error.kind == Kind::Refused => {
                return Ok(self.note(state, Mark::Skipped, Vec::new()));
            }
            run => run?,
        };
        let (unbuilt, failed): (Vec<_>, Vec<_>) =
            failures(&run).into_iter().partition(|cell| run.unbuilt.contains(&cell.name));
        let (sought, other) =
            if self.seeks_build_failure { (unbuilt, Vec::new()) } else { (failed, unbuilt) };
        if !sought.is_empty() {
            return Ok(self.note(state, Mark::Bad, sought));
        }
        ensure_complete(&run, state)?;
        Ok(self.note(state, if other.is_empty() { Mark::Good } else { Mark::Skipped }, Vec::new()))
    }

    fn note(&mut self, state: &State, mark: Mark, failures: Vec<CellResult>) -> Mark {
        let verdict = match mark {
            Mark::Good => "good",
            Mark::Bad => "bad",
            Mark::Skipped => "doesn't build; stepping around it",
        };
        progress::note(&format!("bisect: {}: {verdict}", describe(state)));
        self.trials.push(Trial { pins: state.clone(), mark, failures });
        mark
    }

    /// For one of the two ends, which must be testable.
    fn run(&mut self, state: &State) -> Result<Run> {
        self.content_at(state)?.and_then(|content| self.run_gate(&content))
    }

    /// The index, bumped to `state`. The inner error is a fault of the sources at those commits.
    fn content_at(&self, state: &State) -> Result<Result<Snapshot>> {
        let planner = self.planner;
        let (mut draft, mut edits) = (Draft::default(), Edits::of(&planner.snapshot));
        for (name, &commit) in state {
            planner.move_pin(&mut draft, &mut edits, planner.pins.pin(name)?, commit)?;
        }
        if planner.registry_depends_on(|pin| state.contains_key(pin)) {
            match planner.rebuild_registry(&mut draft, &mut edits) {
                Err(error) if matches!(error.kind, Kind::Invalid | Kind::Refused) => {
                    return Ok(Err(error));
                }
                built => built?,
            }
        }
        Ok(Ok(edits.after))
    }

    /// Repeats while it passes: one failure of a flaky cell is enough.
    fn run_gate(&mut self, content: &Snapshot) -> Result<Run> {
        let mut request = self.request.clone();
        for left in (0..self.repeats).rev() {
            let run = gate::run(self.project, &self.workspace, Some(content.clone()), &request)?;
            self.runs += usize::from(run.reused.len() < run.chosen.len());
            if left == 0 || run.verdict != Verdict::Pass {
                return Ok(run);
            }
            request.rerun = Rerun::All;
        }
        Err(Error::invalid("--repeat must be at least 1"))
    }
}

pub fn describe(state: &State) -> String {
    state
        .iter()
        .map(|(name, commit)| format!("{name} {}", commit.short()))
        .collect::<Vec<_>>()
        .join(", ")
}

fn chosen(run: &Run) -> impl Iterator<Item = &CellResult> {
    run.receipt.cells.iter().filter(|cell| run.chosen.contains(&cell.name))
}

fn failures(run: &Run) -> Vec<CellResult> {
    chosen(run).filter(|cell| cell.outcome == Outcome::Fail).cloned().collect()
}

/// What the machine couldn't run is no commit's fault.
fn ensure_complete(run: &Run, state: &State) -> Result<()> {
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
