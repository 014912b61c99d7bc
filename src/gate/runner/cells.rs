//! Runs the chosen cells on one content, and keeps its receipt up to date after each.

use std::collections::HashMap;
use std::path::Path;
use std::time::Instant;

use indexmap::IndexMap;

use super::execute::{Session, log_of, order_by_server};
use super::inputs::{Machine, Ready, Recipe};
use super::{Run, RunRequest};
use crate::base::{Error, Result, clock, disk, progress};
use crate::config::GateConfig;
use crate::gate::build::Built;
use crate::gate::job::Ending;
use crate::gate::key::content_key;
use crate::gate::receipt::Baseline;
use crate::gate::sources::{Sources, Tested};
use crate::gate::toolchain::Toolchain;
use crate::gate::{
    Cell, CellResult, Outcome, Receipt, Reuse, Verdict, Workspace, private_replies, store,
};
use crate::git::{Id, Snapshot};
use crate::pins::Project;

/// Each save writes every cell, so a bigger matrix than this saves sub-second cells in batches.
const QUICK_SAVES: usize = 100;

/// What to run, and where.
#[derive(Clone)]
pub struct Batch<'a> {
    pub project: &'a Project,
    pub gate: &'a GateConfig,
    pub cells: &'a [Cell<'a>],
    pub chosen: Vec<Cell<'a>>,
    pub workspace: &'a Workspace,
    pub tested: &'a Tested,
    pub request: &'a RunRequest,
    /// Whether the content is what the user has now.
    pub is_users: bool,
}

/// Gives a cell's baseline, from its inputs and its stored result.
pub type BaselineOf<'a> = &'a dyn Fn(&CellResult, &CellResult) -> Option<Baseline>;

struct Runner<'a> {
    batch: &'a Batch<'a>,
    machine: Machine<'a>,
    /// This run's log folder, under the gate's.
    logs: String,
    positions: HashMap<&'a str, usize>,
    run: Run,
    /// This run's incomplete results, which the receipt may not take.
    incomplete: Vec<CellResult>,
}

pub fn tested(project: &Project, snapshot: Snapshot, head: Option<Id>) -> Result<Tested> {
    let (cache, pins) = (project.cache()?, project.pins(&snapshot)?);
    let key = cache
        .retry_if_damaged(|| content_key(cache, &pins, &snapshot))
        .map_err(Error::cannot_tell)?;
    Ok(Tested { snapshot, head, pins, key })
}

impl<'a> Batch<'a> {
    /// What is stored of this content.
    pub fn receipt(&self) -> Result<Receipt> {
        let Tested { snapshot, head, pins, key } = self.tested;
        // The key has needed the commits of the gated tags. No other is worth a request.
        let commit_of = |pin: &crate::pins::Pin| match self.gate.gates(&pin.name) {
            true => pin.need_pinned(self.project.cache().ok()?, snapshot).ok(),
            false => pin.written_commit(snapshot).ok(),
        };
        let commits = pins.pins.iter().filter_map(|it| Some((it.name.clone(), commit_of(it)?)));
        let (key, stored) = if self.request.reuse == Reuse::Incremental {
            // No content has such a key, so this receipt covers nothing wherever it is taken.
            (format!("incremental-{key}"), Vec::new())
        } else {
            (key.clone(), store::local_or_set_aside(self.workspace, key)?)
        };
        let cells = self.cells.iter().map(Cell::not_run).collect();
        let mut receipt = Receipt::new(key, None, IndexMap::new(), cells);
        stored.into_iter().for_each(|it| receipt.absorb(it));
        Ok(Receipt { commit: *head, pins: commits.collect(), ..receipt })
    }

    /// The commit of the private tree that `content` pins.
    pub fn private_commit_of(&self, content: &Tested) -> Result<Option<Id>> {
        Ok(content.private_pin(self.project.cache()?, self.gate)?.map(|(_, commit)| commit))
    }

    pub fn machine(&self, logs: &Path, is_recording: bool) -> Result<Machine<'a>> {
        let (cache, gate, tested) = (self.project.cache()?, self.gate, self.tested);
        let needs_private_tree = self.chosen.iter().any(|cell| {
            gate.builds.get(&cell.build).is_some_and(|build| build.uses_private_tree())
                || cell.is_private && self.workspace.private.is_some()
        });
        let mut sources = Sources::open(cache, gate, self.workspace, tested, needs_private_tree)
            .map_err(Error::cannot_tell)?;
        let private = sources.private().ok().flatten().map(|(folder, _)| folder.to_owned());
        let workspace = self.workspace.with_private(private);
        let toolchain = Toolchain::ask(gate, &workspace, logs);
        if !workspace.is_isolated {
            let steps: Vec<_> =
                gate.builds.iter().flat_map(|(name, it)| workspace.steps(gate, name, it)).collect();
            let content = format!("{} {}", tested.key, toolchain.fingerprint(&steps, &workspace)?);
            sources.start_in_place(&workspace, &content)?;
        } else if self.is_users {
            sources.warn_of_what_is_left_out();
        }
        let visibility = sources.fetch_visibility(cache, gate, &tested.pins);
        Ok(Machine {
            cache,
            gate,
            workspace,
            sources,
            visibility,
            toolchain,
            key: &tested.key,
            is_recording,
        })
    }

    /// A run in which nothing has happened yet.
    pub fn start(&self, receipt: Receipt, logs: &str) -> Run {
        Run {
            verdict: Verdict::Incomplete,
            chosen: self.chosen.iter().map(|cell| cell.name.clone()).collect(),
            reused: Vec::new(),
            unbuilt: Vec::new(),
            kept: Vec::new(),
            has_built: false,
            receipt_file: store::local_path(self.workspace, &receipt.key),
            log_folder: self.workspace.work.join(logs),
            receipt,
        }
    }

    pub fn run(&self, baseline_of: BaselineOf<'_>) -> Result<Run> {
        let logs = new_log_folder(self.workspace)?;
        let run = self.start(self.receipt()?, &logs);
        let positions = self.cells.iter().enumerate().map(|(at, cell)| (&*cell.name, at)).collect();
        let machine = self.machine(&run.log_folder, false)?;
        let mut runner =
            Runner { batch: self, machine, logs, positions, run, incomplete: Vec::new() };
        let ran = runner.run_all(baseline_of);
        let Runner { machine, positions, mut run, incomplete, .. } = runner;
        ran.and(machine.sources.finish())?;
        for result in incomplete {
            let cell = &mut run.receipt.cells[positions[&*result.name]];
            run.kept.extend(cell.is_conclusive().then(|| cell.name.clone()));
            cell.join(result, true);
        }
        run.verdict =
            Verdict::of(self.chosen.iter().map(|it| &run.receipt.cells[positions[&*it.name]]));
        Ok(run)
    }

    /// Each cell that could run, with its inputs and whether it is settled. Nothing is built.
    pub fn inputs(&self) -> Result<Vec<(CellResult, bool)>> {
        let logs = disk::temp_dir_in(&self.workspace.work)?;
        let (machine, receipt) = (
            Batch { is_users: false, ..self.clone() }.machine(logs.path(), false)?,
            self.receipt()?,
        );
        let mut found = Vec::new();
        for (cell, earlier) in
            self.chosen.iter().filter_map(|it| Some((it, receipt.cell(&it.name)?)))
        {
            let recipe = machine.recipe(&cell.build)?;
            if let Ok(ready) = machine.prepare(cell, &recipe) {
                let planned = machine.planned(&ready);
                let is_settled = planned.is_settled_by(earlier, self.request.rerun);
                found.push((planned, is_settled));
            }
        }
        Ok(found)
    }
}

/// A new one for every run, so that no log is ever overwritten.
pub fn new_log_folder(workspace: &Workspace) -> Result<String> {
    let (parent, time) =
        (workspace.work.join("logs"), clock::now()?.strftime("%Y%m%d-%H%M%S").to_string());
    let name = (1..)
        .map(|serial| format!("{time}-{serial}"))
        .find(|name| !parent.join(name).exists())
        .unwrap_or(time);
    disk::create_dir(&parent.join(&name))?;
    Ok(format!("logs/{name}"))
}

impl<'a> Runner<'a> {
    fn run_all(&mut self, baseline_of: BaselineOf<'_>) -> Result<()> {
        // Every input is checked before the first build, which can take twenty minutes.
        let mut builds: IndexMap<&str, (Recipe, Vec<Ready<'a>>)> = IndexMap::new();
        for cell in &self.batch.chosen {
            if !builds.contains_key(&*cell.build) {
                builds.insert(&cell.build, (self.machine.recipe(&cell.build)?, Vec::new()));
            }
            let (recipe, cells) = &mut builds[&*cell.build];
            let earlier = &self.run.receipt.cells[self.positions[&*cell.name]];
            match self.machine.prepare(cell, recipe) {
                Ok(mut ready) => {
                    let mut planned = self.machine.planned(&ready);
                    planned.baseline = baseline_of(&planned, earlier);
                    let is_settled = planned.is_settled_by(earlier, self.batch.request.rerun);
                    ready.baseline = planned.baseline;
                    if let Some(baseline) = ready.baseline.as_mut().filter(|_| planned.private) {
                        baseline.replies =
                            private_replies::read(self.batch.workspace, &baseline.key, &cell.name);
                    }
                    match is_settled {
                        true => self.run.reused.push(cell.name.clone()),
                        false => cells.push(ready),
                    }
                }
                Err(error) => {
                    progress::note(&format!("{}: incomplete: {error}", cell.name));
                    let summary = error.to_string();
                    self.record(CellResult {
                        outcome: Outcome::Incomplete,
                        summary,
                        ..cell.not_run()
                    });
                }
            }
        }
        store::save(self.batch.workspace, &self.run.receipt)?;
        builds.retain(|_, (_, cells)| !cells.is_empty());
        for (index, (name, (recipe, cells))) in builds.into_iter().enumerate() {
            if index > 0 {
                self.machine.sources.reset()?;
            }
            self.run_build(name, recipe, cells)?;
        }
        Ok(())
    }

    fn record(&mut self, result: CellResult) {
        match (result.is_conclusive(), result.private_commit) {
            (false, _) => self.incomplete.push(result.clone()),
            (true, Some(commit)) => self.run.receipt.retire_passes_except_at(commit),
            (true, None) => {}
        }
        let at = self.positions[&*result.name];
        self.run.receipt.cells[at].absorb(result);
    }

    fn run_build(&mut self, name: &str, recipe: Recipe, cells: Vec<Ready<'_>>) -> Result<()> {
        let (work, build_logs) =
            (&self.batch.workspace.work, format!("{}/build-{name}", self.logs));
        let started = Instant::now();
        let built = self.machine.build(
            name,
            recipe,
            &cells,
            self.batch.request.reuse,
            &work.join(&build_logs),
        )?;
        self.run.has_built |= !matches!(built, Built::Already);
        let failure = if let Built::Failed(ending) = built { Some(*ending) } else { None };
        let (mut left, mut saved_at, build_time) = (cells.len(), Instant::now(), started.elapsed());
        let per_save = self.run.receipt.cells.len().div_ceil(QUICK_SAVES);
        let mut session = Session::default();
        for (at, leaves_server) in order_by_server(&cells) {
            let (ready, started) = (&cells[at], Instant::now());
            let mut planned = self.machine.planned(ready);
            let (ending, log, time) = match &failure {
                None => {
                    let log = log_of(&self.logs, self.positions[&*ready.cell.name], ready.cell);
                    let ending = self.machine.run_cell(
                        ready,
                        &mut session,
                        leaves_server,
                        work.join(&log),
                    )?;
                    self.machine.sources.ensure_unchanged()?;
                    (ending, log, started.elapsed())
                }
                Some(Ending { outcome, summary, log_tail, .. }) => {
                    planned.inputs = None;
                    self.run.unbuilt.push(ready.cell.name.clone());
                    let (summary, log_tail) = (summary.clone(), log_tail.clone());
                    (
                        Ending { outcome: *outcome, summary, log_tail, ..Ending::default() },
                        build_logs.clone(),
                        build_time,
                    )
                }
            };
            if planned.private {
                let key = &self.run.receipt.key;
                private_replies::save(self.batch.workspace, key, &planned.name, &ending.replies)?;
            }
            let (finished, seconds) = (Some(clock::now()?), time.as_secs_f64());
            let result = CellResult { finished, seconds, log: Some(log), ..planned }
                .ended(ending, failure.is_some());
            let done = self.run.chosen.iter().position(|it| *it == result.name).unwrap_or(0) + 1;
            let (all, outcome) = (self.run.chosen.len(), result.outcome.name());
            progress::note(&format!(
                "[{done}/{all}] {}: {outcome}: {}",
                result.name, result.summary
            ));
            self.record(result);
            left -= 1;
            if left.is_multiple_of(per_save) || saved_at.elapsed().as_secs() >= 1 {
                store::save(self.batch.workspace, &self.run.receipt)?;
                saved_at = Instant::now();
            }
        }
        Ok(())
    }
}
