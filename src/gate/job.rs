//! One cell, ready to run: what the runner hands over, and what it gets back.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use indexmap::IndexMap;
use sha2::{Digest, Sha256};

use super::receipt::{Baseline, Metrics, Token};
use super::{CellResult, Outcome};
use crate::base::text::shell_word;
use crate::config::{CheckKind, Expect, GateCheck};
use crate::forge::TOKEN_VARIABLES;

/// A program to run, with no shell.
#[derive(Clone, Default)]
pub struct Invocation {
    pub argv: Vec<String>,
    pub env: IndexMap<String, String>,
    /// Inherited variables that it doesn't get.
    pub removed: Vec<String>,
    pub folder: PathBuf,
    pub timeout: Duration,
    /// Exit codes that mean the machine is at fault.
    pub incomplete_exits: Vec<u8>,
    /// Whether to look for the accelerators that it opens.
    pub watches_devices: bool,
    /// Whether a wrapper runs it, so that exit 75 and 124 are the wrapper's.
    pub is_wrapped: bool,
}

/// What one cell runs. `{port}`, `{url}` and `{junit}` are still to be filled.
#[derive(Clone)]
pub struct Commands {
    /// The one that uses the device, which is the server if there is one.
    pub program: Invocation,
    pub wrapper: Vec<String>,
    pub client: Option<Invocation>,
}

impl Commands {
    pub fn wrapped(&self) -> Invocation {
        let argv = [&*self.wrapper, &self.program.argv].concat();
        Invocation { argv, is_wrapped: !self.wrapper.is_empty(), ..self.program.clone() }
    }

    pub fn invocations(&self) -> impl Iterator<Item = &Invocation> {
        [&self.program].into_iter().chain(&self.client)
    }

    pub fn words(&self) -> impl Iterator<Item = &String> {
        self.invocations().flat_map(|it| it.argv.iter().chain(it.env.values())).chain(&self.wrapper)
    }

    /// Whether one start of the server will do for both.
    pub fn has_server_of(&self, other: &Commands) -> bool {
        let server = |it: &Commands| {
            let Invocation { argv, env, incomplete_exits, watches_devices, .. } =
                it.program.clone();
            it.client.as_ref().map(|_| {
                (argv, env, incomplete_exits, watches_devices, it.wrapper.first().cloned())
            })
        };
        self.client.is_some() && server(self) == server(other)
    }
}

impl Invocation {
    /// Removes the forge's tokens from its environment, since it runs upstream's code.
    pub fn without_tokens(mut self) -> Invocation {
        for name in TOKEN_VARIABLES.into_iter().filter(|name| std::env::var_os(name).is_some()) {
            self.env.entry(name.to_owned()).or_default();
        }
        self
    }

    pub fn filled(&self, placeholder: &str, value: &str) -> Invocation {
        let mut invocation = self.clone();
        for word in invocation.argv.iter_mut().chain(invocation.env.values_mut()) {
            *word = word.replace(&format!("{{{placeholder}}}"), value);
        }
        invocation
    }

    /// Where `program` would be found, if it is there and can be run.
    pub fn locate(&self, program: &str) -> Option<PathBuf> {
        which::which_in(program, self.variable("PATH"), &self.folder).ok()
    }

    /// The value that the program would get.
    pub fn variable(&self, name: &str) -> Option<OsString> {
        self.env.get(name).map(Into::into).or_else(|| std::env::var_os(name))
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
    /// How its output is judged. A `record` command is a script, whatever the check is.
    pub kind: CheckKind,
    /// Wrapper included.
    pub invocation: Invocation,
    pub client: Option<Invocation>,
    /// Whether the next cell can use the same server.
    pub leaves_server: bool,
    pub device: Option<&'a str>,
    pub expect: Option<&'a Expect>,
    pub baseline: Option<&'a Baseline>,
    /// See [`super::Cell::focus`].
    pub focus: &'a [String],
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
    pub devices_opened: Vec<String>,
    pub metrics: Metrics,
    pub replies: Vec<Vec<Token>>,
    /// The speeds that nothing judged.
    pub unjudged: Vec<String>,
    /// The end of the output, unless it passed: at most 8 KiB, without colour codes.
    pub log_tail: Option<String>,
}

impl Baseline {
    /// Its speeds, if they are valid for the device that a program describes in these words.
    pub fn on(&self, description: Option<&str>) -> Option<&Metrics> {
        let is_same =
            self.device_digest.is_none() || self.device_digest == description.map(device_digest);
        is_same.then_some(&self.metrics)
    }
}

impl CellResult {
    /// Whether it had the device, tools, models and private tree that are `planned` for a run.
    pub fn ran_as(&self, planned: &CellResult) -> bool {
        (&self.device, &self.toolchain, &self.models, self.private_commit)
            == (&planned.device, &planned.toolchain, &planned.models, planned.private_commit)
            // The first release didn't record it.
            && (self.toolchain_digest.is_none() || self.toolchain_digest == planned.toolchain_digest)
    }

    /// Whether `baseline` is valid for the device that this cell ran on.
    pub fn fits(&self, baseline: &Baseline) -> bool {
        baseline.device_digest.is_none() || baseline.device_digest == self.device_digest
    }
}

/// Short, and the same however the description is spaced.
pub fn device_digest(description: &str) -> String {
    hex::encode(&Sha256::digest(description.split_whitespace().collect::<String>())[..8])
}
