//! A judge per kind of check. Each is a pure function: output in, verdict out.

mod bench;
pub mod chat;
mod ctest;
pub mod device;
pub mod drift;
mod kld;
mod log;
mod ops;
mod script;
pub mod speed;

pub use bench::judge as bench;
pub use ctest::judge as ctest;
pub use kld::judge as kld;
pub use log::fault as log_fault;
pub use ops::{is_under_test as is_under_ops_test, judge as ops};
pub use script::judge as script;

use super::Measurement;
use super::Outcome;
use super::receipt::CaseSet;
use crate::base::text::{clip, count};
use crate::config::CaseRules;
use crate::exec::program::Status;

/// What a judge makes of a program's output.
#[derive(Debug, Default)]
pub struct Judgement {
    pub measured: Measurement,
    /// Nothing is wrong but cases that are listed as flaky.
    pub earns_retry: bool,
    /// A speed is too noisy, or too near its limit, to be judged without another run.
    pub is_unsure: bool,
    /// The output gave no reason, so the program's last line should follow the summary.
    pub wants_last_words: bool,
}

impl Judgement {
    fn new(outcome: Outcome, summary: impl Into<String>) -> Judgement {
        let measured = Measurement::new(outcome, summary);
        Judgement { measured, ..Judgement::default() }
    }

    fn pass(summary: impl Into<String>) -> Judgement {
        Judgement::new(Outcome::Pass, summary)
    }

    pub fn fail(summary: impl Into<String>) -> Judgement {
        Judgement::new(Outcome::Fail, summary)
    }

    pub fn incomplete(summary: impl Into<String>) -> Judgement {
        Judgement::new(Outcome::Incomplete, summary)
    }

    fn crashed(status: Status) -> Judgement {
        Judgement::fail(status.to_string()).with_last_words()
    }

    /// A server has failed by ending, or by not getting ready.
    pub fn ended(what: &str, status: Status) -> Judgement {
        Judgement::fail(format!("{what} ({status})")).with_last_words()
    }

    /// There is no result: a failure if the program says so, and never a pass.
    pub fn unmeasured(status: Status, summary: impl Into<String>) -> Judgement {
        match status.is_success() {
            true => Judgement::incomplete(summary),
            false => Judgement::crashed(status),
        }
    }

    fn with_last_words(self) -> Judgement {
        Judgement { wants_last_words: true, ..self }
    }

    fn too_few(ran: usize, rules: &CaseRules) -> Option<Judgement> {
        let least = rules.min_tests.filter(|&least| ran < least)?;
        Some(Judgement::fail(format!("only {} ran; min_tests is {least}", count(ran, "test"))))
    }
}

/// Which cases ran, and which were skipped or unsupported.
#[derive(Default)]
struct SeenCases {
    ran: CaseSet,
    ran_names: Vec<String>,
    skipped: usize,
    skipped_names: Vec<String>,
}

impl SeenCases {
    /// More than any program has.
    const LIMIT: usize = 100_000;
    /// A receipt has the names of so many, and of more only the digests.
    const NAME_LIMIT: usize = 500;

    fn add_run(&mut self, name: &str) {
        if self.ran.len() < SeenCases::LIMIT {
            self.ran.insert(&clip(name, 300));
        }
        if self.ran_names.len() <= SeenCases::NAME_LIMIT {
            self.ran_names.push(clip(name, 300));
        }
    }

    fn add_skipped(&mut self, name: &str) {
        self.skipped += 1;
        if self.skipped <= SeenCases::LIMIT {
            self.skipped_names.push(clip(name, 300));
        }
    }

    fn put_in(self, measured: &mut Measurement) {
        measured.ran = self.ran;
        if self.ran_names.len() <= SeenCases::NAME_LIMIT {
            measured.ran_names = self.ran_names;
        }
        measured.skipped = self.skipped;
        measured.skipped_names = self.skipped_names;
    }
}

/// Counts every name, and keeps the first hundred.
#[derive(Default)]
struct Names {
    count: usize,
    kept: Vec<String>,
}

impl Names {
    fn add(&mut self, name: &str) {
        self.count += 1;
        if self.kept.len() < 100 {
            self.kept.push(clip(name, 300));
        }
    }

    fn brief(&self) -> String {
        let first = self.kept[..self.kept.len().min(3)].join(", ");
        if self.count > 3 { format!("{first} and {} more", self.count - 3) } else { first }
    }
}

#[cfg(test)]
mod tests;
