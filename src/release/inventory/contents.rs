//! The files of a commit or a snapshot, of which only those that are asked for are read.

use std::collections::BTreeMap;

use crate::base::Result;
use crate::git::{Id, Remote, Snapshot};
use crate::release::licence::Files;

/// A larger file is no licence and no build file.
pub(super) const SIZE_LIMIT: usize = 4 << 20;

/// A commit of a pinned repository.
pub(super) struct PinnedFiles {
    pub remote: Remote,
    pub commit: Id,
    pub blobs: BTreeMap<String, Id>,
}

impl PinnedFiles {
    pub fn fetch(remote: &Remote, commit: Id) -> Result<PinnedFiles> {
        remote.fetch_trees(&[commit])?;
        let mut blobs = BTreeMap::from_iter(remote.objects()?.files(commit, |_| true)?);
        // A licence file is often a link to one in a folder.
        let links = remote.objects()?.top_symlinks(commit)?;
        remote.require_objects(&Vec::from_iter(links.iter().map(|(_, blob)| *blob)))?;
        for (path, link) in links {
            let target = String::from_utf8_lossy(&remote.objects()?.blob(link)?).into_owned();
            let blob = blobs.get(target.trim_start_matches("./")).copied();
            blobs.extend(blob.map(|blob| (path, blob)));
        }
        Ok(PinnedFiles { remote: remote.clone(), commit, blobs })
    }
}

impl Files for PinnedFiles {
    fn paths(&self) -> Vec<&str> {
        self.blobs.keys().map(String::as_str).collect()
    }

    fn read(&self, paths: &[&str]) -> Result<BTreeMap<String, Vec<u8>>> {
        let wanted =
            Vec::from_iter(paths.iter().filter_map(|path| self.blobs.get_key_value(*path)));
        self.remote.require_objects(&Vec::from_iter(wanted.iter().map(|(_, blob)| **blob)))?;
        let objects = self.remote.objects()?;
        let mut files = BTreeMap::new();
        for (path, &blob) in wanted {
            let is_small = objects.size(blob)? <= SIZE_LIMIT;
            files.insert(path.clone(), if is_small { objects.blob(blob)? } else { Vec::new() });
        }
        Ok(files)
    }
}

impl Files for Snapshot {
    fn paths(&self) -> Vec<&str> {
        self.entries().filter(|(_, entry)| entry.mode.is_file()).map(|(path, _)| path).collect()
    }

    fn read(&self, paths: &[&str]) -> Result<BTreeMap<String, Vec<u8>>> {
        let mut files = BTreeMap::new();
        self.each_file(paths, SIZE_LIMIT, |path, _, bytes| {
            files.insert(path.to_owned(), bytes.to_vec());
        })?;
        Ok(files)
    }
}
