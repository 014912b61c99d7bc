//! `gate set-aside`: records a person's word that some failures were the machine's.

use super::{CellResult, Coverage, Receipt, SetAside, store};
use crate::base::disk::Lock;
use crate::base::{Error, Result, clock};
use crate::gate::matrix::{self, Scope, Selection, Workspace};
use crate::pins::Project;

/// For the cells that `only` chooses, on the tracked files as they are now. Returns those that
/// had a failure.
pub fn set_aside(project: &Project, only: Vec<String>, why: &str) -> Result<Vec<CellResult>> {
    if why.trim().is_empty() {
        return Err(Error::invalid("--why is empty").hint("say what was wrong with the machine"));
    }
    let workspace = Workspace::new(&project.repo, None, None)?;
    let _lock = Lock::wait(&workspace.work.join("lock"), "the gate's receipts")?;
    let snapshot = project.repo.working()?;
    let pins = project.pins(&snapshot)?;
    let cells = matrix::expand(matrix::configured(&pins.config)?)?;
    let chosen = Selection { only, ..Selection::default() }.apply(&cells)?;
    let mut receipt: Receipt =
        Coverage::advice(project, &pins, &snapshot, &Scope::Everything)?.receipt;

    let by = project.repo.author()?.name().to_owned();
    let mark = SetAside { by, why: why.trim().to_owned(), at: clock::now()? };
    let mut marked = Vec::new();
    for result in &mut receipt.cells {
        if chosen.iter().any(|cell| cell.name == result.name)
            && result.set_failures_aside(&mark) > 0
        {
            marked.push(result.clone());
        }
    }
    if marked.is_empty() {
        return Err(Error::refused("no chosen cell has failed on this content").hint(
            "check out the commit that was tested; `onebit-pins gate report` shows its cells",
        ));
    }
    store::save(&workspace, &receipt).map(|()| marked)
}
