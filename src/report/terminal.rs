//! Stdout for results; stderr for progress and diagnostics.

use std::io::{ErrorKind, IsTerminal, Write};
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use serde::Serialize;

use super::{Page, Report, inert};
use crate::base::progress::{self, Observer, Task, Unseen};
use crate::base::{Error, Exit, Result};

/// Of every `--json` document. Keys may be added under it; none is removed or changes meaning.
const JSON_VERSION: u32 = 1;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verbosity {
    Quiet,
    Normal,
    Verbose,
}

pub struct Terminal {
    json: bool,
    verbosity: Verbosity,
}

#[derive(Serialize)]
struct Document<'a, T> {
    version: u32,
    exit_code: u8,
    #[serde(flatten)]
    body: &'a T,
}

impl Terminal {
    pub fn new(json: bool, verbosity: Verbosity) -> Terminal {
        progress::observe(Progress { bars: MultiProgress::new(), verbosity });
        Terminal { json, verbosity }
    }

    /// Whether only the person at this terminal sees what is printed.
    pub fn is_confidential(&self) -> bool {
        let is_logged =
            ["CI", "GITHUB_ACTIONS"].iter().any(|name| std::env::var_os(name).is_some());
        std::io::stderr().is_terminal() && !is_logged
    }

    pub fn is_json(&self) -> bool {
        self.json
    }

    pub fn show(&self, report: &impl Report) -> Result<Exit> {
        let is_confidential = self.is_confidential();
        let (mut page, exit) = (Page { is_confidential, ..Page::default() }, report.exit());
        report.write(&mut page);
        if self.json {
            let document = Document { version: JSON_VERSION, exit_code: exit.code(), body: report };
            let text = serde_json::to_string_pretty(&document)
                .map_err(|cause| Error::system(cause.to_string()))?;
            self.raw((inert::json(&text) + "\n").as_bytes())?;
        } else if self.verbosity > Verbosity::Quiet || exit != Exit::Fine {
            finish(anstream::stdout().write_all(page.results.as_bytes()))?;
        }
        if self.verbosity > Verbosity::Quiet || exit != Exit::Fine {
            diagnose(&page.diagnostics);
        }
        Ok(exit)
    }

    pub fn fail(&self, error: Error) -> Exit {
        self.show(&Failure { error }).unwrap_or(Exit::CannotTell)
    }

    /// A document of our own making, such as a schema, as it is.
    pub fn raw(&self, bytes: &[u8]) -> Result<Exit> {
        finish(std::io::stdout().write_all(bytes)).map(|()| Exit::Fine)
    }
}

/// A reader that has gone, as `head` does, is no error.
fn finish(written: std::io::Result<()>) -> Result<()> {
    match written.and_then(|()| std::io::stdout().flush()) {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
            Err(Error::system(format!("cannot write the result: {cause}")))
        }
        _ => Ok(()),
    }
}

fn diagnose(text: &str) {
    // There is nowhere left to report a failure of stderr.
    let _ = anstream::stderr().write_all(text.as_bytes());
}

#[derive(Serialize)]
struct Failure {
    error: Error,
}

impl Report for Failure {
    fn write(&self, page: &mut Page) {
        page.error(&self.error);
    }

    fn exit(&self) -> Exit {
        self.error.exit()
    }
}

struct Progress {
    bars: MultiProgress,
    verbosity: Verbosity,
}

impl Progress {
    fn say(&self, from: Verbosity, text: &str) {
        if self.verbosity >= from {
            self.bars.suspend(|| diagnose(text));
        }
    }
}

impl Observer for Progress {
    fn task(&self, label: &str) -> Box<dyn Task> {
        if self.verbosity == Verbosity::Quiet || self.bars.is_hidden() {
            return Box::new(Unseen);
        }
        let style =
            ProgressStyle::with_template("{spinner} {prefix} {elapsed:.dim} {wide_msg:.dim}");
        let bar = self.bars.add(ProgressBar::new_spinner().with_prefix(inert::line(label)));
        bar.set_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()));
        bar.enable_steady_tick(Duration::from_millis(100));
        Box::new(Spinner(bar))
    }

    fn note(&self, message: &str) {
        self.say(Verbosity::Normal, &(inert::line(message) + "\n"));
    }

    fn warn(&self, message: &str) {
        let mut page = Page::default();
        page.warning(message);
        self.say(Verbosity::Quiet, &page.diagnostics);
    }

    fn trace(&self, message: &str) {
        self.say(Verbosity::Verbose, &format!("+ {}\n", inert::line(message)));
    }
}

struct Spinner(ProgressBar);

impl Task for Spinner {
    fn update(&self, state: &str) {
        self.0.set_message(inert::line(state));
    }
}

impl Drop for Spinner {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
