//! Terminal text. Everything that goes in is escaped, so no view has to remember to.

use unicode_width::UnicodeWidthStr;

use super::{Tone, table, wrap};
use crate::base::escape;
use crate::base::{Error, unicode};

/// A line continues under the words after its label, unless the label is longer than this.
const LONGEST_LABEL: usize = 16;

/// Results for stdout, and diagnostics for stderr.
#[derive(Default)]
pub struct Page {
    pub(super) results: String,
    pub(super) diagnostics: String,
    /// Whether only the person at this terminal can see the diagnostics.
    pub(super) is_confidential: bool,
    /// The columns of each stream's terminal. `None` for a pipe or a file.
    pub(super) results_width: Option<usize>,
    pub(super) diagnostics_width: Option<usize>,
    /// The rows of the results' terminal. `None` for a pipe or a file.
    pub(super) results_height: Option<usize>,
}

impl Page {
    pub fn line(&mut self, text: impl AsRef<str>) {
        self.results += &line(text.as_ref(), self.results_width);
    }

    /// A line that is never broken, such as a command to copy.
    pub fn verbatim(&mut self, text: impl AsRef<str>) {
        self.results += &line(text.as_ref(), None);
    }

    /// Text that may be Markdown, whose tables and code blocks a line break would spoil.
    pub fn lines(&mut self, text: &str) {
        let mut is_code = false;
        for line in text.lines() {
            is_code ^= line.starts_with("```");
            if is_code || line.starts_with('|') { self.verbatim(line) } else { self.line(line) }
        }
    }

    /// A line whose first words are coloured.
    pub fn lead(&mut self, tone: Tone, first: &str, rest: impl AsRef<str>) {
        self.results += &lead(tone, first, rest.as_ref(), self.results_width);
    }

    /// The same with a second label, for lines that align as columns.
    pub fn lead_two(&mut self, tone: Tone, first: &str, second: &str, rest: &str) {
        let text = format!("{} {}", tone.paint(first), escape::line(&format!("{second} {rest}")));
        let indent = first.width() + second.width() + 2;
        self.results += &wrap::paragraph(&text, self.results_width, indent);
    }

    /// Columns as wide as their widest cell, as far as the terminal allows.
    pub fn table(&mut self, rows: &[Vec<(Tone, String)>]) {
        self.results += &table::render(rows, self.results_width);
    }

    pub(super) fn lines_of_table(&self, rows: &[Vec<(Tone, String)>]) -> usize {
        self.results_width
            .map_or(rows.len(), |width| table::render(rows, Some(width)).lines().count())
    }

    /// Ends the results with `last`, and cuts them so that their first line stays on the screen.
    pub(super) fn end_within_screen(&mut self, last: &str) {
        let width = self.results_width.unwrap_or(80);
        let rows_of = |line: &str| textwrap::core::display_width(line).div_ceil(width).max(1);
        let last = lead(Tone::Quiet, last, "", self.results_width);
        // The mark of a cut takes a row, and the next prompt may take two.
        let reserved = last.lines().map(rows_of).sum::<usize>() + 3;
        let room = self.results_height.unwrap_or(usize::MAX).saturating_sub(reserved);
        let whole = std::mem::take(&mut self.results);
        let mut used = 0;
        for (at, line) in whole.lines().enumerate() {
            used += rows_of(line);
            if used > room && at > 0 {
                self.lead(Tone::Quiet, &format!("… and {} more", whole.lines().count() - at), "");
                break;
            }
            self.results += line;
            self.results.push('\n');
        }
        self.results += &last;
    }

    /// A diagnostic with no label.
    pub(super) fn note(&mut self, text: &str) {
        self.diagnostics += &line(text, self.diagnostics_width);
    }

    pub fn warning(&mut self, text: impl AsRef<str>) {
        self.fault(Tone::Unsure, "warning:", text.as_ref());
    }

    pub fn error(&mut self, error: &Error) {
        let text = match &error.detail {
            Some(said) if self.is_confidential => format!("{}: {}", error.message, said.reveal()),
            _ => error.to_string(),
        };
        self.fault(Tone::Bad, "error:", &text);
        if let Some(hint) = &error.hint {
            self.hint(hint);
        }
    }

    pub fn hint(&mut self, text: &str) {
        self.diagnostics += &lead(Tone::Strong, "hint:", text, self.diagnostics_width);
    }

    /// A name or a path with an invisible or full-width character looks right, so the character is named.
    fn fault(&mut self, tone: Tone, label: &str, text: &str) {
        self.diagnostics += &lead(tone, label, text, self.diagnostics_width);
        if let Some(name) = unicode::first_unusual(text).filter(|name| !text.contains(name)) {
            self.hint(&format!("the text above has the character {name}"));
        }
    }
}

fn line(text: &str, width: Option<usize>) -> String {
    let text = escape::line(text);
    wrap::paragraph(&text, width, indent_under(&text))
}

fn lead(tone: Tone, first: &str, rest: &str, width: Option<usize>) -> String {
    let gap = if rest.is_empty() { "" } else { " " };
    let is_label = !rest.is_empty() && first.width() <= LONGEST_LABEL;
    let indent = if is_label { first.width() + 1 } else { indent_under(first) };
    wrap::paragraph(&format!("{}{gap}{}", tone.paint(first), escape::line(rest)), width, indent)
}

fn indent_under(text: &str) -> usize {
    text.len() - text.trim_start_matches(' ').len() + 2
}
