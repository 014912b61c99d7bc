//! The files that a trial tests: the index, bumped to the trial's pins.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::bounds::{Bounds, PinCommits};
use crate::base::{Error, Kind, Result, disk};
use crate::bump::Planner;
use crate::gate;
use crate::git::{Content, Edit, Mode, Snapshot};
use crate::pins::Purpose;

/// Writes the content of trials.
pub struct TrialContents<'a> {
    planner: &'a Planner<'a>,
    ends: Bounds,
    /// Has what the `after` commands wrote at the ends. A search finds its earlier trials by the
    /// ends' content, which a time stamp would otherwise change every time.
    folder: PathBuf,
    /// Saves running the `after` commands again to repeat a trial.
    last: Option<(PinCommits, Snapshot)>,
}

/// A file as an `after` command left it.
#[derive(Serialize, Deserialize)]
struct WrittenFile {
    path: String,
    /// `None` if the command removed it.
    mode: Option<Mode>,
    hex: String,
}

/// Whether it is a fault of the sources at a trial's commits, and so not of the machine.
pub fn is_fault_of_sources(error: &Error) -> bool {
    matches!(error.kind, Kind::Invalid | Kind::Refused | Kind::Gone)
}

impl<'a> TrialContents<'a> {
    pub fn new(planner: &'a Planner<'a>, ends: Bounds, folder: PathBuf) -> TrialContents<'a> {
        TrialContents { planner, ends, folder, last: None }
    }

    pub fn at(&mut self, pins: &PinCommits) -> Result<Snapshot> {
        if let Some((_, content)) = self.last.as_ref().filter(|(last, _)| last == pins) {
            return Ok(content.clone());
        }
        let content = self.write(pins, Purpose::Trial)?;
        self.last = Some((pins.clone(), content.clone()));
        Ok(content)
    }

    /// The base's pins, written as a trial writes a commit that has no tag.
    pub fn good_end_untagged(&self) -> Result<Snapshot> {
        self.write(&self.ends.good, Purpose::UntaggedTrial)
    }

    /// Lets the next search run the `after` commands at the ends anew.
    pub fn forget(&self) -> Result<()> {
        disk::remove(&self.folder)
    }

    fn write(&self, pins: &PinCommits, purpose: Purpose) -> Result<Snapshot> {
        let mut content = self.planner.content_with(pins, purpose)?;
        let edits = if self.ends.has_end(pins) {
            self.kept_edits(&content, pins)?
        } else {
            self.planner.edits_of_after(&content, pins)?
        };
        for edit in &edits {
            content.apply(edit)?;
        }
        Ok(content)
    }

    fn kept_edits(&self, content: &Snapshot, pins: &PinCommits) -> Result<Vec<Edit>> {
        let key = gate::digest_of(&(Vec::from_iter(content.entries()), pins))?;
        let file = self.folder.join(format!("{key}.json"));
        // A file that can't be read only costs running the commands again.
        let kept: Option<Vec<WrittenFile>> = disk::read_json(&file).ok().flatten();
        if let Some(edits) = kept.and_then(|all| all.iter().map(WrittenFile::edit).collect()) {
            return Ok(edits);
        }
        let edits = self.planner.edits_of_after(content, pins)?;
        if !edits.is_empty() {
            disk::write_json(&file, &Vec::from_iter(edits.iter().map(WrittenFile::of)))?;
        }
        Ok(edits)
    }
}

impl WrittenFile {
    fn of(edit: &Edit) -> WrittenFile {
        let mode = match edit.content {
            Content::File(mode, _) => Some(mode),
            _ => None,
        };
        let hex = hex::encode(edit.content.bytes().unwrap_or_default());
        WrittenFile { path: edit.path.to_string(), mode, hex }
    }

    fn edit(&self) -> Option<Edit> {
        let content = match self.mode {
            Some(mode) => Content::File(mode, hex::decode(&self.hex).ok()?.into()),
            None => Content::Removed,
        };
        Some(Edit { path: self.path.parse().ok()?, content })
    }
}
