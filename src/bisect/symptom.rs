//! How a cell failed, so that the bump's own failure can be told from any other.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;
use serde::Serialize;

use crate::gate::{CellResult, Measurement};

/// The words in which the gate says how a program ended.
static ENDING: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\b(exit \d+|signal|timed out)\b").expect("the pattern is valid"));

/// What two failures must share to count as one. It may name private cases, so it is never shown.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Symptom {
    /// The gate's words for the step of the build that failed.
    BuildStep(String),
    Cases(BTreeSet<String>),
    /// No case was named, so the way in which the program ended stands for them.
    Ending(String),
}

impl Symptom {
    pub fn of(failure: &Measurement) -> Symptom {
        // What follows a colon is the program's own text, which may vary from run to run.
        let ours = failure.summary.split(':').next().unwrap_or_default();
        if failure.unbuilt {
            return Symptom::BuildStep(ours.to_owned());
        }
        if !failure.failed.is_empty() {
            return Symptom::Cases(failure.failed.iter().cloned().collect());
        }
        match ENDING.find(ours) {
            Some(ending) => Symptom::Ending(ending.as_str().to_owned()),
            None => Symptom::Ending(ours.replace(|c: char| !c.is_alphabetic(), "")),
        }
    }

    /// One shared case is enough, since a bump's cases may have broken in several commits.
    fn is_like(&self, other: &Symptom) -> bool {
        match (self, other) {
            (Symptom::Cases(ours), Symptom::Cases(theirs)) => !ours.is_disjoint(theirs),
            _ => self == other,
        }
    }
}

/// A cell that failed in a trial.
#[derive(Clone)]
pub struct FailedCell {
    /// As it may be shown.
    pub result: CellResult,
    pub symptom: Symptom,
}

/// The bump's own failure: a symptom for each cell that has it.
#[derive(Default, Serialize)]
pub struct Sought(BTreeMap<String, Symptom>);

/// What one run says about the sought failure.
#[derive(Debug, PartialEq)]
pub enum Reading {
    Passes,
    Shows,
    /// A failing build is sought, and this one built before a cell failed.
    OnlyBuilds,
    Unbuilt,
    FailsOtherwise,
}

impl Sought {
    /// A build's failure is sought only if no cell got far enough to fail by itself.
    pub fn among(failures: &[FailedCell]) -> Sought {
        let has_run = failures.iter().any(|it| !it.result.unbuilt);
        let own = failures.iter().filter(|it| !has_run || !it.result.unbuilt);
        Sought(own.map(|it| (it.result.name.clone(), it.symptom.clone())).collect())
    }

    pub fn has_cell(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn is_build_failure(&self) -> bool {
        self.0.values().any(|symptom| matches!(symptom, Symptom::BuildStep(_)))
    }

    /// Those of `failures` that are the sought one.
    pub fn shown_by(&self, failures: &[FailedCell]) -> Vec<CellResult> {
        let is_sought = |failure: &&FailedCell| {
            self.0.get(&failure.result.name).is_some_and(|it| it.is_like(&failure.symptom))
        };
        failures.iter().filter(is_sought).map(|it| it.result.clone()).collect()
    }

    pub fn read(&self, failures: &[FailedCell]) -> Reading {
        let ours: Vec<&FailedCell> =
            failures.iter().filter(|it| self.has_cell(&it.result.name)).collect();
        let is_unbuilt = ours.iter().any(|it| it.result.unbuilt);
        if ours.is_empty() {
            Reading::Passes
        } else if !self.shown_by(failures).is_empty() {
            Reading::Shows
        } else if self.is_build_failure() && !is_unbuilt {
            Reading::OnlyBuilds
        } else if !self.is_build_failure() && is_unbuilt {
            Reading::Unbuilt
        } else {
            Reading::FailsOtherwise
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::Outcome;

    fn failure(summary: &str, cases: &[&str]) -> Vec<FailedCell> {
        let measurement = Measurement {
            failed: cases.iter().map(|&case| case.to_owned()).collect(),
            unbuilt: summary.starts_with("the build"),
            ..Measurement::new(Outcome::Fail, summary)
        };
        let symptom = Symptom::of(&measurement);
        vec![FailedCell { result: CellResult { measurement, ..CellResult::default() }, symptom }]
    }

    #[test]
    fn a_failure_is_the_sought_one_if_it_shares_a_case() {
        let sought = Sought::among(&failure("2 failed", &["a", "b"]));
        assert_eq!(sought.read(&failure("2 failed", &["b", "c"])), Reading::Shows);
        assert_eq!(sought.read(&failure("1 failed", &["c"])), Reading::FailsOtherwise);
        assert_eq!(sought.read(&failure("signal 11", &[])), Reading::FailsOtherwise);
        assert_eq!(sought.read(&failure("the build failed", &[])), Reading::Unbuilt);
        assert_eq!(sought.read(&[]), Reading::Passes);
    }

    #[test]
    fn without_cases_the_ending_counts_and_the_programs_words_do_not() {
        let sought = Sought::among(&failure("exit 1: at 12:00", &[]));
        assert_eq!(sought.read(&failure("exit 1: at 12:01", &[])), Reading::Shows);
        for other in ["exit 12", "timed out after 5s", "signal 6: exit 1"] {
            assert_eq!(sought.read(&failure(other, &[])), Reading::FailsOtherwise);
        }
    }

    #[test]
    fn a_build_must_fail_at_the_same_step() {
        let at = |step| failure(&format!("the build failed at step {step} of 2: exit 1"), &[]);
        let sought = Sought::among(&at(2));
        assert_eq!(sought.read(&at(2)), Reading::Shows);
        assert_eq!(sought.read(&at(1)), Reading::FailsOtherwise);
        assert_eq!(sought.read(&failure("exit 1", &[])), Reading::OnlyBuilds);
    }
}
