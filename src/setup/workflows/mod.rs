//! The workflows that `init --workflows` writes, compared with the files that are there.

mod bumps;
mod release;
mod render;
mod stamp;
mod steps;
mod template;

pub use self::render::GATE_MINUTES;
pub use self::steps::APP_VARIABLE;
use crate::base::text::{with_line_ends_of, without_bom};
use crate::base::{Result, disk};
use crate::config::ForgeKind;
use crate::files::headers;
use crate::git::{Repo, Snapshot, text_diff};
use crate::pins::Pins;

pub const GITHUB_FOLDER: &str = ".github/workflows";
pub const GITEA_FOLDER: &str = ".gitea/workflows";
/// A copy of our own action, which then needs no access to another repository's code.
const ACTION_FOLDER: &str = ".github/actions/onebit-pins";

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

/// Where the forge looks for workflows. Gitea reads GitHub's folder only if its own isn't there, so
/// making that one would hide the repository's other workflows.
pub fn folder(index: &Snapshot, pins: &Pins) -> Result<&'static str> {
    if pins.config.ci.forge != Some(ForgeKind::Gitea) {
        return Ok(GITHUB_FOLDER);
    }
    let prefix = format!("{GITEA_FOLDER}/");
    let is_tracked = index.entries().any(|(path, _)| path.starts_with(&prefix));
    let is_there = is_tracked || !files_in(index.repo(), GITEA_FOLDER)?.is_empty();
    Ok(if is_there { GITEA_FOLDER } else { GITHUB_FOLDER })
}

/// The paths of the files on disk, from the repository's root.
fn files_in(repo: &Repo, folder: &str) -> Result<Vec<String>> {
    let entries = walkdir::WalkDir::new(repo.file(folder)?).max_depth(1).sort_by_file_name();
    let files = entries.into_iter().flatten().filter(|it| it.file_type().is_file());
    Ok(files.map(|it| format!("{folder}/{}", it.file_name().to_string_lossy())).collect())
}

pub fn compare(index: &Snapshot, pins: &Pins) -> Result<Vec<WorkflowFile>> {
    let repo = index.repo();
    let mut files = Vec::new();
    for (path, text) in render::files(pins, folder(index, pins)?) {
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
    let mut unwanted = Vec::new();
    for folder in [GITHUB_FOLDER, GITEA_FOLDER, ACTION_FOLDER] {
        for path in files_in(repo, folder)? {
            // What can't be read is not a file of ours.
            let Ok(Some(old)) = repo.file(&path).and_then(|it| disk::read(&it)) else { continue };
            if stamp::is_unedited(&old) && files.iter().all(|it| it.path != path) {
                unwanted.push(WorkflowFile { path, state: FileState::Outdated, old, new: None });
            }
        }
    }
    // Removals go first: where case is ignored, an old name and a new one can be the same file.
    unwanted.extend(files);
    Ok(unwanted)
}

impl WorkflowFile {
    pub fn is_wanted(&self) -> bool {
        self.new.is_some()
    }

    /// Why a file that a person has edited, and that no update mends, can't do its job on `forge`.
    pub fn defect(&self, forge: ForgeKind) -> Option<&'static str> {
        const RECHECK: &str = "onebit-pins recheck";
        let code = || self.old.lines().filter(|line| !line.trim_start().starts_with('#'));
        let has = |text: &str| code().any(|line| line.contains(text));
        let is_gitea = forge == ForgeKind::Gitea;
        if has("pull_request_target") && !is_gitea {
            Some("GitHub blocks pull_request_target by default")
        } else if has("matrix: ${{") && is_gitea {
            Some("Gitea takes no matrix from another job, so the gate would never run")
        } else if has("github.event.schedule") && is_gitea {
            Some("Gitea doesn't set github.event.schedule, so nothing would be bumped")
        } else if !has(RECHECK) && self.new.as_ref().is_some_and(|new| new.contains(RECHECK)) {
            Some("it doesn't run `recheck`, so a status would stay green when the base moves")
        } else {
            None
        }
    }

    /// Whether it runs a `check` that waits for the gate, where ours leaves that to the gate's status.
    pub fn waits_for_gate(&self) -> bool {
        let runs = |text: &str, word: &str| {
            text.lines().any(|line| !line.trim_start().starts_with('#') && line.contains(word))
        };
        self.new.as_ref().is_some_and(|new| runs(new, "--no-require-gate"))
            && runs(&self.old, "onebit-pins check")
            && !runs(&self.old, "require-gate")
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
