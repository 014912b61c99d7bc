//! Searches a line of candidates, each step where it tells most for the time that it takes.

use super::belief::{Belief, RunTally, Showing};

/// Ends a search that is still undecided, so that none goes on for ever.
const MOST_RUNS: u32 = 5000;
/// The confidence at which the search says that no commit is to blame.
const NO_CULPRIT: f64 = 0.995;

/// The weight of a commit that changes none of the build's inputs, where one that does has 1.
pub const UNTOUCHED_WEIGHT: f64 = 0.02;

/// What a candidate was found to be.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum TrialMark {
    Good,
    Bad,
    /// It says nothing of the fault, as when it doesn't build.
    Skipped,
}

/// In seconds.
#[derive(Clone, Copy)]
pub struct Costs {
    pub build: f64,
    pub run: f64,
}

/// One run of a candidate.
pub struct NumberedRun {
    /// Its place among the runs of all candidates.
    pub number: usize,
    pub has_failed: bool,
}

/// The candidates of one search. The first is taken to be good, and the last to be bad.
pub trait Candidates {
    type Error;

    /// By position. `None` for a candidate that is skipped.
    fn tallies(&self) -> Vec<Option<RunTally>>;
    /// Runs the candidate at `at` at least once, or finds that it must be skipped.
    fn sample(&mut self, at: usize) -> Result<(), Self::Error>;
    /// The runs that searches have made there. A tally may also count one of the gate's.
    fn runs(&self, at: usize) -> Vec<NumberedRun>;
    /// The candidate that can be run without a build.
    fn built(&self) -> Option<usize>;
    fn costs(&self) -> Costs;
    fn is_out_of_time(&self) -> bool;
    /// Told before each build.
    fn show(&self, _: &Remaining) {}
}

/// How far a search is.
pub struct Remaining {
    /// The fewest candidates that have the wanted confidence between them.
    pub left: usize,
    /// The probability of the likeliest candidate.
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

/// Where the line turns from good to bad, as far as a search found.
pub struct Turn {
    /// The likeliest last good and first bad positions. Any between them are skipped.
    pub good: usize,
    pub bad: usize,
    /// The probability that the culprit is after `good`, and no later than `bad`.
    pub confidence: f64,
    pub undecided: Option<Undecided>,
    /// By position, the probability of being the first bad one.
    pub chances: Vec<f64>,
}

/// What a search is after.
#[derive(Clone, Copy)]
pub struct Aim {
    pub confidence: f64,
    pub showing: Showing,
    pub stage: Finality,
}

/// What rests on a search's result.
#[derive(Clone, Copy, PartialEq)]
pub enum Finality {
    /// A further search checks it.
    Early,
    /// A commit is named on it.
    Final,
}

/// Two neighbours among the candidates that aren't skipped.
#[derive(Clone, Copy)]
struct Gap {
    good: usize,
    bad: usize,
    /// The probability that the culprit is after `good`, and no later than `bad`.
    confidence: f64,
}

/// `weights` say, by position, where to look first. They have no part in naming a commit, so a
/// wrong guess costs only time.
pub fn search<L: Candidates>(line: &mut L, weights: &[f64], aim: Aim) -> Result<Turn, L::Error> {
    // The true rates lie between those that are weighed, so the belief is a little too sure.
    let wanted = aim.confidence.midpoint(1.0);
    let even = vec![1.0; weights.len()];
    loop {
        let known = line.tallies();
        let tallies: Vec<RunTally> = known.iter().map(|it| it.unwrap_or_default()).collect();
        let mut belief = Belief::new(&tallies, weights, aim.showing);
        if weights != even && likeliest_gap(&belief, &known).confidence >= wanted {
            belief = Belief::new(&tallies, &even, aim.showing);
        }
        let gap = likeliest_gap(&belief, &known);
        let Gap { good, bad, confidence } = gap;
        let unconfirmed = left_to_confirm(line, gap, aim.stage);
        let runs: u32 = tallies.iter().map(|tally| tally.runs()).sum();
        let undecided = if confidence >= wanted && unconfirmed.is_none() {
            None
        } else if belief.no_culprit() >= NO_CULPRIT {
            Some(Undecided::NoCulprit)
        } else if line.is_out_of_time() || runs >= MOST_RUNS {
            Some(Undecided::OutOfBudget)
        } else {
            // A likely culprit goes before its parent, since confirming it starts there.
            let is_due = |&at: &usize| {
                confidence >= wanted || confidence > 0.5 && at == bad && tallies[at].runs() == 0
            };
            let next =
                unconfirmed.filter(is_due).unwrap_or_else(|| best_step(line, &belief, &known));
            if line.built() != Some(next) {
                line.show(&remaining(&belief, &tallies, line.costs(), wanted));
            }
            line.sample(next)?;
            continue;
        };
        return Ok(Turn { good, bad, confidence, undecided, chances: belief.first_bad });
    }
}

/// The position to run next, until `good` has been seen to pass and `bad` to fail.
///
/// A final answer needs a failure, then a pass, then a failure from a new build. Neither one bad
/// build nor a machine that fails for a while gives that.
fn left_to_confirm(line: &impl Candidates, gap: Gap, stage: Finality) -> Option<usize> {
    let order: &[usize] = match stage {
        Finality::Early => &[gap.good, gap.bad],
        Finality::Final => &[gap.bad, gap.good, gap.bad],
    };
    let mut earliest = 0;
    for &at in order {
        let must_fail = at == gap.bad;
        let fits = |run: &NumberedRun| run.number >= earliest && run.has_failed == must_fail;
        let Some(run) = line.runs(at).into_iter().find(fits) else { return Some(at) };
        if stage == Finality::Final {
            earliest = run.number;
        }
    }
    None
}

fn likeliest_gap(belief: &Belief, known: &[Option<RunTally>]) -> Gap {
    let testable: Vec<usize> = (0..known.len()).filter(|&at| known[at].is_some()).collect();
    let gap = |good: usize, bad: usize| Gap {
        good,
        bad,
        confidence: belief.first_bad[good + 1..=bad].iter().sum(),
    };
    let gaps = testable.iter().zip(testable.iter().skip(1)).map(|(&good, &bad)| gap(good, bad));
    gaps.max_by(|a, b| a.confidence.total_cmp(&b.confidence)).unwrap_or(gap(0, known.len() - 1))
}

/// The position with the most bits a second.
fn best_step(line: &impl Candidates, belief: &Belief, known: &[Option<RunTally>]) -> usize {
    let Costs { build, run } = line.costs();
    let built = line.built();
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
    let best = scored.max_by(|(_, a), (_, b)| a.total_cmp(b)).map_or(0, |(at, _)| at);
    built.filter(|&at| known[at].is_some() && belief.gain(at) / run >= rate(best)).unwrap_or(best)
}

fn remaining(belief: &Belief, tallies: &[RunTally], costs: Costs, wanted: f64) -> Remaining {
    let mut chances = belief.first_bad.clone();
    chances.sort_by(|a, b| b.total_cmp(a));
    let whole = 1.0 - belief.no_culprit();
    let mut sum = 0.0;
    let mut left = 0;
    while left < chances.len() && sum < wanted * whole {
        sum += chances[left];
        left += 1;
    }
    let tried: Vec<u32> = tallies.iter().map(|it| it.runs()).filter(|&runs| runs > 0).collect();
    let runs_each = f64::from(tried.iter().sum::<u32>()) / tried.len().max(1) as f64;
    Remaining {
        left,
        confidence: chances[0],
        seconds_left: (belief.entropy() / whole.max(0.5)).max(1.0)
            * (costs.build + runs_each * costs.run),
    }
}
