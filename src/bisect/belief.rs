//! How likely each candidate is to be the first bad one, given the passes and failures so far.
//!
//! The failure rates before and after the culprit are unknown, so every likely pair of rates is
//! weighed too. So is the case that there is no culprit, and one rate holds everywhere.

use serde::{Deserialize, Serialize};

/// Failure rates before the culprit, each with its prior weight.
const GOOD_RATES: [(f64, f64); 7] =
    [(0.0, 0.6), (0.02, 0.1), (0.05, 0.1), (0.1, 0.08), (0.2, 0.06), (0.35, 0.04), (0.5, 0.02)];
/// And from the culprit on.
const BAD_RATES: [(f64, f64); 8] = [
    (1.0, 0.4),
    (0.95, 0.08),
    (0.85, 0.08),
    (0.7, 0.08),
    (0.5, 0.1),
    (0.35, 0.1),
    (0.2, 0.1),
    (0.1, 0.06),
];
/// Rates that may hold everywhere. Together they weigh as much as all the culprits, which is what
/// bounds the chance of blaming a commit for a cell that is flaky everywhere.
const EVEN_RATES: [f64; 13] = [0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.97];

/// How often a fault shows at a commit that has it.
#[derive(Clone, Copy, PartialEq)]
pub enum Showing {
    /// As a build's fault does.
    Always,
    AtSomeRate,
}

/// What was seen at one candidate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RunTally {
    pub passes: u32,
    pub failures: u32,
}

impl RunTally {
    pub fn runs(self) -> u32 {
        self.passes + self.failures
    }

    fn log_likelihood(self, rate: f64) -> f64 {
        let term =
            |times: u32, chance: f64| if times == 0 { 0.0 } else { f64::from(times) * chance.ln() };
        term(self.failures, rate) + term(self.passes, 1.0 - rate)
    }
}

/// The probability of one case, and that times its failure rate.
#[derive(Clone, Copy, Default)]
struct Share {
    chance: f64,
    failing: f64,
}

impl Share {
    fn add(&mut self, chance: f64, rate: f64) {
        self.chance += chance;
        self.failing += chance * rate;
    }
}

/// The cases that one candidate is good, and that it is bad.
#[derive(Clone, Copy, Default)]
struct Sides {
    good: Share,
    bad: Share,
}

/// A failure rate before the culprit, and one from it on.
struct Rates {
    good: f64,
    bad: f64,
    /// By position of the culprit, the logarithm of the prior times the likelihood.
    logs: Vec<f64>,
}

/// The probabilities for a line of candidates, of which the first is good and the last is bad.
pub struct Belief {
    /// By position. The first is always 0.
    pub first_bad: Vec<f64>,
    /// Of the tallies, for comparing this line with another that the same runs lie on.
    pub log_likelihood: f64,
    /// By position.
    sides: Vec<Sides>,
    no_culprit: Share,
}

impl Belief {
    /// `weights` say how likely each is before any run, against the others.
    pub fn new(tallies: &[RunTally], weights: &[f64], showing: Showing) -> Belief {
        let is_steady = showing == Showing::Always;
        let count = tallies.len();
        let whole: f64 = weights[1..].iter().sum();
        let priors: Vec<f64> = weights.iter().map(|weight| (weight / whole).ln()).collect();
        let pairs = GOOD_RATES.iter().flat_map(|good| BAD_RATES.iter().map(move |bad| (good, bad)));
        // Rates that are closer than this would take too many runs to tell apart.
        let pairs = pairs.filter(|&(&(good, _), &(bad, _))| {
            bad >= 2.0 * good && bad - good > 0.07 || bad - good > 0.3
        });
        let mut cases: Vec<Rates> = Vec::new();
        for (&(good, good_weight), &(bad, bad_weight)) in
            pairs.take(if is_steady { 1 } else { usize::MAX })
        {
            let weight = (good_weight * bad_weight).ln();
            let mut logs: Vec<f64> = priors.iter().map(|prior| prior + weight).collect();
            let mut before = 0.0;
            let mut after = 0.0;
            for at in 0..count {
                logs[at] += before;
                before += tallies[at].log_likelihood(good);
                after += tallies[count - 1 - at].log_likelihood(bad);
                logs[count - 1 - at] += after;
            }
            logs[0] = f64::NEG_INFINITY;
            cases.push(Rates { good, bad, logs });
        }
        let all = tallies.iter().fold(RunTally::default(), |sum, it| RunTally {
            passes: sum.passes + it.passes,
            failures: sum.failures + it.failures,
        });
        // Kept above zero for a steady fault, so that results that contradict it have a cause.
        let even_weight = if is_steady { 1e-9 } else { 1.0 / EVEN_RATES.len() as f64 };
        let even = EVEN_RATES.map(|rate| even_weight.ln() + all.log_likelihood(rate));

        let logs = || cases.iter().flat_map(|case| &case.logs).chain(&even);
        let largest = logs().copied().fold(f64::NEG_INFINITY, f64::max);
        let total: f64 = logs().map(|log| (log - largest).exp()).sum();
        let chance_of = |log: &f64| (log - largest).exp() / total;
        let mut belief = Belief {
            first_bad: vec![0.0; count],
            log_likelihood: largest + total.ln(),
            sides: vec![Sides::default(); count],
            no_culprit: Share::default(),
        };
        for (log, rate) in even.iter().zip(EVEN_RATES) {
            belief.no_culprit.add(chance_of(log), rate);
        }
        for Rates { good, bad, logs } in &cases {
            let chances: Vec<f64> = logs.iter().map(chance_of).collect();
            let whole: f64 = chances.iter().sum();
            let mut up_to = 0.0;
            for (at, chance) in chances.iter().enumerate() {
                up_to += chance;
                belief.first_bad[at] += chance;
                belief.sides[at].good.add((whole - up_to).max(0.0), *good);
                belief.sides[at].bad.add(up_to, *bad);
            }
        }
        belief
    }

    pub fn no_culprit(&self) -> f64 {
        self.no_culprit.chance
    }

    /// The probability that the culprit is at `at`, or before it.
    pub fn bad(&self, at: usize) -> f64 {
        self.sides[at].bad.chance
    }

    fn cases(&self, at: usize) -> [Share; 3] {
        [self.sides[at].good, self.sides[at].bad, self.no_culprit]
    }

    /// In bits: all that runs at `at` could tell.
    pub fn doubt(&self, at: usize) -> f64 {
        self.cases(at).iter().map(|case| surprise(case.chance)).sum()
    }

    /// In bits: what one run at `at` is expected to tell.
    pub fn gain(&self, at: usize) -> f64 {
        let entropy = |rate: f64| surprise(rate) + surprise(1.0 - rate);
        let mut failing = 0.0;
        let mut known = 0.0;
        for case in self.cases(at).into_iter().filter(|case| case.chance > 0.0) {
            failing += case.failing;
            known += case.chance * entropy(case.failing / case.chance);
        }
        (entropy(failing) - known).max(0.0)
    }

    /// In bits: what is still unknown of the culprit.
    pub fn entropy(&self) -> f64 {
        self.first_bad.iter().copied().map(surprise).sum()
    }
}

fn surprise(chance: f64) -> f64 {
    if chance > 0.0 { -chance * chance.log2() } else { 0.0 }
}
