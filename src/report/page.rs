//! Terminal text. Everything that goes in is made inert, so no view has to remember to.

use anstyle::{AnsiColor, Style};

use super::inert;
use crate::base::{Error, Exit};

#[derive(Clone, Copy)]
pub enum Tone {
    Plain,
    Good,
    Bad,
    Unsure,
    Quiet,
    Strong,
}

impl Tone {
    pub fn of(exit: Exit) -> Tone {
        match exit {
            Exit::Fine => Tone::Good,
            Exit::Finding => Tone::Bad,
            Exit::CannotTell => Tone::Unsure,
        }
    }

    fn paint(self, text: &str) -> String {
        let style = match self {
            Tone::Plain => Style::new(),
            Tone::Good => AnsiColor::Green.on_default(),
            Tone::Bad => AnsiColor::Red.on_default().bold(),
            Tone::Unsure => AnsiColor::Yellow.on_default(),
            Tone::Quiet => Style::new().dimmed(),
            Tone::Strong => Style::new().bold(),
        };
        format!("{style}{}{style:#}", inert::line(text))
    }
}

/// Results for stdout, and diagnostics for stderr.
#[derive(Default)]
pub struct Page {
    pub(super) results: String,
    pub(super) diagnostics: String,
    /// Whether only the person at this terminal can see the diagnostics.
    pub(super) is_confidential: bool,
}

impl Page {
    pub fn line(&mut self, text: impl AsRef<str>) {
        self.results += &(inert::line(text.as_ref()) + "\n");
    }

    pub fn lines(&mut self, text: &str) {
        text.lines().for_each(|line| self.line(line));
    }

    /// A line whose first words are coloured.
    pub fn lead(&mut self, tone: Tone, first: &str, rest: impl AsRef<str>) {
        self.results += &lead(tone, first, rest.as_ref());
    }

    /// Columns as wide as their widest cell.
    pub fn table(&mut self, rows: &[Vec<(Tone, String)>]) {
        let width = |text: &str| unicode_width::UnicodeWidthStr::width(&*inert::line(text));
        let mut widths = Vec::new();
        for row in rows {
            widths.resize(widths.len().max(row.len()), 0);
            row.iter()
                .zip(&mut widths)
                .for_each(|((_, text), widest)| *widest = width(text).max(*widest));
        }
        for row in rows {
            let mut gap = 0;
            for ((tone, text), widest) in row.iter().zip(&widths) {
                if !text.is_empty() {
                    self.results += &(" ".repeat(std::mem::take(&mut gap)) + &tone.paint(text));
                }
                gap += widest - width(text) + 2;
            }
            self.results.push('\n');
        }
    }

    pub fn warning(&mut self, text: impl AsRef<str>) {
        self.diagnostics += &lead(Tone::Unsure, "warning:", text.as_ref());
    }

    pub fn error(&mut self, error: &Error) {
        let text = match &error.detail {
            Some(said) if self.is_confidential => format!("{}: {}", error.message, said.reveal()),
            _ => error.to_string(),
        };
        self.diagnostics += &lead(Tone::Bad, "error:", &text);
        error.hint.iter().for_each(|hint| self.hint(hint));
    }

    pub fn hint(&mut self, text: &str) {
        self.diagnostics += &lead(Tone::Strong, "hint:", text);
    }
}

fn lead(tone: Tone, first: &str, rest: &str) -> String {
    let gap = if rest.is_empty() { "" } else { " " };
    format!("{}{gap}{}\n", tone.paint(first), inert::line(rest))
}
