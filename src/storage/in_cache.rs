//! Finds what we keep in the cache beside the clones.

use std::path::{Path, PathBuf};

use super::item::{Item, ItemKind, abandoned_in, children, is_digest, name_of};
use crate::base::disk;

/// One of the gate's trees, with its parked copy.
pub(super) struct CachedTree {
    pub folder: PathBuf,
    /// The gate folder whose lock guards it.
    pub owner: PathBuf,
}

pub(super) fn trees(root: &Path) -> Vec<CachedTree> {
    let read = |folder: PathBuf| {
        let owner = disk::read(&folder.join("owner")).ok()??;
        Some(CachedTree { folder, owner: owner.into() })
    };
    let folders = children(&root.join("trees")).into_iter();
    folders.filter(|folder| is_digest(name_of(folder), 16)).filter_map(read).collect()
}

/// All that no gate's lock guards.
pub(super) fn items(root: &Path) -> Vec<Item> {
    let mut items = Vec::new();
    for folder in ["tmp", "after", "git", "access"] {
        items.extend(abandoned_in(&root.join(folder)));
    }
    let records = |folder: &str, digits: usize| {
        let files = children(&root.join(folder)).into_iter();
        files.filter(move |file| file.is_file() && is_digest(name_of(file), digits))
    };
    items.extend(records("digests", 64).map(|file| Item::at(ItemKind::Digest, file)));
    items.extend(records("releases", 64).map(|file| Item::at(ItemKind::Release, file)));
    // A record that has a clone counts as a part of it, since it keeps a private one out of output.
    let clones = children(&root.join("git"));
    for file in records("access", 16) {
        let ending = format!("-{}.git", name_of(&file));
        if !clones.iter().any(|clone| name_of(clone).ends_with(&ending)) {
            items.push(Item::at(ItemKind::Access, file));
        }
    }
    items
}
