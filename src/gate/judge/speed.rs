//! Judges noisy speeds against a floor and a baseline, and says when it needs more runs.
//!
//! It works on logarithms, where a slowdown is a difference and noise is a fraction of the speed.

use indexmap::IndexMap;

use super::Judgement;
use crate::config::SpeedRules;
use crate::gate::Measurement;
use crate::gate::Metric;
use crate::gate::receipt::{Baseline, Metrics};

pub const MOST_RUNS: usize = 20;
/// How much runs are taken to differ until more of them show it. One run's samples share its luck.
const ASSUMED_RUN_NOISE: f64 = 0.04;
/// The same, for a run that gives a single sample.
const ASSUMED_SAMPLE_NOISE: f64 = 0.1;
/// A speed is measured until its standard error fits this many times in the allowed slowdown, with
/// or without a baseline, since it will be the next change's baseline.
const PRECISION: f64 = 5.0;
/// The standard errors by which a slowdown must differ from none, to be a failure.
const SIGNIFICANCE: f64 = 2.5;
/// No measurement is asked to be better than this.
const LEAST_ERROR: f64 = 0.005;

/// A speed, as the median of its samples. `average` stands in where there are none.
pub fn metric(samples: Vec<f64>, average: f64) -> Metric {
    let value = median(&samples).unwrap_or(average);
    Metric { value, unit: "tok/s".to_owned(), samples, error: None }
}

/// What is concluded of one speed.
enum SpeedFinding {
    Fine,
    Unjudged,
    /// Over the limit, but by no more than the noise.
    TooNoisy(String),
    /// Within the limit, but the baseline is too noisy to rule a slowdown out.
    MayHideSlowdown {
        has_floor: bool,
    },
    Slower(String),
    Fault(String),
}

pub fn judge(runs: &[Metrics], rules: &SpeedRules, baseline: Option<&Metrics>) -> Judgement {
    let limit = rules.allowed_slowdown().ln();
    let mut metrics = Metrics::new();
    let mut findings = IndexMap::new();
    let mut is_unsure = false;
    for name in runs.iter().flat_map(Metrics::keys) {
        if !metrics.contains_key(name) {
            let measured: Vec<&Metric> = runs.iter().filter_map(|run| run.get(name)).collect();
            let now = pooled(&measured);
            let estimate = Estimate::of(&measured);
            let floor = rules.floor.get(name).copied();
            let before = baseline.and_then(|it| it.get(name));
            let Compared { finding, wants_more } =
                compare(name, &now, estimate, floor, before, limit);
            is_unsure |= wants_more;
            findings.insert(name, finding);
            metrics.insert(name.clone(), now);
        }
    }
    let mut judgement = conclude(&metrics, &findings, rules);
    judgement.measured.metrics = metrics;
    let is_doubt = |it: &SpeedFinding| {
        matches!(
            it,
            SpeedFinding::TooNoisy(_)
                | SpeedFinding::MayHideSlowdown { .. }
                | SpeedFinding::Slower(_)
        )
    };
    let is_certain_failure = findings.values().any(|it| matches!(it, SpeedFinding::Fault(_)));
    judgement.measured.may_be_slower = findings.values().any(is_doubt) && !is_certain_failure;
    Judgement { is_unsure, ..judgement }
}

/// Judges the speeds in `names` by this run's samples alone, and so is sometimes wrong. A bisection
/// learns how often, and weighs many such runs.
pub fn judge_one_run(
    measured: Measurement,
    names: &[String],
    rules: &SpeedRules,
    baseline: Option<&Baseline>,
) -> Judgement {
    let limit = rules.allowed_slowdown().ln();
    let mut findings = IndexMap::new();
    for (name, now) in measured.metrics.iter().filter(|(name, _)| names.contains(name)) {
        let floor = rules.floor.get(name);
        let before = baseline.and_then(|it| it.metrics.get(name));
        let finding =
            match compare(name, now, Estimate::of(&[now]), floor.copied(), before, limit).finding {
                SpeedFinding::TooNoisy(slower) => SpeedFinding::Slower(slower),
                finding => finding,
            };
        findings.insert(name, finding);
    }
    let Measurement { outcome, summary, failed, .. } =
        conclude(&measured.metrics, &findings, rules).measured;
    Judgement {
        measured: Measurement { outcome, summary, failed, ..measured },
        ..Judgement::default()
    }
}

struct Compared {
    finding: SpeedFinding,
    /// Whether another run would help.
    wants_more: bool,
}

fn compare(
    name: &str,
    now: &Metric,
    estimate: Option<Estimate>,
    floor: Option<f64>,
    before: Option<&Metric>,
    limit: f64,
) -> Compared {
    let speed = format!("{name} {:.1} tok/s", now.value);
    let Some(Estimate { level, error }) = estimate.filter(|_| now.value > 0.0) else {
        let finding = SpeedFinding::Fault(format!("{speed} is no speed"));
        return Compared { finding, wants_more: false };
    };
    let wanted_error = (limit / PRECISION).max(LEAST_ERROR);
    let is_near_floor = floor.is_some_and(|floor| (now.value / floor).ln().abs() < 3.0 * error);
    let mut wants_more = error > wanted_error || is_near_floor && error > 2.0 * LEAST_ERROR;
    if let Some(floor) = floor.filter(|&floor| now.value < floor) {
        let fault = format!("{speed} is under the floor of {floor}");
        return Compared {
            finding: SpeedFinding::Fault(fault),
            wants_more: wants_more && is_near_floor,
        };
    }
    let by_floor = if floor.is_some() { SpeedFinding::Fine } else { SpeedFinding::Unjudged };
    let Some((before, then)) = before.and_then(|it| Some((it.value, Estimate::stored(it)?))) else {
        return Compared { finding: by_floor, wants_more };
    };
    let loss = then.level - level;
    let noise = error.hypot(then.error);
    wants_more |= (loss - limit).abs() < 2.0 * noise && error > wanted_error / 2.0;
    if loss <= limit {
        let could_hide_a_loss =
            loss + noise > limit.max(PRECISION * LEAST_ERROR) && noise > 2.0 * wanted_error;
        let unsure = SpeedFinding::MayHideSlowdown { has_floor: floor.is_some() };
        let finding = if could_hide_a_loss { unsure } else { SpeedFinding::Fine };
        return Compared { finding, wants_more };
    }
    let ratio = loss.exp();
    let decimals = if loss.exp() < 2.0 { 2 } else { 1 };
    let slower =
        format!("{speed} is {ratio:.decimals$} times slower than the baseline's {before:.1}");
    if loss > SIGNIFICANCE * noise {
        let wants_more = wants_more && loss < limit + PRECISION * noise;
        Compared { finding: SpeedFinding::Slower(slower), wants_more }
    } else {
        Compared { finding: SpeedFinding::TooNoisy(slower), wants_more }
    }
}

fn conclude(
    metrics: &Metrics,
    findings: &IndexMap<&String, SpeedFinding>,
    rules: &SpeedRules,
) -> Judgement {
    let mut faults = IndexMap::new();
    let mut doubts = Vec::new();
    let mut unjudged = Vec::new();
    for (&name, finding) in findings {
        match finding {
            SpeedFinding::Fine | SpeedFinding::MayHideSlowdown { has_floor: true } => {}
            SpeedFinding::Unjudged | SpeedFinding::MayHideSlowdown { has_floor: false } => {
                unjudged.push(name.clone())
            }
            SpeedFinding::TooNoisy(doubt) => doubts.push(doubt.as_str()),
            SpeedFinding::Slower(fault) | SpeedFinding::Fault(fault) => {
                faults.insert(name.clone(), fault.as_str());
            }
        }
    }
    if !faults.is_empty() {
        let (failed, faults): (Vec<String>, Vec<&str>) = faults.into_iter().unzip();
        let mut judgement = Judgement::fail(faults.join("; "));
        judgement.measured.failed = failed;
        return judgement;
    }
    if let Some(missing) = rules.floor.keys().find(|name| !metrics.contains_key(*name)) {
        return Judgement::incomplete(format!("{missing} has a floor, but didn't run"));
    }
    if !doubts.is_empty() {
        return Judgement::incomplete(format!("too noisy to tell: {}", doubts.join("; ")));
    }
    // The caveat comes first, where no clipping of the summary can drop it.
    let caveat = match unjudged.len() {
        0 => String::new(),
        all if all == metrics.len() => "speed not judged (no floor or baseline): ".to_owned(),
        _ => format!("{} not judged (no floor or baseline): ", unjudged.join(", ")),
    };
    let speeds: Vec<_> =
        metrics.iter().map(|(name, it)| format!("{name} {:.1} tok/s", it.value)).collect();
    let mut judgement = Judgement::pass(caveat + &speeds.join(", "));
    judgement.measured.unjudged = unjudged;
    judgement
}

fn pooled(runs: &[&Metric]) -> Metric {
    match runs {
        [only] => (*only).clone(),
        _ => Metric {
            error: Estimate::of(runs).map(|estimate| estimate.error),
            ..metric(runs.iter().flat_map(|run| samples_of(run)).copied().collect(), 0.0)
        },
    }
}

fn samples_of(metric: &Metric) -> &[f64] {
    if metric.samples.is_empty() { std::slice::from_ref(&metric.value) } else { &metric.samples }
}

/// The logarithm of a speed, and its standard error.
#[derive(Clone, Copy)]
struct Estimate {
    level: f64,
    error: f64,
}

impl Estimate {
    /// `None` if no sample is positive.
    fn of(runs: &[&Metric]) -> Option<Estimate> {
        let runs = without_outliers(runs)?;
        let of_samples = Estimate::of_samples(&runs.concat());
        let spread: f64 = runs.iter().map(|run| (mean(run) - of_samples.level).powi(2)).sum();
        let count = runs.len() as f64;
        // A few runs can agree by luck, and stopping there would prefer just those.
        let of_runs = (ASSUMED_RUN_NOISE.powi(2) + spread * (1.0 + 8.0 / count)).sqrt() / count;
        Some(Estimate { error: of_samples.error.max(of_runs), ..of_samples })
    }

    /// Of a result in a receipt, which doesn't say which run each sample is from.
    fn stored(metric: &Metric) -> Option<Estimate> {
        let samples = without_outliers(&[metric])?.concat();
        let estimate = Estimate::of_samples(&samples);
        let own = if samples.len() > 1 { estimate.error } else { ASSUMED_RUN_NOISE };
        Some(Estimate { error: metric.error.unwrap_or(own), ..estimate })
    }

    fn of_samples(samples: &[f64]) -> Estimate {
        let level = mean(samples);
        let count = samples.len() as f64;
        let squares: f64 = samples.iter().map(|sample| (sample - level).powi(2)).sum();
        let noise =
            if count > 1.0 { (squares / (count - 1.0)).sqrt() } else { ASSUMED_SAMPLE_NOISE };
        Estimate { level, error: noise / count.sqrt() }
    }
}

/// The logarithms of each run's samples, less the far-off ones, such as a GPU's first.
fn without_outliers(runs: &[&Metric]) -> Option<Vec<Vec<f64>>> {
    /// The median deviation of normal noise, in standard deviations.
    const DEVIATION: f64 = 0.6745;
    let logarithms = |run: &&Metric| -> Vec<f64> {
        samples_of(run).iter().map(|it| it.ln()).filter(|it| it.is_finite()).collect()
    };
    let mut runs: Vec<Vec<f64>> = runs.iter().map(logarithms).collect();
    let all = runs.concat();
    let middle = median(&all)?;
    let deviation = median(&all.iter().map(|it| (it - middle).abs()).collect::<Vec<_>>())?;
    let reach = (4.0 * deviation / DEVIATION).max(2.0 * ASSUMED_SAMPLE_NOISE);
    runs.iter_mut().for_each(|run| run.retain(|it| (it - middle).abs() <= reach));
    runs.retain(|run| !run.is_empty());
    Some(runs)
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

fn median(values: &[f64]) -> Option<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    Some(sorted[sorted.len().checked_sub(1)? / 2].midpoint(sorted[sorted.len() / 2]))
}
