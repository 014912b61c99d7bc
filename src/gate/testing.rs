//! What the tests of running and judging a cell share.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::cell;
use super::job::{Ending, Invocation, Job};
use crate::config::GateCheck;

pub fn in_tests(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(path)
}

pub fn sample(name: &str) -> String {
    std::fs::read_to_string(in_tests("samples").join(name)).unwrap()
}

pub fn check(kind: &str, keys: &str) -> GateCheck {
    toml::from_str(&format!("kind = '{kind}'\nrun = []\n{keys}")).unwrap()
}

/// A shell script that runs in `folder`, with `$TESTS` and `$SAMPLES` set.
pub fn shell(script: &str, folder: &Path) -> Invocation {
    let env = [("TESTS", in_tests("")), ("SAMPLES", in_tests("samples"))];
    Invocation {
        argv: ["sh", "-c", script].map(str::to_owned).into(),
        env: env.iter().map(|(key, path)| (key.to_string(), path.display().to_string())).collect(),
        folder: folder.to_owned(),
        timeout: Duration::from_mins(5),
        ..Invocation::default()
    }
}

/// Runs `script` as a cell, with the check's own device, time-out, wrapper and expectation.
pub fn run_in(folder: &Path, check: &GateCheck, script: &str) -> Ending {
    let mut invocation = shell(script, folder);
    invocation.timeout = check.timeout.map_or(invocation.timeout, |span| span.0);
    invocation.incomplete_exits = check.incomplete_exits.clone();
    invocation.watches_devices = check.prove_device;
    invocation.is_wrapped = check.wrapper.is_some();
    let job = Job {
        check,
        invocation,
        kind: check.kind,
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

pub fn run(check: &GateCheck, script: &str) -> Ending {
    run_in(tempfile::tempdir().unwrap().path(), check, script)
}

pub fn told(ending: &Ending) -> String {
    format!("{:?}: {}", ending.outcome, ending.summary)
}

pub fn wait_for<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    let polls = (0..6000).inspect(|_| std::thread::sleep(Duration::from_millis(20)));
    polls.into_iter().find_map(|_| attempt()).expect("it never happened")
}
