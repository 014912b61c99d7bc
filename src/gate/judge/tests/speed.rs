use fastrand::Rng;

use super::*;
use crate::config::SpeedRules;
use crate::gate::Outcome;
use crate::gate::judge::speed::{MOST_RUNS, judge, metric};
use crate::gate::receipt::Metrics;

/// The samples of one run, as factors of the true speed.
type Noise = fn(&mut Rng) -> Vec<f64>;

fn uniform(rng: &mut Rng) -> f64 {
    0.9 + 0.2 * rng.f64()
}

const NOISES: [(&str, Noise); 5] = [
    ("each sample ±10 %", |rng| (0..5).map(|_| uniform(rng)).collect()),
    ("one sample a run, ±10 %", |rng| vec![uniform(rng)]),
    ("each whole run ±10 %", |rng| vec![uniform(rng); 5]),
    ("normal, with a deviation of 10 %", |rng| {
        (0..5).map(|_| 0.4 + 0.1 * (0..12).map(|_| rng.f64()).sum::<f64>()).collect()
    }),
    ("±10 % after a slow first sample", |rng| {
        (0..5).map(|at| uniform(rng) * if at == 0 { 0.2 } else { 1.0 }).collect()
    }),
];

/// Runs as a cell does, and also returns how many runs that took.
fn measure(
    rng: &mut Rng,
    noise: Noise,
    speed: f64,
    baseline: Option<&Metrics>,
) -> (Judgement, usize) {
    static CHECK: std::sync::LazyLock<SpeedRules> =
        std::sync::LazyLock::new(|| rules("max_slowdown = 1.08"));
    let mut runs = Vec::new();
    loop {
        let samples = noise(rng).into_iter().map(|factor| factor * speed).collect();
        runs.push(Metrics::from([("pp512".to_owned(), metric(samples, 0.0))]));
        let judgement = judge(&runs, &CHECK, baseline);
        if !judgement.is_unsure || runs.len() == MOST_RUNS {
            return (judgement, runs.len());
        }
    }
}

#[test]
fn noise_alone_passes_and_a_loss_of_15_percent_fails() {
    let is_thorough = std::env::var_os("ONEBIT_PINS_TEST_SEEDS").is_some();
    let trials = if is_thorough { 1000 } else { 100 };
    let mut rng = Rng::with_seed(1);
    let mut table = String::new();
    for (name, noise) in NOISES {
        let mut false_alarms = 0;
        let mut unjudged = 0;
        let mut caught = 0;
        let mut runs = 0;
        for _ in 0..trials {
            let baseline = measure(&mut rng, noise, 900.0, None).0.measured.metrics;
            let (same, taken) = measure(&mut rng, noise, 900.0, Some(&baseline));
            false_alarms += usize::from(same.measured.outcome != Outcome::Pass);
            unjudged += same.measured.unjudged.len();
            runs += taken;
            let slower = measure(&mut rng, noise, 900.0 * 0.85, Some(&baseline)).0;
            caught += usize::from(slower.measured.outcome == Outcome::Fail);
        }
        let seen = format!(
            "{name}: {false_alarms} false alarms, {unjudged} unjudged, {caught} caught, {runs} runs"
        );
        table += &format!("{seen}\n");
        assert!(
            false_alarms + unjudged <= (trials - 1) / 100 && caught >= trials * 95 / 100,
            "{seen}"
        );
    }
    if is_thorough {
        // docs/reference/performance.md has these figures.
        insta::assert_snapshot!(table);
    }
}

#[test]
fn a_gpus_slow_first_sample_and_a_clear_loss_take_no_second_run() {
    let output = sample("bench-cuda.json");
    let real =
        crate::gate::judge::bench(output.as_bytes(), OK, "CUDA0", &rules("max_slowdown = 2"), None)
            .unwrap();
    assert!(real.measured.outcome == Outcome::Pass && !real.is_unsure);
    let mut rng = Rng::with_seed(1);
    let noise = NOISES[0].1;
    let baseline = measure(&mut rng, noise, 909.0, None).0.measured.metrics;
    let (slower, runs) = measure(&mut rng, noise, 141.0, Some(&baseline));
    assert_eq!((slower.measured.outcome, runs), (Outcome::Fail, 1));
}

#[test]
fn a_baseline_that_is_too_noisy_gives_no_verdict_on_speed() {
    let run =
        |samples: &[f64]| Metrics::from([("pp512".to_owned(), metric(samples.to_vec(), 0.0))]);
    let check = rules("max_slowdown = 1.08");
    let baseline = run(&[700.0, 1100.0]);
    let against = |speed| told(&judge(&[run(&[speed; 5])], &check, Some(&baseline)));
    assert!(against(750.0).starts_with("Incomplete: too noisy to tell"));
    assert!(against(870.0).starts_with("Pass: speed not judged"));
}
