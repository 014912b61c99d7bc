//! A receipt as a table of builds and cells: terminal text, Markdown, JUnit and an HTML page.

mod changes;
mod chart;
mod grid;
mod html;
mod junit;
mod markdown;
mod printable;
#[cfg(test)]
mod tests;
mod text;

use serde::{Serialize, Serializer};

use super::{Page, Report};
use crate::base::Exit;
use crate::base::text::count;
use crate::gate::{CellResult, Outcome, Receipt, Verdict};

/// Worst first, which is the order that a reader wants them in.
const OUTCOMES: [Outcome; 7] = [
    Outcome::Fail,
    Outcome::Incomplete,
    Outcome::NotRun,
    Outcome::Fixed,
    Outcome::KnownFailure,
    Outcome::Refused,
    Outcome::Pass,
];

/// The report of a gate run: its receipt, and optionally an earlier one to compare it with.
pub struct GateTable {
    pub receipt: Receipt,
    pub baseline: Option<Receipt>,
}

impl Serialize for GateTable {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Document<'a> {
            verdict: Verdict,
            receipt: &'a Receipt,
            baseline: &'a Option<Receipt>,
        }
        let GateTable { receipt, baseline } = self;
        Document { verdict: receipt.verdict(), receipt, baseline }.serialize(serializer)
    }
}

impl Report for GateTable {
    fn write(&self, page: &mut Page) {
        self.write_text(page, text::terminal_width());
    }

    fn exit(&self) -> Exit {
        self.receipt.verdict().exit()
    }
}

/// Cells that went wrong for one reason, such as a failed build or a missing model.
struct CellProblem<'a> {
    /// The first of them.
    cell: &'a CellResult,
    names: Vec<&'a str>,
}

impl CellProblem<'_> {
    fn title(&self) -> String {
        match self.names.len() - 1 {
            0 => self.cell.name.clone(),
            others => format!("{} and {}", self.cell.name, count(others, "more cell")),
        }
    }

    /// The cases that failed, less the speeds that the summary has given with their figures.
    fn cases(&self) -> Vec<&String> {
        let cell = self.cell;
        let is_told = |name: &String| {
            cell.metrics.contains_key(name) && cell.summary.contains(&format!("{name} "))
        };
        cell.failed.iter().filter(|name| !is_told(name)).collect()
    }
}

/// Cells that don't fail the gate by themselves, but that a reader should know of.
struct Remarks<'a> {
    title: &'static str,
    /// A cell, and what there is to say of it.
    items: Vec<(&'a CellResult, String)>,
}

impl GateTable {
    fn with_outcome(&self, outcome: Outcome) -> impl Iterator<Item = &CellResult> {
        self.receipt.cells.iter().filter(move |cell| counted_as(cell) == outcome)
    }

    /// The cells that were tried and went wrong, failures first.
    fn problems(&self) -> Vec<CellProblem<'_>> {
        let mut problems = indexmap::IndexMap::new();
        for cell in self.with_outcome(Outcome::Fail).chain(self.with_outcome(Outcome::Incomplete)) {
            let cause = (label(cell), summary(cell), &cell.log, &cell.failed, &cell.log_tail);
            let problem = problems.entry(cause).or_insert(CellProblem { cell, names: Vec::new() });
            problem.names.push(&cell.name);
        }
        problems.into_values().collect()
    }

    fn remarks(&self) -> Vec<Remarks<'_>> {
        let summaries = |outcomes: &[Outcome]| {
            let cells = self.receipt.cells.iter().filter(|cell| outcomes.contains(&cell.outcome));
            cells.map(|cell| (cell, cell.summary.clone())).collect()
        };
        let retried = self.receipt.cells.iter().filter(|cell| !cell.retried.is_empty());
        let each = |describe: fn(&CellResult) -> Option<String>| {
            self.receipt.cells.iter().filter_map(|cell| Some((cell, describe(cell)?))).collect()
        };
        let remarks = [
            ("Flaky", each(|cell| cell.flaky().map(|flaky| flaky.describe()))),
            (
                "Set aside",
                each(|cell| Some(cell.set_aside_notes().join("; ")).filter(|it| !it.is_empty())),
            ),
            ("Failed with other inputs", each(CellResult::failure_with_other_inputs)),
            ("Cases gone", each(CellResult::gone_cases)),
            ("Speed not judged", each(CellResult::unjudged_speeds)),
            ("Drift not judged", each(CellResult::unjudged_drift)),
            ("Retried", retried.map(|cell| (cell, cell.retried.join("; "))).collect()),
            (
                "Known failures that now pass: remove them from pins.toml",
                summaries(&[Outcome::Fixed]),
            ),
            ("Failed as expected", summaries(&[Outcome::Refused, Outcome::KnownFailure])),
            ("Not run", summaries(&[Outcome::NotRun])),
        ];
        let remarks = remarks.into_iter().map(|(title, items)| Remarks { title, items });
        remarks.filter(|remarks| !remarks.items.is_empty()).collect()
    }

    /// "8 cells: 1 fail, 7 pass".
    fn tally(&self) -> String {
        let counts = OUTCOMES.into_iter().filter_map(|outcome| {
            let cells = self.with_outcome(outcome).count();
            (cells > 0).then(|| format!("{cells} {}", short_name(outcome)))
        });
        match self.receipt.cells.len() {
            0 => "no cells".to_owned(),
            cells => {
                let counts = counts.collect::<Vec<_>>().join(", ");
                format!("{}: {counts}{}", count(cells, "cell"), self.receipt.flaky_tally())
            }
        }
    }

    /// What was tested, and on what: each fact once, however many cells share it.
    fn facts(&self) -> Vec<(String, String)> {
        let receipt = &self.receipt;
        let mut facts = indexmap::IndexSet::new();
        let mut add = |name: &str, value: String| facts.insert((name.to_owned(), value));
        add("receipt", receipt.key.clone());
        if let Some(commit) = receipt.commit {
            add("commit", commit.to_string());
        }
        for (name, id) in &receipt.pins {
            add(&format!("pin {name}"), id.to_string());
        }
        for commit in receipt.cells.iter().filter_map(|cell| cell.conditions.private_commit) {
            add("private tree", commit.to_string());
        }
        for cell in &receipt.cells {
            if let (Some(device), Some(described)) =
                (&cell.conditions.device, &cell.device_description)
            {
                add(&format!("device {device}"), described.clone());
            }
        }
        for device in receipt.cells.iter().flat_map(|cell| &cell.devices_opened) {
            add("seen open", device.clone());
        }
        for baseline in receipt.cells.iter().filter_map(|cell| cell.baseline.as_ref()) {
            add("baseline receipt", baseline.key.clone());
        }
        for path in receipt.untracked() {
            add("untracked", path.to_owned());
        }
        for tool in receipt.cells.iter().flat_map(|cell| &cell.conditions.toolchain) {
            add("toolchain", tool.clone());
        }
        for (name, digest) in receipt.cells.iter().flat_map(|cell| &cell.conditions.models) {
            add(&format!("model {name}"), digest.clone());
        }
        if let Some(last) = receipt.cells.iter().filter_map(|cell| cell.finished).max() {
            add("finished", format!("{last:.0}"));
        }
        facts.into_iter().collect()
    }
}

fn short_name(outcome: Outcome) -> &'static str {
    if outcome == Outcome::Fixed { "fixed" } else { outcome.name() }
}

/// A pass that follows a failure counts as a failure, unless that one is allowed or set aside.
fn counted_as(cell: &CellResult) -> Outcome {
    if cell.verdict() == Verdict::Fail { Outcome::Fail } else { cell.outcome }
}

/// The word for a cell in a table.
fn label(cell: &CellResult) -> &'static str {
    if counted_as(cell) == cell.outcome { short_name(cell.outcome) } else { "flaky" }
}

/// Why a cell counts as it does.
fn summary(cell: &CellResult) -> String {
    match cell.flaky() {
        Some(flaky) if flaky.fails => flaky.describe(),
        _ => cell.summary.clone(),
    }
}

/// The outcome and the summary, which may start with the outcome already.
fn described(cell: &CellResult) -> String {
    let name = if counted_as(cell) == Outcome::Fail { label(cell) } else { cell.outcome.name() };
    match &*summary(cell) {
        "" => name.to_owned(),
        summary if summary.starts_with(name) => summary.to_owned(),
        summary => format!("{name}: {summary}"),
    }
}
