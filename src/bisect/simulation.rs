//! Histories with a known culprit, on which the tests and the benchmark run the search.

use std::convert::Infallible;

use fastrand::Rng;

use super::belief::{RunTally, Showing};
use super::search::{
    Aim, Candidates, Costs, Finality, NumberedRun, Turn, UNTOUCHED_WEIGHT, search,
};

/// How a cell behaves.
#[derive(Clone, Copy)]
pub enum Behaviour {
    /// It fails at these rates: before the culprit, and from it on.
    Rates(f64, f64),
    /// 15 % slower, with `max_slowdown = 1.08`. Each whole run is off by up to 10 % either way.
    Slowdown,
}

/// A kind of history.
#[derive(Clone, Copy)]
pub struct Case {
    pub commits: usize,
    pub fault: Behaviour,
    pub touching: Touching,
}

/// How many commits are known to touch the build.
#[derive(Clone, Copy)]
pub enum Touching {
    Unknown,
    WithCulprit(usize),
    WithoutCulprit(usize),
}

/// One history, and the runs on it so far.
pub struct Simulated {
    pub first_bad: usize,
    pub broken: Vec<usize>,
    pub dice: Rng,
    fault: Behaviour,
    /// The good end's speed as the gate measured it, where the true one is 1.
    baseline: f64,
    weights: Vec<f64>,
    tallies: Vec<Option<RunTally>>,
    /// Each run's position, and whether it failed.
    runs: Vec<(usize, bool)>,
    built: Option<usize>,
    builds: usize,
}

/// What many searches came to.
#[derive(Default)]
pub struct Figures {
    pub right: f64,
    pub wrong: f64,
    pub builds: f64,
    pub most_builds: usize,
    pub runs: f64,
}

impl Candidates for Simulated {
    type Error = Infallible;

    fn tallies(&self) -> Vec<Option<RunTally>> {
        self.tallies.clone()
    }

    fn sample(&mut self, at: usize) -> Result<(), Infallible> {
        if self.built != Some(at) {
            self.builds += 1;
            self.built = Some(at);
        }
        let is_bad = at >= self.first_bad;
        let has_failed = match self.fault {
            Behaviour::Rates(before, after) => {
                self.dice.f64() < if is_bad { after } else { before }
            }
            Behaviour::Slowdown => {
                noise(&mut self.dice) * if is_bad { 0.85 } else { 1.0 } < self.baseline / 1.08
            }
        };
        if self.broken.contains(&at) {
            self.tallies[at] = None;
        }
        match &mut self.tallies[at] {
            Some(tally) if has_failed => tally.failures += 1,
            Some(tally) => tally.passes += 1,
            None => {}
        }
        self.runs.push((at, has_failed));
        Ok(())
    }

    fn runs(&self, at: usize) -> Vec<NumberedRun> {
        let here = self.runs.iter().enumerate().filter(|(_, (position, _))| *position == at);
        here.map(|(number, &(_, has_failed))| NumberedRun { number, has_failed }).collect()
    }

    fn built(&self) -> Option<usize> {
        self.built
    }

    /// A build of five minutes, and a cell of five seconds.
    fn costs(&self) -> Costs {
        Costs { build: 300.0, run: 5.0 }
    }

    fn is_out_of_time(&self) -> bool {
        false
    }
}

fn noise(dice: &mut Rng) -> f64 {
    0.9 + 0.2 * dice.f64()
}

impl Simulated {
    /// Starts as a real search does: the gate has passed at the good end, and then failed at the
    /// bad end, whose build is still there.
    pub fn new(Case { commits, fault, touching }: Case, seed: u64) -> Simulated {
        let mut dice = Rng::with_seed(seed);
        let mut order: Vec<usize> = (1..=commits).collect();
        dice.shuffle(&mut order);
        let count = match touching {
            Touching::Unknown => commits,
            Touching::WithCulprit(count) | Touching::WithoutCulprit(count) => count,
        };
        let first_bad = match touching {
            Touching::WithoutCulprit(_) => order[count],
            _ => order[0],
        };
        let mut weights = vec![1.0; commits + 1];
        for &at in &order[count..] {
            weights[at] = UNTOUCHED_WEIGHT;
        }
        let mut tallies = vec![Some(RunTally::default()); commits + 1];
        tallies[0] = Some(RunTally { passes: 1, failures: 0 });
        tallies[commits] = Some(RunTally { passes: 0, failures: 1 });
        Simulated {
            first_bad,
            broken: Vec::new(),
            // About as many runs as the gate takes for such noise.
            baseline: (0..15).map(|_| noise(&mut dice)).sum::<f64>() / 15.0,
            dice,
            fault,
            weights,
            runs: Vec::new(),
            tallies,
            built: Some(commits),
            builds: 0,
        }
    }

    pub fn search(&mut self, showing: Showing) -> Turn {
        let aim = Aim { confidence: 0.99, showing, stage: Finality::Final };
        let Ok(found) = search(self, &self.weights.clone(), aim);
        found
    }
}

pub fn simulate(case: Case, seeds: u64) -> Figures {
    let has_culprit = !matches!(case.fault, Behaviour::Rates(before, after) if before == after);
    let mut sums = Figures::default();
    for seed in 0..seeds {
        let mut line = Simulated::new(case, seed);
        let found = line.search(Showing::AtSomeRate);
        let is_right = has_culprit && found.bad == line.first_bad;
        match found.undecided {
            None if is_right => sums.right += 1.0,
            None => sums.wrong += 1.0,
            Some(_) => {}
        }
        sums.builds += line.builds as f64;
        sums.most_builds = sums.most_builds.max(line.builds);
        sums.runs += f64::from(line.tallies.iter().flatten().map(|it| it.runs()).sum::<u32>() - 2);
    }
    let searches = seeds as f64;
    Figures {
        right: sums.right / searches,
        wrong: sums.wrong / searches,
        builds: sums.builds / searches,
        most_builds: sums.most_builds,
        runs: sums.runs / searches,
    }
}
