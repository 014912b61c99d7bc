//! The files that the offline checks read, as they are on disk and as a commit would hold them.

use crate::base::text::shell_word;
use crate::base::{Error, Result, disk, progress};
use crate::git::{Content, Edit, Id, Mode, Snapshot};

/// Which copy of a file to read: the work tree's or the index's.
#[derive(Clone, Copy)]
pub enum FileCopy {
    Working,
    Staged,
}

impl FileCopy {
    pub fn read(self, index: &Snapshot, path: &str) -> Result<Option<String>> {
        match self {
            FileCopy::Staged if !is_symlink(index, path) => index.read(path),
            _ => index.read_working(path),
        }
    }
}

/// Runs `check` on `paths`: as staged in a commit hook, and otherwise as they are on disk.
/// Either way, it says when only a `git add` is missing.
pub fn check_for_commit<T>(
    index: &Snapshot,
    paths: &[&str],
    check: impl Fn(FileCopy) -> Result<T>,
    passes: impl Fn(&T) -> bool,
) -> Result<T> {
    let working = check(FileCopy::Working);
    let unstaged: Vec<&str> = paths.iter().copied().filter(|it| !is_staged(index, it)).collect();
    if unstaged.is_empty() {
        return working;
    }
    // Git sets it for the hooks of `commit` and `merge`.
    let is_hook = std::env::var_os("GIT_INDEX_FILE").is_some();
    let staged = check(FileCopy::Staged);
    if working.as_ref().is_ok_and(&passes) && !staged.as_ref().is_ok_and(&passes) {
        let fault = format!("{} passes on disk, but not as staged", unstaged.join(" with "));
        let words: Vec<String> = unstaged.into_iter().map(shell_word).collect();
        let fix = format!("run `git add {}` before you commit", words.join(" "));
        if is_hook {
            return Err(Error::refused(fault).hint(fix));
        }
        progress::warn(&format!("{fault}; {fix}"));
    }
    if is_hook { staged } else { working }
}

/// A copy of `index` that needs no git process to read `path`, if the work tree has the same bytes.
pub fn preloaded(index: &Snapshot, path: &str) -> Option<Snapshot> {
    let staged = index.entry(path).ok()?.filter(|entry| entry.mode.is_file())?;
    let file = index.repo().file(path).ok().filter(|file| file.is_file())?;
    let text = disk::read(&file).ok()??;
    let mut copy = index.clone();
    copy.apply(&Edit { path: path.parse().ok()?, content: Content::Text(text) }).ok()?;
    (copy.entry(path).ok()? == Some(staged)).then_some(copy)
}

/// Compares ids, which takes no git process.
fn is_staged(index: &Snapshot, path: &str) -> bool {
    let compare = || -> Result<bool> {
        let working = index.read_working(path)?.map(|text| Id::of_blob(text.as_bytes()));
        Ok(working.transpose()? == index.entry(path)?.map(|entry| entry.id))
    };
    is_symlink(index, path) || compare().unwrap_or(false)
}

/// Git stages only the link, so the content is read through it.
fn is_symlink(index: &Snapshot, path: &str) -> bool {
    index.entry(path).is_ok_and(|entry| entry.is_some_and(|it| it.mode == Mode::Symlink))
}
