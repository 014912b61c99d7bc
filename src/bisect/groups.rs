//! Keeps the blame off mixtures: members of a group or a pair at commits that don't fit together.
//!
//! A mixture that passes is as good as any trial. One that fails may do so in the very way that the
//! bump does, so its failure counts only if it also shows beside the other members' new commits.

use super::bounds::{Bounds, PinCommits};
use super::narrow::{Blame, Searcher};
use super::search::TrialMark;
use crate::base::Result;
use crate::pins::{Pin, Unit};

impl<'a> Searcher<'a, '_> {
    /// Narrows `whole` to one pin's commits. `None` if only a mixture points to any.
    pub fn down_to_fitting_commits(&mut self, whole: &Bounds) -> Result<Option<Blame<'a>>> {
        let mut starts = vec![whole.good.clone()];
        let mut bounds = whole.clone();
        loop {
            let blame = self.down_to_commits(bounds)?;
            let beside_new = Bounds {
                good: self.with_partners_of(blame.pin, &blame.bounds.good, &whole.bad)?,
                bad: self.with_partners_of(blame.pin, &blame.bounds.bad, &whole.bad)?,
            };
            if beside_new.bad == blame.bounds.bad || blame.bounds.differing().len() > 1 {
                return Ok(Some(blame));
            }
            let at_culprit = self.tester.test(&beside_new.bad)?;
            if at_culprit == TrialMark::Good && !starts.contains(&beside_new.bad) {
                starts.push(beside_new.bad.clone());
                bounds = Bounds { good: beside_new.bad, bad: whole.bad.clone() };
                continue;
            }
            let at_parent = self.tester.test(&beside_new.good)?;
            let fits = match (at_parent, at_culprit) {
                (TrialMark::Good, TrialMark::Bad) => true,
                // The new partners don't fit here, and a misfit doesn't look like the bump's failure.
                (TrialMark::Skipped, TrialMark::Skipped) => true,
                _ => false,
            };
            return Ok(if fits { Some(blame) } else { None });
        }
    }

    /// The other members of the pin's pair or group.
    pub fn partners_of(&self, pin: &Pin) -> Result<Vec<String>> {
        let pins = self.planner.pins;
        let Some(unit) = pins.pair_of(pin).map(Unit::Pair).or_else(|| pins.group_of(pin)) else {
            return Ok(Vec::new());
        };
        let names = pins.members(unit)?.into_iter().map(|member| member.name.clone());
        Ok(names.filter(|name| *name != pin.name).collect())
    }

    /// `pins`, with the partners of `pin` as they are in `other`.
    fn with_partners_of(
        &self,
        pin: &Pin,
        pins: &PinCommits,
        other: &PinCommits,
    ) -> Result<PinCommits> {
        let mut mixed = pins.clone();
        for name in self.partners_of(pin)? {
            if let Some(&commit) = other.get(&name) {
                mixed.insert(name, commit);
            }
        }
        Ok(mixed)
    }
}
