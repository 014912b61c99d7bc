//! JUnit XML: a suite for each build, and a case for each cell.

use indexmap::IndexMap;

use super::{GateTable, described, markup};
use crate::gate::{CellResult, Outcome};

impl GateTable {
    pub fn junit(&self) -> String {
        // A reader of JUnit takes no tests for a pass.
        let nothing = [CellResult { name: "no cells".to_owned(), ..CellResult::default() }];
        let cells = if self.receipt.cells.is_empty() { &nothing[..] } else { &self.receipt.cells };
        let mut builds: IndexMap<&str, Vec<&CellResult>> = IndexMap::new();
        cells.iter().for_each(|cell| builds.entry(&cell.build).or_default().push(cell));

        let mut xml = format!(
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"gate {}\" {}>\n",
            markup::line(&self.receipt.short_key()),
            counts(&cells.iter().collect::<Vec<_>>())
        );
        for (build, cells) in builds {
            xml += &format!("  <testsuite name=\"{}\" {}>\n", markup::line(build), counts(&cells));
            xml.extend(cells.into_iter().map(case));
            xml += "  </testsuite>\n";
        }
        xml + "</testsuites>\n"
    }
}

/// A cell that didn't run is an error, since a skip would show as green.
fn element(outcome: Outcome) -> Option<&'static str> {
    match outcome {
        Outcome::Pass | Outcome::Refused | Outcome::Fixed => None,
        Outcome::KnownFailure => Some("skipped"),
        Outcome::Fail => Some("failure"),
        Outcome::Incomplete | Outcome::NotRun => Some("error"),
    }
}

fn counts(cells: &[&CellResult]) -> String {
    let with = |name| cells.iter().filter(|cell| element(cell.outcome) == Some(name)).count();
    format!(
        "tests=\"{}\" failures=\"{}\" errors=\"{}\" skipped=\"{}\" time=\"{:.3}\"",
        cells.len(),
        with("failure"),
        with("error"),
        with("skipped"),
        cells.iter().map(|cell| cell.seconds).sum::<f64>()
    )
}

fn case(cell: &CellResult) -> String {
    let mut xml = format!(
        "    <testcase classname=\"{}\" name=\"{}\" time=\"{:.3}\">\n",
        markup::line(&cell.build),
        markup::line(&cell.name),
        cell.seconds
    );
    if let Some(element) = element(cell.outcome) {
        let (message, cases) =
            (markup::line(&described(cell)), markup::lines(&cell.failed.join("\n")));
        xml += &format!("      <{element} message=\"{message}\">{cases}</{element}>\n");
    }
    let mut output = vec![described(cell)];
    output.extend(cell.retried.iter().map(|case| format!("retried: {case}")));
    output.extend(
        cell.metrics.iter().map(|(name, it)| format!("{name}: {}", super::changes::shown(it))),
    );
    output.extend(cell.log.iter().map(|folder| format!("logs: {folder}")));
    output.extend(cell.log_tail.clone());
    xml + &format!(
        "      <system-out>{}</system-out>\n    </testcase>\n",
        markup::lines(&output.join("\n"))
    )
}
