//! One thing that we keep on disk, other than a clone.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Serialize;

use crate::base::{Result, disk};

/// What an item is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ItemKind {
    Tree,
    Build,
    PrivateTree,
    Logs,
    Trials,
    Tools,
    Digest,
    Access,
    Release,
    /// Nothing will use it again: a killed run or an older release left it.
    Leftover,
}

impl ItemKind {
    pub fn label(self) -> &'static str {
        match self {
            ItemKind::Tree => "the gate's tree",
            ItemKind::Build => "builds",
            ItemKind::PrivateTree => "private trees",
            ItemKind::Logs => "logs",
            ItemKind::Trials => "bisection trials",
            ItemKind::Tools => "the ccache shim",
            ItemKind::Digest => "digests of models",
            ItemKind::Access => "records of who may read a remote",
            ItemKind::Release => "names of latest releases",
            ItemKind::Leftover => "leftovers",
        }
    }
}

/// Files and folders that are removed together.
#[derive(Serialize)]
pub struct Item {
    pub kind: ItemKind,
    pub path: String,
    pub bytes: u64,
    pub last_used: Option<Timestamp>,
    /// In the order of removal. The file that marks the others as ours comes last.
    #[serde(skip)]
    parts: Vec<PathBuf>,
}

impl Item {
    pub(super) fn at(kind: ItemKind, path: PathBuf) -> Item {
        Item::of_parts(kind, &path, vec![path.clone()])
    }

    pub(super) fn of_parts(kind: ItemKind, path: &Path, parts: Vec<PathBuf>) -> Item {
        let mut bytes = 0;
        let mut newest = None;
        let walk = |part| walkdir::WalkDir::new(part).follow_root_links(false);
        for entry in parts.iter().flat_map(walk).flatten() {
            let Ok(found) = entry.metadata() else { continue };
            if found.is_file() {
                bytes += found.len();
                newest = newest.max(found.modified().ok());
            }
        }
        let last_used = newest.and_then(|time| Timestamp::try_from(time).ok());
        let last_used = last_used.and_then(|time| Timestamp::from_second(time.as_second()).ok());
        Item { kind, path: path.display().to_string(), bytes, last_used, parts }
    }

    pub(super) fn remove(&self) -> Result<()> {
        self.parts.iter().try_for_each(|part| disk::remove(part))
    }
}

/// What is in a folder, in order. A link is not followed, since it may lead to anyone's files.
pub(super) fn children(folder: &Path) -> Vec<PathBuf> {
    if folder.is_symlink() {
        return Vec::new();
    }
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

pub(super) fn name_of(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

pub(super) fn is_digest(name: &str, digits: usize) -> bool {
    name.len() == digits && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// The temporary folders in `folder` whose runs have died.
pub(super) fn abandoned_in(folder: &Path) -> Vec<Item> {
    let abandoned = disk::abandoned_in(folder);
    abandoned.map(|(path, _lock)| Item::at(ItemKind::Leftover, path)).collect()
}
