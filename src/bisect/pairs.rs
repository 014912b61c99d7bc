//! Searches the combinations that a pair repository tested, which are the likeliest to build.

use super::bounds::{Bounds, CommitRange, PinCommits};
use super::narrow::Searcher;
use crate::base::Result;
use crate::git::{History, Id};
use crate::pins::{Pair, Pin, TestedPair};

/// What stands for a fork's commit in a tested pair.
#[derive(Clone, Copy, PartialEq)]
pub enum ForkCommits {
    /// The fork's first commit that contains it.
    Patched,
    /// Upstream's own commit. One merge can take many pairs, and only this tells them apart.
    Unpatched,
}

impl<'a> Searcher<'a, '_> {
    pub fn among_pairs(
        &mut self,
        pair: &'a Pair,
        bounds: Bounds,
        fork_commits: ForkCommits,
    ) -> Result<Bounds> {
        let mut between: Vec<(TestedPair, PinCommits)> = Vec::new();
        for tested in pair.fetch_history(&self.planner.cache)? {
            let Some(pins) = self.pins_at(pair, &tested, &bounds, fork_commits)? else {
                continue;
            };
            // A fork's commit belongs to the newest pair that it contains.
            let is_overtaken = |(newer, theirs): &(TestedPair, PinCommits)| {
                tested.pins.iter().any(|(name, named)| {
                    pins.get(name) == theirs.get(name) && *named != newer.pins[name]
                })
            };
            if !between.iter().any(is_overtaken) {
                between.push((tested, pins));
            }
        }
        let mut distinct = Vec::new();
        for (_, pins) in between.into_iter().rev() {
            if !distinct.contains(&pins) && !bounds.has_end(&pins) {
                distinct.push(pins);
            }
        }
        self.tester.narrow(bounds, distinct)
    }

    /// The same ends without their forks' patches, if a fork moves and the fault is still there.
    pub fn unpatched(&mut self, pair: &'a Pair, bounds: &Bounds) -> Result<Option<Bounds>> {
        let without_patches = |end: &PinCommits| -> Result<Option<PinCommits>> {
            let Some(tested) = self.pair_under(pair, end)? else { return Ok(None) };
            let named = |(name, commit): (&String, &Id)| {
                let moves = bounds.good[name] != bounds.bad[name];
                (name.clone(), *tested.pins.get(name).filter(|_| moves).unwrap_or(commit))
            };
            Ok(Some(end.iter().map(named).collect()))
        };
        let Some(good) = without_patches(&bounds.good)? else { return Ok(None) };
        let Some(bad) = without_patches(&bounds.bad)? else { return Ok(None) };
        let ends = Bounds { good, bad };
        let is_new = ends.differing() == bounds.differing()
            && (ends.good != bounds.good || ends.bad != bounds.bad);
        Ok(if is_new && self.confirms(&ends)? { Some(ends) } else { None })
    }

    /// The newest tested pair that `pins` is on.
    pub fn pair_under(&self, pair: &'a Pair, pins: &PinCommits) -> Result<Option<TestedPair>> {
        let cache = &self.planner.cache;
        let members = self.members(pair, pins)?;
        let mut history = pair.fetch_history(cache)?;
        Ok(TestedPair::fetch_position(&history, cache, &members)?.map(|at| history.swap_remove(at)))
    }

    /// Each pin of the pair, with its commit in `pins` or else where it stays.
    fn members(&self, pair: &'a Pair, pins: &PinCommits) -> Result<Vec<(&'a Pin, Id)>> {
        let members = self
            .planner
            .pins
            .require_commits_of(&self.planner.cache, pair, &self.planner.snapshot)?
            .into_iter();
        Ok(members.map(|(pin, stays)| (pin, *pins.get(&pin.name).unwrap_or(&stays))).collect())
    }

    /// The good end with its pins at `tested`, if that lies between the ends.
    fn pins_at(
        &self,
        pair: &'a Pair,
        tested: &TestedPair,
        bounds: &Bounds,
        fork_commits: ForkCommits,
    ) -> Result<Option<PinCommits>> {
        let mut pins = bounds.good.clone();
        for (pin, good) in self.members(pair, &bounds.good)? {
            let bad = *bounds.bad.get(&pin.name).unwrap_or(&good);
            let taken = match pin.rules.fork {
                None => ForkCommits::Unpatched,
                Some(_) if good == bad => ForkCommits::Patched,
                Some(_) => fork_commits,
            };
            let named = tested.pins[&pin.name];
            let Some(commit) = self.commit_between(pin, CommitRange { good, bad }, named, taken)?
            else {
                return Ok(None);
            };
            if let Some(moving) = pins.get_mut(&pin.name) {
                *moving = commit;
            }
        }
        Ok(Some(pins))
    }

    /// The commit in `range` that stands for the one which a tested pair has `named`.
    fn commit_between(
        &self,
        pin: &Pin,
        range: CommitRange,
        named: Id,
        taken: ForkCommits,
    ) -> Result<Option<Id>> {
        let remote = pin.remote(&self.planner.cache);
        remote.fetch_content_of(range.bad)?;
        let objects = remote.objects()?;
        let mut history = History::fetching(&objects);
        if !history.contains(range.bad, named)? {
            return Ok(None);
        }
        if taken == ForkCommits::Unpatched {
            return Ok(history.contains(named, range.good)?.then_some(named));
        }
        for commit in self.fetch_line(pin, range)?.into_iter().map(|commit| commit.id) {
            if history.contains(commit, named)? {
                return Ok(Some(commit));
            }
        }
        Ok(None)
    }
}
