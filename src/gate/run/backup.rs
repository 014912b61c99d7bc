//! A copy of a build, so that its very bytes can be put back after a program has edited them.

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use super::as_built::{self, AsBuilt};
use crate::base::disk::{self, TempDir};
use crate::base::{Error, Result};

/// The files, links and folders of a build and of its sources.
pub struct Backup {
    folder: TempDir,
    /// A folder comes before what is in it. The copy of each is named by its position here.
    originals: Vec<PathBuf>,
}

impl Backup {
    pub fn of(folders: &[PathBuf], inside: &Path) -> Result<Backup> {
        let entries = as_built::entries(folders).filter(|entry| {
            let kind = entry.file_type();
            kind.is_file() || kind.is_dir() || kind.is_symlink()
        });
        let originals = entries.map(walkdir::DirEntry::into_path).collect();
        let backup = Backup { folder: disk::temp_dir_in(inside)?, originals };
        for (position, original) in backup.originals.iter().enumerate() {
            copy(original, &backup.copy_at(position))?;
        }
        Ok(backup)
    }

    fn copy_at(&self, position: usize) -> PathBuf {
        self.folder.path().join(position.to_string())
    }

    /// Puts back what is no longer as `built` has it, and brings that up to date.
    pub fn undo_edits(&self, built: &mut AsBuilt) -> Result<()> {
        for (position, original) in self.originals.iter().enumerate() {
            if built.is_edited(original) {
                disk::remove(original)?;
                copy(&self.copy_at(position), original)?;
                built.accept(original);
            }
        }
        Ok(())
    }
}

/// A file keeps its time, or a build tool would take it for new. A folder's copy is empty.
fn copy(from: &Path, to: &Path) -> Result<()> {
    let copied = from.symlink_metadata().and_then(|found| {
        if found.is_symlink() {
            symlink(from.read_link()?, to)
        } else if found.is_dir() {
            fs::create_dir(to)
        } else {
            fs::copy(from, to)?;
            File::open(to)?.set_modified(found.modified()?)
        }
    });
    copied.map_err(|cause| Error::io("write", to, cause))
}
