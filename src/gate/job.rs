//! One cell, ready to run: what the runner hands over, and what it gets back.

use std::path::PathBuf;
use std::time::Duration;

use indexmap::IndexMap;

use super::{Metric, Outcome};
use crate::base::text::shell_word;
use crate::config::{Expect, GateCheck};
use crate::forge::TOKEN_VARIABLES;

/// A program to run, with no shell.
#[derive(Clone)]
pub struct Invocation {
    pub argv: Vec<String>,
    pub env: IndexMap<String, String>,
    pub folder: PathBuf,
    pub timeout: Duration,
}

impl Invocation {
    /// Removes the forge's tokens from its environment, since it runs upstream's code.
    pub fn without_tokens(mut self) -> Invocation {
        for name in TOKEN_VARIABLES.into_iter().filter(|name| std::env::var_os(name).is_some()) {
            self.env.entry(name.to_owned()).or_default();
        }
        self
    }

    /// Where `program` would be found, if it is there and can be run.
    pub fn locate(&self, program: &str) -> Option<PathBuf> {
        let path = self.env.get("PATH").map(Into::into).or_else(|| std::env::var_os("PATH"));
        which::which_in(program, path, &self.folder).ok()
    }

    /// As it would be typed in a shell.
    pub fn shown(&self) -> String {
        // Braces are left bare, since a plan shows placeholders that are filled later.
        let quote = |word: &str| {
            let bare = word.replace(['{', '}'], "_");
            if shell_word(&bare) == bare { word.to_owned() } else { shell_word(word) }
        };
        let settings = self.env.iter().map(|(name, value)| format!("{name}={}", quote(value)));
        settings.chain(self.argv.iter().map(|word| quote(word))).collect::<Vec<_>>().join(" ")
    }
}

/// All that is needed to run and judge one cell.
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
