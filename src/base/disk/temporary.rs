//! Temporary folders that a kill can't leave behind for long.
//!
//! A run keeps its folder locked, and the kernel drops the lock when the run dies. So a folder that
//! can be locked is abandoned, and the next run that makes one beside it removes it.

use std::fs::File;
use std::path::{Path, PathBuf};

use super::folders::{create_dir, remove};
use crate::base::{Error, Result};

const PREFIX: &str = ".onebit-pins-";

/// Removed when it is dropped.
pub struct TempDir {
    folder: tempfile::TempDir,
    _lock: File,
}

impl TempDir {
    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

pub fn temp_dir_in(parent: &Path) -> Result<TempDir> {
    create_dir(parent)?;
    remove_abandoned_in(parent);
    let failed = |cause| Error::io("create a folder in", parent, cause);
    loop {
        let folder = tempfile::Builder::new().prefix(PREFIX).tempdir_in(parent).map_err(failed)?;
        let lock = File::open(folder.path());
        // Where folders can't be locked, nobody can take this one for abandoned either.
        let _ = lock.as_ref().map(File::lock_shared);
        // Another run may have removed it in the moment before it was locked.
        if folder.path().exists() {
            return Ok(TempDir { folder, _lock: lock.map_err(failed)? });
        }
    }
}

/// A folder that can't be removed now is left for a later run.
pub fn remove_abandoned_in(parent: &Path) {
    for (folder, _lock) in abandoned_in(parent) {
        let _ = remove(&folder);
    }
}

/// Each comes with its lock, which keeps a run that has only just made it from using it.
pub fn abandoned_in(parent: &Path) -> impl Iterator<Item = (PathBuf, File)> {
    parent.read_dir().into_iter().flatten().flatten().filter_map(|entry| {
        let is_ours = entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes())
            && entry.file_type().is_ok_and(|kind| kind.is_dir());
        if !is_ours {
            return None;
        }
        let lock = File::open(entry.path()).ok()?;
        lock.try_lock().ok()?;
        Some((entry.path(), lock))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_our_own_unlocked_folders_are_removed() {
        let parent = tempfile::tempdir().unwrap();
        let in_use = temp_dir_in(parent.path()).unwrap();
        let abandoned = parent.path().join(format!("{PREFIX}killed"));
        let foreign = parent.path().join(".tmp-of-another-program");
        create_dir(&abandoned.join("tree")).unwrap();
        create_dir(&foreign).unwrap();

        temp_dir_in(parent.path()).unwrap();

        assert!(in_use.path().exists() && foreign.exists() && !abandoned.exists());
    }
}
