//! What the tests that run a program share.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Invocation;

pub fn in_tests(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(path)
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

pub fn wait_for<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    let polls = (0..6000).inspect(|_| std::thread::sleep(Duration::from_millis(20)));
    polls.into_iter().find_map(|_| attempt()).expect("it never happened")
}
