//! Commits that have been made for a remote and not yet pushed to it.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::OnceLock;

use crate::base::disk::TempDir;
use crate::git::{Id, Remote};

/// What a bump must be able to read of a fork's new commit before it decides to push it.
pub struct Unpushed {
    /// A bare repository with the new commits, which is deleted with this value.
    pub(in crate::git) folder: TempDir,
    /// Where the commits that are being merged come from.
    pub(in crate::git) upstream: Remote,
    /// Upstream's files that the fork lacks until the push.
    pub(in crate::git) incoming: OnceLock<HashSet<Id>>,
}

impl Unpushed {
    pub(super) fn object_folders(&self) -> [PathBuf; 2] {
        [self.folder.path(), &self.upstream.partial_clone().folder].map(|it| it.join("objects"))
    }

    pub(super) fn is_incoming(&self, id: &Id) -> bool {
        self.incoming.get().is_some_and(|all| all.contains(id))
    }
}
