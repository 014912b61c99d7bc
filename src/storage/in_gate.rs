//! Finds what we keep in a gate's folder. Receipts are never listed, nor is what gives their
//! inputs a meaning: the machine's name, and each build's list of the outside files that it read.
//!
//! The user may have chosen a folder that has other things, so each item must show that it is ours.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::item::{Item, ItemKind, abandoned_in, children, is_digest, name_of};
use crate::base::disk;

/// The extensions of a folder that is parked while the other side of a comparison runs.
const PARKED: [&str; 2] = ["base", "change"];

pub(super) fn items(gate: &Path) -> Vec<Item> {
    let mut items = abandoned_in(gate);
    items.extend(stamped_tree(ItemKind::Tree, &gate.join("source")));
    items.extend(stamped_tree(ItemKind::PrivateTree, &gate.join("private-tree")));
    for folder in with_parked_copies(&gate.join("private")) {
        if folder.join(".git/onebit-pins").is_dir() || is_default(gate) && folder.exists() {
            items.push(Item::at(ItemKind::PrivateTree, folder));
        }
    }
    for folder in with_parked_copies(&gate.join("build")) {
        items.extend(abandoned_in(&folder));
    }
    items.extend(builds(gate).into_iter().map(|build| build.item));
    let logs = children(&gate.join("logs")).into_iter().filter(|run| is_run(name_of(run)));
    items.extend(logs.map(|run| Item::at(ItemKind::Logs, run)));
    items.extend(trials(gate));
    items.extend(list_of_trial_logs(gate));
    items.extend(ccache_shim(gate));
    // The first release bisected in a tree of its own, which borrowed the user's objects.
    let bisect = gate.join("bisect");
    let has_tree = bisect.join("source/.git/objects/info/alternates").exists();
    if has_tree || is_default(gate) && bisect.exists() {
        items.push(Item::at(ItemKind::Leftover, bisect));
    }
    items
}

/// Whether it is the folder that we make in `.git`.
fn is_default(gate: &Path) -> bool {
    gate.ends_with("onebit-pins/gate")
}

fn with_parked_copies(folder: &Path) -> Vec<PathBuf> {
    let mut folders = vec![folder.to_owned()];
    folders.extend(PARKED.map(|side| folder.with_added_extension(side)));
    folders
}

fn read_json(file: &Path) -> Option<Value> {
    disk::read_json(file).ok()?
}

fn stamped_tree(kind: ItemKind, folder: &Path) -> Option<Item> {
    let stamp = folder.with_added_extension("json");
    if read_json(&stamp)? != json!({}) {
        return None;
    }
    let mut parts = with_parked_copies(folder);
    parts.push(stamp);
    Some(Item::of_parts(kind, folder, parts))
}

/// A build folder with its stamp.
pub(super) struct StampedBuild {
    pub name: String,
    pub item: Item,
}

pub(super) fn builds(gate: &Path) -> Vec<StampedBuild> {
    let mut builds = Vec::new();
    for stamp in with_parked_copies(&gate.join("build")).iter().flat_map(|it| children(it)) {
        let Some(name) = name_of(&stamp).strip_suffix(".json").map(String::from) else { continue };
        let is_stamp = read_json(&stamp).is_some_and(|it| it.get("recipe").is_some());
        if !name.is_empty() && !name.starts_with('.') && is_stamp {
            let folder = stamp.with_file_name(&name);
            let parts = vec![folder.clone(), folder.with_added_extension("passed"), stamp];
            let item = Item::of_parts(ItemKind::Build, &folder, parts);
            builds.push(StampedBuild { name, item });
        }
    }
    builds
}

/// A run's logs are named by its time, and mostly by a serial number after that.
fn is_run(name: &str) -> bool {
    let Some((time, serial)) = name.split_at_checked("20260101-000000".len()) else { return false };
    let is_number = |text: &str| text.parse::<usize>().is_ok();
    jiff::civil::DateTime::strptime("%Y%m%d-%H%M%S", time).is_ok()
        && (serial.is_empty() || serial.strip_prefix('-').is_some_and(is_number))
}

/// A trial's result is named by the key of its content.
fn trials(gate: &Path) -> Vec<Item> {
    let walk = walkdir::WalkDir::new(gate.join("trials")).follow_root_links(false);
    let files = walk.sort_by_file_name().into_iter().flatten().map(walkdir::DirEntry::into_path);
    let is_trial = |file: &PathBuf| {
        let key = name_of(file).strip_suffix(".json").unwrap_or_default();
        file.is_file() && key.len() >= 16 && is_digest(key, key.len())
    };
    files.filter(is_trial).map(|file| Item::at(ItemKind::Trials, file)).collect()
}

fn list_of_trial_logs(gate: &Path) -> Option<Item> {
    let file = gate.join("trial-logs.json");
    let folders: Vec<String> = disk::read_json(&file).ok()??;
    let is_ours = folders.iter().all(|folder| folder.strip_prefix("logs/").is_some_and(is_run));
    is_ours.then(|| Item::at(ItemKind::Trials, file))
}

fn ccache_shim(gate: &Path) -> Option<Item> {
    let shim = gate.join("tools/bin/ccache");
    let is_ours = disk::read(&shim).ok()??.starts_with("#!/bin/sh\nunset ");
    is_ours.then(|| Item::at(ItemKind::Tools, shim))
}

#[cfg(test)]
mod tests {
    use super::is_run;

    #[test]
    fn only_our_own_names_are_runs() {
        assert!(is_run("20260101-120000") && is_run("20260101-120000-12"));
        assert!(!is_run("notes") && !is_run("20260101-120000-mine") && !is_run("20261301-120000"));
    }
}
