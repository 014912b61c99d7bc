//! A pinned repository at one commit, of which only the files that are asked for are fetched.

use std::collections::{BTreeMap, HashMap};

use crate::base::{Result, Visibility};
use crate::git::{Id, Remote};

/// A larger file is generated, or is data.
const SIZE_LIMIT: usize = 4 << 20;

pub(super) struct Tree {
    pub remote: Remote,
    pub commit: Id,
    /// The regular files, with their blobs.
    pub files: BTreeMap<String, Id>,
    /// The nested submodules whose files are among them.
    nested: Vec<Remote>,
    /// Their folders, in the same order.
    folders: Vec<String>,
    /// For each blob of those, its index in `nested`.
    owners: HashMap<Id, usize>,
}

impl Tree {
    /// Its trees must have been fetched.
    pub fn at(remote: &Remote, commit: Id) -> Result<Tree> {
        let files = remote.objects()?.files(commit, |_| true)?.into_iter().collect();
        Ok(Tree {
            remote: remote.clone(),
            commit,
            files,
            nested: Vec::new(),
            folders: Vec::new(),
            owners: HashMap::new(),
        })
    }

    /// Adds the files of a nested submodule. `folder` ends with a slash.
    pub fn mount(&mut self, folder: &str, nested: Tree) {
        for (path, blob) in nested.files {
            self.files.insert(format!("{folder}{path}"), blob);
            self.owners.insert(blob, self.nested.len());
        }
        self.nested.push(nested.remote);
        self.folders.push(folder.to_owned());
    }

    /// The path of a file within the repository that has it.
    pub fn own_path<'a>(&self, path: &'a str) -> &'a str {
        self.folders.iter().rev().find_map(|folder| path.strip_prefix(folder)).unwrap_or(path)
    }

    /// Whether it has a file or a folder there.
    pub fn has(&self, path: &str) -> bool {
        let folder = format!("{path}/");
        let next = self.files.range(folder.clone()..).next();
        self.files.contains_key(path) || next.is_some_and(|(it, _)| it.starts_with(&folder))
    }

    fn remote_of(&self, blob: Id) -> &Remote {
        self.owners.get(&blob).map_or(&self.remote, |&index| &self.nested[index])
    }

    /// That of the most private repository that it has files of.
    pub fn visibility(&self) -> Visibility {
        self.nested.iter().map(Remote::visibility).fold(self.remote.visibility(), Ord::max)
    }

    pub fn blob(&self, path: &str) -> Option<Id> {
        self.files.get(path).copied()
    }

    /// The paths at which `other` has another file, or none.
    pub fn changed_from<'a>(&'a self, other: &'a Tree) -> impl Iterator<Item = &'a str> {
        let changed = self.files.iter().filter(|(path, blob)| other.blob(path) != Some(**blob));
        changed.map(|(path, _)| &**path)
    }

    /// Fetches blobs in one request to each repository, so that later reads need none.
    pub fn prefetch(&self, blobs: impl IntoIterator<Item = Id>) -> Result<()> {
        let mut by_owner: BTreeMap<Option<usize>, Vec<Id>> = BTreeMap::new();
        for blob in blobs {
            by_owner.entry(self.owners.get(&blob).copied()).or_default().push(blob);
        }
        by_owner.values().try_for_each(|blobs| self.remote_of(blobs[0]).require_objects(blobs))
    }

    /// Fetches these files, and returns those that the remote can't send.
    pub fn prefetch_readable<'p>(&self, paths: &[&'p str]) -> Result<Vec<&'p str>> {
        let blobs = paths.iter().filter_map(|path| self.blob(path));
        let own = Vec::from_iter(blobs.filter(|blob| !self.owners.contains_key(blob)));
        let unreadable = self.remote.require_readable(&own)?;
        let is_unreadable =
            |path: &&str| self.blob(path).is_some_and(|it| unreadable.contains(&it));
        Ok(paths.iter().copied().filter(is_unreadable).collect())
    }

    /// Fetches these files of both trees, in one request if they are of one repository.
    pub fn prefetch_with(&self, other: &Tree, paths: &[&str]) -> Result<()> {
        let own = paths.iter().filter_map(|path| self.blob(path));
        let others = paths.iter().filter_map(|path| other.blob(path));
        if self.remote.url() == other.remote.url() && other.nested.is_empty() {
            return self.prefetch(own.chain(others));
        }
        self.prefetch(own)?;
        other.prefetch(others)
    }

    /// The texts of these files, after one request. A file that is absent or too large has none.
    pub fn texts(&self, paths: &[&str]) -> Result<Vec<Option<String>>> {
        self.prefetch(paths.iter().filter_map(|path| self.blob(path)))?;
        let own = self.remote.objects()?;
        let nested = self.nested.iter().map(Remote::objects).collect::<Result<Vec<_>>>()?;
        let mut texts = Vec::new();
        for path in paths {
            let mut text = None;
            if let Some(blob) = self.blob(path)
                && let objects = self.owners.get(&blob).map_or(&own, |&index| &nested[index])
                && objects.size(blob)? <= SIZE_LIMIT
            {
                text = Some(String::from_utf8_lossy(&objects.blob(blob)?).into_owned());
            }
            texts.push(text);
        }
        Ok(texts)
    }
}
