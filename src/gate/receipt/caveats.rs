//! A receipt in words: its tally, and what its passes don't prove.

use super::{Attempt, CellResult, DRIFT, Outcome, Receipt, Verdict};
use crate::base::text::{clip, count};

impl Receipt {
    /// "8 cells: 6 pass, 1 refused, 1 known failure".
    pub fn tally(&self) -> String {
        let mut counts: indexmap::IndexMap<&str, usize> = indexmap::IndexMap::new();
        self.cells.iter().for_each(|cell| *counts.entry(cell.outcome.name()).or_default() += 1);
        let counts: Vec<String> =
            counts.iter().map(|(outcome, cells)| format!("{cells} {outcome}")).collect();
        format!("{}: {}{}", count(self.cells.len(), "cell"), counts.join(", "), self.flaky_tally())
    }

    /// ", 2 of them flaky", or nothing.
    pub fn flaky_tally(&self) -> String {
        match self.flaky().len() {
            0 => String::new(),
            cells => format!(", {cells} of them flaky"),
        }
    }

    /// What its passes don't prove, a sentence each.
    pub fn caveats(&self) -> Vec<String> {
        let flaky = self
            .flaky()
            .into_iter()
            .filter(|it| !it.fails)
            .map(|it| format!("{} is flaky: {}", it.cell, it.describe()));
        let retried = self.cells.iter().filter(|it| it.outcome.worked() && !it.retried.is_empty());
        let retried = retried.map(|it| {
            format!(
                "{} is flaky: {} passed only on a retry",
                it.name,
                count(it.retried.len(), "case")
            )
        });
        let unjudged = self.cells.iter().filter_map(|cell| {
            Some(format!("the speed of {} was not judged: {}", cell.name, cell.unjudged_speeds()?))
        });
        let untracked = Some(self.untracked()).filter(|paths| !paths.is_empty()).map(|paths| {
            format!(
                "the run could read untracked files, which a fresh clone lacks: {}",
                paths.join(", ")
            )
        });
        let drift = self.cells.iter().filter(|cell| cell.unjudged_drift().is_some());
        let drift =
            drift.map(|cell| format!("the drift of {} was not judged: no baseline", cell.name));
        let mut caveats = Vec::from_iter(flaky.chain(retried).chain(unjudged).chain(drift));
        for cell in &self.cells {
            for caveat in [cell.failure_with_other_inputs(), cell.gone_cases()].iter().flatten() {
                caveats.push(format!("{}: {caveat}", cell.name));
            }
        }
        caveats.extend(untracked);
        caveats
    }

    pub fn untracked(&self) -> Vec<&str> {
        let paths =
            self.cells.iter().flat_map(|cell| &cell.conditions.untracked).map(String::as_str);
        paths.collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }

    /// Whether each of these checks really passed. A known failure doesn't vouch for a pin.
    pub fn passed(&self, checks: &[String]) -> bool {
        checks.iter().all(|check| {
            let mut cells = self
                .cells
                .iter()
                .filter(|cell| cell.check == *check && cell.outcome != Outcome::Refused)
                .peekable();
            cells.peek().is_some()
                && cells.all(|cell| cell.outcome.worked() && cell.verdict() == Verdict::Pass)
        })
    }
}

impl CellResult {
    /// Who set its failures aside and why, a sentence each.
    pub fn set_aside_notes(&self) -> Vec<String> {
        let marked = Vec::from_iter(self.earlier.iter().filter(|it| it.set_aside.is_some()));
        let describe = |together: &[&Attempt]| {
            let last = together.last()?;
            let mark = last.set_aside.as_ref()?;
            let what = match together.len() {
                1 => format!("a failure ({})", last.summary),
                many => format!("{many} failures (the last: {})", last.summary),
            };
            Some(format!("{} set aside {what}: {}", mark.by, mark.why))
        };
        marked.chunk_by(|a, b| a.set_aside == b.set_aside).filter_map(describe).collect()
    }

    /// Says what a passing cell no longer has of the base's cases or speeds, if anything.
    pub fn gone_cases(&self) -> Option<String> {
        if self.gone == 0 || !self.outcome.worked() {
            return None;
        }
        let what = format!("it no longer has {} that ran at the base", count(self.gone, "case"));
        match self.gone_names.is_empty() {
            true => Some(what),
            false => Some(format!("{what}: {}", clip(&self.gone_names.join(", "), 300))),
        }
    }

    pub fn unjudged_drift(&self) -> Option<String> {
        (self.outcome.worked() && self.unjudged == [DRIFT]).then(|| "no baseline".to_owned())
    }

    /// Says which of a passing cell's speeds nothing judged, if there are any.
    pub fn unjudged_speeds(&self) -> Option<String> {
        if self.unjudged.is_empty() || self.metrics.is_empty() {
            return None;
        }
        let names = self.unjudged.join(", ");
        let lacks = if self.baseline.is_some() { "no usable baseline" } else { "no baseline" };
        self.outcome.worked().then(|| format!("no floor and {lacks} for {names}"))
    }
}
