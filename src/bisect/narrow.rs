//! From a good and a bad set of pins down to one commit: pins first, then commits.

use super::bounds::{Bounds, PinCommits, with_commit};
use super::likeliest::{Likeliest, PinChances};
use super::search::{Finality, TrialMark};
use super::trial::Tester;
use crate::base::{Error, Result};
use crate::bump::Planner;
use crate::git::Commit;
use crate::pins::Pin;

/// The commits of one pin, oldest first, of which one is the first bad.
#[derive(Clone)]
pub struct Blame<'a> {
    pub pin: &'a Pin,
    pub suspects: Vec<Commit>,
    pub bounds: Bounds,
    /// The probability that one of `suspects` is to blame.
    pub confidence: f64,
    pub likeliest: Likeliest,
}

/// Narrows two ends down by testing what lies between them.
pub struct Searcher<'a, 'b> {
    pub planner: &'a Planner<'a>,
    pub tester: &'b mut Tester<'a>,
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
        Ok(self.tester.test(&bounds.bad)? == TrialMark::Bad
            && self.tester.test(&bounds.good)? == TrialMark::Good)
    }

    /// Moves one pin at a time, until only one differs or no mixture tells anything.
    fn among_pins(&mut self, mut bounds: Bounds) -> Result<Bounds> {
        'narrowing: while bounds.differing().len() > 1 {
            let differing = bounds.differing();
            for name in &differing {
                let partners = self.partners_of(self.planner.pins.pin(name)?)?;
                let leaves_partner = partners.iter().any(|partner| differing.contains(partner));
                let mixed = with_commit(&bounds.good, name, bounds.bad[name]);
                match self.tester.test(&mixed)? {
                    TrialMark::Good => bounds.good = mixed,
                    // It may fail only because its partner has stayed behind.
                    TrialMark::Bad if leaves_partner => continue,
                    TrialMark::Bad => bounds.bad = mixed,
                    TrialMark::Skipped => continue,
                }
                continue 'narrowing;
            }
            break;
        }
        Ok(bounds)
    }

    /// Searches the one of `candidates` that has the most commits.
    pub fn among_commits(&mut self, bounds: &Bounds, candidates: &[String]) -> Result<Blame<'a>> {
        if self.tester.undecided.is_some() {
            return self.blame_undecided(bounds);
        }
        let mut lines = Vec::new();
        for name in candidates {
            let pin = self.planner.pins.pin(name)?;
            lines.push((pin, self.fetch_line(pin, bounds.of_pin(name))?));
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
            _ => [&bounds.bad, &bounds.good]
                .map(|end| with_commit(end, &pin.name, line[at].id))
                .into(),
        };
        let candidates: Vec<Vec<PinCommits>> = (0..=last).map(states_at).collect();
        let weights = self.weights(pin, &line);
        let (found, narrowed) = self.tester.search(&candidates, &weights, Finality::Final)?;
        if self.tester.undecided.is_some() && bounds.differing().len() > 1 {
            return self.blame_undecided(bounds);
        }
        Ok(Blame {
            pin,
            suspects: line[found.good + 1..=found.bad].to_vec(),
            bounds: narrowed,
            confidence: found.confidence,
            likeliest: Likeliest::of(&[PinChances { pin, line, chances: found.chances }]),
        })
    }
}
