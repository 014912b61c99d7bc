//! The table for a pull request or a job summary, which both have a size limit.

use super::grid::Grid;
use super::{CellProblem, GateTable, counted_as, described, label, short_name};
use crate::base::escape;
use crate::base::text::clip;
use crate::gate::{CellResult, Outcome};
use crate::report::markdown::{folded, list, table};

const CUT_NOTICE: &str = "\nCut to fit. The receipt and the HTML report have everything.\n";

/// How much of each part to keep.
#[derive(Clone, Copy)]
struct Room {
    log_lines: usize,
    items: usize,
    rows: usize,
}

impl GateTable {
    /// At most `size_limit` bytes. Logs go first, then the ends of lists, then rows of tables.
    pub fn markdown(&self, size_limit: usize) -> String {
        const ALL: usize = usize::MAX;
        let whole = self.markdown_in(Room { log_lines: ALL, items: ALL, rows: ALL });
        if whole.len() <= size_limit {
            return whole;
        }
        let rooms = [(15, 100, ALL), (0, 50, ALL), (0, 10, 200), (0, 3, 30), (0, 1, 5), (0, 0, 0)];
        let shorter = rooms.into_iter().map(|(log_lines, items, rows)| {
            self.markdown_in(Room { log_lines, items, rows }) + CUT_NOTICE
        });
        let verdict = self.markdown_verdict() + CUT_NOTICE;
        let last_resort = || verdict[..verdict.floor_char_boundary(size_limit)].to_owned();
        shorter.into_iter().find(|text| text.len() <= size_limit).unwrap_or_else(last_resort)
    }

    /// The table alone, for a review.
    pub fn markdown_summary(&self, rows: usize) -> String {
        let table = cut_table(&self.markdown_grid(), Room { log_lines: 0, items: 0, rows });
        format!("#{}\n{}.\n\n{table}", self.markdown_verdict(), self.tally())
    }

    fn markdown_verdict(&self) -> String {
        format!("## Hardware gate: {}\n", self.receipt.verdict().name())
    }

    fn markdown_in(&self, room: Room) -> String {
        let mut parts = vec![self.markdown_verdict(), format!("{}.\n", self.tally())];
        if !self.receipt.cells.is_empty() {
            parts.push(cut_table(&self.markdown_grid(), room));
        }
        let problems = self.problems();
        if !problems.is_empty() {
            parts.push("### What went wrong\n".to_owned());
            parts.extend(problems.iter().take(room.items).map(|it| explained(it, room)));
            parts.push(more(problems.len(), room.items));
        }
        for remarks in self.remarks() {
            let item = |(cell, words): &(&CellResult, String)| match words.is_empty() {
                true => code(&cell.name),
                false => format!("{}: {}", code(&cell.name), escape::markdown(words)),
            };
            parts.push(format!("### {}\n", remarks.title));
            parts.push(list(remarks.items.iter().map(item), room.items));
        }
        if let Some(comparison) = self.comparison() {
            let escaped = |row: &Vec<String>| row.iter().map(|it| escape::markdown(it)).collect();
            parts.push(format!("### {}\n", escape::markdown(&comparison.title)));
            parts.push(cut_table(&comparison.rows.iter().map(escaped).collect::<Vec<_>>(), room));
        }
        let fact = |(name, value): (String, String)| {
            format!("{}: {}", escape::markdown(&name), code(&value))
        };
        let facts = list(self.facts().into_iter().map(fact), room.rows);
        parts.push(folded("What was tested", &facts));
        parts.retain(|part| !part.is_empty());
        parts.join("\n")
    }

    fn markdown_grid(&self) -> Vec<Vec<String>> {
        let layout = Grid::of(&self.receipt).layout();
        let heading = |words: &Vec<&str>| escape::markdown(&words.join(" "));
        let outcome = |cell: &Option<&CellResult>| match cell {
            None => "-".to_owned(),
            Some(cell) => match counted_as(cell) {
                Outcome::Fail | Outcome::Incomplete => format!("**{}**", label(cell)),
                Outcome::Refused | Outcome::KnownFailure => {
                    escape::markdown(&clip(&described(cell), 80))
                }
                outcome => short_name(outcome).to_owned(),
            },
        };
        let top = [layout.corner.to_owned()].into_iter().chain(layout.columns.iter().map(heading));
        let body = layout.rows.iter().map(|(words, cells)| {
            [heading(words)].into_iter().chain(cells.iter().map(outcome)).collect()
        });
        [top.collect()].into_iter().chain(body).collect()
    }
}

fn cut_table(rows: &[Vec<String>], room: Room) -> String {
    let body = rows.len().saturating_sub(1);
    let kept = table(&rows[..rows.len().min(room.rows.saturating_add(1))]);
    if body > room.rows { format!("{kept}\n{}", more(body, room.rows)) } else { kept }
}

fn more(total: usize, shown: usize) -> String {
    match total.saturating_sub(shown) {
        0 => String::new(),
        cut => format!("… and {cut} more, cut to fit\n"),
    }
}

fn explained(problem: &CellProblem<'_>, room: Room) -> String {
    let cell = problem.cell;
    let mut text =
        format!("**{}** {}\n", code(&problem.title()), escape::markdown(&described(cell)));
    let cases = problem.cases();
    if !cases.is_empty() {
        text += &format!("\n{}", list(cases.iter().map(|case| code(case)), room.items));
    }
    if let Some(folder) = &cell.log {
        text += &format!("\nLogs, on the machine: {}\n", code(folder));
    }
    if let Some(tail) = cell.log_tail.as_ref().filter(|_| room.log_lines > 0) {
        let lines: Vec<String> = tail.lines().map(escape::line).collect();
        let log = lines[lines.len().saturating_sub(room.log_lines)..].join("\n");
        let fence = "`".repeat(3.max(longest_backticks(&log) + 1));
        text += &format!(
            "\n<details><summary>From the log</summary>\n\n\
             {fence}text\n{log}\n{fence}\n\n</details>\n"
        );
    }
    text
}

/// A code span, in which GitHub links and pings nothing. Not for a table, where `|` ends a cell.
fn code(text: &str) -> String {
    let text = escape::line(text);
    match longest_backticks(&text) {
        _ if text.trim().is_empty() => "-".to_owned(),
        0 => format!("`{text}`"),
        longest => format!("{0} {text} {0}", "`".repeat(longest + 1)),
    }
}

fn longest_backticks(text: &str) -> usize {
    text.split(|character| character != '`').map(str::len).max().unwrap_or(0)
}
