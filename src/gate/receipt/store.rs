//! Where receipts are kept, and how several become one.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::{CellResult, Keep, Outcome, Receipt};
use crate::base::{Error, Result, disk};
use crate::gate::Workspace;

pub fn local_path(workspace: &Workspace, key: &str) -> PathBuf {
    workspace.receipts.join(format!("{key}.json"))
}

/// Those of this work tree and of the repository's others, since content is the same anywhere.
pub fn local(workspace: &Workspace, key: &str) -> Result<Vec<Receipt>> {
    let mut found = Vec::new();
    for folder in workspace.receipt_folders() {
        let receipt = Receipt::read(&folder.join(format!("{key}.json"))).map_err(damaged)?;
        found.extend(receipt.filter(|it| it.key == key));
    }
    Ok(found)
}

/// It is the machine's fault, and no sign that the tested content can't work.
fn damaged(error: Error) -> Error {
    let advice = "restore that file, or delete it to give up the attempts in it";
    Error::system(format!("{error}; that receipt may have recorded a failure"))
        .hint(error.hint.as_deref().unwrap_or(advice))
}

/// The receipts that this machine wrote last, of any content.
pub fn recent(workspace: &Workspace, limit: usize) -> impl Iterator<Item = Receipt> {
    let folders = workspace.receipt_folders().flat_map(|it| it.read_dir());
    let files = folders.flatten().flatten().map(|it| it.path());
    let mut files =
        Vec::from_iter(files.filter(|it| it.extension().is_some_and(|it| it == "json")));
    files.sort_by_cached_key(|file| Reverse(file.metadata().and_then(|it| it.modified()).ok()));
    files.into_iter().take(limit).filter_map(|file| Receipt::read(&file).ok().flatten())
}

pub fn has_any_local(workspace: &Workspace) -> bool {
    workspace.receipt_folders().any(|it| it.exists())
}

pub fn save(workspace: &Workspace, receipt: &Receipt) -> Result<()> {
    disk::write_json(&local_path(workspace, &receipt.key), receipt)
}

/// Merges the receipts in files, and in the `.json` files of folders. `None` if there are none.
pub fn merged(paths: &[PathBuf]) -> Result<Option<Receipt>> {
    let mut merged: Option<Receipt> = None;
    for path in paths {
        for entry in walkdir::WalkDir::new(path).sort_by_file_name() {
            let entry =
                entry.map_err(|cause| Error::invalid(format!("cannot read a receipt: {cause}")))?;
            let is_wanted =
                entry.depth() == 0 || entry.path().extension().is_some_and(|it| it == "json");
            if is_wanted
                && entry.path().is_file()
                && let Some(shard) = Receipt::read(entry.path())?
            {
                match &mut merged {
                    Some(merged) => merged.merge(shard, entry.path())?,
                    None => merged = Some(shard),
                }
            }
        }
    }
    Ok(merged)
}

impl Receipt {
    /// Adds the cells that only `other` has, since a run for some pins leaves out the rest.
    pub(super) fn list_cells_of(&mut self, other: &Receipt) {
        let own: HashSet<String> = self.cells.iter().map(|cell| cell.name.clone()).collect();
        self.cells.extend(other.cells.iter().filter(|cell| !own.contains(&cell.name)).cloned());
    }

    /// Where two machines ran one cell, a failure outranks a pass, and a pass an incomplete run.
    /// Of two receipts from one machine, the later counts.
    fn merge(&mut self, shard: Receipt, from: &Path) -> Result<()> {
        let mismatch = |what: &str| {
            Err(Error::invalid(format!(
                "{} is for {what} than the receipts before it",
                from.display()
            ))
            .hint("merge the shards of one run only"))
        };
        if shard.key != self.key {
            return mismatch("other content");
        }
        let private_commit = |receipt: &Receipt| {
            receipt.cells.iter().find_map(|cell| cell.conditions.private_commit)
        };
        if private_commit(self)
            .zip(private_commit(&shard))
            .is_some_and(|(ours, theirs)| ours != theirs)
        {
            return mismatch("another private tree");
        }
        let weight = |cell: &CellResult| match cell.outcome {
            Outcome::NotRun => 0,
            Outcome::Incomplete => 1,
            Outcome::Fail => 3,
            _ => 2,
        };
        self.list_cells_of(&shard);
        let mut by_name: HashMap<String, CellResult> =
            shard.cells.into_iter().map(|it| (it.name.clone(), it)).collect();
        for ours in &mut self.cells {
            let Some(theirs) = by_name.remove(&ours.name) else { continue };
            let takes_theirs = !ours.includes(&theirs)
                && (theirs.is_conclusive() && theirs.includes(ours)
                    || weight(&theirs) > weight(ours));
            ours.join(theirs, if takes_theirs { Keep::Theirs } else { Keep::Ours });
        }
        Ok(())
    }
}
