//! The one loop that takes the steps which `plan` decides.

use indexmap::IndexMap;

use super::machine::{Machine, Ready};
use super::request::RunContext;
use super::session::{CellOptions, CellTurn, order_by_server};
use super::side::TestedSide;
use super::slots::{self, Slot};
use super::sources::Tested;
use super::{Run, base, copied, in_turn, logs};
use crate::base::{Error, Kind, Result, progress};
use crate::gate::matrix::Cell;
use crate::gate::plan::{self, Base, CellProgress, Situation, Step};
use crate::gate::{CellResult, Measurement, Outcome, Verdict};

struct Executor<'a> {
    context: &'a RunContext<'a>,
    /// This run's log folder, under the gate's.
    logs: String,
    change: TestedSide<'a>,
    base: Base,
    base_content: Option<&'a Tested>,
    /// Opened when it is first needed.
    base_side: Option<Result<TestedSide<'a>>>,
    reused: Vec<String>,
    unbuilt: Vec<String>,
    withheld: IndexMap<String, Measurement>,
    finished_cells: usize,
}

pub fn run(context: &RunContext<'_>, tested: &Tested) -> Result<Run> {
    let logs = logs::new_folder(context.workspace)?;
    let change = TestedSide::open(context, tested, context.workspace, Slot::Change, logs.clone())?;
    if context.is_users {
        change.machine.sources.warn_of_what_is_left_out();
    }
    let (base, base_content) = base::find(context, tested)?;
    let mut executor = Executor {
        base,
        base_content: base_content.as_ref(),
        ..Executor::new(context, change, logs)
    };
    let ran = executor.run_all();
    let run = executor.finish();
    ran.and(run)
}

/// Runs the chosen cells with no base, and hands `side` back with its last build.
pub fn run_on<'a>(
    context: &'a RunContext<'a>,
    side: TestedSide<'a>,
    logs: String,
) -> Result<TestedSide<'a>> {
    let mut executor = Executor::new(context, side, logs);
    let ran = executor.run_all();
    let mut side = executor.change;
    side.end_session();
    ran.and(side.recorder.save()).map(|()| side)
}

impl<'a> Executor<'a> {
    fn new(context: &'a RunContext<'a>, change: TestedSide<'a>, logs: String) -> Executor<'a> {
        Executor {
            context,
            logs,
            change,
            base: Base::None,
            base_content: None,
            base_side: None,
            reused: Vec::new(),
            unbuilt: Vec::new(),
            withheld: IndexMap::new(),
            finished_cells: 0,
        }
    }

    fn run_all(&mut self) -> Result<()> {
        // Every input is checked before the first build, which can take twenty minutes.
        let mut builds: IndexMap<&str, Vec<Ready<'a>>> = IndexMap::new();
        for cell in &self.context.chosen {
            match self.change.machine.prepare(cell) {
                Ok(ready) => match self.next_step(&ready, &CellProgress::default()) {
                    Step::Reuse => self.reused.push(cell.name.clone()),
                    _ => builds.entry(&cell.build).or_default().push(ready),
                },
                Err(error) => {
                    progress::note(&format!("{}: incomplete: {error}", cell.name));
                    let measurement = Measurement::incomplete(error);
                    self.change
                        .recorder
                        .record(CellResult { measurement, ..CellResult::not_run(cell) })?;
                }
            }
        }
        if self.context.is_users {
            let Machine { gate, workspace, tested, sources, .. } = &self.change.machine;
            let inputs = builds.values().flatten().filter_map(|it| it.conditions.inputs.clone());
            copied::remember(gate, workspace, &tested.key, &sources.untracked, inputs.collect())?;
        }
        for cells in builds.values() {
            for turn in order_by_server(cells) {
                self.run_cell(&cells[turn.at], &turn)?;
            }
        }
        Ok(())
    }

    fn next_step(&self, ready: &Ready<'_>, progress: &CellProgress) -> Step {
        plan::next_step(&Situation {
            kind: &ready.cell.check.kind,
            conditions: &ready.conditions,
            stored: self.change.recorder.stored(&ready.cell.name),
            rerun: self.context.request.rerun,
            base: &self.base,
            progress,
            is_focused: !ready.cell.focus.is_empty(),
        })
    }

    fn run_cell(&mut self, ready: &Ready<'a>, turn: &CellTurn) -> Result<()> {
        let mut progress = CellProgress::default();
        loop {
            match self.next_step(ready, &progress) {
                Step::Reuse => {
                    self.reused.push(ready.cell.name.clone());
                    return Ok(());
                }
                Step::MeasureBase => progress.at_base = Some(self.measure_base(ready.cell)),
                Step::Run(baseline) => {
                    let leaves_server = turn.leaves_server;
                    let options = CellOptions { baseline, leaves_server, ..CellOptions::default() };
                    progress.measured = Some(self.change.measure(ready, options)?);
                    progress.runs += 1;
                }
                Step::RunInTurn => {
                    progress.measured = Some(self.run_in_turn(ready)?);
                    progress.has_run_in_turn = true;
                }
                Step::Record(measurement) => return self.record(ready, *measurement),
            }
        }
    }

    fn record(&mut self, ready: &Ready<'_>, measurement: Measurement) -> Result<()> {
        if measurement.unbuilt {
            self.unbuilt.push(ready.cell.name.clone());
        }
        if ready.is_private {
            self.withheld.insert(ready.cell.name.clone(), measurement.clone());
        }
        let shown = self.change.record(ready, measurement)?;
        self.finished_cells += 1;
        let done = self.finished_cells + self.reused.len();
        let all = self.context.chosen.len();
        progress::note(&format!(
            "[{done}/{all}] {}: {}: {}",
            shown.name,
            shown.outcome.name(),
            shown.summary
        ));
        Ok(())
    }

    /// The base's own receipt gets the result too, for the next change that has this base.
    fn measure_base(&mut self, cell: &'a Cell<'a>) -> Measurement {
        progress::note(&format!("measuring {} at the merge base", cell.name));
        self.change.end_session();
        let measured = self.open_base().and_then(|(base, _)| {
            let ready = base.prepare(cell)?;
            let measurement = base.measure(&ready, CellOptions::default())?;
            let shown = base.record(&ready, measurement.clone())?;
            // The summary may be quoted in the change's own result.
            Ok(Measurement { summary: shown.measurement.summary, ..measurement })
        });
        measured.unwrap_or_else(|error| {
            progress::note(&format!("the merge base can't be measured: {error}"));
            let is_machines =
                matches!(error.kind, Kind::Unreachable | Kind::Offline | Kind::System);
            let outcome = if is_machines { Outcome::Incomplete } else { Outcome::NotRun };
            Measurement::new(outcome, error.to_string())
        })
    }

    fn run_in_turn(&mut self, ready: &Ready<'a>) -> Result<Measurement> {
        progress::note(&format!(
            "{} may be slower; measuring both builds in turn",
            ready.cell.name
        ));
        match self.open_base() {
            Ok((base, change)) => in_turn::measure(base, change, ready),
            Err(error) => Ok(in_turn::unconfirmed(&error.to_string())),
        }
    }

    /// The base's side, and then the change's.
    fn open_base(&mut self) -> Result<(&mut TestedSide<'a>, &mut TestedSide<'a>)> {
        let context = self.context;
        let content = self.base_content.ok_or_else(|| Error::invalid("there is no merge base"))?;
        let open = || {
            // The user's private checkout is at one commit, so another needs one of ours.
            let pinned = |it: &Tested| it.private_commit(context.project.cache()?, context.gate);
            let is_same_private = pinned(content)? == pinned(self.change.machine.tested)?;
            let private = context.workspace.private.clone().filter(|_| is_same_private);
            let workspace = context.workspace.with_private(private);
            TestedSide::open(
                context,
                content,
                &workspace,
                Slot::Base,
                format!("{}/base", self.logs),
            )
        };
        let base =
            self.base_side.get_or_insert_with(open).as_mut().map_err(|error| error.clone())?;
        Ok((base, &mut self.change))
    }

    fn finish(mut self) -> Result<Run> {
        self.change.end_session();
        if let Some(Ok(base)) = &mut self.base_side {
            base.end_session();
            base.recorder.save()?;
        }
        slots::bring_forward(self.context.workspace, Slot::Change)?;
        let (receipt, kept) = self.change.recorder.finish()?;
        let mut run = Run::new(self.context, receipt, &self.logs);
        let chosen: std::collections::HashSet<&String> = run.chosen.iter().collect();
        run.verdict = Verdict::of(run.receipt.cells.iter().filter(|it| chosen.contains(&it.name)));
        Ok(Run {
            reused: self.reused,
            unbuilt: self.unbuilt,
            withheld: self.withheld,
            kept,
            has_built: self.change.has_built,
            ..run
        })
    }
}
