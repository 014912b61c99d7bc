//! Searches the combinations that a pair repository tested, which are the likeliest to build.

use super::evidence::State;
use super::narrow::{Bounds, Searcher};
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
        let mut between: Vec<(TestedPair, State)> = Vec::new();
        for tested in pair.fetch_history(&self.planner.cache)? {
            let Some(state) = self.state_at(pair, &tested, &bounds, fork_commits)? else {
                continue;
            };
            // A fork's commit belongs to the newest pair that it contains.
            let is_overtaken = |(newer, theirs): &(TestedPair, State)| {
                tested.pins.iter().any(|(name, named)| {
                    state.get(name) == theirs.get(name) && *named != newer.pins[name]
                })
            };
            if !between.iter().any(is_overtaken) {
                between.push((tested, state));
            }
        }
        let mut states = vec![bounds.good];
        for (_, state) in between.into_iter().rev() {
            if !states.contains(&state) && state != bounds.bad {
                states.push(state);
            }
        }
        states.push(bounds.bad);
        let [good, bad] = self.tester.narrow(states)?;
        Ok(Bounds { good, bad })
    }

    /// The same ends without their forks' patches, if a fork moves and the fault is still there.
    pub fn unpatched(&mut self, pair: &'a Pair, bounds: &Bounds) -> Result<Option<Bounds>> {
        let [good, bad] = [&bounds.good, &bounds.bad].map(|end| -> Result<Option<State>> {
            let Some(tested) = self.pair_under(pair, end)? else { return Ok(None) };
            let named = |(name, commit): (&String, &Id)| {
                let moves = bounds.good[name] != bounds.bad[name];
                (name.clone(), *tested.pins.get(name).filter(|_| moves).unwrap_or(commit))
            };
            Ok(Some(end.iter().map(named).collect()))
        });
        let Some((good, bad)) = good?.zip(bad?) else { return Ok(None) };
        let ends = Bounds { good, bad };
        let is_new = ends.differing() == bounds.differing()
            && (ends.good != bounds.good || ends.bad != bounds.bad);
        Ok((is_new && self.confirms(&ends)?).then_some(ends))
    }

    /// The newest tested pair that `state` is on.
    pub fn pair_under(&self, pair: &'a Pair, state: &State) -> Result<Option<TestedPair>> {
        let (cache, members) = (&self.planner.cache, self.members(pair, state)?);
        let mut history = pair.fetch_history(cache)?;
        Ok(TestedPair::fetch_position(&history, cache, &members)?.map(|at| history.swap_remove(at)))
    }

    /// Each pin of the pair, with its commit in `state` or else where it stays.
    fn members(&self, pair: &'a Pair, state: &State) -> Result<Vec<(&'a Pin, Id)>> {
        let members = self
            .planner
            .pins
            .need_commits_of(&self.planner.cache, pair, &self.planner.snapshot)?
            .into_iter();
        Ok(members.map(|(pin, stays)| (pin, *state.get(&pin.name).unwrap_or(&stays))).collect())
    }

    /// The good end with its pins at `tested`, if that lies between the ends.
    fn state_at(
        &self,
        pair: &'a Pair,
        tested: &TestedPair,
        bounds: &Bounds,
        fork_commits: ForkCommits,
    ) -> Result<Option<State>> {
        let mut state = bounds.good.clone();
        for (pin, good) in self.members(pair, &bounds.good)? {
            let (bad, named) =
                (*bounds.bad.get(&pin.name).unwrap_or(&good), tested.pins[&pin.name]);
            let is_patched =
                pin.rules.fork.is_some() && (fork_commits == ForkCommits::Patched || good == bad);
            match self.commit_between(pin, [good, bad], named, is_patched)? {
                Some(commit) => state.entry(pin.name.clone()).and_modify(|it| *it = commit),
                None => return Ok(None),
            };
        }
        Ok(Some(state))
    }

    fn commit_between(
        &self,
        pin: &Pin,
        [good, bad]: [Id; 2],
        named: Id,
        is_patched: bool,
    ) -> Result<Option<Id>> {
        let remote = pin.remote(&self.planner.cache);
        remote.need_content_of(bad)?;
        let objects = remote.objects()?;
        let mut history = History::fetching(&objects);
        if !history.contains(bad, named)? {
            return Ok(None);
        }
        if !is_patched {
            return Ok(history.contains(named, good)?.then_some(named));
        }
        for commit in self.fetch_line(pin, good, bad)?.into_iter().map(|commit| commit.id) {
            if history.contains(commit, named)? {
                return Ok(Some(commit));
            }
        }
        Ok(None)
    }
}
