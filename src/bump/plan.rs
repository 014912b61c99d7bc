//! A bump as plain data. `--dry-run`, the commit message and `--json` all print this one thing.

use std::ops::Deref;

use indexmap::IndexMap;

use super::fork::PreparedSync;
use crate::base::{Error, Result, Text};
use crate::git::{Cache, Edit};
use crate::impact::Impacts;
use crate::pins::{Move, Skipped, TestedPair};
use crate::registry::Diff;

/// What a bump would do. It never changes once it is made; a [`super::Bump`] says what became of it.
#[derive(Clone)]
pub struct Plan {
    draft: Draft,
    decision: Decision,
}

/// What planning has found out so far. It is shown even if planning then fails.
#[derive(Clone, Default)]
pub struct Draft {
    pub name: String,
    pub moves: Vec<Move>,
    /// Whether a pin changes its URL or its branch.
    pub is_repoint: bool,
    /// Forks that take upstream first.
    pub syncs: Vec<PreparedSync>,
    pub is_mirror_held: bool,
    pub pair: Option<TestedPair>,
    pub tag: Option<Text>,
    /// By pin: the tag that was chosen, or what `--to` has called the commit.
    pub named: IndexMap<String, String>,
    pub skipped: Vec<Skipped>,
    pub registry: Option<Diff>,
    pub impact: Impacts,
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
}

/// How planning ended. Only a plan that can be applied has edits.
#[derive(Clone)]
pub enum Decision {
    Edit(Vec<Edit>),
    UpToDate,
    /// The pin is past what it follows.
    Ahead,
    Held,
    /// The move would change none of the paths in `watch`.
    Unwatched,
    /// A private pin that this run has no access to.
    NotChecked,
    Failed(Error),
}

impl Draft {
    pub fn named(name: &str) -> Draft {
        Draft { name: name.to_owned(), ..Draft::default() }
    }

    pub fn decide(self, decision: Result<Decision>) -> Plan {
        Plan { draft: self, decision: decision.unwrap_or_else(Decision::Failed) }
    }

    pub fn is_rollback(&self) -> bool {
        self.moves.iter().any(|step| !step.is_forward())
    }

    /// `cache` as it will be once the forks have been pushed.
    pub(super) fn cache_after_syncs(&self, cache: &Cache) -> Cache {
        self.syncs.iter().fold(cache.clone(), |cache, sync| cache.with_unpushed(sync.fork()))
    }

    /// What named the target, then `notes`, then what was passed over.
    pub fn remarks(&self, notes: Vec<String>) -> Vec<String> {
        let pair = (self.pair.iter()).map(|pair| {
            format!("the pair repository names these commits at {}", pair.commit.short())
        });
        let tag = self.tag.iter().map(|tag| format!("the tag is {tag}"));
        pair.chain(tag).chain(notes).chain(Skipped::describe_all(&self.skipped)).collect()
    }
}

impl Plan {
    pub fn decision(&self) -> &Decision {
        &self.decision
    }

    pub fn edits(&self) -> &[Edit] {
        if let Decision::Edit(edits) = &self.decision { edits } else { &[] }
    }

    pub fn has_edits(&self) -> bool {
        matches!(self.decision, Decision::Edit(_))
    }

    /// The notes of the plan as it stands, those of its syncs first.
    pub fn all_notes(&self) -> Vec<String> {
        let syncs = self.syncs.iter().flat_map(|prepared| prepared.sync.describe());
        syncs.chain(self.notes.clone()).collect()
    }
}

impl Deref for Plan {
    type Target = Draft;

    fn deref(&self) -> &Draft {
        &self.draft
    }
}
