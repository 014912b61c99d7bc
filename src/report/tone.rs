//! Colours for terminal text.

use anstyle::{AnsiColor, Style};

use crate::base::{Exit, escape};

/// The colour or weight of some text.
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

    pub(super) fn paint(self, text: &str) -> String {
        let style = match self {
            Tone::Plain => Style::new(),
            Tone::Good => AnsiColor::Green.on_default(),
            Tone::Bad => AnsiColor::Red.on_default().bold(),
            Tone::Unsure => AnsiColor::Yellow.on_default(),
            Tone::Quiet => Style::new().dimmed(),
            Tone::Strong => Style::new().bold(),
        };
        format!("{style}{}{style:#}", escape::line(text))
    }
}
