//! `gate run`: takes the steps that `plan` decides, on the change and on its merge base.

mod as_built;
mod backup;
mod base;
mod build;
mod build_inputs;
mod ccache;
pub(super) mod cell;
mod checked;
pub(super) mod copied;
mod executor;
mod fetched;
mod goldens;
mod in_turn;
mod locks;
mod logs;
mod machine;
mod models;
mod needs;
mod outside;
mod outside_paths;
mod passes;
mod pinned_models;
mod recorder;
mod request;
mod session;
mod side;
mod slots;
mod sources;
mod tested_build;
mod toolchain;
mod untracked;

use std::collections::HashSet;

pub use self::build_inputs::BuildInputs;
pub use self::checked::{Recorded, record};
pub use self::goldens::Goldens;
use self::machine::Machine;
pub use self::needs::Needs;
use self::recorder::Recorder;
use self::request::RunContext;
pub use self::request::{Compare, Reuse, Run, RunRequest};
use self::slots::Slot;
use self::sources::Tested;
use self::tested_build::TestedBuild;
use super::matrix::{self, CommandPurpose, Workspace};
use super::{CellResult, Rerun, Verdict};
use crate::base::disk::{self, Lock};
use crate::base::{Error, Result};
use crate::git::{Id, Snapshot};
use crate::pins::Project;

/// Tests `content`, or else the tracked files as they are now.
pub fn run(
    project: &Project,
    workspace: &Workspace,
    content: Option<Snapshot>,
    request: &RunRequest,
) -> Result<Run> {
    with_context(project, workspace, content, request, |context, tested| {
        let mut run = executor::run(&context, tested)?;
        if request.selection.only.is_empty() {
            run.receipt.narrow_to(&request.selection.scope, context.cells);
        }
        // A bisection's report names the logs of its earlier trials.
        if context.is_users {
            logs::remove_old(workspace, &run.receipt);
            let is_declared = |name: &str| {
                context.gate.builds.contains_key(name)
                    || context.cells.iter().any(|cell| cell.build == name)
            };
            crate::storage::remove_builds_except(&workspace.work, is_declared);
        }
        Ok(run)
    })
}

/// What this machine's receipts say of `content`, if every chosen cell passed or failed there under
/// the conditions that it would have now. Nothing is built or run.
pub fn stored(
    project: &Project,
    workspace: &Workspace,
    content: Snapshot,
    request: &RunRequest,
) -> Result<Option<Run>> {
    with_context(project, workspace, Some(content), request, |context, tested| {
        let receipt = Recorder::open(&context, tested)?.into_receipt();
        let has_run = |it: &&CellResult| it.is_conclusive() && !it.unbuilt;
        let found = context.chosen.iter().map(|cell| receipt.cell(&cell.name).filter(has_run));
        let Some(found) = found.collect::<Option<Vec<_>>>() else { return Ok(None) };
        let logs = disk::temp_dir_in(&workspace.work)?;
        let machine =
            Machine::open(&context, tested, workspace, logs.path(), CommandPurpose::Judge)?;
        for (cell, then) in context.chosen.iter().zip(&found) {
            // A copied file may have changed under the same name.
            let still_holds = then.conditions.untracked.is_empty()
                && machine.prepare(cell).is_ok_and(|now| then.conditions.are_like(&now.conditions));
            if !still_holds {
                return Ok(None);
            }
        }
        let verdict = Verdict::of(found);
        let mut run = Run::new(&context, receipt, "logs");
        run.verdict = verdict;
        run.reused.clone_from(&run.chosen);
        Ok(Some(run))
    })
}

/// Runs the `record` command of each chosen cell that has one, on the first build that has the cell.
pub fn record_goldens(
    project: &Project,
    workspace: &Workspace,
    request: &RunRequest,
) -> Result<Goldens> {
    with_context(project, workspace, None, request, |mut context, tested| {
        let mut seen = HashSet::new();
        context.chosen.retain(|it| {
            it.check.record.is_some() && seen.insert(it.name[it.build.len()..].to_owned())
        });
        match context.chosen.is_empty() {
            true => Err(Error::invalid("no chosen check has a `record` command")
                .hint("give a check `record = { run = […], writes = […] }` in pins.toml")),
            false => goldens::record(&context, tested),
        }
    })
}

/// Gives `work` the build of `commit` on which every cell passed. If that is no longer here, it is
/// made and tested again.
pub fn with_tested_build<T>(
    project: &Project,
    workspace: &Workspace,
    commit: Id,
    build: &str,
    work: impl FnOnce(TestedBuild<'_>) -> Result<T>,
) -> Result<T> {
    let content = Some(project.repo.at(commit)?);
    let request = RunRequest {
        head: Some(commit),
        rerun: Rerun::All,
        is_isolated: true,
        ..RunRequest::default()
    };
    with_context(project, workspace, content, &request, |mut context, tested| {
        context.chosen.retain(|cell| cell.build == build);
        work(TestedBuild::open(&context, tested, build)?)
    })
}

fn with_context<T>(
    project: &Project,
    workspace: &Workspace,
    content: Option<Snapshot>,
    request: &RunRequest,
    work: impl FnOnce(RunContext<'_>, &Tested) -> Result<T>,
) -> Result<T> {
    let config = project.config()?;
    let gate = matrix::configured(&config)?;
    let cells = &matrix::expand(gate)?;
    let mut chosen = request.selection.apply(cells)?;
    for cell in &mut chosen {
        cell.focus = request.focus.get(&cell.name).map_or(&[], Vec::as_slice);
    }
    let _lock = Lock::wait(&workspace.work.join("lock"), "the gate's build folders")?;
    workspace.tidy_trees()?;
    // A run may have been killed while it measured the base.
    slots::bring_forward(workspace, Slot::Change)?;
    let is_users = content.is_none();
    let snapshot = content.map_or_else(|| project.repo.working(), Ok)?;
    let head = request.head.or(project.repo.try_resolve("HEAD")?);
    let tested = Tested::of(project, snapshot, head)?;
    work(RunContext { project, gate, cells, chosen, workspace, request, is_users }, &tested)
}
