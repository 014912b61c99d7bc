//! JUnit XML: a suite for each build, and a case for each cell.

use std::time::Duration;

use indexmap::IndexMap;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::printable::{line, lines};
use super::{GateTable, changes, counted_as, described};
use crate::gate::{CellResult, Outcome};

impl GateTable {
    pub fn junit(&self) -> String {
        // CI systems show a report without tests as a pass.
        let nothing = [CellResult { name: "no cells".to_owned(), ..CellResult::default() }];
        let cells = if self.receipt.cells.is_empty() { &nothing[..] } else { &self.receipt.cells };
        let mut builds: IndexMap<&str, Vec<&CellResult>> = IndexMap::new();
        for cell in cells {
            builds.entry(&cell.build).or_default().push(cell);
        }

        let mut report = Report::new(format!("gate {}", line(&self.receipt.short_key())));
        report.set_time(total_time(cells));
        report.add_test_suites(builds.iter().map(|(build, cells)| suite(build, cells)));
        report.to_string().expect("writing UTF-8 to memory cannot fail")
    }
}

fn suite(build: &str, cells: &[&CellResult]) -> TestSuite {
    let mut suite = TestSuite::new(line(build));
    suite.set_time(total_time(cells.iter().copied()));
    suite.add_test_cases(cells.iter().copied().map(case));
    suite
}

fn case(cell: &CellResult) -> TestCase {
    let mut output = vec![described(cell)];
    output.extend(cell.flaky().map(|flaky| format!("flaky: {}", flaky.describe())));
    output.extend(cell.retried.iter().map(|case| format!("retried: {case}")));
    output.extend(cell.metrics.iter().map(|(name, it)| format!("{name}: {}", changes::shown(it))));
    output.extend(cell.log.iter().map(|folder| format!("logs: {folder}")));
    output.extend(cell.log_tail.clone());

    let mut case = TestCase::new(line(&cell.name), status(cell));
    case.set_classname(line(&cell.build))
        .set_time(total_time([cell]))
        .set_system_out(lines(&output.join("\n")));
    case
}

fn status(cell: &CellResult) -> TestCaseStatus {
    let mut status = match counted_as(cell) {
        Outcome::Pass | Outcome::Refused | Outcome::Fixed => return TestCaseStatus::success(),
        Outcome::KnownFailure => TestCaseStatus::skipped(),
        Outcome::Fail => TestCaseStatus::non_success(NonSuccessKind::Failure),
        // A skip would show as green.
        Outcome::Incomplete | Outcome::NotRun => TestCaseStatus::non_success(NonSuccessKind::Error),
    };
    status.set_message(line(&described(cell))).set_description(lines(&cell.failed.join("\n")));
    status
}

/// Zero if a damaged receipt holds a time that is negative or too long.
fn total_time<'a>(cells: impl IntoIterator<Item = &'a CellResult>) -> Duration {
    Duration::try_from_secs_f64(cells.into_iter().map(|cell| cell.seconds).sum())
        .unwrap_or_default()
}
