//! A bump as plain data. `--dry-run`, the commit message and `--json` all print this one thing.

use serde::Serialize;

use crate::base::{Error, Exit, Result, Text};
use crate::git::{Edit, Id, Snapshot};
use crate::pins::{Move, Skipped, TestedPair};
use crate::registry::Diff;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    #[default]
    UpToDate,
    /// The pin is past what it follows.
    Ahead,
    Held,
    /// A private pin that this run has no access to.
    NotChecked,
    /// Worked out, and not applied.
    Planned,
    Staged,
    Committed,
    /// In an open pull request.
    Proposed,
    /// A person closed its pull request.
    Declined,
    Refused,
    CannotTell,
}

#[derive(Clone, Default, Serialize)]
pub struct Plan {
    pub name: String,
    pub outcome: Outcome,
    /// The commit that was made.
    pub commit: Option<Id>,
    pub pull_request: Option<super::pull_request::Proposal>,
    pub moves: Vec<Move>,
    /// Whether a pin changes its URL or its branch.
    pub rehomed: bool,
    /// Forks that take upstream first.
    pub syncs: Vec<super::fork::Sync>,
    pub pair: Option<TestedPair>,
    pub tag: Option<Text>,
    pub skipped: Vec<Skipped>,
    pub registry: Option<Diff>,
    /// Every path that the bump writes.
    pub files: Vec<String>,
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
    pub error: Option<Error>,
    #[serde(skip)]
    pub edits: Vec<Edit>,
    /// Those of `notes` that describe `syncs`.
    #[serde(skip)]
    pub sync_notes: Vec<String>,
}

impl Plan {
    pub fn named(name: &str) -> Plan {
        Plan { name: name.to_owned(), ..Plan::default() }
    }

    pub fn fail(&mut self, error: Error) {
        self.outcome =
            if error.exit() == Exit::Finding { Outcome::Refused } else { Outcome::CannotTell };
        self.error = Some(error);
        self.files.clear();
        self.edits.clear();
        // The other notes tell of what was only planned.
        self.syncs.retain(|sync| sync.pushed);
        self.notes.retain(|note| !self.sync_notes.contains(note));
        self.notes.extend(self.syncs.iter().flat_map(|sync| sync.describe()));
    }

    pub fn exit(&self) -> Exit {
        self.error.as_ref().map(Error::exit).unwrap_or_default()
    }

    /// Without the words of a private tree: its ids, counts and outcome remain.
    pub fn withheld(mut self, is_public_name: impl Fn(&str) -> bool) -> Plan {
        let names = self
            .moves
            .iter_mut()
            .map(|step| &mut step.pin)
            .chain(self.syncs.iter_mut().map(|sync| &mut sync.pin));
        for name in names.chain([&mut self.name]).filter(|name| !is_public_name(name)) {
            *name = crate::base::Visibility::Private.text("").to_string();
        }
        self.pair.iter_mut().for_each(|pair| pair.pins.retain(|name, _| is_public_name(name)));
        let warned = !self.warnings.is_empty();
        self.error = self.error.map(Error::withheld);
        self.warnings = warned
            .then(|| "the bump has warnings, which are private".to_owned())
            .into_iter()
            .collect();
        self.notes = self.syncs.iter().flat_map(|sync| sync.describe()).collect();
        (self.skipped, self.files, self.registry) = Default::default();
        self
    }

    pub fn is_rollback(&self) -> bool {
        self.moves.iter().any(|step| !step.is_forward())
    }

    pub fn add_edit(&mut self, after: &mut Snapshot, edit: Edit) -> Result<()> {
        if after.entry(&edit.path)? != Some(after.entry_after(&edit)?) {
            after.apply(&edit)?;
            self.edits.retain(|earlier| earlier.path != edit.path);
            self.edits.push(edit);
            self.files = self.edits.iter().map(|edit| edit.path.to_string()).collect();
        }
        Ok(())
    }
}
