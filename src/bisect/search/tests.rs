//! The search, against simulated histories whose culprit is known.

use std::io::Write;

use super::*;

struct Simulated {
    first_bad: usize,
    /// Before the culprit, and from it on.
    rates: [f64; 2],
    broken: Vec<usize>,
    tallies: Vec<Option<Tally>>,
    built: Option<usize>,
    builds: usize,
    dice: fastrand::Rng,
}

impl Line for Simulated {
    fn tallies(&self) -> Vec<Option<Tally>> {
        self.tallies.clone()
    }

    fn sample(&mut self, at: usize) -> Result<()> {
        self.builds += usize::from(self.built.replace(at) != Some(at));
        let has_failed = self.dice.f64() < self.rates[usize::from(at >= self.first_bad)];
        self.tallies[at].take_if(|_| self.broken.contains(&at));
        self.tallies[at].iter_mut().for_each(|tally| tally.add(has_failed));
        Ok(())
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

/// Starts as a real search does: the good end has passed, and the bad end has failed.
fn history(commits: usize, rates: [f64; 2], seed: u64) -> Simulated {
    let mut dice = fastrand::Rng::with_seed(seed);
    let (first_bad, tallies) = (dice.usize(1..=commits), vec![Some(Tally::default()); commits + 1]);
    let mut line =
        Simulated { first_bad, rates, broken: Vec::new(), tallies, built: None, builds: 0, dice };
    while line.tallies[0].unwrap().passes == 0 {
        line.sample(0).unwrap();
    }
    while line.tallies[commits].unwrap().failures == 0 {
        line.sample(commits).unwrap();
    }
    line
}

/// The shares of right and of wrong answers, and the mean number of builds, both ends included.
fn simulate(commits: usize, rates: [f64; 2]) -> [f64; 3] {
    let asked = std::env::var("ONEBIT_PINS_SIMULATIONS").ok();
    let seeds = asked.as_ref().map_or(20, |it| it.parse().unwrap());
    let (mut sums, mut runs) = ([0; 3], 0);
    for seed in 0..seeds {
        let mut line = history(commits, rates, seed);
        let found = search(&mut line, 0.99, false).unwrap();
        let is_right = found.bad == line.first_bad && rates[0] != rates[1];
        sums[usize::from(!is_right)] += usize::from(found.undecided.is_none());
        sums[2] += line.builds;
        runs += line.tallies.iter().flatten().map(|it| it.runs()).sum::<u32>();
    }
    let [right, wrong, builds] = sums.map(|sum| sum as f64 / seeds as f64);
    let runs = f64::from(runs) / seeds as f64;
    if asked.is_some() {
        let line = format!(
            "{commits} commits, {rates:?}: right {right}, wrong {wrong}, {builds} builds, {runs} runs"
        );
        writeln!(std::io::stderr(), "{line}").unwrap();
    }
    [right, wrong, builds]
}

#[test]
fn a_steady_fault_among_300_commits_takes_at_most_11_builds() {
    let [right, _, builds] = simulate(300, [0.0, 1.0]);
    assert!(right == 1.0 && builds <= 11.0);
}

#[test]
fn a_fault_that_shows_three_times_in_ten_is_found_in_15_builds() {
    let [right, wrong, builds] = simulate(40, [0.0, 0.3]);
    assert!(right >= 0.95 && wrong <= 0.01 && builds <= 15.0);
}

#[test]
fn a_cell_that_was_a_little_flaky_before_does_not_mislead() {
    let [right, wrong, _] = simulate(40, [0.05, 0.5]);
    assert!(right >= 0.95 && wrong <= 0.01);
}

#[test]
fn a_cell_that_is_flaky_everywhere_blames_no_commit() {
    assert!(simulate(40, [0.3, 0.3])[1] <= 0.01);
}

#[test]
fn only_commits_that_do_not_build_are_left_between_the_ends() {
    for seed in 0..40 {
        let mut line = history(30, [0.0, 1.0], seed);
        line.broken = (0..seed / 2).map(|_| line.dice.usize(1..30)).collect();
        let Found { good, bad, undecided, .. } = search(&mut line, 0.99, seed % 2 == 0).unwrap();
        assert!(
            undecided.is_none() && good < line.first_bad && line.first_bad <= bad,
            "seed {seed}"
        );
        assert!((good..=bad).all(|at| line.broken.contains(&at) == (at != good && at != bad)));
    }
}
