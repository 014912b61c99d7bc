//! Searches a line of candidates, each step where it tells most for the time that it takes.

use super::belief::{Belief, Tally};

/// Ends a search that is still undecided, so that none goes on for ever.
const MOST_RUNS: u32 = 5000;
/// The confidence at which the search says that no commit is to blame.
const NO_CULPRIT: f64 = 0.995;

/// The weight of a commit that changes none of the build's inputs, where one that does has 1.
pub const UNTOUCHED_WEIGHT: f64 = 0.02;

/// What a candidate was found to be.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mark {
    Good,
    Bad,
    /// It doesn't build, so it says nothing.
    Skipped,
}

/// In seconds.
#[derive(Clone, Copy)]
pub struct Costs {
    pub build: f64,
    pub run: f64,
}

/// The candidates of one search. The first is taken to be good, and the last to be bad.
pub trait Line {
    type Error;

    /// By position. `None` for a candidate that doesn't build.
    fn tallies(&self) -> Vec<Option<Tally>>;
    /// Runs the candidate at `at` at least once, or finds that it doesn't build.
    fn sample(&mut self, at: usize) -> Result<(), Self::Error>;
    /// The runs that searches have made there, each with its number among all runs and whether it
    /// failed. A tally may also count one of the gate's.
    fn runs(&self, at: usize) -> Vec<(usize, bool)>;
    /// The candidate that can be run without a build.
    fn built(&self) -> Option<usize>;
    fn costs(&self) -> Costs;
    fn is_out_of_time(&self) -> bool;
    /// Told before each build.
    fn show(&self, _: &Progress) {}
}

/// How far a search is.
pub struct Progress {
    /// The fewest candidates that have the wanted confidence between them.
    pub left: usize,
    /// In the likeliest candidate.
    pub confidence: f64,
    pub seconds_left: f64,
}

/// Why a search has no answer.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Undecided {
    /// It fails about as often at the good end as at the bad one.
    NoCulprit,
    OutOfBudget,
}

impl Undecided {
    pub fn describe(self) -> &'static str {
        match self {
            Undecided::NoCulprit => "the cells fail about as often at the base's pins",
            Undecided::OutOfBudget => "the budget ran out",
        }
    }

    pub fn advice(self) -> &'static str {
        match self {
            Undecided::NoCulprit => {
                "name an older base with --base, or fix the flaky cell; if the machine was at fault, add --rerun"
            }
            Undecided::OutOfBudget => "run it again: it goes on from here",
        }
    }
}

/// Where a search ended.
pub struct Found {
    /// The likeliest last good and first bad positions. Any between them don't build.
    pub good: usize,
    pub bad: usize,
    /// That the culprit is after `good`, and no later than `bad`.
    pub confidence: f64,
    pub undecided: Option<Undecided>,
    /// By position, the probability of being the first bad one.
    pub chances: Vec<f64>,
}

/// What a search is after.
#[derive(Clone, Copy)]
pub struct Aim {
    pub confidence: f64,
    /// Whether the fault shows every time, as a build's does.
    pub is_steady: bool,
    /// Whether a commit is named on its result, with no further search to check it.
    pub is_final: bool,
}

/// `weights` say, by position, where to look first. They have no part in naming a commit, so a
/// wrong guess costs only time.
pub fn search<L: Line>(line: &mut L, weights: &[f64], aim: Aim) -> Result<Found, L::Error> {
    // The true rates lie between those that are weighed, so the belief is a little too sure.
    let (wanted, is_steady) = (aim.confidence.midpoint(1.0), aim.is_steady);
    let even = vec![1.0; weights.len()];
    loop {
        let known = line.tallies();
        let tallies: Vec<Tally> = known.iter().map(|it| it.unwrap_or_default()).collect();
        let mut belief = Belief::new(&tallies, weights, is_steady);
        if weights != even && likeliest_gap(&belief, &known).2 >= wanted {
            belief = Belief::new(&tallies, &even, is_steady);
        }
        let (good, bad, confidence) = likeliest_gap(&belief, &known);
        let unconfirmed = left_to_confirm(line, good, bad, aim.is_final);
        let runs: u32 = tallies.iter().map(|tally| tally.runs()).sum();
        let undecided = match () {
            () if confidence >= wanted && unconfirmed.is_none() => None,
            () if belief.no_culprit() >= NO_CULPRIT => Some(Undecided::NoCulprit),
            () if line.is_out_of_time() || runs >= MOST_RUNS => Some(Undecided::OutOfBudget),
            () => {
                // A likely culprit goes before its parent, since confirming it starts there.
                let is_due = |&at: &usize| {
                    confidence >= wanted || confidence > 0.5 && at == bad && tallies[at].runs() == 0
                };
                let next =
                    unconfirmed.filter(is_due).unwrap_or_else(|| best_step(line, &belief, &known));
                if line.built() != Some(next) {
                    line.show(&progress(&belief, &tallies, line.costs(), wanted));
                }
                line.sample(next)?;
                continue;
            }
        };
        return Ok(Found { good, bad, confidence, undecided, chances: belief.first_bad });
    }
}

/// The position to run next, until `good` has been seen to pass and `bad` to fail.
///
/// A final answer needs a failure, then a pass, then a failure from a new build. Neither one bad
/// build nor a machine that fails for a while gives that.
fn left_to_confirm(line: &impl Line, good: usize, bad: usize, is_final: bool) -> Option<usize> {
    let steps = [(bad, true), (good, false), (bad, true)];
    let mut earliest = 0;
    for &(at, must_fail) in &steps[usize::from(!is_final)..] {
        let fits =
            |&(number, has_failed): &(usize, bool)| number >= earliest && has_failed == must_fail;
        match line.runs(at).into_iter().find(fits) {
            Some((number, _)) if is_final => earliest = number,
            Some(_) => {}
            None => return Some(at),
        }
    }
    None
}

/// The two neighbours, among the candidates that build, that are likeliest to have the culprit
/// between them, and that probability.
fn likeliest_gap(belief: &Belief, known: &[Option<Tally>]) -> (usize, usize, f64) {
    let testable: Vec<usize> = (0..known.len()).filter(|&at| known[at].is_some()).collect();
    let gap = |good: usize, bad: usize| (good, bad, belief.first_bad[good + 1..=bad].iter().sum());
    let gaps = testable.windows(2).map(|ends| gap(ends[0], ends[1]));
    gaps.max_by(|a: &(_, _, f64), b| a.2.total_cmp(&b.2)).unwrap_or(gap(0, known.len() - 1))
}

/// The position with the most bits a second.
fn best_step(line: &impl Line, belief: &Belief, known: &[Option<Tally>]) -> usize {
    let (Costs { build, run }, built) = (line.costs(), line.built());
    let skipped: Vec<usize> = (0..known.len()).filter(|&at| known[at].is_none()).collect();
    // One broken commit may be alone, but a build that stays broken tends to last.
    let chance_to_build = |at: usize| {
        let distance = skipped.iter().map(|it| it.abs_diff(at)).min().unwrap_or(1) as f64;
        let is_known = known[at].is_some_and(|tally| tally.runs() > 0);
        if is_known {
            1.0
        } else {
            distance / (distance + 2.0 * skipped.len().saturating_sub(1) as f64)
        }
    };
    // A build is paid for once, by all the runs that follow it.
    let rate = |at: usize| chance_to_build(at) / (build / belief.doubt(at) + run / belief.gain(at));
    // The culprit must be seen to fail in the end. So of two builds that tell as much, the better
    // one is likelier to be the culprit or, when few are left, likelier to fail.
    let likeliest = belief.first_bad.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    let bonus =
        |at: usize| 1.0 + 0.2 * belief.first_bad[at] / likeliest + likeliest * belief.bad(at);
    let unbuilt = (0..known.len()).filter(|&at| known[at].is_some() && built != Some(at));
    let scored = unbuilt.map(|at| (at, rate(at) * bonus(at)));
    let best = scored.max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |best| best.0);
    built.filter(|&at| known[at].is_some() && belief.gain(at) / run >= rate(best)).unwrap_or(best)
}

fn progress(belief: &Belief, tallies: &[Tally], costs: Costs, wanted: f64) -> Progress {
    let mut chances = belief.first_bad.clone();
    chances.sort_by(|a, b| b.total_cmp(a));
    let (mut sum, whole) = (0.0, 1.0 - belief.no_culprit());
    let left = chances.iter().take_while(|&chance| {
        let is_needed = sum < wanted * whole;
        sum += chance;
        is_needed
    });
    let tried: Vec<u32> = tallies.iter().map(|it| it.runs()).filter(|&runs| runs > 0).collect();
    let runs_each = f64::from(tried.iter().sum::<u32>()) / tried.len().max(1) as f64;
    Progress {
        left: left.count(),
        confidence: chances[0],
        seconds_left: (belief.entropy() / whole.max(0.5)).max(1.0)
            * (costs.build + runs_each * costs.run),
    }
}
