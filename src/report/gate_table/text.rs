//! The table in a terminal.

use unicode_width::UnicodeWidthStr;

use super::grid::{Grid, Layout};
use super::{GateTable, counted_as, label, summary};
use crate::base::text::clip;
use crate::gate::{CellResult, Outcome};
use crate::report::{Page, Tone};

/// The rest is in the receipt, which `--json` prints whole.
const LIST_LIMIT: usize = 20;
/// Enough for a whole excerpt of the lines that failed.
const LOG_LINES: usize = 27;
const WIDTH_OF_A_PIPE: usize = 120;

type Rows = Vec<Vec<(Tone, String)>>;

pub fn terminal_width() -> usize {
    let asked = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok());
    let measured = || terminal_size::terminal_size_of(std::io::stdout()).map(|it| it.0.0.into());
    asked.or_else(measured).unwrap_or(WIDTH_OF_A_PIPE)
}

impl GateTable {
    pub(super) fn write_text(&self, page: &mut Page, width: usize) {
        if !self.receipt.cells.is_empty() {
            let grid = Grid::of(&self.receipt);
            let wide = rows(&grid.layout());
            page.table(&if width_of(&wide) <= width { wide } else { rows(&grid.turned()) });
            page.line("");
        }
        for problem in self.problems() {
            let cell = problem.cell;
            let lead = format!("{}: {}", problem.title(), summary(cell));
            page.lead(tone(counted_as(cell)), label(cell), lead.trim_end_matches([':', ' ']));
            list(page, "    ", problem.cases().into_iter().cloned());
            let lines: Vec<&str> = cell.log_tail.iter().flat_map(|tail| tail.lines()).collect();
            let last = &lines[lines.len().saturating_sub(LOG_LINES)..];
            for line in last {
                page.lead(Tone::Quiet, "    |", clip(line, 200));
            }
            if let Some(folder) = &cell.log {
                page.lead(Tone::Quiet, "    logs:", folder);
            }
            page.line("");
        }
        for remarks in self.remarks() {
            page.lead(Tone::Strong, remarks.title, "");
            let line = |(cell, words): &(&CellResult, String)| match words.is_empty() {
                true => cell.name.clone(),
                false => format!("{}: {words}", cell.name),
            };
            list(page, "  ", remarks.items.iter().map(line));
            page.line("");
        }
        if let Some(comparison) = self.comparison() {
            page.lead(Tone::Strong, &comparison.title, "");
            let painted = |(at, row): (usize, Vec<String>)| {
                let tone = if at == 0 { Tone::Quiet } else { Tone::Plain };
                row.into_iter().map(|text| (tone, text)).collect()
            };
            page.table(&comparison.rows.into_iter().enumerate().map(painted).collect::<Rows>());
            page.line("");
        }
        let verdict = self.receipt.verdict();
        page.lead(
            Tone::of(verdict.exit()),
            &format!("gate: {}", verdict.name()),
            format!("({}), receipt {}", self.tally(), self.receipt.short_key()),
        );
    }
}

fn list(page: &mut Page, indent: &str, items: impl ExactSizeIterator<Item = String>) {
    let cut = items.len().saturating_sub(LIST_LIMIT);
    for item in items.take(LIST_LIMIT) {
        page.line(format!("{indent}{item}"));
    }
    if cut > 0 {
        page.lead(Tone::Quiet, &format!("{indent}… and {cut} more; --json has them all"), "");
    }
}

/// A column's heading takes a line for each of its words, which keeps the table narrow.
fn rows(layout: &Layout<'_>) -> Rows {
    let height = layout.columns.iter().map(Vec::len).max().unwrap_or(0);
    let heading = (0..height).map(|line| {
        let corner = if line == 0 { layout.corner } else { "" };
        let words = layout.columns.iter().map(|words| words.get(line).copied().unwrap_or(""));
        [corner].into_iter().chain(words).map(|word| (Tone::Strong, word.to_owned())).collect()
    });
    let outcome = |cell: &Option<&CellResult>| match cell {
        Some(cell) => (tone(counted_as(cell)), label(cell).to_owned()),
        None => (Tone::Quiet, "-".to_owned()),
    };
    let body = layout.rows.iter().map(|(words, cells)| {
        [(Tone::Plain, words.join(" "))].into_iter().chain(cells.iter().map(outcome)).collect()
    });
    heading.chain(body).collect()
}

fn width_of(rows: &Rows) -> usize {
    let widest =
        |column| rows.iter().filter_map(|row| Some(row.get::<usize>(column)?.1.width())).max();
    (0..).map_while(widest).map(|width| width + 2).sum::<usize>().saturating_sub(2)
}

fn tone(outcome: Outcome) -> Tone {
    match outcome {
        Outcome::Pass | Outcome::Fixed => Tone::Good,
        Outcome::Refused | Outcome::KnownFailure => Tone::Plain,
        Outcome::Fail => Tone::Bad,
        Outcome::Incomplete => Tone::Unsure,
        Outcome::NotRun => Tone::Quiet,
    }
}
