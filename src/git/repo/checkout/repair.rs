//! Puts a checkout in order after a move that stopped part-way.
//!
//! A journal in its git folder names the two commits while git is at work. Only paths that differ
//! between them are touched, and only while they have one of the two versions or nothing.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Checkout;
use super::obstacles::{PathChange, blob_of};
use crate::base::{Error, Result, disk};
use crate::git::Id;

/// The move that git is making.
#[derive(Serialize, Deserialize)]
pub(super) struct MoveJournal {
    /// `None` for a checkout that had no files.
    pub from: Option<Id>,
    pub to: Id,
}

impl Checkout {
    pub(super) fn journal_path(&self) -> PathBuf {
        self.git_dir().join("onebit-pins/move.json")
    }

    /// Makes the files agree with HEAD again, which git left at one commit or the other.
    pub(super) fn repair(&self) -> Result<()> {
        let Some(MoveJournal { from, to }) = disk::read_json(&self.journal_path())? else {
            return Ok(());
        };
        let head = self.head()?;
        if head == Some(to) {
            self.restore(&self.changes(from, to)?)?;
        } else if head == from || !self.git_dir().join("index").exists() {
            let undo = |it: PathChange| PathChange { old: it.new, new: it.old, ..it };
            self.restore(&self.changes(from, to)?.into_iter().map(undo).collect::<Vec<_>>())?;
        }
        disk::remove(&self.journal_path())
    }

    /// Deletes the files that git wrote only the start of. Right after git has failed they can only
    /// be ours, while later they could be the user's edits.
    pub(super) fn remove_truncated(&self, changes: &[PathChange]) -> Result<()> {
        let on_disk = self.blobs_on_disk(changes.iter().map(|change| &*change.path))?;
        for change in changes {
            let found = on_disk.get(&*change.path).copied();
            let file = self.folder.join(&change.path);
            let Some(new) = blob_of(change.new) else { continue };
            if found.is_none() || found == Some(new) || found == blob_of(change.old) {
                continue;
            }
            let git = self.git("cat-file").args(["--filters", "--path"]).arg(&change.path);
            let whole = git.arg(new.to_string()).bytes();
            let written = std::fs::read(&file);
            if whole.is_ok_and(|whole| written.is_ok_and(|written| whole.starts_with(&written))) {
                disk::remove(&file)?;
            }
        }
        Ok(())
    }

    /// Gives each path its new version, unless the user has put a third one there.
    fn restore(&self, changes: &[PathChange]) -> Result<()> {
        let staged = self.staged()?;
        let on_disk = self.blobs_on_disk(changes.iter().map(|change| &*change.path))?;
        let mut entries = Vec::new();
        let mut missing = Vec::new();
        for PathChange { path, old, new } in changes {
            let in_index = staged.get(path);
            let found = on_disk.get(&**path).copied();
            let entry = in_index.and_then(|it| it.entry);
            let is_sparse = found.is_none() && in_index.is_some_and(|it| it.is_hidden);
            if is_sparse || entry != *old && entry != *new {
                continue;
            }
            if entry != *new {
                let head = new.map_or(format!("0 {}", "0".repeat(40)), |new| {
                    format!("{} {}", new.mode.octal(), new.id)
                });
                entries
                    .extend([head.as_bytes(), b"\t", path.as_os_str().as_bytes(), b"\0"].concat());
            }
            let is_stale = found.is_some() && found == blob_of(*old) && found != blob_of(*new);
            if is_stale {
                self.remove_with_empty_folders(path)?;
            }
            if new.is_some() && (is_stale || found.is_none()) {
                missing.push(path);
            }
        }
        if entries.is_empty() && missing.is_empty() {
            return Ok(());
        }
        let failure = "cannot repair the checkout in";
        let update = self.git("update-index").uninterrupted().args(["-z", "--index-info"]);
        self.run(update.input(entries), failure)?;
        missing.retain(|path| self.file_type(path).is_none());
        let names: Vec<&[u8]> = missing.iter().map(|path| path.as_os_str().as_bytes()).collect();
        // Without --force, it overwrites nothing.
        let write = self.git("checkout-index").uninterrupted().args(["--index", "-z", "--stdin"]);
        let written = self.run(write.input(names.join(&0)), failure);
        written.map(drop).or_else(|error| self.remove_truncated(changes).and(Err(error)))
    }

    fn remove_with_empty_folders(&self, path: &Path) -> Result<()> {
        let file = self.folder.join(path);
        std::fs::remove_file(&file).map_err(|cause| Error::io("remove", &file, cause))?;
        let folders = path.ancestors().skip(1).filter(|folder| *folder != Path::new(""));
        for folder in folders {
            // This fails at the first folder that isn't empty.
            if std::fs::remove_dir(self.folder.join(folder)).is_err() {
                break;
            }
        }
        Ok(())
    }
}
