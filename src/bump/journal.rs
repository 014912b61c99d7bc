//! The record that lets the next run finish a bump that was killed.
//!
//! A commit lands in one step, but the index and the files follow in several.
//! Left half done, they would look like a staged rollback.

use std::io::Write;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::base::{Error, Result, disk, progress};
use crate::git::{Entry, Mode, Repo};

/// The paths that a bump is about to change.
#[derive(Serialize, Deserialize)]
pub struct Journal {
    /// Whether the entries are in a commit, or only to be staged.
    pub is_committed: bool,
    pub steps: Vec<PathUpdate>,
}

/// One path, before and after.
#[derive(Serialize, Deserialize)]
pub struct PathUpdate {
    pub path: String,
    pub old: Option<Entry>,
    /// `None` for a file that is deleted.
    pub new: Option<Entry>,
}

impl Journal {
    pub fn path(repo: &Repo) -> PathBuf {
        repo.git_dir().join("onebit-pins/journal.json")
    }

    /// Finishes or forgets what an earlier run left.
    pub fn recover(repo: &Repo) -> Result<()> {
        let Some(journal) = disk::read_json::<Journal>(&Journal::path(repo))? else {
            return Ok(());
        };
        let head = repo.at(repo.head()?)?;
        let at_head = |side: fn(&PathUpdate) -> Option<Entry>| {
            journal.steps.iter().all(|step| head.entry(&step.path).ok() == Some(side(step)))
        };
        if at_head(if journal.is_committed { |step| step.new } else { |step| step.old }) {
            progress::note("finishing a bump that was interrupted");
            repo.ensure_idle()?;
            journal.stage(repo)?;
            journal.put_in_place(repo)?;
        }
        Journal::close(repo)
    }

    /// Writes each new file under no name, so that a full disk or a read-only folder shows before
    /// the commit, and a kill leaves nothing in the work tree.
    pub fn try_writes(&self, repo: &Repo) -> Result<()> {
        for step in self.files() {
            let file = repo.file(&step.path)?;
            let bytes =
                step.new.map_or(Ok(Vec::new()), |new| repo.checkout_bytes(&step.path, new.id))?;
            let folder = file.ancestors().skip(1).find(|it| it.exists()).unwrap_or(repo.root());
            let written = tempfile::tempfile_in(folder).and_then(|mut it| it.write_all(&bytes));
            written.map_err(|cause| Error::io("write", &file, cause))?;
        }
        Ok(())
    }

    /// Whatever the user has staged since stays.
    pub fn stage(&self, repo: &Repo) -> Result<()> {
        let index =
            repo.index_of(&self.steps.iter().map(|step| &*step.path).collect::<Vec<_>>())?;
        let pending =
            self.steps.iter().filter(|step| index.entry(&step.path).ok() == Some(step.old));
        repo.stage(&pending.map(|step| (step.path.clone(), step.new)).collect::<Vec<_>>())
    }

    pub fn put_in_place(&self, repo: &Repo) -> Result<()> {
        for step in self.files() {
            let path = &step.path;
            let file = repo.file(&step.path)?;
            let is_old = repo.working_file_is(path, step.old.map(|old| old.id))?;
            match step.new {
                Some(new) => {
                    if is_old {
                        disk::write(&file, repo.checkout_bytes(path, new.id)?)?;
                    }
                    // After a kill, the content may be in place without its mode.
                    let has_new_mode = step.old.map_or(Mode::File, |old| old.mode) != new.mode;
                    if has_new_mode && repo.working_file_is(path, Some(new.id))? {
                        match new.mode {
                            Mode::Executable => disk::set_executable(&file)?,
                            _ => disk::clear_executable(&file)?,
                        }
                    }
                    repo.refresh(path);
                }
                None if is_old => {
                    disk::remove(&file)?;
                    // Remove the folders that this leaves empty, as git does.
                    let mut folders = file.ancestors().skip(1).take_while(|it| *it != repo.root());
                    let _ = folders.try_for_each(std::fs::remove_dir);
                }
                None => {}
            }
        }
        Ok(())
    }

    fn files(&self) -> impl Iterator<Item = &PathUpdate> {
        self.steps.iter().filter(|step| step.new.is_none_or(|new| new.mode.is_file()))
    }

    pub fn close(repo: &Repo) -> Result<()> {
        disk::remove(&Journal::path(repo))
    }
}

/// Whether a bump was killed, so that the index may lag its commit.
pub fn is_interrupted(repo: &Repo) -> bool {
    Journal::path(repo).exists()
}
