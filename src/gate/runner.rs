//! Runs the chosen cells, and keeps the receipt up to date after each.

mod inputs;

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Instant;

use indexmap::IndexMap;
use serde::Serialize;

use super::build::Builder;
use super::job::{Ending, Invocation, Job};
use super::key::content_key;
use super::sources::Sources;
use super::{
    Cell, CellResult, Outcome, Receipt, Selection, Verdict, Workspace, cell, locks, matrix, store,
};
use crate::base::disk::{self, Lock};
use crate::base::{Error, Kind, Result, Visibility, clock, progress};
use crate::config::GateConfig;
use crate::git::Id;
use crate::pins::Project;

/// Each save writes every cell, so a bigger matrix than this saves sub-second cells in batches.
const QUICK_SAVES: usize = 100;

/// Which cells to run, and what to compare their speed with.
#[derive(Clone, Default)]
pub struct RunRequest {
    pub selection: Selection,
    pub rerun: Rerun,
    pub baseline: Option<Receipt>,
}

/// Which cells are repeated although their inputs haven't changed.
#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Rerun {
    /// Only those that were incomplete
    #[default]
    Incomplete,
    /// Those that failed, too
    Failed,
    All,
}

/// The result of `gate run`.
#[derive(Serialize)]
pub struct Run {
    /// Of the chosen cells. The receipt's own is that of the whole matrix.
    pub verdict: Verdict,
    pub chosen: Vec<String>,
    /// Taken over from an earlier run.
    pub reused: Vec<String>,
    /// Chosen cells whose build failed.
    pub unbuilt: Vec<String>,
    pub receipt_file: PathBuf,
    pub log_folder: PathBuf,
    pub receipt: Receipt,
}

struct Runner<'a> {
    project: &'a Project,
    request: &'a RunRequest,
    gate: &'a GateConfig,
    sources: Sources<'a>,
    workspace: Workspace,
    /// Why there is no private tree, if one is needed.
    private: Result<Option<Id>>,
    /// This run's log folder, under the site's.
    logs: String,
    toolchain: Vec<String>,
    positions: HashMap<String, usize>,
    /// Earlier results that stay stored, because this run was only not given --models.
    kept: Vec<CellResult>,
    run: Run,
}

/// A cell that has all that it needs from the machine.
struct Ready<'a> {
    cell: &'a Cell<'a>,
    invocation: Invocation,
    is_wrapped: bool,
    program: String,
    result: CellResult,
}

pub fn run(project: &Project, workspace: &Workspace, request: &RunRequest) -> Result<Run> {
    let (repo, cache) = (&project.repo, project.cache()?);
    let config = project.config()?;
    let gate = matrix::configured(&config)?;
    let cells = matrix::expand(gate)?;
    let chosen = request.selection.apply(&cells)?;
    let _lock = Lock::wait(&workspace.work.join("lock"), "the gate's build folders")?;
    let snapshot = repo.working()?;
    let pins = project.pins(&snapshot)?;
    let key =
        cache.retry_if_damaged(|| content_key(cache, &pins, &snapshot)).map_err(incomplete)?;
    let commits = pins
        .pins
        .iter()
        .filter_map(|pin| Some((pin.name.clone(), pin.commit(&snapshot).ok()?)))
        .collect();
    let mut receipt = Receipt::new(
        key,
        repo.try_resolve("HEAD")?,
        commits,
        cells.iter().map(Cell::not_run).collect(),
    );
    store::local(workspace, &receipt.key).ok().flatten().inspect(|earlier| receipt.adopt(earlier));

    let sources = Sources { cache, pins: &pins, snapshot: &snapshot, gate };
    sources.bring_to_pins().map_err(incomplete)?;
    sources.warn_of_untracked()?;
    let mut workspace = workspace.clone();
    let needs_private_tree = chosen
        .iter()
        .any(|cell| gate.builds.get(&cell.build).is_some_and(|build| build.uses_private_tree()));
    let private = (needs_private_tree
        || workspace.private.is_some() && chosen.iter().any(|cell| cell.is_private))
    .then(|| sources.private_tree(&workspace))
    .transpose();
    workspace.private = private.clone().ok().flatten().map(|(folder, _)| folder);
    let (verdict, reused, unbuilt) = (Verdict::Incomplete, Vec::new(), Vec::new());
    let names = chosen.iter().map(|cell| cell.name.clone()).collect();
    let logs = new_log_folder(&workspace)?;
    let mut runner = Runner {
        project,
        request,
        gate,
        sources,
        private: private.map(|tree| tree.map(|(_, commit)| commit)),
        toolchain: Vec::new(),
        kept: Vec::new(),
        positions: cells.iter().enumerate().map(|(at, cell)| (cell.name.clone(), at)).collect(),
        run: Run {
            verdict,
            chosen: names,
            reused,
            unbuilt,
            receipt_file: store::local_path(&workspace, &receipt.key),
            log_folder: workspace.work.join(&logs),
            receipt,
        },
        logs,
        workspace,
    };
    runner.run_all(&chosen)?;
    runner.run.verdict = Verdict::of(chosen.iter().map(|cell| runner.result(&cell.name)));
    Ok(runner.run)
}

/// A failure to get the sources is cannot-tell, since it says nothing of the pin.
fn incomplete(error: Error) -> Error {
    Error {
        kind: if error.exit() == crate::base::Exit::Finding { Kind::Invalid } else { error.kind },
        ..error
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

impl Runner<'_> {
    fn result(&self, name: &str) -> &CellResult {
        &self.run.receipt.cells[self.positions[name]]
    }

    fn save(&self) -> Result<()> {
        let mut stored = Cow::Borrowed(&self.run.receipt);
        for cell in &self.kept {
            stored.to_mut().cells[self.positions[&cell.name]] = cell.clone();
        }
        store::save(&self.workspace, &stored)
    }

    fn run_all(&mut self, chosen: &[Cell<'_>]) -> Result<()> {
        self.toolchain = self.ask_toolchain()?;
        if let Ok(Some(commit)) = self.private {
            self.run
                .receipt
                .forget(|cell| cell.private_commit.is_some_and(|other| other != commit));
        }
        // Every input is checked before the first build, which can take twenty minutes.
        let mut by_build: IndexMap<&str, Vec<Ready<'_>>> = IndexMap::new();
        for cell in chosen {
            match self.prepare(cell) {
                Ok(ready) if self.is_settled(&ready.result) => {
                    self.run.reused.push(cell.name.clone())
                }
                Ok(ready) => by_build.entry(&cell.build).or_default().push(ready),
                Err(error) => {
                    progress::note(&format!("{}: incomplete: {error}", cell.name));
                    let result = CellResult {
                        outcome: Outcome::Incomplete,
                        summary: error.to_string(),
                        ..cell.not_run()
                    };
                    let at = self.positions[&cell.name];
                    let earlier = std::mem::replace(&mut self.run.receipt.cells[at], result);
                    if self.workspace.models.is_none() && !earlier.models.is_empty() {
                        self.kept.push(earlier);
                    }
                }
            }
        }
        // Nothing stale may count while, or after, a rerun is cut short.
        by_build.values().flatten().for_each(|it| {
            self.run.receipt.cells[self.positions[&it.cell.name]] = it.cell.not_run()
        });
        self.save()?;
        by_build.into_iter().try_for_each(|(build, cells)| self.run_build(build, cells))
    }

    fn run_build(&mut self, name: &str, cells: Vec<Ready<'_>>) -> Result<()> {
        let folder = self.workspace.build_folder(name);
        let programs = self.built_programs(name, &cells)?;
        let content = format!(
            "{} {:?}",
            self.run.receipt.key,
            cells.first().and_then(|ready| ready.result.private_commit)
        );
        let builder = Builder { name, steps: self.steps(name), folder, content, programs };
        let build_logs = format!("{}/build-{name}", self.logs);
        disk::create_dir(&self.workspace.work.join(&build_logs))?;
        let failure = builder.build(&self.workspace.work.join(&build_logs))?;
        let (mut left, mut saved_at) = (cells.len(), Instant::now());
        let batch = self.run.receipt.cells.len().div_ceil(QUICK_SAVES);
        for mut ready in cells {
            let started = Instant::now();
            let (ending, log) = match &failure {
                None => self.run_cell(&ready)?,
                Some(Ending { outcome, summary, log_tail, .. }) => {
                    ready.result.inputs = None;
                    self.run.unbuilt.push(ready.cell.name.clone());
                    (
                        Ending {
                            outcome: *outcome,
                            summary: summary.clone(),
                            log_tail: log_tail.clone(),
                            ..Ending::default()
                        },
                        build_logs.clone(),
                    )
                }
            };
            let mut result = CellResult {
                finished: Some(clock::now()?),
                seconds: started.elapsed().as_secs_f64(),
                log: Some(log),
                ..ready.result
            };
            result.conclude(ending, failure.is_some());
            let done = self.run.chosen.iter().position(|it| *it == result.name).unwrap_or(0) + 1;
            progress::note(&format!(
                "[{done}/{}] {}: {}: {}",
                self.run.chosen.len(),
                result.name,
                result.outcome.name(),
                result.summary
            ));
            self.ensure_unchanged()?;
            let at = self.positions[&result.name];
            self.run.receipt.cells[at] = result;
            left -= 1;
            if left.is_multiple_of(batch) || saved_at.elapsed().as_secs() >= 1 {
                self.save()?;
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
        let log = format!("{}/{}-{readable}", self.logs, self.positions[&cell.name] + 1);
        let logs = self.workspace.work.join(&log);
        disk::create_dir(&logs)?;
        let _locks = self
            .gate
            .lock
            .clone()
            .or(cell.device())
            .map(|devices| locks::acquire(&devices))
            .transpose()?;
        let _task = progress::task(&cell.name);
        let job = Job {
            check: cell.check,
            invocation: ready.invocation.clone().without_tokens(),
            is_wrapped: ready.is_wrapped,
            device: ready.result.device.as_deref(),
            expect: cell.expectation(),
            baseline: self.baseline_of(cell),
            logs,
        };
        let mut ending = cell::run(&job);
        let message = job.expect.and_then(|expect| expect.fails_with.as_ref());
        if let Some(message) = message.filter(|_| ending.outcome == Outcome::KnownFailure) {
            ending.summary = format!("{message} ({})", ending.summary);
        }
        Ok((ending, log))
    }

    /// A result counts only if the sources are still those that the key names.
    fn ensure_unchanged(&self) -> Result<()> {
        let private_is_unchanged = match (&self.workspace.private, &self.private) {
            (Some(folder), Ok(Some(commit))) => super::sources::is_clean_at(folder, *commit)?,
            _ => true,
        };
        if private_is_unchanged
            && self.project.repo.working()?.entries().eq(self.sources.snapshot.entries())
            && self.sources.are_at_pins()?
        {
            return Ok(());
        }
        Err(Error::system("the sources changed during the run, so its last result doesn't count")
            .hint("`git status` shows what changed; a build or check must not edit tracked files"))
    }
}

impl CellResult {
    /// The one place where a program's words enter a receipt.
    fn conclude(&mut self, ending: Ending, is_unbuilt: bool) {
        // We word the summary of a build that ran and failed, so it gives nothing away.
        let own_summary = (is_unbuilt && ending.log_tail.is_some()).then(|| ending.summary.clone());
        let Ending {
            outcome,
            summary,
            metrics,
            failed,
            retried,
            said,
            device_description,
            log_tail,
            ..
        } = ending;
        let visibility = Visibility::private_if(self.private);
        let whole = CellResult {
            outcome,
            summary,
            metrics,
            failed,
            retried,
            said,
            device_description,
            log_tail,
            ..std::mem::take(self)
        };
        *self = visibility.view(whole);
        own_summary.into_iter().for_each(|summary| self.summary = summary);
    }
}
