//! The sets of pins that a search tests, and the two that enclose the fault.

use indexmap::IndexMap;

use crate::git::Id;

/// A commit for each pin that the change moves.
pub type PinCommits = IndexMap<String, Id>;

/// Two sets of pins with the fault between them.
#[derive(Clone)]
pub struct Bounds {
    pub good: PinCommits,
    pub bad: PinCommits,
}

/// Two commits of one pin with the fault between them.
#[derive(Clone, Copy)]
pub struct CommitRange {
    pub good: Id,
    pub bad: Id,
}

impl Bounds {
    pub fn differing(&self) -> Vec<String> {
        self.good.keys().filter(|&name| self.good[name] != self.bad[name]).cloned().collect()
    }

    pub fn of_pin(&self, name: &str) -> CommitRange {
        CommitRange { good: self.good[name], bad: self.bad[name] }
    }

    pub fn has_end(&self, pins: &PinCommits) -> bool {
        *pins == self.good || *pins == self.bad
    }
}

/// `pins`, with the one of this name at `commit`.
pub fn with_commit(pins: &PinCommits, name: &str, commit: Id) -> PinCommits {
    let mut changed = pins.clone();
    changed.insert(name.to_owned(), commit);
    changed
}

pub fn describe(pins: &PinCommits) -> String {
    let each = pins.iter().map(|(name, commit)| format!("{name} {}", commit.short()));
    each.collect::<Vec<_>>().join(", ")
}
