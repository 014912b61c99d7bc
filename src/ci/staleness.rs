//! What a bump's commit, and its base, have each changed since they parted.

use std::collections::BTreeSet;

use crate::base::Result;
use crate::bump::Plan;
use crate::config::FILE_NAME;
use crate::git::{Id, Repo};
use crate::pins::Pins;

/// The one commit of a bump that no person has touched.
#[derive(Clone, Copy)]
pub(super) struct OurCommit {
    pub parent: Id,
    pub tip: Id,
}

impl OurCommit {
    /// Whether merging it into `base` gives the very tree that `plan` makes of `base`. If not, they
    /// conflict, or something that the bump generates is out of date.
    pub fn merges_as(self, repo: &Repo, base: Id, plan: &Plan) -> Result<bool> {
        let Some(landed) = repo.landed_on(base, self.tip)? else { return Ok(false) };
        let mut planned = repo.at(base)?;
        for edit in plan.edits() {
            planned.apply(edit)?;
        }
        Ok(planned.entries().eq(repo.at(landed)?.entries()))
    }
}

/// The paths on each side.
pub(super) struct Divergence {
    pub written: BTreeSet<String>,
    changed: BTreeSet<String>,
}

impl Divergence {
    pub fn of(repo: &Repo, ours: OurCommit, base: Id) -> Result<Divergence> {
        let then = repo.at(ours.parent)?;
        let changed_by = |commit| -> Result<BTreeSet<String>> {
            let now = repo.at(commit)?;
            let paths = then.entries().chain(now.entries()).map(|(path, _)| path);
            let differs = |path: &&str| now.entry(path).ok() != then.entry(path).ok();
            Ok(paths.filter(differs).map(String::from).collect())
        };
        Ok(Divergence { written: changed_by(ours.tip)?, changed: changed_by(base)? })
    }

    /// Whether the base has changed a path that the bump writes.
    pub fn overlaps(&self) -> bool {
        !self.written.is_disjoint(&self.changed)
    }

    /// Whether the bump is gated, and the base has changed a gated pin, a gated file or the policy.
    pub fn are_both_gated(&self, pins: &Pins) -> bool {
        let Some(gate) = &pins.config.gate else { return false };
        let is_gated = |path: &String| {
            let mut gated = pins.pins.iter().filter(|pin| pin.is_gated_by(gate));
            gate.paths.matches(path) || gated.any(|pin| pin.is_kept_in(path))
        };
        self.written.iter().any(is_gated)
            && (self.changed.iter().any(is_gated) || self.changed.contains(FILE_NAME))
    }
}
