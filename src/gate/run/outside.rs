//! The files outside the gate's tree that a build has read: headers, libraries and programs.
//!
//! They are known only after a build. So it is their changes that count, and not the list.
//! Stored results are compared by the digest of changes, so `cache prune` leaves the record alone.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::outside_paths::{SearchPaths, UsedPaths};
use crate::base::{Result, disk};
use crate::exec::Invocation;
use crate::gate::{Workspace, digest_of};

/// Those of one build, at any time.
pub struct OutsideFiles<'a> {
    workspace: &'a Workspace,
    file: PathBuf,
    known: KnownFiles,
}

#[derive(Default, Serialize, Deserialize)]
struct KnownFiles {
    versions: BTreeMap<String, Option<String>>,
    /// Where a new file would be found in place of one that was read.
    #[serde(default)]
    searched: SearchPaths,
    /// A digest of all the changes so far.
    changes: String,
}

impl<'a> OutsideFiles<'a> {
    pub fn of(workspace: &'a Workspace, build: &str) -> OutsideFiles<'a> {
        let file = workspace.work.join(format!("tools/{build}.json"));
        let known = disk::read_json(&file).ok().flatten().unwrap_or_default();
        OutsideFiles { workspace, file, known }
    }

    /// A digest that changes whenever one of the files does, or a new one may hide it.
    pub fn changes(mut self) -> Result<String> {
        let paths = self.known.versions.keys().cloned().chain(self.findable());
        let now: BTreeMap<_, _> =
            paths.map(|path| (path.clone(), disk::version_of(Path::new(&path)))).collect();
        if now != self.known.versions {
            self.known.changes = digest_of(&(&self.known.changes, &now))?;
            self.known.versions = now;
            disk::write_json(&self.file, &self.known)?;
        }
        Ok(self.known.changes)
    }

    /// After a build in `folder`, whether or not it worked. `stamp` was written as it began.
    pub fn add_those_read(
        mut self,
        steps: &[Invocation],
        folder: &Path,
        logs: &Path,
        stamp: &Path,
    ) -> Result<()> {
        let started = change_time(stamp);
        let is_newer = |path: &str| change_time(Path::new(path)) >= started;
        let used = UsedPaths::of(steps, folder, logs)?;
        self.known.searched.add(used.searched, |it| is_outside(self.workspace, it));
        // A command also names the files that it writes.
        let named = used.named.into_iter().filter(|path| !is_newer(path));
        let paths: BTreeSet<String> = named.chain(used.read).chain(self.findable()).collect();
        for path in paths {
            let file = Path::new(&path);
            if !self.known.versions.contains_key(&path)
                && file.is_file()
                && is_outside(self.workspace, file)
            {
                // The build may have read it before it changed, so the next run must see a change.
                let version = disk::version_of(file).filter(|_| !is_newer(&path));
                self.known.versions.insert(path, version);
            }
        }
        disk::write_json(&self.file, &self.known)
    }

    fn findable(&self) -> Vec<String> {
        let mut paths = self.known.searched.findable();
        paths.retain(|path| is_outside(self.workspace, Path::new(path)));
        paths
    }
}

/// Of the outside files that `links` lead to. It is empty if there are none.
pub fn digest_of_targets(workspace: &Workspace, links: &[PathBuf]) -> Result<String> {
    let mut versions = BTreeMap::new();
    let targets = links.iter().filter_map(|link| link.canonicalize().ok());
    for target in targets.filter(|it| is_outside(workspace, it)) {
        let walk = WalkDir::new(target).follow_links(true).into_iter();
        let entries =
            walk.filter_entry(|it| !it.file_type().is_dir() || is_outside(workspace, it.path()));
        for file in entries.flatten().filter(|it| it.file_type().is_file()) {
            versions.insert(file.path().display().to_string(), disk::version_of(file.path()));
        }
    }
    if versions.is_empty() { Ok(String::new()) } else { digest_of(&versions) }
}

/// A tree's own path may have a link in it, and a header's may have `..`.
fn is_outside(workspace: &Workspace, file: &Path) -> bool {
    let Ok(real) = file.canonicalize() else { return false };
    let ours = [&workspace.work, &workspace.source].into_iter().chain(&workspace.private);
    !ours.filter_map(|it| it.canonicalize().ok()).any(|it| real.starts_with(it))
        && !["/proc", "/sys", "/dev/fd"].iter().any(|it| real.starts_with(it))
}

/// In seconds and nanoseconds, by the clock that the kernel stamps files with.
fn change_time(file: &Path) -> Option<(i64, i64)> {
    file.metadata().ok().map(|it| (it.ctime(), it.ctime_nsec()))
}
