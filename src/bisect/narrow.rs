//! From a good and a bad set of pins down to one commit: pins first, then commits.

use std::collections::HashSet;

use super::evidence::State;
use super::likeliest::{Likeliest, PinChances};
use super::search::Mark;
use super::trial::Tester;
use crate::base::{Error, Result};
use crate::bump::Planner;
use crate::git::{Commit, History, Id};
use crate::pins::Pin;

/// Two sets of pins with the fault between them.
#[derive(Clone)]
pub struct Bounds {
    pub good: State,
    pub bad: State,
}

/// The commits of one pin, oldest first, of which one is the first bad.
pub struct Blame<'a> {
    pub pin: &'a Pin,
    pub suspects: Vec<Commit>,
    pub bounds: Bounds,
    /// That one of `suspects` is to blame.
    pub confidence: f64,
    pub likeliest: Likeliest,
}

/// Narrows two ends down by testing what lies between them.
pub struct Searcher<'a, 'b> {
    pub planner: &'a Planner<'a>,
    pub tester: &'b mut Tester<'a>,
}

impl Bounds {
    pub fn differing(&self) -> Vec<String> {
        self.good
            .iter()
            .filter(|(name, commit)| self.bad[*name] != **commit)
            .map(|(name, _)| name.clone())
            .collect()
    }
}

fn with(state: &State, pin: &str, commit: Id) -> State {
    let mut state = state.clone();
    state.insert(pin.to_owned(), commit);
    state
}

impl<'a> Searcher<'a, '_> {
    /// Pins that build only together are searched in turn, since the fault may be in any of them.
    pub fn down_to_commits(&mut self, mut bounds: Bounds) -> Result<Blame<'a>> {
        let mut searched: Vec<String> = Vec::new();
        loop {
            bounds = self.among_pins(bounds)?;
            let mut candidates = bounds.differing();
            if candidates.iter().any(|name| !searched.contains(name)) {
                candidates.retain(|name| !searched.contains(name));
            }
            let blame = self.among_commits(&bounds, &candidates)?;
            searched.push(blame.pin.name.clone());
            let is_last = blame.bounds.differing().iter().all(|name| searched.contains(name));
            if is_last || self.tester.undecided.is_some() {
                return Ok(blame);
            }
            bounds = blame.bounds;
        }
    }

    /// Whether the fault is between these ends too.
    pub fn confirms(&mut self, bounds: &Bounds) -> Result<bool> {
        Ok(self.tester.test(&bounds.bad)? == Mark::Bad
            && self.tester.test(&bounds.good)? == Mark::Good)
    }

    /// Moves one pin at a time, until only one differs or no mixture builds.
    fn among_pins(&mut self, mut bounds: Bounds) -> Result<Bounds> {
        'narrowing: while bounds.differing().len() > 1 {
            for name in bounds.differing() {
                let mixed = with(&bounds.good, &name, bounds.bad[&name]);
                match self.tester.test(&mixed)? {
                    Mark::Good => bounds.good = mixed,
                    Mark::Bad => bounds.bad = mixed,
                    Mark::Skipped => continue,
                }
                continue 'narrowing;
            }
            break;
        }
        Ok(bounds)
    }

    /// Searches the one of `candidates` that has the most commits.
    fn among_commits(&mut self, bounds: &Bounds, candidates: &[String]) -> Result<Blame<'a>> {
        if self.tester.undecided.is_some() {
            return self.blame_undecided(bounds);
        }
        let mut lines = Vec::new();
        for name in candidates {
            let pin = self.planner.pins.pin(name)?;
            lines.push((pin, self.fetch_line(pin, bounds.good[name], bounds.bad[name])?));
        }
        let (pin, line) = lines
            .into_iter()
            .max_by_key(|(_, line)| line.len())
            .ok_or_else(|| Error::invalid("no pin differs"))?;
        let last = line.len() - 1;
        let states_at = |at: usize| match at {
            0 => vec![bounds.good.clone()],
            _ if at == last => vec![bounds.bad.clone()],
            // The other pins go with it, at whichever end builds.
            _ => [&bounds.bad, &bounds.good].map(|end| with(end, &pin.name, line[at].id)).into(),
        };
        let candidates: Vec<Vec<State>> = (0..=last).map(states_at).collect();
        let weights = self.weights(pin, &line);
        let (found, [good, bad]) = self.tester.search(&candidates, &weights, true)?;
        if self.tester.undecided.is_some() && bounds.differing().len() > 1 {
            return self.blame_undecided(bounds);
        }
        Ok(Blame {
            pin,
            suspects: line[found.good + 1..=found.bad].to_vec(),
            bounds: Bounds { good, bad },
            confidence: found.confidence,
            likeliest: Likeliest::of(&[PinChances { pin, line, chances: found.chances }]),
        })
    }

    /// When a merge is to blame, as a fork's merge of upstream is, looks at what it brought in.
    pub fn within_merges(&mut self, mut blame: Blame<'a>) -> Result<Blame<'a>> {
        while let ([merge], [name]) = (&blame.suspects[..], &blame.bounds.differing()[..])
            && self.tester.undecided.is_none()
            && let &[ours, theirs] = &merge.parents[..]
            && let Some(start) = self
                .brought_in(blame.pin, ours, theirs)?
                .first()
                .and_then(|oldest| oldest.parents.first().copied())
        {
            let inner = Bounds {
                good: with(&blame.bounds.good, name, start),
                bad: with(&blame.bounds.good, name, theirs),
            };
            // Without the other side's patches, both ends have to prove themselves again.
            if !self.confirms(&inner)? {
                break;
            }
            blame = self.among_commits(&inner, &inner.differing())?;
        }
        Ok(blame)
    }

    /// `good`, then the first-parent commits up to `bad`.
    pub fn fetch_line(&self, pin: &Pin, good: Id, bad: Id) -> Result<Vec<Commit>> {
        let mut line = self.brought_in(pin, good, bad)?;
        if line.is_empty() && good != bad {
            return Err(Error::invalid(format!(
                "{} moves backwards, so no new commit of it is to blame",
                pin.name
            )));
        }
        let objects = pin.remote(&self.planner.cache).objects()?;
        // Where history was rewritten, the line starts from another commit, which may itself be bad.
        if let Some(&start) =
            line.first().and_then(|oldest| oldest.parents.first()).filter(|&&start| start != good)
        {
            line.insert(0, History::fetching(&objects).commit(start)?);
        }
        line.insert(0, objects.commit(good)?);
        Ok(line)
    }

    /// The first-parent commits of `new` that `old` lacks, oldest first.
    pub fn brought_in(&self, pin: &Pin, old: Id, new: Id) -> Result<Vec<Commit>> {
        let remote = pin.remote(&self.planner.cache);
        [new, old].into_iter().try_for_each(|commit| remote.need_content_of(commit))?;
        let objects = remote.objects()?;
        let gained: HashSet<Id> =
            History::fetching(&objects).difference(old, new)?.only_new.into_iter().collect();
        let is_gained = |commit: &Result<Commit>| {
            commit.as_ref().map_or(true, |commit| gained.contains(&commit.id))
        };
        let mut line: Vec<Commit> = History::fetch_first_parents(&objects, new)
            .take_while(is_gained)
            .collect::<Result<_>>()?;
        line.reverse();
        Ok(line)
    }
}
