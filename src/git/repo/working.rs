//! The tracked content as it is on disk, staged or not.

use std::os::unix::ffi::OsStrExt;

use crate::base::{Error, Result};
use crate::git::output::{path_records, real_path, records};
use crate::git::{Entry, Id, Mode, Repo, Snapshot};

/// Whether a listing has the files that git ignores.
#[derive(Clone, Copy, PartialEq)]
pub enum Ignored {
    Included,
    LeftOut,
}

impl Repo {
    /// The index with every unstaged edit of a file laid over it. Gitlinks stay as staged.
    pub fn working(&self) -> Result<Snapshot> {
        let mut snapshot = self.index()?;
        snapshot.ensure_merged()?;
        let git = self.git("diff-files").args(["--raw", "-z", "--ignore-submodules=all"]);
        let listing = git.bytes()?;
        let fields: Vec<_> = path_records(&listing).collect();
        let mut edited: Vec<(String, Option<Mode>)> = Vec::new();
        for [raw, path] in fields.as_chunks().0 {
            let bits = raw.split(' ').nth(1).and_then(|mode| u32::from_str_radix(mode, 8).ok());
            edited.push((path.to_string(), bits.filter(|&bits| bits != 0).map(Mode::from_bits)));
        }
        // Git doesn't look at a file that is marked assume-unchanged or skip-worktree.
        let marks = self.git("ls-files").args(["-v", "-z"]).bytes()?;
        for record in path_records(&marks) {
            let Some((_, path)) = record.split_once(' ').filter(|(mark, _)| *mark != "H") else {
                continue;
            };
            let entry =
                snapshot.entry(path)?.filter(|_| self.root().join(real_path(path)).is_file());
            edited.extend(entry.map(|entry| (path.to_owned(), Some(entry.mode))));
        }
        for (path, mode) in edited {
            if snapshot.gitlink(&path)?.is_none() {
                snapshot
                    .put(&path, mode.map(|mode| self.store_working_file(&path, mode)).transpose()?);
            }
        }
        Ok(snapshot)
    }

    fn store_working_file(&self, path: &str, mode: Mode) -> Result<Entry> {
        let path = real_path(path);
        let file = self.root().join(&path);
        let id = match mode {
            Mode::Symlink => {
                let target = file.read_link().map_err(|cause| Error::io("read", &file, cause))?;
                self.store_blob(target.as_os_str().as_bytes())?
            }
            _ => Id::from_git(&self.git("hash-object").args(["-w", "--"]).arg(path).text()?)?,
        };
        Ok(Entry { mode, id })
    }

    /// Whether a sparse checkout leaves this tracked path out.
    pub fn is_sparse(&self, path: &str) -> Result<bool> {
        Ok(self.git("ls-files").args(["-t", "--", path]).text()?.starts_with('S'))
    }

    pub fn tracked_files(&self) -> Result<Vec<String>> {
        let git = self.git("ls-files").args(["-z", "--cached"]);
        Ok(records(&git.bytes()?).map(String::from).collect())
    }

    /// Files that aren't tracked, ignored or not. A folder of nothing else is listed as one.
    pub fn untracked(&self) -> Result<Vec<String>> {
        let git = self.git("ls-files").args(["-z", "--others", "--directory"]);
        Ok(records(&git.bytes()?).map(String::from).collect())
    }

    /// Each untracked file by itself.
    pub fn untracked_files(&self, ignored: Ignored) -> Result<Vec<String>> {
        let git = self.git("ls-files").args(["-z", "--others"]);
        let git = git.args((ignored == Ignored::LeftOut).then_some("--exclude-standard"));
        Ok(records(&git.bytes()?).map(String::from).collect())
    }
}
