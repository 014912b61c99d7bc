//! Seeded random tests that print their steps when they fail.

use fastrand::Rng;

const VARIABLE: &str = "ONEBIT_PINS_TEST_SEEDS";

/// The steps at which to inject a fault, from 1. CI takes each, and the quick run every fourth.
pub fn fault_points() -> impl Iterator<Item = usize> {
    (1..).step_by(if is_thorough() { 1 } else { 4 })
}

pub fn is_thorough() -> bool {
    std::env::var(VARIABLE).is_ok_and(|seeds| !seeds.is_empty())
}

pub struct Trial {
    pub rng: Rng,
    seed: u64,
    steps: Vec<String>,
}

/// A trial for each of `quick` seeds. The variable gives another count, a range such as `7..8`, or
/// `all` for the `thorough` count that CI runs.
pub fn trials(quick: u64, thorough: u64) -> impl Iterator<Item = Trial> {
    let wanted = match std::env::var(VARIABLE).unwrap_or_default().as_str() {
        "" => quick.to_string(),
        "all" => thorough.to_string(),
        other => other.to_owned(),
    };
    let (start, end) = wanted.split_once("..").unwrap_or(("0", &wanted));
    let [start, end] = [start, end].map(|it| it.parse::<u64>().expect(VARIABLE));
    (start..end).map(|seed| Trial { rng: Rng::with_seed(seed), seed, steps: Vec::new() })
}

impl Trial {
    /// Records a step, and returns its number, which no other step has.
    pub fn log(&mut self, step: impl Into<String>) -> usize {
        self.steps.push(step.into());
        self.steps.len()
    }

    pub fn choose<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())].clone()
    }

    pub fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }
}

impl Drop for Trial {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let (seed, steps) = (self.seed, self.steps.join("\n  "));
            eprintln!("seed {seed} ({VARIABLE}={seed}..{}) failed after:\n  {steps}", seed + 1);
        }
    }
}
