//! The superproject's files and gitlinks at one moment: a commit, the index, or a plan on top.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;

use crate::base::{Error, Result, disk};
use crate::git::output::{path_records, real_path};
use crate::git::{Entry, Id, Mode, Repo, RepoPath};

/// What an edit puts at a path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Content {
    Gitlink(Id),
    Text(String),
    /// A file that a command wrote, which may be binary.
    File(Mode, Arc<[u8]>),
    Removed,
}

impl Content {
    pub fn bytes(&self) -> Option<&[u8]> {
        match self {
            Content::Text(text) => Some(text.as_bytes()),
            Content::File(_, bytes) => Some(bytes),
            Content::Gitlink(_) | Content::Removed => None,
        }
    }
}

/// A change to one path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub path: RepoPath,
    pub content: Content,
}

/// The ids of a path that is in a merge conflict. A side that deleted the path has none.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Conflicted {
    pub ours: Option<Id>,
    pub theirs: Option<Id>,
}

/// Every path of the repository, with its entry.
#[derive(Clone)]
pub struct Snapshot {
    repo: Repo,
    entries: BTreeMap<String, Entry>,
    conflicts: BTreeMap<String, Conflicted>,
    /// Edited files, which git doesn't have yet.
    unstored: BTreeMap<String, Arc<[u8]>>,
    /// Shared by its copies until one is edited, so that what is read from it can be kept.
    identity: Arc<()>,
}

impl Repo {
    pub fn index(&self) -> Result<Snapshot> {
        self.index_of(&[])
    }

    /// The index, narrowed to `paths` unless there are none.
    pub fn index_of(&self, paths: &[&str]) -> Result<Snapshot> {
        let listing = self.git("ls-files").args(["--stage", "-z", "--"]).args(paths).bytes()?;
        self.snapshot(&listing, |fields| fields)
    }

    pub fn at(&self, commit: Id) -> Result<Snapshot> {
        let git = self.git("ls-tree").args(["-r", "-z", "--full-tree"]).arg(commit.to_string());
        self.snapshot(&git.bytes()?, |[mode, _kind, id]| [mode, id, "0"])
    }

    /// A partial clone fetches a blob when it is asked for one, but not for a repository that borrows.
    pub(in crate::git) fn fetch_missing_blobs(&self, content: &Snapshot) -> Result<()> {
        if !self.is_partial_clone()? {
            return Ok(());
        }
        let blobs = content.entries().filter(|(_, entry)| entry.mode != Mode::Gitlink);
        let ids: String = blobs.map(|(_, entry)| format!("{}\n", entry.id)).collect();
        self.git("cat-file").arg("--batch-check").input(ids).run()
    }

    fn snapshot(
        &self,
        listing: &[u8],
        fields: for<'a> fn([&'a str; 3]) -> [&'a str; 3],
    ) -> Result<Snapshot> {
        let mut entries = BTreeMap::new();
        let mut conflicts = BTreeMap::<_, Conflicted>::new();
        for record in path_records(listing) {
            let Some((head, path)) = record.split_once('\t') else { continue };
            let mut words = head.split(' ');
            let [mode, id, stage] = fields([(); 3].map(|()| words.next().unwrap_or_default()));
            if stage != "0" {
                let sides = conflicts.entry(path.to_owned()).or_default();
                match stage {
                    "2" => sides.ours = Id::parse(id),
                    "3" => sides.theirs = Id::parse(id),
                    _ => {}
                }
            }
            entries.extend(Entry::parse(mode, id)?.map(|entry| (path.to_owned(), entry)));
        }
        Ok(Snapshot { conflicts, ..Snapshot::new(self.clone(), entries) })
    }
}

impl Snapshot {
    pub(super) fn new(repo: Repo, entries: BTreeMap<String, Entry>) -> Snapshot {
        Snapshot {
            repo,
            entries,
            conflicts: BTreeMap::new(),
            unstored: BTreeMap::new(),
            identity: Arc::default(),
        }
    }

    pub fn is_copy_of(&self, other: &Snapshot) -> bool {
        Arc::ptr_eq(&self.identity, &other.identity)
    }

    /// The same content in `repo`, which gets the files that git doesn't have yet.
    pub(super) fn stored_in(&self, repo: &Repo) -> Result<Snapshot> {
        self.unstored.values().try_for_each(|bytes| repo.store_blob(bytes).map(drop))?;
        Ok(Snapshot::new(repo.clone(), self.entries.clone()))
    }

    /// Its tree, which it writes to the repository.
    pub(super) fn write_tree(&self) -> Result<Id> {
        let entries = self.entries().map(|(path, entry)| (path.to_owned(), Some(entry)));
        self.repo.tree_with(None, &entries.collect::<Vec<_>>())
    }

    pub fn repo(&self) -> &Repo {
        &self.repo
    }

    /// A path in conflict has no one value, so asking for it is an error.
    pub fn entry(&self, path: &str) -> Result<Option<Entry>> {
        if self.conflicts.contains_key(path) {
            return Err(Error::invalid(format!("{path} is in a merge conflict"))
                .hint(format!("resolve it, then run `git add {path}`")));
        }
        Ok(self.entries.get(path).copied())
    }

    pub fn gitlink(&self, path: &str) -> Result<Option<Id>> {
        Ok(self.entry(path)?.and_then(Entry::gitlink))
    }

    pub fn entries(&self) -> impl Iterator<Item = (&str, Entry)> {
        self.entries.iter().map(|(path, &entry)| (&**path, entry))
    }

    /// Where its files are when it is checked out.
    pub fn files_on_disk(&self) -> impl Iterator<Item = PathBuf> {
        let files = self.entries().filter(|(_, entry)| entry.mode != Mode::Gitlink);
        files.map(|(path, _)| self.repo.root().join(real_path(path)))
    }

    pub fn without(&self, is_left_out: impl Fn(&str) -> bool) -> Snapshot {
        let mut rest = Snapshot { identity: Arc::default(), ..self.clone() };
        rest.entries.retain(|path, _| !is_left_out(path));
        rest
    }

    pub fn gitlink_paths(&self) -> impl Iterator<Item = &str> {
        self.entries().filter(|(_, entry)| entry.mode == Mode::Gitlink).map(|(path, _)| path)
    }

    pub fn conflicts(&self) -> impl Iterator<Item = &str> {
        self.conflicts.keys().map(|path| &**path)
    }

    pub fn conflict(&self, path: &str) -> Option<Conflicted> {
        self.conflicts.get(path).copied()
    }

    pub fn ensure_merged(&self) -> Result<()> {
        self.conflicts().try_for_each(|path| self.entry(path).map(drop))
    }

    pub fn read(&self, path: &str) -> Result<Option<String>> {
        self.read_bytes(path)?.map(|bytes| disk::decode(path, bytes)).transpose()
    }

    pub fn read_bytes(&self, path: &str) -> Result<Option<Vec<u8>>> {
        if let Some(bytes) = self.unstored.get(path) {
            return Ok(Some(bytes.to_vec()));
        }
        match self.entry(path)? {
            None => Ok(None),
            Some(entry) if entry.mode.is_file() => self.repo.blob(entry.id).map(Some),
            Some(_) => Err(Error::invalid(format!("{path} is not a regular file"))),
        }
    }

    /// Visits each of these files with its blob. One of over `limit` bytes is shown as empty.
    pub fn each_file<'p>(
        &self,
        paths: &[&'p str],
        limit: usize,
        mut visit: impl FnMut(&'p str, Id, &[u8]),
    ) -> Result<()> {
        let mut stored = Vec::new();
        let mut blobs = Vec::new();
        for &path in paths {
            let Some(entry) = self.entries.get(path) else { continue };
            if let Some(bytes) = self.unstored.get(path) {
                visit(path, entry.id, bytes);
            } else {
                stored.push(path);
                blobs.push(entry.id);
            }
        }
        self.repo.each_blob_within(&blobs, limit, |at, bytes| visit(stored[at], blobs[at], bytes))
    }

    /// The file as the user has it now. A sparse checkout may have it only in git.
    pub fn read_working(&self, path: &str) -> Result<Option<String>> {
        match disk::read(&self.repo.file(path)?)? {
            Some(text) => Ok(Some(text)),
            None if self.entries.contains_key(path) && self.repo.is_sparse(path)? => {
                self.read(path)
            }
            None => Ok(None),
        }
    }

    /// The entry that `edit` would leave. A file keeps its executable bit.
    pub fn entry_after(&self, edit: &Edit) -> Result<Option<Entry>> {
        Ok(Some(match &edit.content {
            Content::Gitlink(id) => Entry { mode: Mode::Gitlink, id: *id },
            Content::Text(text) => {
                let kept =
                    self.entries.get(&*edit.path).map(|old| old.mode).filter(|m| m.is_file());
                Entry { mode: kept.unwrap_or(Mode::File), id: Id::of_blob(text.as_bytes())? }
            }
            Content::File(mode, bytes) => Entry { mode: *mode, id: Id::of_blob(bytes)? },
            Content::Removed => return Ok(None),
        }))
    }

    pub(super) fn put(&mut self, path: &str, entry: Option<Entry>) {
        self.identity = Arc::default();
        match entry {
            Some(entry) => self.entries.insert(path.to_owned(), entry),
            None => self.entries.remove(path),
        };
    }

    pub fn apply(&mut self, edit: &Edit) -> Result<()> {
        self.put(&edit.path, self.entry_after(edit)?);
        match edit.content.bytes() {
            Some(bytes) => self.unstored.insert(edit.path.to_string(), bytes.into()),
            None => self.unstored.remove(&*edit.path),
        };
        Ok(())
    }
}
