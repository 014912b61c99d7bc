//! Copies the LFS objects that a sync's commits point to, from upstream to the fork.

use std::collections::BTreeSet;

use super::MergeRepo;
use crate::base::Result;
use crate::git::Id;
use crate::git::lfs::{self, Pointer, Server, Transfer};

/// The LFS objects that a fork needs before a sync is pushed to it.
#[derive(Clone, Default)]
pub struct LargeFiles {
    pointers: BTreeSet<Pointer>,
    upstream_config: Vec<u8>,
    fork_config: Vec<u8>,
}

/// What a sync pushes.
pub struct Pushed<'a> {
    /// Upstream's commit that is brought in.
    pub target: Id,
    /// The patched branch, before and after.
    pub from: Id,
    pub to: Id,
    /// Upstream's commits that some ref of the fork gains.
    pub commits: &'a [Id],
}

impl MergeRepo {
    /// Downloads no large file yet. It refuses if there is one, and git-lfs is missing.
    pub fn fetch_large_files(&self, pushed: &Pushed<'_>) -> Result<LargeFiles> {
        if !self.upstream.uses_lfs(pushed.target)? {
            return Ok(LargeFiles::default());
        }
        self.fetch_changes(&self.upstream, pushed.commits)?;
        let objects = self.objects()?;
        let mut changes = objects.changes(Some(pushed.from), pushed.to)?;
        for commit in objects.commits(pushed.commits)? {
            changes.extend(objects.changes(commit.parents.first().copied(), commit.id)?);
        }
        let files = changes.iter().filter_map(|it| it.new).filter(|it| it.mode.is_file());
        let blobs: Vec<Id> = files.map(|it| it.id).collect();
        self.fork.require_objects(&blobs)?;
        let pointers = Pointer::all_among(&objects, &blobs)?;
        if !pointers.is_empty() {
            lfs::store_of(self.git("lfs"))?;
        }
        Ok(LargeFiles {
            pointers,
            upstream_config: self.upstream.lfs_config(pushed.target)?,
            fork_config: self.fork.lfs_config(pushed.to)?,
        })
    }

    pub fn copy_large_files(&self, files: &LargeFiles) -> Result<()> {
        if files.pointers.is_empty() {
            return Ok(());
        }
        let transfer = Transfer::new(self.unpushed.folder.path())?;
        let upstream = self.upstream.lfs_server(&files.upstream_config);
        let fork = self.fork.lfs_server(&files.fork_config);
        let named = transfer.address(&fork, "lfs.url")?;
        // The fork has kept upstream's `.lfsconfig`, so its clones use upstream's server.
        if named.is_some() && named == transfer.address(&upstream, "lfs.url")? {
            return Ok(());
        }
        transfer.download(&upstream, &files.pointers)?;
        // Upstream's `lfs.pushurl` is no place for the fork's objects.
        let config = if named.is_some() { fork.config.clone() } else { Vec::new() };
        transfer.upload(&Server { config, ..fork }, &files.pointers)
    }
}
