//! The workflows that `init --workflows` writes, compared with the files that are there.

mod render;
mod stamp;

use self::render::{ACTION_FOLDER, WORKFLOW_FOLDER};
use crate::base::text::{with_line_ends_of, without_bom};
use crate::base::{Result, disk};
use crate::files::headers;
use crate::git::{Repo, Snapshot, text_diff};
use crate::pins::Pins;

/// A file that the policy calls for, or that we wrote when it did.
pub struct WorkflowFile {
    pub path: String,
    pub state: FileState,
    old: String,
    /// `None` when it is no longer called for.
    new: Option<String>,
}

/// How a file on disk compares with what would be written.
#[derive(Clone, Copy, PartialEq)]
pub enum FileState {
    Missing,
    Current,
    /// It differs, and is as we wrote it.
    Outdated,
    /// It differs, and has a person's work in it.
    Edited,
}

pub fn compare(index: &Snapshot, pins: &Pins) -> Result<Vec<WorkflowFile>> {
    let (repo, mut files) = (index.repo(), Vec::<WorkflowFile>::new());
    for (path, text) in render::files(index, pins) {
        let new = stamp::added_to(&headers::ensure(pins.config.headers.as_ref(), &path, &text));
        let old = disk::read(&repo.file(&path)?)?;
        let state = match &old {
            None => FileState::Missing,
            Some(old) if without_bom(old).trim_end().lines().eq(new.lines()) => FileState::Current,
            Some(old) if stamp::is_unedited(old) => FileState::Outdated,
            Some(_) => FileState::Edited,
        };
        files.push(WorkflowFile { path, state, old: old.unwrap_or_default(), new: Some(new) });
    }
    for folder in [WORKFLOW_FOLDER, ACTION_FOLDER] {
        let entries = walkdir::WalkDir::new(repo.file(folder)?).max_depth(1).sort_by_file_name();
        for entry in entries.into_iter().flatten().filter(|it| it.file_type().is_file()) {
            let path = format!("{folder}/{}", entry.file_name().to_string_lossy());
            let old = disk::read(entry.path()).ok().flatten().filter(|it| stamp::is_unedited(it));
            if let Some(old) = old.filter(|_| files.iter().all(|it| it.path != path)) {
                files.push(WorkflowFile { path, state: FileState::Outdated, old, new: None });
            }
        }
    }
    Ok(files)
}

impl WorkflowFile {
    pub fn is_wanted(&self) -> bool {
        self.new.is_some()
    }

    /// Whether it starts on an event that GitHub blocks in public repositories by default.
    pub fn is_blocked(&self) -> bool {
        self.old.lines().any(|line| line.trim_start().starts_with("pull_request_target"))
    }

    pub fn write(&self, repo: &Repo) -> Result<()> {
        let file = repo.file(&self.path)?;
        match &self.new {
            Some(new) => disk::write(&file, with_line_ends_of(&self.old, new)),
            None => disk::remove(&file),
        }
    }

    pub fn difference(&self) -> Result<String> {
        text_diff(
            &self.path,
            &self.old.replace("\r\n", "\n"),
            self.new.as_deref().unwrap_or_default(),
        )
    }
}
