//! Where the fault probably is, when a search ends with several pins still under suspicion.

use super::belief::{Belief, RunTally};
use super::bounds::{Bounds, PinCommits};
use super::likeliest::{Likeliest, PinChances};
use super::narrow::{Blame, Searcher};
use crate::base::{Error, Result};
use crate::git::Commit;
use crate::pins::Pin;

impl<'a> Searcher<'a, '_> {
    /// Weighs the trials between `bounds` against every commit of every pin that differs.
    pub fn blame_undecided(&self, bounds: &Bounds) -> Result<Blame<'a>> {
        let mut lines = Vec::new();
        for name in bounds.differing() {
            let pin = self.planner.pins.pin(&name)?;
            let range = bounds.of_pin(&name);
            // A pin that moves backwards has no new commit to list.
            if !self.fetch_gained_line(pin, range)?.is_empty() {
                lines.push((pin, self.fetch_line(pin, range)?));
            }
        }
        let positions = |tested: &PinCommits| -> Option<Vec<usize>> {
            let position = |(pin, line): &(&Pin, Vec<Commit>)| {
                line.iter().position(|commit| commit.id == tested[&pin.name])
            };
            lines.iter().map(position).collect()
        };
        // Every pin is judged by the same trials, or their likelihoods could not be compared.
        let trials = self.tester.trials.iter().filter(|trial| trial.obstacle.is_none());
        let trials: Vec<_> =
            trials.filter_map(|it| Some((positions(&it.pins)?, it.tally))).collect();

        let mut pins = Vec::new();
        let mut logs = Vec::new();
        for (index, (pin, line)) in lines.into_iter().enumerate() {
            let mut tallies = vec![RunTally::default(); line.len()];
            for (positions, tally) in &trials {
                tallies[positions[index]].passes += tally.passes;
                tallies[positions[index]].failures += tally.failures;
            }
            let weights = self.weights(pin, &line);
            let belief = Belief::new(&tallies, &weights, self.tester.showing());
            logs.push(belief.log_likelihood + weights[1..].iter().sum::<f64>().ln());
            pins.push(PinChances { pin, line, chances: belief.first_bad });
        }
        for (pin, own) in pins.iter_mut().zip(&logs) {
            let share = logs.iter().map(|log| (log - own).exp()).sum::<f64>().recip();
            for chance in &mut pin.chances {
                *chance *= share;
            }
        }
        pins.sort_by(|a, b| b.total().total_cmp(&a.total()));
        let first = pins.first().ok_or_else(|| {
            Error::invalid("the pins move backwards, so no new commit of them is to blame")
        })?;
        Ok(Blame {
            pin: first.pin,
            suspects: first.line[1..].to_vec(),
            bounds: bounds.clone(),
            confidence: first.total(),
            likeliest: Likeliest::of(&pins),
        })
    }
}
