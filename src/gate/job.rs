//! One cell, ready to run: what the runner hands over, and what it gets back.

use std::path::PathBuf;
use std::time::Duration;

use indexmap::IndexMap;

use super::{Metric, Outcome};
use crate::config::{Expect, GateCheck};

/// A program to run, with no shell.
#[derive(Clone)]
pub struct Invocation {
    pub argv: Vec<String>,
    pub env: IndexMap<String, String>,
    pub folder: PathBuf,
    pub timeout: Duration,
}

pub struct Job<'a> {
    pub check: &'a GateCheck,
    /// Wrapper included. `{port}` and `{junit}` are still to be filled, in argv and env.
    pub invocation: Invocation,
    /// Whether a site wrapper runs it, so that exit 75 and 124 are the wrapper's.
    pub is_wrapped: bool,
    pub device: Option<&'a str>,
    pub expect: Option<&'a Expect>,
    /// The same cell's metrics in the baseline run.
    pub baseline: Option<&'a IndexMap<String, Metric>>,
    /// A new, empty folder for this cell's logs.
    pub logs: PathBuf,
}

/// How a cell ended, its expectation taken into account.
#[derive(Debug, Default)]
pub struct Ending {
    pub outcome: Outcome,
    /// One line, of at most 200 characters.
    pub summary: String,
    /// Failed cases or steps, by name.
    pub failed: Vec<String>,
    /// Flaky cases that failed and were tried again.
    pub retried: Vec<String>,
    /// What the model answered.
    pub said: Option<String>,
    /// The hardware, as the program describes it.
    pub device_description: Option<String>,
    pub metrics: IndexMap<String, Metric>,
    /// The end of the output, unless it passed: at most 8 KiB, without colour codes.
    pub log_tail: Option<String>,
}
