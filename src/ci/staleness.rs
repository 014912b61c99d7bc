//! Whether the base has changed under a bump's commit, so that only a new commit can land.

use std::collections::BTreeSet;

use crate::base::Result;
use crate::config::FILE_NAME;
use crate::git::{Id, Repo};
use crate::pins::Pins;

/// What a bump's commit, and its base, have each changed since they parted.
pub(super) struct Divergence {
    written: BTreeSet<String>,
    changed: BTreeSet<String>,
}

impl Divergence {
    pub fn of(repo: &Repo, [parent, tip]: [Id; 2], base: Id) -> Result<Divergence> {
        let then = repo.at(parent)?;
        let changed_by = |commit| -> Result<BTreeSet<String>> {
            let now = repo.at(commit)?;
            let paths = then.entries().chain(now.entries()).map(|(path, _)| path);
            let differs = |path: &&str| now.entry(path).ok() != then.entry(path).ok();
            Ok(paths.filter(differs).map(String::from).collect())
        };
        Ok(Divergence { written: changed_by(tip)?, changed: changed_by(base)? })
    }

    /// Whether the base has changed a path that the bump writes.
    pub fn overlaps(&self) -> bool {
        !self.written.is_disjoint(&self.changed)
    }

    pub fn writes(&self, path: &str) -> bool {
        self.written.contains(path)
    }

    pub fn base_changed(&self, path: &str) -> bool {
        self.changed.contains(path)
    }

    /// Also when both have changed what the gate tests, since no receipt of the bump then counts.
    pub fn needs_rebuild(&self, pins: &Pins) -> bool {
        let is_gated = |path: &String| {
            pins.config.gate.as_ref().is_some_and(|gate| {
                let mut gated = pins.pins.iter().filter(|pin| gate.pins.contains(&pin.name));
                gate.paths.matches(path) || gated.any(|pin| **pin.location.path() == **path)
            })
        };
        self.overlaps()
            || self.written.iter().any(is_gated)
                && (self.changed.iter().any(is_gated) || self.base_changed(FILE_NAME))
    }
}
