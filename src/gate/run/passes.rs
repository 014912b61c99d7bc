//! Which cells have passed on the very files that a build folder has now.
//!
//! A receipt can't say so: it outlives the build, and a later build has the same inputs.

use std::collections::HashSet;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use crate::base::{Error, Result, disk};
use crate::gate::Workspace;
use crate::gate::matrix::Cell;

/// A file beside the build folder, with a line for each pass.
pub struct Passes(PathBuf);

impl Passes {
    pub fn of(workspace: &Workspace, build: &str) -> Passes {
        Passes(workspace.build_folder(build).with_added_extension("passed"))
    }

    /// Before any step of a build runs.
    pub fn forget(&self) -> Result<()> {
        disk::remove(&self.0)
    }

    pub fn add(&self, cell: &Cell<'_>) -> Result<()> {
        let file = File::options().append(true).create(true).open(&self.0);
        let written = file.and_then(|mut file| file.write_all(line_of(cell).as_bytes()));
        written.map_err(|cause| Error::io("write", &self.0, cause))
    }

    pub fn has_all(&self, cells: &[Cell<'_>]) -> Result<bool> {
        let text = disk::read(&self.0)?.unwrap_or_default();
        let lines: HashSet<&str> = text.split_inclusive('\n').collect();
        Ok(cells.iter().all(|cell| lines.contains(&*line_of(cell))))
    }
}

fn line_of(cell: &Cell<'_>) -> String {
    format!("{}\n", cell.name.escape_default())
}
