//! `gate run`: finds the baselines, then runs the chosen cells on the content.

mod baselines;
mod cells;
mod execute;
mod goldens;
mod inputs;
mod request;

use std::collections::HashSet;

use self::baselines::Baselines;
use self::cells::Batch;
pub use self::goldens::Goldens;
pub use self::request::{Compare, Rerun, Run, RunRequest};
use super::{CellResult, Verdict, Workspace, matrix};
use crate::base::disk::Lock;
use crate::base::{Error, Result};
use crate::git::Snapshot;
use crate::pins::Project;

/// Tests `content`, which needs an isolated workspace, or else the tracked files as they are now.
pub fn run(
    project: &Project,
    workspace: &Workspace,
    content: Option<Snapshot>,
    request: &RunRequest,
) -> Result<Run> {
    with_batch(project, workspace, content, request, |batch| {
        let mut run = Baselines::run(&batch)?;
        if request.selection.only.is_empty() {
            request.selection.scope.narrow(&mut run.receipt, batch.cells);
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
    with_batch(project, workspace, Some(content), request, |batch| {
        let mut run = batch.start(batch.receipt()?, "logs");
        let has_run = |it: &&CellResult| it.is_conclusive() && it.inputs.is_some();
        let found = run.chosen.iter().map(|name| run.receipt.cell(name).filter(has_run));
        let Some(found) = found.collect::<Option<Vec<_>>>() else { return Ok(None) };
        let planned = batch.inputs()?;
        let still_holds = |then: &&CellResult| {
            let is_same = |now: &CellResult| now.name == then.name && then.ran_as(now);
            then.untracked.is_empty() && planned.iter().any(|(now, _)| is_same(now))
        };
        let is_usable = found.iter().all(still_holds);
        (run.verdict, run.reused) = (Verdict::of(found), run.chosen.clone());
        Ok(is_usable.then_some(run))
    })
}

/// Runs the `record` command of each chosen cell that has one, on the first build that has the cell.
pub fn record_goldens(
    project: &Project,
    workspace: &Workspace,
    request: &RunRequest,
) -> Result<Goldens> {
    with_batch(project, &workspace.clone().isolated_if(true)?, None, request, |mut batch| {
        let mut seen = HashSet::new();
        batch.chosen.retain(|it| {
            it.check.record.is_some() && seen.insert(it.name[it.build.len()..].to_owned())
        });
        match batch.chosen.is_empty() {
            true => Err(Error::invalid("no chosen check has a `record` command")
                .hint("give a check `record = { run = […], writes = […] }` in pins.toml")),
            false => goldens::record(&batch),
        }
    })
}

fn with_batch<T>(
    project: &Project,
    workspace: &Workspace,
    content: Option<Snapshot>,
    request: &RunRequest,
    work: impl FnOnce(Batch<'_>) -> Result<T>,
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
    let is_users = content.is_none();
    let snapshot = content.map_or_else(|| project.repo.working(), Ok)?;
    let tested = &cells::tested(project, snapshot, project.repo.try_resolve("HEAD")?)?;
    work(Batch { project, gate, cells, chosen, workspace, tested, request, is_users })
}
