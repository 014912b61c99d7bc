//! Lets the search run on sets of pins.

use super::belief::{RunTally, Showing};
use super::bounds::{Bounds, PinCommits};
use super::search::{
    Aim, Candidates, Costs, Finality, NumberedRun, Remaining, TrialMark, Turn, search,
};
use super::trial::Tester;
use crate::base::text::count;
use crate::base::{Error, Result, clock, progress};

/// Each candidate is the first of its sets of pins that isn't skipped.
struct LineOfPins<'t, 'a> {
    tester: &'t mut Tester<'a>,
    candidates: &'t [Vec<PinCommits>],
}

impl LineOfPins<'_, '_> {
    fn pins_at(&self, at: usize) -> Option<&PinCommits> {
        let counts = |pins: &&PinCommits| {
            self.tester.trial(pins).is_none_or(|it| it.mark != TrialMark::Skipped)
        };
        self.candidates[at].iter().find(counts)
    }
}

impl Candidates for LineOfPins<'_, '_> {
    type Error = Error;

    fn tallies(&self) -> Vec<Option<RunTally>> {
        let tally = |pins| self.tester.trial(pins).map(|trial| trial.tally).unwrap_or_default();
        (0..self.candidates.len()).map(|at| self.pins_at(at).map(tally)).collect()
    }

    fn sample(&mut self, at: usize) -> Result<()> {
        let Some(pins) = self.pins_at(at).cloned() else { return Ok(()) };
        self.tester.sample(&pins)
    }

    fn runs(&self, at: usize) -> Vec<NumberedRun> {
        self.pins_at(at).map(|pins| self.tester.evidence.runs_at(pins)).unwrap_or_default()
    }

    fn built(&self) -> Option<usize> {
        let built = self.tester.runner.built.as_ref()?;
        (0..self.candidates.len()).find(|&at| self.pins_at(at) == Some(built))
    }

    fn costs(&self) -> Costs {
        self.tester.runner.costs()
    }

    fn is_out_of_time(&self) -> bool {
        self.tester.is_out_of_time() || self.tester.undecided.is_some()
    }

    fn show(&self, now: &Remaining) {
        progress::note(&format!(
            "bisect: {} left, the likeliest at {}; about {} to go",
            count(now.left, "candidate"),
            percent(now.confidence),
            clock::rough(now.seconds_left as i64)
        ));
    }
}

/// Rounded down, so that it never claims more than was found.
pub fn percent(chance: f64) -> String {
    format!("{:.1}%", (chance * 1000.0).floor().min(999.0) / 10.0)
}

impl Tester<'_> {
    pub fn showing(&self) -> Showing {
        if self.sought.is_build_failure() { Showing::Always } else { Showing::AtSomeRate }
    }

    /// Also returns the pins of the likeliest last good and first bad candidates.
    pub fn search(
        &mut self,
        candidates: &[Vec<PinCommits>],
        weights: &[f64],
        stage: Finality,
    ) -> Result<(Turn, Bounds)> {
        let aim = Aim { confidence: self.options.confidence, showing: self.showing(), stage };
        for pins in candidates.iter().flatten() {
            self.recall(pins)?;
        }
        let mut line = LineOfPins { tester: self, candidates };
        let turn = search(&mut line, weights, aim)?;
        let tested: Vec<Option<PinCommits>> =
            (0..candidates.len()).map(|at| line.pins_at(at).cloned()).collect();
        self.undecided = self.undecided.or(turn.undecided);
        if self.undecided.is_none() {
            for trial in &mut self.trials {
                if let Some(at) = tested.iter().position(|it| it.as_ref() == Some(&trial.pins)) {
                    trial.mark = if at <= turn.good { TrialMark::Good } else { TrialMark::Bad };
                }
            }
        }
        let pins_at = |at: usize| tested[at].as_ref().unwrap_or(&candidates[at][0]).clone();
        let bounds = Bounds { good: pins_at(turn.good), bad: pins_at(turn.bad) };
        Ok((turn, bounds))
    }

    /// Narrows `outer` by the sets of pins in between. With no answer it stays as it is.
    pub fn narrow(&mut self, outer: Bounds, between: Vec<PinCommits>) -> Result<Bounds> {
        let mut candidates = vec![vec![outer.good.clone()]];
        candidates.extend(between.into_iter().map(|pins| vec![pins]));
        candidates.push(vec![outer.bad.clone()]);
        let (_, inner) = self.search(&candidates, &vec![1.0; candidates.len()], Finality::Early)?;
        Ok(if self.undecided.is_none() { inner } else { outer })
    }

    /// Whether `pins` are like the good end or like the bad one. Skipped if that is unknown.
    pub fn test(&mut self, pins: &PinCommits) -> Result<TrialMark> {
        let mut bounds = self.ends.clone();
        if !bounds.has_end(pins) {
            bounds = self.narrow(bounds, vec![pins.clone()])?;
        }
        Ok(if *pins == bounds.good {
            TrialMark::Good
        } else if *pins == bounds.bad {
            TrialMark::Bad
        } else {
            TrialMark::Skipped
        })
    }
}
