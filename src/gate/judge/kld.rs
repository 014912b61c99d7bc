//! llama-perplexity with `--kl-divergence`. It exits 0 when its base file is missing or short, and
//! also when the model fails to run.

use std::io::{self, BufRead};

use super::Judgement;
use crate::config::KldLimits;
use crate::exec::output::each_line;
use crate::exec::program::Status;
use crate::gate::Metric;

/// A divergence can't be negative, but the base file's 16-bit logits leave it a little below zero.
const ROUNDING: f64 = -0.001;

struct Figure {
    name: &'static str,
    label: &'static [&'static str],
    unit: &'static str,
    /// The values that pass.
    least: f64,
    most: f64,
    value: Option<f64>,
}

pub fn judge(output: impl BufRead, status: Status, limits: &KldLimits) -> io::Result<Judgement> {
    let figure =
        |name, label, unit, least, most| Figure { name, label, unit, least, most, value: None };
    let mut figures = [
        figure("mean KLD", &["Mean", "KLD"], "", ROUNDING, limits.max_mean_kld.unwrap_or(0.01)),
        figure("p99 KLD", &["99.0%", "KLD"], "", ROUNDING, limits.max_p99_kld.unwrap_or(0.2)),
        figure("same top", &["Same", "top", "p"], "%", limits.min_same_top.unwrap_or(95.0), 100.0),
    ];
    let mut has_broken_down = false;
    each_line(output, |line| {
        has_broken_down |= line.contains("failed to decode");
        if let Some((label, rest)) = line.split_once(':') {
            figures.iter_mut().for_each(|figure| figure.read(label, rest));
        }
    })?;
    let faults: Vec<String> = figures.iter().filter_map(Figure::fault).collect();
    let mut judgement = if !status.is_success() {
        Judgement::crashed(status)
    } else if has_broken_down {
        Judgement::fail("it failed to decode a batch")
    } else if !faults.is_empty() {
        Judgement::fail(faults.join("; "))
    } else if let Some(missing) = figures.iter().find(|figure| figure.value.is_none()) {
        Judgement::incomplete(format!("it printed no {}", missing.name)).with_last_words()
    } else {
        Judgement::pass(figures.iter().filter_map(Figure::shown).collect::<Vec<_>>().join(", "))
    };
    for figure in &figures {
        if let Some(value) = figure.value.filter(|value| value.is_finite()) {
            let metric = Metric { value, unit: figure.unit.to_owned(), ..Metric::default() };
            judgement.measured.metrics.insert(figure.name.to_owned(), metric);
        }
    }
    judgement.measured.failed =
        figures.iter().filter(|it| it.fault().is_some()).map(|it| it.name.to_owned()).collect();
    Ok(judgement)
}

impl Figure {
    /// In the output of several runs, a good one never hides a bad one.
    fn read(&mut self, label: &str, rest: &str) {
        let is_ours = label.split_whitespace().eq(self.label.iter().copied());
        if is_ours && rest.ends_with(self.unit) && self.fault().is_none() {
            let number = rest.split_whitespace().next().unwrap_or_default();
            self.value = Some(number.parse().unwrap_or(f64::NAN));
        }
    }

    fn shown(&self) -> Option<String> {
        Some(format!("{} {}{}", self.name, self.value?, self.unit))
    }

    fn fault(&self) -> Option<String> {
        let shown = self.shown()?;
        let unit = self.unit;
        match self.value? {
            value if value.is_nan() => Some(format!("{} is nan", self.name)),
            value if value > self.most => Some(format!("{shown} is over {}{unit}", self.most)),
            value if value < self.least => Some(format!("{shown} is under {}{unit}", self.least)),
            _ => None,
        }
    }
}
