//! What some folders had when a build ended, so that nothing a check writes there helps another.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, WalkDir};

use crate::base::{Result, disk};

/// The version of each file, link and folder, by its path.
#[derive(Serialize, Deserialize)]
pub struct AsBuilt(BTreeMap<String, String>);

/// How the folders differ now.
pub enum Difference {
    None,
    /// Removing these puts them back.
    Added(Vec<PathBuf>),
    /// Something that the build left is edited or gone.
    Edited,
}

impl AsBuilt {
    pub fn of(folders: &[PathBuf]) -> AsBuilt {
        AsBuilt(entries(folders).map(|entry| (name(entry.path()), version(entry.path()))).collect())
    }

    /// Whether something that the build left is edited or gone.
    pub fn is_edited(&self, path: &Path) -> bool {
        let is_gone = path.symlink_metadata().is_err();
        self.0.get(&name(path)).is_some_and(|then| is_gone || *then != version(path))
    }

    /// For a path that has been put back from a copy.
    pub fn accept(&mut self, path: &Path) {
        self.0.insert(name(path), version(path));
    }

    pub fn compare(&self, folders: &[PathBuf]) -> Difference {
        let mut added = Vec::new();
        let mut unchanged = 0;
        for entry in entries(folders) {
            match self.0.get(&name(entry.path())) {
                Some(then) if *then == version(entry.path()) => unchanged += 1,
                Some(_) => return Difference::Edited,
                None => added.push(entry.into_path()),
            }
        }
        if unchanged < self.0.len() {
            Difference::Edited
        } else if added.is_empty() {
            Difference::None
        } else {
            Difference::Added(added)
        }
    }
}

impl Difference {
    /// Returns whether the folders are as built again.
    pub fn undo(self) -> Result<bool> {
        match self {
            Difference::None => Ok(true),
            Difference::Added(paths) => {
                paths.iter().try_for_each(|it| disk::remove(it)).map(|()| true)
            }
            Difference::Edited => Ok(false),
        }
    }
}

pub fn entries(folders: &[PathBuf]) -> impl Iterator<Item = DirEntry> {
    let walk = |folder| WalkDir::new(folder).into_iter().filter_entry(|it| !is_cache(it.path()));
    folders.iter().flat_map(walk).flatten()
}

/// Git and Python check these against the files, and write them even for a program that only reads.
fn is_cache(path: &Path) -> bool {
    let is_gits = ["objects", "index", "lfs"].iter().any(|name| path.ends_with(name))
        && path.parent().is_some_and(|it| it.join("HEAD").is_file());
    is_gits || path.ends_with("__pycache__")
}

/// Names that aren't UTF-8 stay apart.
fn name(path: &Path) -> String {
    path.as_os_str().as_encoded_bytes().escape_ascii().to_string()
}

fn version(path: &Path) -> String {
    let target = path.read_link().ok();
    let of_file = disk::version_of(path).filter(|_| path.is_file());
    target.as_deref().map(name).unwrap_or_default() + &of_file.unwrap_or_default()
}
