//! Finds the user's files that a move would overwrite.
//!
//! Git refuses most such moves itself, but it deletes a nested repository that is in a file's way.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::Checkout;
use crate::base::text::shell_word;
use crate::base::{Error, Result};
use crate::git::{Entry, Id, Mode};

const EMPTY_TREE: &str = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";

/// One path that differs between two commits. It may not be UTF-8.
pub(super) struct PathChange {
    pub path: PathBuf,
    pub old: Option<Entry>,
    pub new: Option<Entry>,
}

/// One path of the checkout's index.
pub(super) struct IndexEntry {
    pub entry: Option<Entry>,
    /// Marked skip-worktree or assume-unchanged, so that `git status` doesn't look at it.
    pub is_hidden: bool,
}

/// The entry of a file or a symbolic link. A gitlink has nothing on disk that a move writes.
pub(super) fn blob_of(entry: Option<Entry>) -> Option<Id> {
    entry.filter(|entry| entry.mode != Mode::Gitlink).map(|entry| entry.id)
}

impl Checkout {
    /// `from` is `None` for a checkout that has no files yet.
    pub(super) fn changes(&self, from: Option<Id>, to: Id) -> Result<Vec<PathChange>> {
        let git =
            self.git("diff-tree").args(["-r", "-z", "--no-renames", "--ignore-submodules=none"]);
        let listing =
            self.read(git.args([from.map_or(EMPTY_TREE.into(), String::from), to.into()]))?;
        let fields: Vec<&[u8]> = listing.split(|&byte| byte == 0).collect();
        let change = |[raw, path]: &[&[u8]; 2]| {
            let raw = String::from_utf8_lossy(raw);
            let mut words = raw.trim_start_matches(':').split(' ');
            let [old_mode, new_mode, old, new] = [(); 4].map(|()| words.next().unwrap_or_default());
            let old = Entry::parse(old_mode, old)?;
            let new = Entry::parse(new_mode, new)?;
            Ok(PathChange { path: OsStr::from_bytes(path).into(), old, new })
        };
        fields.as_chunks().0.iter().map(change).collect()
    }

    pub(super) fn staged(&self) -> Result<HashMap<PathBuf, IndexEntry>> {
        let listing = self.read(self.git("ls-files").args(["--stage", "-v", "-z"]))?;
        let mut staged = HashMap::new();
        for record in listing.split(|&byte| byte == 0) {
            let Some(tab) = record.iter().position(|&byte| byte == b'\t') else { continue };
            let head = String::from_utf8_lossy(&record[..tab]);
            let mut words = head.split(' ');
            let [mark, mode, id] = [(); 3].map(|()| words.next().unwrap_or_default());
            let found = IndexEntry { entry: Entry::parse(mode, id)?, is_hidden: mark != "H" };
            staged.insert(OsStr::from_bytes(&record[tab + 1..]).into(), found);
        }
        Ok(staged)
    }

    /// What is at `path`, unless a symbolic link or a file stands where one of its folders should.
    pub(super) fn file_type(&self, path: &Path) -> Option<std::fs::FileType> {
        let type_of =
            |path: &Path| Some(self.folder.join(path).symlink_metadata().ok()?.file_type());
        let mut folders = path.ancestors().skip(1).filter(|folder| *folder != Path::new(""));
        type_of(path)
            .filter(|_| folders.all(|folder| type_of(folder).is_some_and(|it| it.is_dir())))
    }

    /// The blob that `git add` would make of each path that is a file or a symbolic link.
    pub(super) fn blobs_on_disk<'p>(
        &self,
        paths: impl Iterator<Item = &'p Path>,
    ) -> Result<HashMap<&'p Path, Id>> {
        let mut blobs = HashMap::new();
        let mut files = Vec::new();
        for path in paths {
            match self.file_type(path) {
                Some(found) if found.is_file() => files.push(path),
                Some(found) if found.is_symlink() => {
                    let link = self.folder.join(path);
                    let target = link.read_link().map_err(|it| Error::io("read", &link, it))?;
                    blobs.insert(path, Id::of_blob(target.as_os_str().as_bytes())?);
                }
                _ => {}
            }
        }
        for batch in files.chunks(256) {
            let ids = self.read(self.git("hash-object").arg("--").args(batch))?;
            for (&path, id) in batch.iter().zip(String::from_utf8_lossy(&ids).lines()) {
                blobs.insert(path, Id::from_git(id)?);
            }
        }
        Ok(blobs)
    }

    /// A hidden file that isn't there is no edit, since a sparse checkout leaves those out.
    pub(super) fn has_hidden_edit(&self) -> Result<bool> {
        let staged = self.staged()?;
        let hidden = staged.iter().filter(|(_, it)| it.is_hidden).map(|(path, _)| &**path);
        let on_disk = self.blobs_on_disk(hidden)?;
        Ok(on_disk.into_iter().any(|(path, blob)| blob_of(staged[path].entry) != Some(blob)))
    }

    /// Refuses if a path with an edit, staged or not, is one of `changes`, or is above or below one.
    pub(super) fn ensure_no_edit_meets(&self, changes: &[PathChange]) -> Result<()> {
        let status = self.git("status").args(["--porcelain", "-z", "-uno", "--no-renames"]);
        let listing = self.read(status.arg("--ignore-submodules=all"))?;
        let records = listing.split(|&byte| byte == 0).filter_map(|record| record.get(3..));
        let changed: HashSet<&Path> = changes.iter().map(|change| &*change.path).collect();
        let above: HashSet<&Path> = changed.iter().flat_map(|path| path.ancestors()).collect();
        let meets =
            |path: &&Path| above.contains(path) || path.ancestors().any(|it| changed.contains(it));
        let Some(path) = records.map(|path| Path::new(OsStr::from_bytes(path))).find(meets) else {
            return Ok(());
        };
        Err(Error::refused(format!(
            "the checkout in {} has edits that the move conflicts with",
            self.name
        ))
        .detail(self.visibility.text(path.display().to_string()))
        .hint(format!("commit them, or run `git -C {} stash`", shell_word(&self.name))))
    }

    /// Refuses if making `changes` would overwrite or delete anything that no commit has.
    pub(super) fn ensure_nothing_is_lost(&self, changes: &[PathChange]) -> Result<()> {
        let refuse = |what: &str, path: &Path, hint: &str| {
            Err(Error::refused(format!("the checkout in {} has {what} in the way", self.name))
                .detail(self.visibility.text(path.display().to_string()))
                .hint(hint))
        };
        let tracked: HashSet<&Path> =
            changes.iter().filter(|it| blob_of(it.old).is_some()).map(|it| &*it.path).collect();
        for change in changes.iter().filter(|change| change.new.is_some()) {
            match self.in_the_way_of(change, &tracked) {
                Some(path) if self.folder.join(&path).join(".git").exists() => {
                    let hint = "move that folder away, or use `git submodule deinit` on it";
                    return refuse("a nested repository", &path, hint);
                }
                Some(path) => return refuse("an untracked file", &path, "move that file away"),
                None => {}
            }
        }
        let staged = self.staged()?;
        let is_hidden = |path: &&Path| staged.get(*path).is_some_and(|it| it.is_hidden);
        let on_disk = self.blobs_on_disk(tracked.iter().copied().filter(is_hidden))?;
        let is_edited = |change: &&PathChange| {
            on_disk.get(&*change.path).is_some_and(|&blob| Some(blob) != blob_of(change.old))
        };
        let hint = "undo that edit, which skip-worktree or assume-unchanged hides from git";
        changes.iter().find(is_edited).map_or(Ok(()), |it| refuse("a hidden edit", &it.path, hint))
    }

    /// Something untracked at the new path, in a folder at that path, or in place of a folder above it.
    fn in_the_way_of(&self, change: &PathChange, tracked: &HashSet<&Path>) -> Option<PathBuf> {
        let is_repository = |path: &Path| self.folder.join(path).join(".git").exists();
        let is_gitlink = blob_of(change.new).is_none();
        for path in change.path.ancestors().filter(|path| *path != Path::new("")) {
            let is_itself = path == change.path;
            match self.file_type(path) {
                Some(found) if !found.is_dir() && !tracked.contains(path) => {
                    return Some(path.into());
                }
                Some(found) if !found.is_dir() || is_itself && is_gitlink => {}
                Some(_) if is_repository(path) => return Some(path.into()),
                Some(_) if is_itself => {
                    let inside =
                        walkdir::WalkDir::new(self.folder.join(path)).into_iter().flatten();
                    let untracked = inside.filter_map(|entry| {
                        let path = entry.path().strip_prefix(&self.folder).ok()?;
                        let is_work = match entry.file_type().is_dir() {
                            true => is_repository(path),
                            false => !tracked.contains(path),
                        };
                        is_work.then(|| path.to_owned())
                    });
                    if let Some(path) = { untracked }.next() {
                        return Some(path);
                    }
                }
                _ => {}
            }
        }
        None
    }
}
