//! A pinned repository at one commit, of which only the files that are asked for are fetched.

use std::collections::BTreeMap;

use crate::base::Result;
use crate::git::{Id, Remote};

/// A larger file is generated, or is data.
const SIZE_LIMIT: usize = 4 << 20;

pub(super) struct Tree {
    pub remote: Remote,
    pub commit: Id,
    /// The regular files, with their blobs.
    pub files: BTreeMap<String, Id>,
}

impl Tree {
    /// Its trees must have been fetched.
    pub fn at(remote: &Remote, commit: Id) -> Result<Tree> {
        let files = remote.objects()?.files(commit, |_| true)?.into_iter().collect();
        Ok(Tree { remote: remote.clone(), commit, files })
    }

    pub fn blob(&self, path: &str) -> Option<Id> {
        self.files.get(path).copied()
    }

    /// The paths at which `other` has another file, or none.
    pub fn changed_from<'a>(&'a self, other: &'a Tree) -> impl Iterator<Item = &'a str> {
        let changed = self.files.iter().filter(|(path, blob)| other.blob(path) != Some(**blob));
        changed.map(|(path, _)| &**path)
    }

    /// Fetches blobs of this repository in one request, so that later reads need none.
    pub fn prefetch(&self, blobs: impl IntoIterator<Item = Id>) -> Result<()> {
        self.remote.require_objects(&Vec::from_iter(blobs))
    }

    /// Fetches these files of both trees, in one request if they are of one repository.
    pub fn prefetch_with(&self, other: &Tree, paths: &[&str]) -> Result<()> {
        let own = paths.iter().filter_map(|path| self.blob(path));
        let others = paths.iter().filter_map(|path| other.blob(path));
        if self.remote.url() == other.remote.url() {
            return self.prefetch(own.chain(others));
        }
        self.prefetch(own)?;
        other.prefetch(others)
    }

    /// The texts of these files, after one request. A file that is absent or too large has none.
    pub fn texts(&self, paths: &[&str]) -> Result<Vec<Option<String>>> {
        self.prefetch(paths.iter().filter_map(|path| self.blob(path)))?;
        let objects = self.remote.objects()?;
        let mut texts = Vec::new();
        for path in paths {
            let mut text = None;
            if let Some(blob) = self.blob(path)
                && objects.size(blob)? <= SIZE_LIMIT
            {
                text = Some(String::from_utf8_lossy(&objects.blob(blob)?).into_owned());
            }
            texts.push(text);
        }
        Ok(texts)
    }
}
