//! Runs the chosen cells on one content, and keeps its receipt up to date after each.

use std::collections::HashMap;
use std::path::Path;
use std::time::Instant;

use indexmap::IndexMap;

use super::inputs::{Machine, Ready, Recipe};
use super::{Run, RunRequest};
use crate::base::{Error, Exit, Kind, Result, Visibility, clock, disk, progress};
use crate::config::GateConfig;
use crate::gate::build::Builder;
use crate::gate::job::{Ending, Job, device_digest};
use crate::gate::key::{content_key, digest_of};
use crate::gate::receipt::Baseline;
use crate::gate::sources::{Sources, Subject};
use crate::gate::toolchain::Toolchain;
use crate::gate::{
    Cell, CellResult, Outcome, Receipt, Reuse, Verdict, Workspace, cell, locks, store,
};
use crate::git::{Id, Snapshot};
use crate::pins::Project;

/// Each save writes every cell, so a bigger matrix than this saves sub-second cells in batches.
const QUICK_SAVES: usize = 100;

/// What to run, and where.
#[derive(Clone)]
pub struct Plan<'a> {
    pub project: &'a Project,
    pub gate: &'a GateConfig,
    pub cells: &'a [Cell<'a>],
    pub chosen: Vec<Cell<'a>>,
    pub workspace: &'a Workspace,
    pub subject: &'a Subject,
    pub request: &'a RunRequest,
    /// Whether the content is what the user has now.
    pub is_users: bool,
}

/// Gives a cell's baseline, from its inputs and its stored result.
pub type BaselineOf<'a> = &'a dyn Fn(&CellResult, &CellResult) -> Option<Baseline>;

struct Runner<'a> {
    plan: &'a Plan<'a>,
    machine: Machine<'a>,
    /// This run's log folder, under the gate's.
    logs: String,
    positions: HashMap<&'a str, usize>,
    run: Run,
    /// This run's incomplete results, which the receipt may not take.
    incomplete: Vec<CellResult>,
}

pub fn subject(project: &Project, snapshot: Snapshot, head: Option<Id>) -> Result<Subject> {
    let (cache, pins) = (project.cache()?, project.pins(&snapshot)?);
    let key =
        cache.retry_if_damaged(|| content_key(cache, &pins, &snapshot)).map_err(cannot_tell)?;
    Ok(Subject { snapshot, head, pins, key })
}

/// A failure to get the sources says nothing of the pin.
fn cannot_tell(error: Error) -> Error {
    Error { kind: if error.exit() == Exit::Finding { Kind::Invalid } else { error.kind }, ..error }
}

impl<'a> Plan<'a> {
    /// What is stored of this content.
    pub fn receipt(&self) -> Receipt {
        let Subject { snapshot, head, pins, key } = self.subject;
        let commits =
            pins.pins.iter().filter_map(|it| Some((it.name.clone(), it.commit(snapshot).ok()?)));
        let mut receipt = Receipt::new(
            key.clone(),
            None,
            IndexMap::new(),
            self.cells.iter().map(Cell::not_run).collect(),
        );
        if self.request.reuse == Reuse::Incremental {
            // No content has such a key, so this receipt covers nothing wherever it is taken.
            receipt.key = format!("incremental-{key}");
        } else if let Ok(Some(earlier)) = store::local(self.workspace, key) {
            receipt.absorb(&earlier);
        }
        Receipt { commit: *head, pins: commits.collect(), ..receipt }
    }

    fn machine(&self, logs: &Path) -> Result<Machine<'a>> {
        let (cache, gate, subject) = (self.project.cache()?, self.gate, self.subject);
        let needs_private_tree = self.chosen.iter().any(|cell| {
            gate.builds.get(&cell.build).is_some_and(|build| build.uses_private_tree())
                || cell.is_private && self.workspace.private.is_some()
        });
        let mut sources = Sources::open(cache, gate, self.workspace, subject, needs_private_tree)
            .map_err(cannot_tell)?;
        let private = sources.private().ok().flatten().map(|(folder, _)| folder.to_owned());
        let workspace = Workspace { private, ..self.workspace.clone() };
        let toolchain = Toolchain::ask(gate, &workspace, logs);
        if !workspace.is_isolated {
            let steps: Vec<_> =
                gate.builds.iter().flat_map(|(name, it)| workspace.steps(gate, name, it)).collect();
            let content = format!("{} {}", subject.key, toolchain.fingerprint(&steps, &workspace)?);
            sources.start_in_place(&workspace, &content)?;
        } else if self.is_users {
            sources.warn_of_what_is_left_out();
        }
        Ok(Machine { cache, gate, workspace, sources, toolchain, key: &subject.key })
    }

    pub fn run(&self, baseline_of: BaselineOf<'_>) -> Result<Run> {
        let (logs, receipt) = (new_log_folder(self.workspace)?, self.receipt());
        let run = Run {
            verdict: Verdict::Incomplete,
            chosen: self.chosen.iter().map(|cell| cell.name.clone()).collect(),
            reused: Vec::new(),
            unbuilt: Vec::new(),
            kept: Vec::new(),
            receipt_file: store::local_path(self.workspace, &receipt.key),
            log_folder: self.workspace.work.join(&logs),
            receipt,
        };
        let positions = self.cells.iter().enumerate().map(|(at, cell)| (&*cell.name, at)).collect();
        let machine = self.machine(&run.log_folder)?;
        let mut runner =
            Runner { plan: self, machine, logs, positions, run, incomplete: Vec::new() };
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
        let (machine, receipt) =
            (Plan { is_users: false, ..self.clone() }.machine(logs.path())?, self.receipt());
        let mut found = Vec::new();
        for (cell, earlier) in
            self.chosen.iter().filter_map(|it| Some((it, receipt.cell(&it.name)?)))
        {
            let recipe = machine.recipe(&cell.build)?;
            if let Ok(ready) = machine.prepare(cell, &recipe) {
                let is_settled = ready.is_settled_by(earlier, &recipe, self.request.rerun);
                found.push((ready.result, is_settled));
            }
        }
        Ok(found)
    }
}

/// A new one for every run, so that no log is ever overwritten.
fn new_log_folder(workspace: &Workspace) -> Result<String> {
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
        for cell in &self.plan.chosen {
            if !builds.contains_key(&*cell.build) {
                builds.insert(&cell.build, (self.machine.recipe(&cell.build)?, Vec::new()));
            }
            let (recipe, cells) = &mut builds[&*cell.build];
            let earlier = &self.run.receipt.cells[self.positions[&*cell.name]];
            match self.machine.prepare(cell, recipe) {
                Ok(mut ready) => {
                    ready.result.baseline = baseline_of(&ready.result, earlier);
                    match ready.is_settled_by(earlier, recipe, self.plan.request.rerun) {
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
        store::save(self.plan.workspace, &self.run.receipt)?;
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
        let Machine { workspace, sources, key, .. } = &self.machine;
        let private_commit = cells.first().and_then(|ready| ready.result.private_commit);
        let content = digest_of(&(key, private_commit, sources.untracked_versions()))?;
        let (steps, toolchain, reuse) = (recipe.steps, &recipe.toolchain, self.plan.request.reuse);
        let build_logs = format!("{}/build-{name}", self.logs);
        disk::create_dir(&workspace.work.join(&build_logs))?;
        let builder = Builder { name, workspace, steps, content, toolchain, reuse };
        let started = Instant::now();
        let failure = builder.build(sources, &workspace.work.join(&build_logs))?;
        let (mut left, mut saved_at) = (cells.len(), Instant::now());
        let batch = self.run.receipt.cells.len().div_ceil(QUICK_SAVES);
        let build_time = started.elapsed();
        for mut ready in cells {
            let started = Instant::now();
            let (ending, log, time) = match &failure {
                None => {
                    let (ending, log) = self.run_cell(&ready)?;
                    self.machine.sources.ensure_unchanged()?;
                    (ending, log, started.elapsed())
                }
                Some(Ending { outcome, summary, log_tail, .. }) => {
                    ready.result.inputs = None;
                    self.run.unbuilt.push(ready.cell.name.clone());
                    let (summary, log_tail) = (summary.clone(), log_tail.clone());
                    (
                        Ending { outcome: *outcome, summary, log_tail, ..Ending::default() },
                        build_logs.clone(),
                        build_time,
                    )
                }
            };
            let (finished, seconds) = (Some(clock::now()?), time.as_secs_f64());
            let result = CellResult { finished, seconds, log: Some(log), ..ready.result }
                .ended(ending, failure.is_some());
            let done = self.run.chosen.iter().position(|it| *it == result.name).unwrap_or(0) + 1;
            let (all, outcome) = (self.run.chosen.len(), result.outcome.name());
            progress::note(&format!(
                "[{done}/{all}] {}: {outcome}: {}",
                result.name, result.summary
            ));
            self.record(result);
            left -= 1;
            if left.is_multiple_of(batch) || saved_at.elapsed().as_secs() >= 1 {
                store::save(self.plan.workspace, &self.run.receipt)?;
                saved_at = Instant::now();
            }
        }
        Ok(())
    }

    fn run_cell(&self, ready: &Ready<'_>) -> Result<(Ending, String)> {
        let cell = ready.cell;
        let readable: String = cell
            .name
            .chars()
            .map(|c| if c.is_ascii_alphanumeric() || c == '.' { c } else { '-' })
            .take(100)
            .collect();
        let log = format!("{}/{}-{readable}", self.logs, self.positions[&*cell.name] + 1);
        let logs = self.plan.workspace.work.join(&log);
        disk::create_dir(&logs)?;
        let devices = self.plan.gate.lock.clone().or(cell.device());
        let _locks = devices.map(|devices| locks::acquire(&devices)).transpose()?;
        let _task = progress::task(&cell.name);
        let job = Job {
            check: cell.check,
            invocation: ready.invocation.clone().without_tokens(),
            is_wrapped: ready.is_wrapped,
            device: ready.result.device.as_deref(),
            expect: cell.expectation(),
            baseline: ready.result.baseline.as_ref(),
            logs,
        };
        let mut ending = cell::run(&job);
        let message = job.expect.and_then(|expect| expect.fails_with.as_ref());
        if let Some(message) = message.filter(|_| ending.outcome == Outcome::KnownFailure) {
            ending.summary = format!("{message} ({})", ending.summary);
        }
        if !self.machine.models(cell).is_ok_and(|models| models.digests == ready.models.digests) {
            let summary = "a model changed during the run".to_owned();
            ending = Ending { outcome: Outcome::Incomplete, summary, ..Ending::default() };
        }
        Ok((ending, log))
    }
}

impl CellResult {
    /// The one place where a program's words enter a receipt.
    fn ended(self, ending: Ending, is_unbuilt: bool) -> CellResult {
        // We word the summary of a build that ran and failed, so it gives nothing away.
        let own_summary = (is_unbuilt && ending.log_tail.is_some()).then(|| ending.summary.clone());
        let mut whole = CellResult {
            outcome: ending.outcome,
            summary: ending.summary,
            metrics: ending.metrics,
            unjudged: ending.unjudged,
            failed: ending.failed,
            retried: ending.retried,
            said: ending.said,
            device_digest: ending.device_description.as_deref().map(device_digest),
            device_description: ending.device_description,
            devices_opened: ending.devices_opened,
            log_tail: ending.log_tail,
            ..self
        };
        whole.baseline =
            whole.baseline.take().filter(|it| whole.metrics.is_empty() || whole.fits(it));
        let shown = Visibility::private_if(whole.private).view(whole);
        CellResult { summary: own_summary.unwrap_or_else(|| shown.summary.clone()), ..shown }
    }
}
