//! How a cell failed, so that the bump's own failure can be told from any other.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;
use serde::Serialize;

use crate::base::text::own_regex;
use crate::exec::excerpt::tells_of_failure;
use crate::gate::{CellResult, Measurement};

/// The words in which the gate says how a program ended.
static ENDING: LazyLock<Regex> = LazyLock::new(|| own_regex(r"\b(exit \d+|signal|timed out)\b"));
/// What tools print after any error.
static STOCK_LINE: LazyLock<Regex> = LazyLock::new(|| {
    own_regex(r"^(FAILED: |ninja: build stopped|collect2: |Traceback )|linker command failed")
});
/// A test's message often goes on with the wrong answer, which may differ from commit to commit.
const WORDS_OF_A_TESTS_MESSAGE: usize = 3;

/// What two failures must share to count as one. It may name private cases, so it is never shown.
#[derive(Clone, Debug, Serialize)]
pub enum Symptom {
    /// `step` is in the gate's words.
    Build {
        step: String,
        errors: ErrorLines,
    },
    Cases(BTreeSet<String>),
    /// No case was named, so the way in which the program ended stands for them.
    Ended {
        ending: String,
        errors: ErrorLines,
    },
}

/// The lines in which a program said what failed, without their numbers and paths.
#[derive(Clone, Debug, Serialize)]
pub struct ErrorLines(BTreeSet<String>);

impl ErrorLines {
    fn of(failure: &Measurement, most_words: usize) -> ErrorLines {
        let log = failure.log_tail.as_deref().unwrap_or_default();
        let mut lines = BTreeSet::new();
        for line in log.lines().filter(|it| tells_of_failure(it) && !STOCK_LINE.is_match(it)) {
            let is_steady = |word: &&str| !word.contains(|c: char| c.is_numeric() || c == '/');
            let words = line.split_whitespace().filter(is_steady).take(most_words);
            lines.insert(words.collect::<Vec<_>>().join(" "));
        }
        ErrorLines(lines)
    }

    /// A program that named no error may have had any.
    fn may_be_like(&self, other: &ErrorLines) -> bool {
        self.0.is_empty() || other.0.is_empty() || !self.0.is_disjoint(&other.0)
    }
}

impl Symptom {
    pub fn of(failure: &Measurement) -> Symptom {
        // What follows a colon is the program's own text, which may vary from run to run.
        let ours = failure.summary.split(':').next().unwrap_or_default();
        if failure.unbuilt {
            let errors = ErrorLines::of(failure, usize::MAX);
            return Symptom::Build { step: ours.to_owned(), errors };
        }
        if !failure.failed.is_empty() {
            return Symptom::Cases(failure.failed.iter().cloned().collect());
        }
        let ending = match ENDING.find(ours) {
            Some(ending) => ending.as_str().to_owned(),
            None => ours.replace(|c: char| !c.is_alphabetic(), ""),
        };
        Symptom::Ended { ending, errors: ErrorLines::of(failure, WORDS_OF_A_TESTS_MESSAGE) }
    }

    /// One shared case or error is enough, since a bump may have broken in several commits.
    fn is_like(&self, other: &Symptom) -> bool {
        match (self, other) {
            (Symptom::Cases(ours), Symptom::Cases(theirs)) => !ours.is_disjoint(theirs),
            (Symptom::Build { step, errors }, Symptom::Build { step: theirs, errors: said }) => {
                step == theirs && errors.may_be_like(said)
            }
            (
                Symptom::Ended { ending, errors },
                Symptom::Ended { ending: theirs, errors: said },
            ) => ending == theirs && errors.may_be_like(said),
            _ => false,
        }
    }

    /// Stops telling failures apart by their errors, if those alone set `other` apart.
    fn allow_errors_of(&mut self, other: &Symptom) {
        let mut wider = self.clone();
        if let Symptom::Build { errors, .. } | Symptom::Ended { errors, .. } = &mut wider {
            errors.0.clear();
        }
        if !self.is_like(other) && wider.is_like(other) {
            *self = wider;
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

    /// For a further run at the bump's own pins. Errors that vary even there tell nothing apart.
    pub fn allow_errors_of(&mut self, failures: &[FailedCell]) {
        for failure in failures {
            if let Some(symptom) = self.0.get_mut(&failure.result.name) {
                symptom.allow_errors_of(&failure.symptom);
            }
        }
    }

    pub fn has_cell(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn is_build_failure(&self) -> bool {
        self.0.values().any(|symptom| matches!(symptom, Symptom::Build { .. }))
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
        failure_with_log(summary, cases, "")
    }

    fn failure_with_log(summary: &str, cases: &[&str], log: &str) -> Vec<FailedCell> {
        let measurement = Measurement {
            log_tail: Some(log.to_owned()),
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
    fn a_build_must_share_an_error_wherever_in_the_file_that_is() {
        let with = |error: &str| {
            let log = format!("FAILED: a.o\n{error}\nninja: build stopped: subcommand failed.");
            failure_with_log("the build failed at step 1 of 1: exit 1", &[], &log)
        };
        let sought = Sought::among(&with("/x/a.c:7:1: error: unknown type name 'half'"));
        let moved = with("/x/b.c:90:4: error: unknown type name 'half'");
        assert_eq!(sought.read(&moved), Reading::Shows);
        let other = with("/x/a.c:7:1: error: unknown type name 'quad'");
        assert_eq!(sought.read(&other), Reading::FailsOtherwise);
        assert_eq!(sought.read(&with("")), Reading::Shows);
    }

    #[test]
    fn a_tests_errors_count_by_their_start_unless_they_vary_at_the_bump_itself() {
        let with = |error| failure_with_log("exit 1", &[], error);
        let mut sought = Sought::among(&with("12:00 error: wrong answer Lyon"));
        assert_eq!(sought.read(&with("12:01 error: wrong answer Nice")), Reading::Shows);
        let other = with("error: no model");
        assert_eq!(sought.read(&other), Reading::FailsOtherwise);
        sought.allow_errors_of(&failure_with_log("exit 2", &[], "error: no model"));
        assert_eq!(sought.read(&other), Reading::FailsOtherwise);
        sought.allow_errors_of(&other);
        assert_eq!(sought.read(&other), Reading::Shows);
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
