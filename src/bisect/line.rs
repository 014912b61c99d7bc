//! Lets the search run on sets of pins.

use super::belief::Tally;
use super::evidence::{Sample, State};
use super::search::{Aim, Costs, Found, Line, Mark, Progress, search};
use super::trial::Tester;
use crate::base::text::count;
use crate::base::{Error, Result, clock, progress};

/// Each candidate is the first of its sets of pins that builds.
struct States<'t, 'a> {
    tester: &'t mut Tester<'a>,
    candidates: &'t [Vec<State>],
}

impl States<'_, '_> {
    fn state(&self, at: usize) -> Option<&State> {
        let builds =
            |state: &&State| self.tester.trial(state).is_none_or(|it| it.mark != Mark::Skipped);
        self.candidates[at].iter().find(builds)
    }
}

impl Line for States<'_, '_> {
    type Error = Error;

    fn tallies(&self) -> Vec<Option<Tally>> {
        let tally = |state| self.tester.trial(state).map(|trial| trial.tally).unwrap_or_default();
        (0..self.candidates.len()).map(|at| self.state(at).map(tally)).collect()
    }

    fn sample(&mut self, at: usize) -> Result<()> {
        self.state(at).cloned().map_or(Ok(()), |state| self.tester.sample(&state))
    }

    fn runs(&self, at: usize) -> Vec<(usize, bool)> {
        let runs = self.state(at).into_iter().flat_map(|state| self.tester.evidence.at(state));
        runs.map(|(number, sample)| (number, sample == Sample::Fail)).collect()
    }

    fn built(&self) -> Option<usize> {
        let built = self.tester.built.as_ref()?;
        (0..self.candidates.len()).find(|&at| self.state(at) == Some(built))
    }

    fn costs(&self) -> Costs {
        self.tester.costs()
    }

    fn is_out_of_time(&self) -> bool {
        self.tester.is_out_of_time() || self.tester.undecided.is_some()
    }

    fn show(&self, now: &Progress) {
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
    /// Also returns the pins of the likeliest last good and first bad candidates.
    pub fn search(
        &mut self,
        candidates: &[Vec<State>],
        weights: &[f64],
        is_final: bool,
    ) -> Result<(Found, [State; 2])> {
        let aim = Aim {
            confidence: self.options.confidence,
            is_steady: self.seeks_build_failure,
            is_final,
        };
        for state in candidates.iter().flatten() {
            self.recall(state);
        }
        let mut line = States { tester: self, candidates };
        let found = search(&mut line, weights, aim)?;
        let states: Vec<Option<State>> =
            (0..candidates.len()).map(|at| line.state(at).cloned()).collect();
        self.undecided = self.undecided.or(found.undecided);
        if self.undecided.is_none() {
            for trial in &mut self.trials {
                if let Some(at) = states.iter().position(|it| it.as_ref() == Some(&trial.pins)) {
                    trial.mark = if at <= found.good { Mark::Good } else { Mark::Bad };
                }
            }
        }
        let ends = [found.good, found.bad]
            .map(|at| states[at].clone().unwrap_or(candidates[at][0].clone()));
        Ok((found, ends))
    }

    /// The last good and the first bad of `states`. With no answer, the first and the last of them.
    pub fn narrow(&mut self, states: Vec<State>) -> Result<[State; 2]> {
        let outer = [0, states.len() - 1].map(|at| states[at].clone());
        let candidates: Vec<Vec<State>> = states.into_iter().map(|state| vec![state]).collect();
        let (_, ends) = self.search(&candidates, &vec![1.0; candidates.len()], false)?;
        Ok(if self.undecided.is_none() { ends } else { outer })
    }

    /// Whether `state` is like the good end or like the bad one. Skipped if that is unknown.
    pub fn test(&mut self, state: &State) -> Result<Mark> {
        let [good, bad] = self.ends.clone();
        if *state == good || *state == bad {
            return Ok(if *state == good { Mark::Good } else { Mark::Bad });
        }
        let [last_good, first_bad] = self.narrow(vec![good, state.clone(), bad])?;
        Ok(match state {
            _ if *state == last_good => Mark::Good,
            _ if *state == first_bad => Mark::Bad,
            _ => Mark::Skipped,
        })
    }
}
