//! Closes the bumps that can't land, or needn't. One that a person has committed to stays open.

use super::body::{BISECTED, Memory, SUPERSEDED};
use super::proposer::{Proposer, our_commit};
use super::staleness::{Divergence, OurCommit};
use super::tags::Fate;
use super::{GATE_LABEL, ROLLBACK_LABEL};
use crate::base::{Kind, Result, escape, progress};
use crate::bump::Proposal;
use crate::check::gate::Need;
use crate::check::{Change, PolicySource, Range};
use crate::forge::Pull;
use crate::git::Update;
use crate::pins::{Pin, Unit};

struct OpenBump {
    pull: Pull,
    /// `None` if it has a person's commit.
    ours: Option<OurCommit>,
}

impl Proposer<'_> {
    fn open_bumps(&self, name: &str) -> Result<Vec<OpenBump>> {
        let inspect = |pull: Pull| {
            let ours = match self.origin.branch(&pull.head_branch)? {
                Some(tip) => our_commit(&self.project.repo, tip, self.base, Some(&pull))?,
                None => None,
            };
            Ok(OpenBump { pull, ours })
        };
        self.open_pulls_of(name)?.into_iter().map(inspect).collect()
    }

    fn is_overtaken(&self, ours: OurCommit) -> Result<bool> {
        Ok(Divergence::of(&self.project.repo, ours, self.base)?.overlaps())
    }

    /// The pull request that records a bad commit of this unit. A newer bump would bring that back.
    /// This also finishes what `gate propose` may have left undone.
    pub fn open_bisection(&self, unit: Unit<'_>) -> Result<Option<u64>> {
        for OpenBump { pull, ours } in self.open_bumps(unit.name())? {
            if !pull.body.contains(BISECTED)
                || ours.map_or(Ok(false), |ours| self.is_overtaken(ours))?
            {
                continue;
            }
            if let Some(ours) = ours {
                let range = Range::between(self.base, ours.tip);
                if Need::of(&Change::read(self.project, &range, PolicySource::Base)?).needed {
                    self.forge.add_labels(&pull, &[GATE_LABEL])?;
                }
            }
            for older in self.open_bumps(unit.name())? {
                if let Some(ours) = older.ours.filter(|_| older.pull.number < pull.number) {
                    self.close(&older.pull, ours, &format!("Superseded by #{}.", pull.number))?;
                }
            }
            return Ok(Some(pull.number));
        }
        Ok(None)
    }

    /// Closes the unit's other bumps, and lists them in `newer`.
    pub(super) fn supersede(&self, name: &str, newer: &mut Proposal) -> Result<()> {
        for OpenBump { pull, ours } in self.open_bumps(name)? {
            match ours {
                _ if pull.number == newer.number => {}
                None => newer.kept.push(pull.number),
                Some(ours) => {
                    self.close(&pull, ours, &format!("Superseded by #{}.", newer.number))?;
                    newer.superseded.push(pull.number);
                }
            }
        }
        Ok(())
    }

    /// For a unit that is at its target: closes the bumps that the base has gone past.
    pub fn close_overtaken(&self, name: &str) -> Result<Vec<u64>> {
        let mut closed = Vec::new();
        for OpenBump { pull, ours } in self.open_bumps(name)? {
            if let Some(ours) = ours
                && self.is_overtaken(ours)?
                && !pull.has_label(ROLLBACK_LABEL)
            {
                self.close(&pull, ours, "The base branch has reached the target in another way.")?;
                closed.push(pull.number);
            }
        }
        Ok(closed)
    }

    /// Closes the bumps that a hold, a known-bad commit or a deleted tag has ruled out.
    /// Returns a note for each.
    pub fn close_ruled_out(&self, unit: Unit<'_>) -> Result<Vec<String>> {
        let mut notes = Vec::new();
        for OpenBump { pull, ours } in self.open_bumps(unit.name())? {
            if let Some(ours) = ours
                && let Some(why) = self.ruled_out_by(unit, &pull, ours)?
            {
                self.close(&pull, ours, &format!("This can't land: {}.", escape::markdown(&why)))?;
                notes.push(format!("closed #{}: {why}", pull.number));
            }
        }
        Ok(notes)
    }

    fn ruled_out_by(&self, unit: Unit<'_>, pull: &Pull, ours: OurCommit) -> Result<Option<String>> {
        for tag in Memory::in_body(&pull.body).tags {
            if tag.fetch_fate(self.project.cache()?, self.pins)? == Fate::Gone {
                return Ok(tag.describe(&Fate::Gone));
            }
        }
        for pin in self.pins.members(unit)? {
            if let Some(why) = self.ruled_out_for(pin, ours)? {
                return Ok(Some(why));
            }
        }
        Ok(None)
    }

    fn ruled_out_for(&self, pin: &Pin, ours: OurCommit) -> Result<Option<String>> {
        let repo = &self.project.repo;
        let cache = self.project.cache()?;
        let after = repo.at(ours.tip)?;
        let before = repo.at(ours.parent)?;
        if pin.location.revision_in(&after).ok() == pin.location.revision_in(&before).ok() {
            return Ok(None);
        }
        let to = match pin.require_pinned(cache, &after) {
            Err(error) if error.kind == Kind::Gone => {
                return Ok(Some(format!("upstream has deleted the tag of {}", pin.name)));
            }
            found => found?,
        };
        if let Some(hold) = pin.hold.as_ref().filter(|hold| hold.commit != to) {
            let held = hold.commit.short();
            return Ok(Some(format!("{} is held at {held}: {}", pin.name, hold.why)));
        }
        if pin.rules.known_bad.is_empty() {
            return Ok(None);
        }
        let from = pin.require_pinned(cache, &repo.at(self.base)?)?;
        let bad = pin.fetch_known_bad_in(cache, from, to)?;
        Ok(bad.map(|bad| format!("{} {} {}", pin.name, to.short(), bad.describe())))
    }

    fn close(&self, pull: &Pull, ours: OurCommit, why: &str) -> Result<()> {
        self.forge.upsert_comment(pull.number, SUPERSEDED, &|_| why.to_owned())?;
        self.forge.close_pull(pull.number, &format!("{SUPERSEDED}\n{why}\n\n{}", pull.body))?;
        let branch = &pull.head_branch;
        let deletion =
            Update { name: format!("refs/heads/{branch}"), expected: Some(ours.tip), new: None };
        if let Err(error) = self.origin.push(&deletion) {
            progress::warn(&format!("{branch} stays: {error}"));
        }
        Ok(())
    }
}
