//! Keeps the change's folders and the merge base's side by side, under one set of paths.
//!
//! ccache knows files by their paths, and programs find their libraries by theirs. So both are built
//! and run at the same paths, and the one that isn't in use is parked beside them.

use std::path::{Path, PathBuf};

use crate::base::{Error, Result, disk};
use crate::gate::Workspace;

/// Whose folders are at the paths that the commands name.
#[derive(Clone, Copy, PartialEq)]
pub enum Slot {
    Change,
    Base,
}

/// It may be interrupted at any point, and called again for either slot.
pub fn bring_forward(workspace: &Workspace, slot: Slot) -> Result<()> {
    let in_work = ["build", "private", "private-tree"].map(|name| workspace.work.join(name));
    for folder in in_work.iter().chain([&workspace.source]) {
        // The base is in front exactly while the change is parked.
        let parked_change = parked(folder, "change");
        let parked_base = parked(folder, "base");
        match (slot, parked_change.exists()) {
            (Slot::Change, false) => {}
            (Slot::Change, true) => {
                rename(folder, &parked_base)?;
                rename(&parked_change, folder)?;
            }
            (Slot::Base, true) => rename(&parked_base, folder)?,
            (Slot::Base, false) => {
                disk::create_dir(folder)?;
                rename(folder, &parked_change)?;
                rename(&parked_base, folder)?;
            }
        }
    }
    Ok(())
}

fn parked(folder: &Path, whose: &str) -> PathBuf {
    folder.with_added_extension(whose)
}

/// A folder that doesn't exist yet needs no moving.
fn rename(from: &Path, to: &Path) -> Result<()> {
    if !from.exists() {
        return Ok(());
    }
    std::fs::rename(from, to).map_err(|cause| Error::io("move", from, cause))
}
