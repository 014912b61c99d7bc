//! What is true of the judges for any output.

use std::sync::LazyLock;

use super::Outcome;
use super::judge::chat::Reply;
use super::judge::{self, Judgement};
use crate::config::GateCheck;
use crate::exec::program::Status;

/// A judge reads only its own keys, so one check serves them all.
static CHECK: LazyLock<GateCheck> =
    LazyLock::new(|| toml::from_str("kind = 'script'\nrun = []").expect("it is valid"));

type Judge = fn(&str, Status) -> std::io::Result<Judgement>;

/// Each judge, with words that its output must have to pass.
const JUDGES: [(Judge, &str); 6] = [
    (|output, status| judge::ops(output.as_bytes(), status, "CPU", &CHECK), "passed"),
    (|output, status| judge::bench(output.as_bytes(), status, "CPU", &CHECK, None), "{"),
    (|output, status| judge::kld(output.as_bytes(), status, &CHECK), "%"),
    (|output, status| judge::ctest(output.as_bytes(), status, None, &CHECK), "testcase"),
    (|output, status| judge::script(output.as_bytes(), status), ""),
    (|output, status| Ok(chat(output, status)), "[DONE]"),
];

pub fn judges(output: &str) {
    for (judge, needed) in JUDGES {
        let outcome = |output: &str, code| {
            let ending = judge(output, Status::Exit(code)).expect("memory is readable").ending;
            assert!(ending.metrics.values().all(|metric| metric.value.is_finite()), "{output:?}");
            assert!(!ending.summary.is_empty(), "{output:?}");
            ending.outcome
        };
        let clean = outcome(output, 0);
        assert!(clean != Outcome::Pass || output.contains(needed), "{output:?}");
        assert_ne!(outcome(output, 1), Outcome::Pass, "{output:?}");
        if !output.contains('\r') {
            assert_eq!(outcome(&output.replace('\n', "\r\n"), 0), clean, "with CRLF: {output:?}");
        }
    }
}

/// `stream` follows good answers. A server that exits 0 stands for one that was stopped.
fn chat(stream: &str, status: Status) -> Judgement {
    const ANSWER: &str = r#"{"choices": [{"message": {"content": "Paris"}}]}"#;
    let replies = ["", ANSWER, ANSWER, stream].map(|body| Reply {
        status: Some(200),
        body: body.to_owned(),
        broken: None,
    });
    judge::chat::judge(
        &replies,
        if status.is_success() { Status::Stopped } else { status },
        &CHECK,
        None,
    )
}
