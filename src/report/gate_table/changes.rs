//! What a run measured, beside what the baseline run did.

use std::collections::{HashMap, HashSet};

use super::{GateTable, label};
use crate::gate::{CellResult, Metric};

pub const SPEED: &str = "tok/s";

/// One metric of one cell, with the baseline's value if it has one.
pub struct Measured<'a> {
    pub cell: &'a str,
    pub name: &'a str,
    pub before: Option<&'a Metric>,
    pub after: &'a Metric,
}

/// Plain text, for each view to lay out. The first row is the heading.
pub struct Comparison {
    pub title: String,
    pub rows: Vec<Vec<String>>,
}

impl GateTable {
    fn baseline_cells(&self) -> HashMap<&str, &CellResult> {
        self.baseline.iter().flat_map(|it| &it.cells).map(|cell| (&*cell.name, cell)).collect()
    }

    pub(super) fn measured(&self) -> Vec<Measured<'_>> {
        let baseline = self.baseline_cells();
        let mut measured = Vec::new();
        for cell in &self.receipt.cells {
            for (name, after) in &cell.metrics {
                let before = baseline.get(&*cell.name).and_then(|old| old.metrics.get(name));
                measured.push(Measured { cell: &cell.name, name, before, after });
            }
        }
        measured
    }

    /// With no baseline, the numbers alone. `None` if there is nothing to show.
    pub(super) fn comparison(&self) -> Option<Comparison> {
        let measured = self.measured().into_iter();
        let (title, heading, rows): (_, &[&str], Vec<_>) = match &self.baseline {
            None => (
                "Measured".to_owned(),
                &["cell", "metric", "value"],
                measured.map(|it| vec![it.cell.into(), it.name.into(), shown(it.after)]).collect(),
            ),
            Some(baseline) => (
                format!("Before and after, against receipt {}", baseline.short_key()),
                &["cell", "metric", "before", "after", "change"],
                self.changed_outcomes().into_iter().chain(measured.map(|it| it.row())).collect(),
            ),
        };
        if rows.is_empty() {
            let title = format!("{title}: the same outcomes, and no metrics");
            return self.baseline.is_some().then_some(Comparison { title, rows });
        }
        let heading = heading.iter().map(|&word| word.to_owned()).collect();
        Some(Comparison { title, rows: [heading].into_iter().chain(rows).collect() })
    }

    fn changed_outcomes(&self) -> Vec<Vec<String>> {
        let baseline = self.baseline_cells();
        let row = |cell: &str, before: &str, after: &str, change: &str| {
            [cell, "outcome", before, after, change].map(str::to_owned).to_vec()
        };
        let mut rows = Vec::new();
        for cell in &self.receipt.cells {
            let after = label(cell);
            match baseline.get(&*cell.name) {
                None => rows.push(row(&cell.name, "-", after, "new cell")),
                Some(old) if label(old) == after => {}
                Some(old) => rows.push(row(&cell.name, label(old), after, "")),
            }
        }
        let kept: HashSet<&str> = self.receipt.cells.iter().map(|cell| &*cell.name).collect();
        let dropped = self.baseline.iter().flat_map(|it| &it.cells);
        for old in dropped.filter(|old| !kept.contains(&*old.name)) {
            rows.push(row(&old.name, label(old), "-", "cell removed"));
        }
        rows
    }
}

impl Measured<'_> {
    fn row(&self) -> Vec<String> {
        let before = self.before.map_or("-".to_owned(), shown);
        vec![self.cell.into(), self.name.into(), before, shown(self.after), self.change()]
    }

    /// A speed changes by a factor, and anything else by a difference.
    pub fn change(&self) -> String {
        let Some(before) = self.before.map(|it| it.value) else { return String::new() };
        let after = self.after.value;
        if number(before) == number(after) {
            return "same".to_owned();
        }
        if self.after.unit != SPEED || before <= 0.0 || after <= 0.0 {
            let sign = if after > before { "+" } else { "" };
            return format!("{sign}{}", number(after - before));
        }
        let direction = if after > before { "faster" } else { "slower" };
        match after.max(before) / after.min(before) {
            // Three digits of a factor near 1 would say nothing.
            ..1.1 => format!("{:.1} % {direction}", (after - before).abs() / before * 100.0),
            factor => format!("{}× {direction}", number(factor)),
        }
    }
}

pub fn shown(metric: &Metric) -> String {
    format!("{} {}", number(metric.value), metric.unit).trim_end().to_owned()
}

/// Three significant digits, or the whole part if that is longer.
pub fn number(value: f64) -> String {
    match value.abs() {
        0.0 => "0".to_owned(),
        100.0..1e12 => format!("{value:.0}"),
        size @ 1e-6..100.0 => {
            let decimals = (2.0 - size.log10().floor()) as usize;
            format!("{value:.decimals$}").trim_end_matches('0').trim_end_matches('.').to_owned()
        }
        _ => format!("{value:.2e}"),
    }
}
