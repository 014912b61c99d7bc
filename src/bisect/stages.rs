//! The stages of a search in their order: tested pairs, pins, commits, and the insides of merges.

use serde::Serialize;

use super::bounds::{Bounds, PinCommits};
use super::fixed::FixedFault;
use super::narrow::{Blame, Searcher};
use super::pairs::ForkCommits;
use super::search::TrialMark;
use crate::base::{Result, progress};
use crate::pins::{Pair, Pin};

/// Why a search that ran to its end names no commit.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Doubt {
    /// The commits before the first that fails are neither good nor bad.
    Untestable,
    /// Another pin changes in the same step.
    MovesWithOthers,
    /// The failure may come from members of a group that don't fit together.
    Mixture,
    /// The failure starts with a change that the base has too.
    InBase,
    /// The first commit that fails doesn't follow the last that passes.
    Rewritten,
}

/// Where the stages ended.
pub struct Conclusion<'a> {
    pub blame: Blame<'a>,
    pub doubt: Option<Doubt>,
    pub newest_good: PinCommits,
}

impl<'a> Searcher<'a, '_> {
    /// A fixed fault is avoided only once it has misled the search. Most don't touch the failing
    /// cases, and then the commits that have them can be judged like any other.
    pub fn conclude(&mut self) -> Result<Conclusion<'a>> {
        let cache = &self.planner.cache;
        let mut fixed = FixedFault::all_between(self.planner, &self.tester.ends)?;
        loop {
            let conclusion = self.run_stages()?;
            let bounds = &conclusion.blame.bounds;
            let avoided_before = self.tester.avoided.len();
            for fault in std::mem::take(&mut fixed) {
                if fault.is_brought(cache, &bounds.good, &bounds.bad)? {
                    self.tester.avoided.push(fault);
                } else {
                    fixed.push(fault);
                }
            }
            if self.tester.avoided.len() == avoided_before {
                return Ok(conclusion);
            }
            progress::note("bisect: that fault has a `fixed_by`, so the search goes on without it");
        }
    }

    fn run_stages(&mut self) -> Result<Conclusion<'a>> {
        let ends = self.tester.ends.clone();
        let moves = |pair: &&Pair| pair.paths.keys().any(|name| ends.good.contains_key(name));
        let pairs: Vec<&Pair> = self.planner.pins.pairs.iter().filter(moves).collect();
        let mut bounds = ends.clone();
        let mut passed = Vec::new();
        for &pair in &pairs {
            bounds = self.among_pairs(pair, bounds, ForkCommits::Patched)?;
            passed.push(bounds.good.clone());
        }
        let mut has_patches = true;
        for &pair in &pairs {
            if let Some(unpatched) = self.unpatched(pair, &bounds)? {
                bounds = self.among_pairs(pair, unpatched, ForkCommits::Unpatched)?;
                has_patches = false;
            }
        }
        let outer = match self.down_to_fitting_commits(&bounds)? {
            Some(blame) => blame,
            None => return Ok(self.in_doubt(self.blame_undecided(&bounds)?, Doubt::Mixture)),
        };
        if self.tester.undecided.is_some() {
            return Ok(Conclusion { blame: outer, doubt: None, newest_good: ends.good });
        }
        if has_patches {
            passed.push(outer.bounds.good.clone());
        }
        let newest_good = self.newest_pinnable(passed, &pairs)?;
        let newest_good = self.with_innocent_pins(outer.pin, newest_good)?;
        match self.within_merges(&outer)? {
            Some(blame) => {
                let doubt = doubt_about(&blame).filter(|_| self.tester.undecided.is_none());
                Ok(Conclusion { blame, doubt, newest_good })
            }
            None => Ok(self.in_doubt(outer, Doubt::InBase)),
        }
    }

    fn in_doubt(&self, blame: Blame<'a>, doubt: Doubt) -> Conclusion<'a> {
        let doubt = if self.tester.undecided.is_some() { None } else { Some(doubt) };
        Conclusion { blame, doubt, newest_good: self.tester.ends.good.clone() }
    }

    /// The last of `passed` that `check` would accept, or else the base's pins.
    fn newest_pinnable(&self, passed: Vec<PinCommits>, pairs: &[&'a Pair]) -> Result<PinCommits> {
        for pins in passed.into_iter().rev() {
            if self.is_pinnable(&pins, pairs)? {
                return Ok(pins);
            }
        }
        Ok(self.tester.ends.good.clone())
    }

    fn is_pinnable(&self, pins: &PinCommits, pairs: &[&'a Pair]) -> Result<bool> {
        let Bounds { good, bad } = &self.tester.ends;
        for pair in pairs {
            if self.pair_under(pair, bad)?.is_some() && self.pair_under(pair, pins)?.is_none() {
                return Ok(false);
            }
        }
        for (name, &commit) in pins {
            let pin = self.planner.pins.pin(name)?;
            if pin.fetch_known_bad_in(&self.planner.cache, good[name], commit)?.is_some() {
                return Ok(false);
            }
        }
        Ok(!self.tester.evidence.only_builds(pins))
    }

    /// Pins that have nothing to do with the culprit keep their move, if that passes.
    fn with_innocent_pins(&mut self, culprit: &Pin, good: PinCommits) -> Result<PinCommits> {
        let pair = self.planner.pins.pair_of(culprit);
        let mut newer = self.tester.ends.bad.clone();
        for (name, commit) in &mut newer {
            if *name == culprit.name || pair.is_some_and(|pair| pair.paths.contains_key(name)) {
                *commit = good[name];
            }
        }
        let passes = newer != good
            && self.tester.test(&newer)? == TrialMark::Good
            && !self.tester.evidence.only_builds(&newer);
        Ok(if passes { newer } else { good })
    }
}

fn doubt_about(blame: &Blame<'_>) -> Option<Doubt> {
    if blame.bounds.differing().len() > 1 {
        return Some(Doubt::MovesWithOthers);
    }
    match &blame.suspects[..] {
        [commit] if commit.parents.contains(&blame.bounds.good[&blame.pin.name]) => None,
        [_] => Some(Doubt::Rewritten),
        _ => Some(Doubt::Untestable),
    }
}
