//! Stdout for results; stderr for progress and diagnostics.

use std::io::{ErrorKind, IsTerminal, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use serde::Serialize;

use super::out_file::Stream;
use super::{Page, Report, progress_line, wrap};
use crate::base::escape;
use crate::base::progress::{self, Counter, Hidden, Observer, Task};
use crate::base::secrets::Secrets;
use crate::base::{Error, Exit, Result, disk};

/// Of every `--json` document. Keys may be added under it; none is removed or changes meaning.
const JSON_VERSION: u32 = 1;

/// What `-q` and `-v` choose.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verbosity {
    Quiet,
    Normal,
    Verbose,
}

/// Prints results, as text or as JSON.
pub struct Terminal {
    json: bool,
    verbosity: Verbosity,
    /// Whether `--out` has written to stdout, which must then have nothing else.
    is_stdout_taken: AtomicBool,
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
        let can_erase = std::io::stderr().is_terminal()
            && !crate::forge::CiEnvironment::get().is_ci
            && std::env::var_os("TERM").is_none_or(|name| name != "dumb");
        let is_shown = can_erase && verbosity > Verbosity::Quiet;
        progress::observe(Progress { is_shown, verbosity });
        Terminal { json, verbosity, is_stdout_taken: AtomicBool::new(false) }
    }

    /// Whether only the person at this terminal sees what is printed.
    pub fn is_confidential(&self) -> bool {
        std::io::stderr().is_terminal() && !crate::forge::CiEnvironment::get().is_ci
    }

    pub fn is_json(&self) -> bool {
        self.json
    }

    pub fn show(&self, report: &impl Report) -> Result<Exit> {
        let is_stdout_taken = self.is_stdout_taken.load(Ordering::Relaxed);
        let mut page = Page { is_confidential: self.is_confidential(), ..diagnostics_page() };
        page.results_width = match is_stdout_taken {
            true => page.diagnostics_width,
            false => wrap::width_of(std::io::stdout()),
        };
        page.results_height = wrap::height_of(std::io::stdout());
        let print = |text: &str| {
            if is_stdout_taken {
                diagnose(text);
                return Ok(());
            }
            finish(anstream::stdout().write_all(text.as_bytes()))
        };
        let exit = report.exit();
        report.write(&mut page);
        if self.json {
            let document = Document { version: JSON_VERSION, exit_code: exit.code(), body: report };
            let mut document = serde_json::to_value(&document)
                .map_err(|cause| Error::system(cause.to_string()))?;
            Secrets::ours().mask_json(&mut document);
            print(&escape::json(&format!("{document:#}\n")))?;
        } else if self.verbosity > Verbosity::Quiet || exit != Exit::Fine {
            print(&page.results)?;
        }
        if self.verbosity > Verbosity::Quiet || exit != Exit::Fine {
            diagnose(&page.diagnostics);
        }
        Ok(exit)
    }

    pub fn fail(&self, error: Error) -> Exit {
        self.show(&ErrorReport { error }).unwrap_or(Exit::CannotTell)
    }

    /// A document of our own making, such as a schema, as it is.
    pub fn raw(&self, bytes: &[u8]) -> Result<Exit> {
        finish(std::io::stdout().write_all(bytes)).map(|()| Exit::Fine)
    }

    /// Writes the document that `--out` asks for.
    pub fn write_out(&self, path: &Path, document: &str) -> Result<()> {
        match Stream::at(path) {
            Some(Stream::Stdout) => {
                self.is_stdout_taken.store(true, Ordering::Relaxed);
                self.raw(document.as_bytes()).map(drop)
            }
            Some(Stream::Stderr) => finish(std::io::stderr().write_all(document.as_bytes())),
            None => disk::write_through(path, document.as_bytes()),
        }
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

fn diagnostics_page() -> Page {
    Page { diagnostics_width: wrap::width_of(std::io::stderr()), ..Page::default() }
}

fn diagnose(text: &str) {
    // There is nowhere left to report a failure of stderr.
    let _ = anstream::stderr().write_all(text.as_bytes());
}

#[derive(Serialize)]
struct ErrorReport {
    error: Error,
}

impl Report for ErrorReport {
    fn write(&self, page: &mut Page) {
        page.error(&self.error);
    }

    fn exit(&self) -> Exit {
        self.error.exit()
    }
}

struct Progress {
    /// Whether there is a progress line.
    is_shown: bool,
    verbosity: Verbosity,
}

impl Progress {
    fn say(&self, from: Verbosity, text: &str) {
        if self.verbosity >= from {
            progress_line::suspend(|| diagnose(text));
        }
    }
}

impl Observer for Progress {
    fn task(&self, label: &str) -> Box<dyn Task> {
        if self.is_shown { progress_line::task(label) } else { Box::new(Hidden) }
    }

    fn counter(&self, total: usize) -> Box<dyn Counter> {
        if self.is_shown { progress_line::counter(total) } else { Box::new(Hidden) }
    }

    fn close(&self) {
        // With no line to erase, a signal mustn't wait for a write to a full pipe.
        if self.is_shown {
            progress_line::close();
        }
    }

    fn note(&self, message: &str) {
        let mut page = diagnostics_page();
        page.note(message);
        self.say(Verbosity::Normal, &page.diagnostics);
    }

    fn warn(&self, message: &str) {
        let mut page = diagnostics_page();
        page.warning(message);
        self.say(Verbosity::Quiet, &page.diagnostics);
    }

    fn trace(&self, message: &str) {
        self.say(Verbosity::Verbose, &format!("+ {}\n", escape::line(message)));
    }
}
