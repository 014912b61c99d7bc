//! What is true of the judges for any output.

use super::Outcome;
use super::judge::chat::Reply;
use super::judge::{self, Judgement};
use crate::config::{CaseRules, Cases, ChatRules, KldLimits, SpeedRules};
use crate::exec::program::Status;

type Judge = fn(&str, Status) -> std::io::Result<Judgement>;

/// Each judge, with words that its output must have to pass.
const JUDGES: [(Judge, &str); 6] = [
    (
        |output, status| {
            judge::ops(output.as_bytes(), status, "CPU", &CaseRules::default(), &Cases::default())
        },
        "passed",
    ),
    (
        |output, status| {
            judge::bench(output.as_bytes(), status, "CPU", &SpeedRules::default(), None)
        },
        "{",
    ),
    (|output, status| judge::kld(output.as_bytes(), status, &KldLimits::default()), "%"),
    (
        |output, status| {
            judge::ctest(output.as_bytes(), status, None, &CaseRules::default(), &Cases::default())
        },
        "testcase",
    ),
    (|output, status| judge::script(output.as_bytes(), status), ""),
    (|output, status| Ok(chat(output, status)), "[DONE]"),
];

pub fn judges(output: &str) {
    for (judge, needed) in JUDGES {
        let outcome = |output: &str, code| {
            let measured = judge(output, Status::Exit(code)).expect("memory is readable").measured;
            assert!(measured.metrics.values().all(|metric| metric.value.is_finite()), "{output:?}");
            assert!(!measured.summary.is_empty(), "{output:?}");
            measured.outcome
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
        &ChatRules::default(),
        None,
    )
}
