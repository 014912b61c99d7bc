//! What the tests of running and judging a cell share.

use std::path::Path;

use serde::de::DeserializeOwned;

use super::Measurement;
use super::run::cell::{self, CellJob};
use crate::config::GateCheck;
pub use crate::exec::testing::{in_tests, shell, wait_for};

pub fn sample(name: &str) -> String {
    std::fs::read_to_string(in_tests("samples").join(name)).unwrap()
}

pub fn check(kind: &str, keys: &str) -> GateCheck {
    toml::from_str(&format!("kind = '{kind}'\nrun = []\n{keys}")).unwrap()
}

/// The keys of one kind of check.
pub fn rules<T: DeserializeOwned>(keys: &str) -> T {
    toml::from_str(keys).unwrap()
}

/// Runs `script` as a cell, with the check's own device, time-out, wrapper and expectation.
pub fn run_in(folder: &Path, check: &GateCheck, script: &str) -> Measurement {
    let mut invocation = shell(script, folder);
    invocation.timeout = check.timeout.map_or(invocation.timeout, |span| span.0);
    invocation.incomplete_exits = check.incomplete_exits.clone();
    invocation.watches_devices = check.prove_device == Some(true);
    invocation.is_wrapped = check.wrapper.is_some();
    let job = CellJob {
        check,
        invocation,
        is_single_run: false,
        client: None,
        leaves_server: false,
        device: check.device.as_deref().or(Some("CPU")),
        expect: check.expect.first(),
        baseline: None,
        focus: &[],
        logs: folder.join("logs"),
    };
    cell::run(&job, &mut None)
}

pub fn run(check: &GateCheck, script: &str) -> Measurement {
    run_in(tempfile::tempdir().unwrap().path(), check, script)
}

pub fn told(measured: &Measurement) -> String {
    format!("{:?}: {}", measured.outcome, measured.summary)
}
