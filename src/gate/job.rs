//! One cell, ready to run: what the runner hands over, and what it gets back.

use std::path::PathBuf;

use sha2::{Digest, Sha256};

use super::receipt::{Baseline, Metrics, Token};
use super::{CellResult, Outcome};
use crate::config::{CheckKind, Expect, GateCheck};
use crate::exec::Invocation;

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
            let Invocation { argv, incomplete_exits, watches_devices, .. } = it.program.clone();
            it.client.as_ref().map(|_| {
                (
                    argv,
                    it.program.environment(),
                    incomplete_exits,
                    watches_devices,
                    it.wrapper.first().cloned(),
                )
            })
        };
        self.client.is_some() && server(self) == server(other)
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
            // Earlier releases didn't record these.
            && (self.toolchain_digest.is_none() || self.toolchain_digest == planned.toolchain_digest)
&& (self.environment_digest.is_none() || self.environment_digest == planned.environment_digest)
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
