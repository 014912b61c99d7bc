//! Reads commits, trees and blobs from one cache, or from several seen as one.
//!
//! Caches are joined in memory only, so a private object never enters a public cache.
//!
//! Nothing here fetches. A commit's parents are read from the commit itself, so they are right even
//! where a shallow clone ends.

use std::collections::HashSet;

use git2::ErrorCode;
use serde::Serialize;

use super::handle::Handle;
use super::parents::parents_in;
use crate::base::{Error, Result, Text, Visibility};
use crate::git::{Entry, Id, Mode, Remote, TreeChange};

/// The objects that are on disk for one remote, or for several.
pub struct Objects {
    pub(super) repository: Handle,
    pub(super) remotes: Vec<Remote>,
}

/// A commit of a pinned repository.
#[derive(Clone, Debug, Serialize)]
pub struct Commit {
    pub id: Id,
    pub subject: Text,
    /// When it was committed, in seconds since 1970.
    #[serde(skip)]
    pub time: i64,
    #[serde(skip)]
    pub tree: Id,
    #[serde(skip)]
    pub parents: Vec<Id>,
}

/// Who made a commit.
pub struct Authorship {
    pub author: Text,
    /// Whether GitHub committed it, as it does when a pull request is squashed.
    pub is_by_forge: bool,
}

impl Objects {
    pub fn union_of(remotes: &[&Remote]) -> Result<Objects> {
        remotes.iter().try_for_each(|remote| remote.partial_clone().create())?;
        let remotes: Vec<Remote> = remotes.iter().map(|&remote| remote.clone()).collect();
        let first = &remotes[0].partial_clone().folder;
        let others =
            remotes.iter().flat_map(Remote::object_folders).filter(|it| !it.starts_with(first));
        let repository =
            Handle::open(first, others.collect()).map_err(|cause| damage(&remotes, &cause))?;
        Ok(Objects { repository, remotes })
    }

    pub fn visibility(&self) -> Visibility {
        self.remotes.iter().map(Remote::visibility).max().unwrap_or(Visibility::Public)
    }

    /// Callers ask only for what they have fetched, so any failure to read is damage.
    pub(super) fn checked<T>(&self, result: std::result::Result<T, git2::Error>) -> Result<T> {
        result.map_err(|cause| damage(&self.remotes, &cause))
    }

    pub(super) fn is_on_disk(&self, id: Id) -> bool {
        self.repository.odb().is_ok_and(|odb| odb.exists(id.0))
    }

    /// Doesn't look for new packs, which would be slow for each of many missing objects.
    fn is_in_known_packs(&self, id: Id) -> bool {
        let flags = git2::OdbLookupFlags::NO_REFRESH;
        self.repository.odb().is_ok_and(|odb| odb.exists_ext(id.0, flags))
    }

    /// Those of `ids` that aren't on disk now, each once.
    pub(in crate::git) fn missing(&self, ids: &[Id]) -> Vec<Id> {
        let mut seen = HashSet::new();
        let mut missing: Vec<Id> = ids
            .iter()
            .copied()
            .filter(|&id| seen.insert(id) && !self.is_in_known_packs(id))
            .collect();
        // The clone may have been fetched into, or repacked, since it was opened.
        if !missing.is_empty() && self.repository.odb().and_then(|odb| odb.refresh()).is_ok() {
            missing.retain(|&id| !self.is_in_known_packs(id));
        }
        missing
    }

    pub(super) fn reference(&self, name: &str) -> Result<Option<Id>> {
        match self.repository.find_reference(name) {
            Err(cause) if cause.code() == ErrorCode::NotFound => Ok(None),
            found => Ok(Some(Id(self.checked(found.and_then(|it| it.peel_to_commit()))?.id()))),
        }
    }

    /// The commits of the refs in `folder`.
    pub(super) fn tips_under(&self, folder: &str) -> Result<Vec<Id>> {
        let mut tips = Vec::new();
        for reference in self.checked(self.repository.references_glob(&format!("{folder}*")))? {
            tips.extend(self.checked(reference)?.target().and_then(|id| self.peel(Id(id))));
        }
        Ok(tips)
    }

    /// The commit that an object on disk is, or is a tag of.
    pub fn peel(&self, id: Id) -> Option<Id> {
        Some(Id(self.repository.find_object(id.0, None).ok()?.peel_to_commit().ok()?.id()))
    }

    /// When the tag object `id` was made. The oldest tags don't say.
    pub(super) fn tag_time(&self, id: Id) -> Result<Option<i64>> {
        let tag = self.checked(self.repository.find_tag(id.0))?;
        Ok(tag.tagger().map(|tagger| tagger.when().seconds()))
    }

    pub(super) fn commit_by_prefix(&self, hex: &str) -> Result<Option<Id>> {
        // A new pack may have a second id that starts so.
        self.checked(self.repository.odb().and_then(|odb| odb.refresh()))?;
        match self.repository.find_object_by_prefix(hex, None) {
            Ok(object) => Ok(object.peel_to_commit().ok().map(|commit| Id(commit.id()))),
            Err(cause) if cause.code() == ErrorCode::Ambiguous => {
                Err(Error::invalid(format!("`{hex}` is the start of several ids"))
                    .hint("give more digits"))
            }
            Err(_) => Ok(None),
        }
    }

    pub fn commit(&self, id: Id) -> Result<Commit> {
        let object = self.checked(self.repository.find_object(id.0, None))?;
        let commit =
            object.as_commit().ok_or_else(|| Error::refused(format!("{id} is not a commit")))?;
        let subject = String::from_utf8_lossy(commit.summary_bytes().unwrap_or_default());
        Ok(Commit {
            id,
            subject: self.visibility().text(crate::base::text::clip(&subject, 200)),
            time: commit.time().seconds(),
            tree: Id(commit.tree_id()),
            parents: parents_in(commit.raw_header_bytes()),
        })
    }

    /// A commit's subject and body.
    pub fn message(&self, id: Id) -> Result<Text> {
        let commit = self.checked(self.repository.find_commit(id.0))?;
        Ok(self.visibility().text(String::from_utf8_lossy(commit.message_bytes())))
    }

    pub fn authorship(&self, id: Id) -> Result<Authorship> {
        let commit = self.checked(self.repository.find_commit(id.0))?;
        let author = self.visibility().text(String::from_utf8_lossy(commit.author().name_bytes()));
        let is_by_forge = commit.committer().email_bytes() == b"noreply@github.com";
        Ok(Authorship { author, is_by_forge })
    }

    pub fn commits(&self, ids: &[Id]) -> Result<Vec<Commit>> {
        // Collecting results would reserve up to twice the room, and each move keeps its list.
        let mut commits = Vec::with_capacity(ids.len());
        for &id in ids {
            commits.push(self.commit(id)?);
        }
        Ok(commits)
    }

    pub fn tree_of(&self, commit: Id) -> Result<Id> {
        Ok(self.commit(commit)?.tree)
    }

    pub(super) fn trees_of(&self, commits: &[Id]) -> Result<Vec<Id>> {
        commits.iter().map(|&commit| self.tree_of(commit)).collect()
    }

    pub fn entry(&self, commit: Id, path: &str) -> Result<Option<Entry>> {
        let tree = self.checked(self.repository.find_tree(self.tree_of(commit)?.0))?;
        match tree.get_path(path.as_ref()) {
            Err(cause) if cause.code() == ErrorCode::NotFound => Ok(None),
            found => Ok(Some(entry_of(&self.checked(found)?))),
        }
    }

    /// The regular files of a commit, from the folders that `enter` accepts.
    pub fn files(&self, commit: Id, enter: impl Fn(&str) -> bool) -> Result<Vec<(String, Id)>> {
        self.walk(commit, enter, Mode::is_file)
    }

    pub fn gitlinks(&self, commit: Id) -> Result<Vec<(String, Id)>> {
        self.walk(commit, |_| true, |mode| mode == Mode::Gitlink)
    }

    /// The symbolic links that are in no folder.
    pub fn top_symlinks(&self, commit: Id) -> Result<Vec<(String, Id)>> {
        self.walk(commit, |_| false, |mode| mode == Mode::Symlink)
    }

    fn walk(
        &self,
        commit: Id,
        enter: impl Fn(&str) -> bool,
        keep: fn(Mode) -> bool,
    ) -> Result<Vec<(String, Id)>> {
        let mut found = Vec::new();
        let mut folders = vec![(String::new(), self.tree_of(commit)?)];
        while let Some((folder, tree)) = folders.pop() {
            for item in &self.checked(self.repository.find_tree(tree.0))? {
                let path = || format!("{folder}{}", String::from_utf8_lossy(item.name_bytes()));
                match entry_of(&item) {
                    Entry { mode: Mode::Folder, id } if enter(&path()) => {
                        folders.push((path() + "/", id))
                    }
                    Entry { mode, id } if keep(mode) => found.push((path(), id)),
                    _ => {}
                }
            }
        }
        found.sort();
        Ok(found)
    }

    pub fn size(&self, blob: Id) -> Result<usize> {
        Ok(self.checked(self.repository.odb().and_then(|odb| odb.read_header(blob.0)))?.0)
    }

    pub fn blob(&self, id: Id) -> Result<Vec<u8>> {
        Ok(self.checked(self.repository.find_blob(id.0))?.content().to_vec())
    }

    /// Needs the trees only. `None` stands for the empty tree.
    pub fn changes(&self, old: Option<Id>, new: Id) -> Result<Vec<TreeChange>> {
        let tree = |commit| self.checked(self.repository.find_tree(self.tree_of(commit)?.0));
        let old = old.map(tree).transpose()?;
        let new = tree(new)?;
        let mut options = git2::DiffOptions::new();
        options.include_typechange(true).skip_binary_check(true);
        let diff = self.repository.diff_tree_to_tree(old.as_ref(), Some(&new), Some(&mut options));
        let side = |file: git2::DiffFile<'_>| {
            let mode = Mode::from_bits(i32::from(file.mode()).cast_unsigned());
            file.exists().then(|| Entry { mode, id: Id(file.id()) })
        };
        let change = |delta: git2::DiffDelta<'_>| TreeChange {
            path: String::from_utf8_lossy(delta.new_file().path_bytes().unwrap_or_default()).into(),
            old: side(delta.old_file()),
            new: side(delta.new_file()),
        };
        Ok(self.checked(diff)?.deltas().map(change).collect())
    }
}

fn entry_of(item: &git2::TreeEntry<'_>) -> Entry {
    Entry { mode: Mode::from_bits(item.filemode().cast_unsigned()), id: Id(item.id()) }
}

fn damage(remotes: &[Remote], cause: &git2::Error) -> Error {
    for remote in remotes {
        remote.partial_clone().mark_damaged();
    }
    Error::system(format!("cannot read the cache of {}", remotes[0].url()))
        .detail(remotes[0].visibility().text(cause.message()))
        .hint(format!("it is safe to delete {}", remotes[0].partial_clone().folder.display()))
}
