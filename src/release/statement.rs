//! The gate's result as an in-toto statement, about a release's files and its commit.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::checksums::Checksum;
use super::notes::PrivateNames;
use crate::gate::{CellResult, Outcome, Receipt, Verdict};
use crate::git::Id;

pub const FILE_NAME: &str = "test-result.intoto.json";
const TYPE: &str = "https://in-toto.io/Statement/v1";
const PREDICATE_TYPE: &str = "https://in-toto.io/attestation/test-result/v0.1";
const SHA256: &str = "sha256";
const GIT_COMMIT: &str = "gitCommit";

/// It names cells, unless they are named after a private pin, and has nothing that a program printed.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Statement {
    #[serde(rename = "_type")]
    kind: String,
    subject: Vec<Resource>,
    predicate_type: String,
    pub predicate: TestResult,
}

#[derive(Serialize, Deserialize)]
struct Resource {
    name: String,
    digest: BTreeMap<String, String>,
}

/// What the statement says of its subjects.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TestResult {
    pub result: Conclusion,
    configuration: Vec<Resource>,
    #[serde(default)]
    pub passed_tests: Vec<String>,
    #[serde(default)]
    pub warned_tests: Vec<String>,
    #[serde(default)]
    pub failed_tests: Vec<String>,
}

/// Of one test, or of the worst of several.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Conclusion {
    Passed,
    /// A known failure, or a pass that is flaky.
    Warned,
    Failed,
}

impl Conclusion {
    fn of(cell: &CellResult) -> Conclusion {
        let is_flaky = cell.flaky().is_some() || !cell.retried.is_empty();
        if cell.verdict() != Verdict::Pass {
            Conclusion::Failed
        } else if cell.outcome == Outcome::KnownFailure || is_flaky {
            Conclusion::Warned
        } else {
            Conclusion::Passed
        }
    }
}

impl Resource {
    fn new(name: &str, algorithm: &str, digest: &str) -> Resource {
        let digest = BTreeMap::from([(algorithm.to_owned(), digest.to_owned())]);
        Resource { name: name.to_owned(), digest }
    }
}

impl Statement {
    pub fn new(
        receipt: &Receipt,
        files: &[Checksum],
        tag: &str,
        commit: Id,
        private: &PrivateNames,
    ) -> Statement {
        let mut subject = Vec::from_iter(
            files.iter().map(|file| Resource::new(&file.name, SHA256, &file.sha256)),
        );
        subject.push(Resource::new(tag, GIT_COMMIT, &commit.to_string()));
        let name_of = |(cell, number): (&CellResult, usize)| match private.are_in(&cell.name) {
            true => format!("cell {number}"),
            false => cell.name.clone(),
        };
        let named = |conclusion| {
            let cells = receipt.cells.iter().zip(1..);
            cells.filter(|(cell, _)| Conclusion::of(cell) == conclusion).map(name_of).collect()
        };
        let predicate = TestResult {
            result: receipt.cells.iter().map(Conclusion::of).max().unwrap_or(Conclusion::Failed),
            configuration: vec![Resource::new("gate policy and sources", SHA256, &receipt.key)],
            passed_tests: named(Conclusion::Passed),
            warned_tests: named(Conclusion::Warned),
            failed_tests: named(Conclusion::Failed),
        };
        Statement {
            kind: TYPE.to_owned(),
            subject,
            predicate_type: PREDICATE_TYPE.to_owned(),
            predicate,
        }
    }

    pub fn is_test_result(&self) -> bool {
        self.kind == TYPE && self.predicate_type == PREDICATE_TYPE
    }

    /// Every subject but a commit. One that has no SHA-256 gets an empty one, which matches no file.
    pub fn files(&self) -> Vec<Checksum> {
        let files = self.subject.iter().filter(|it| !it.digest.keys().eq([GIT_COMMIT]));
        let checksum = |file: &Resource| Checksum {
            name: file.name.clone(),
            sha256: file.digest.get(SHA256).cloned().unwrap_or_default(),
        };
        files.map(checksum).collect()
    }

    pub fn commits(&self) -> Vec<&str> {
        self.subject.iter().filter_map(|it| it.digest.get(GIT_COMMIT).map(String::as_str)).collect()
    }
}
