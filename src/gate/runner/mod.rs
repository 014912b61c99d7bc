//! `gate run`: finds the baselines, then runs the chosen cells on the content.

mod baselines;
mod cells;
mod inputs;
mod request;

use self::baselines::Baselines;
use self::cells::Plan;
pub use self::request::{Compare, Rerun, Run, RunRequest};
use super::{Workspace, matrix};
use crate::base::Result;
use crate::base::disk::Lock;
use crate::git::Snapshot;
use crate::pins::Project;

/// Tests `content`, which needs an isolated workspace, or else the tracked files as they are now.
pub fn run(
    project: &Project,
    workspace: &Workspace,
    content: Option<Snapshot>,
    request: &RunRequest,
) -> Result<Run> {
    let config = project.config()?;
    let gate = matrix::configured(&config)?;
    let cells = matrix::expand(gate)?;
    let chosen = request.selection.apply(&cells)?;
    let _lock = Lock::wait(&workspace.work.join("lock"), "the gate's build folders")?;
    let is_users = content.is_none();
    let snapshot = content.map_or_else(|| project.repo.working(), Ok)?;
    let subject = cells::subject(project, snapshot, project.repo.try_resolve("HEAD")?)?;
    let plan = Plan {
        project,
        gate,
        cells: &cells,
        chosen,
        workspace,
        subject: &subject,
        request,
        is_users,
    };
    Baselines::run(&plan)
}
