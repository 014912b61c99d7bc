//! `gate set-aside`: records a person's word that some failures were the machine's.

use super::{CellResult, Coverage, Keep, Receipt, SetAside, Verdict, shared_store, store};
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

/// Takes in the failures that a person has set aside elsewhere, so that this machine runs those
/// cells again. It takes no result. If the remote can't be asked, the failures stand.
pub fn adopt_set_asides(project: &Project, receipt: &mut Receipt) {
    if receipt.verdict() != Verdict::Fail {
        return;
    }
    let Ok(Some(published)) = shared_store::find(project, &receipt.key) else { return };
    for theirs in published.cells {
        if theirs.earlier.iter().any(|attempt| attempt.set_aside.is_some())
            && let Some(ours) = receipt.cells.iter_mut().find(|it| it.name == theirs.name)
        {
            ours.join(theirs, Keep::Ours);
        }
    }
}
