//! Damage to an output never turns into a pass, and never panics.

use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::*;
use crate::gate::{Outcome, judge};

/// The program exits 0 throughout, so only the output stands between it and a pass.
fn passes(name: &str, output: &[u8]) -> bool {
    let judgement = match name.split(['-', '.']).next().unwrap() {
        "ops" => judge::ops(output, OK, "CPU", &rules(""), &Default::default()),
        "kld" => judge::kld(output, OK, &rules("")),
        "bench" if name.contains("no-gpu") => judge::bench(output, OK, "HRX0", &rules(""), None),
        "bench" => judge::bench(output, OK, "CPU", &rules(""), None),
        "ctest" => judge::ctest(
            output,
            OK,
            None,
            &rules("known_failures = ['rope', 'unbuilt']"),
            &Default::default(),
        ),
        _ => {
            let mut replies = chat::good_exchange();
            replies[3] = chat::ok(&String::from_utf8_lossy(output));
            Ok(judge::chat::judge(&replies, Status::Stopped, &rules(""), None))
        }
    };
    let measured = judgement.unwrap().measured;
    assert!(measured.metrics.values().all(|metric| metric.value.is_finite()));
    measured.outcome == Outcome::Pass
}

/// Each with the last words that it needs.
const GOOD: [(&str, &str); 6] = [
    ("ops-ggml027-cpu-sqr.txt", "backends passed"),
    ("ops-some-unsupported.txt", "backends passed"),
    ("kld-q8_0.txt", "1.364 %"),
    ("bench.json", "]"),
    ("ctest-mixed.xml", "</testsuite>"),
    ("server-chat-stream.http", "[DONE]"),
];

const BAD: [&str; 12] = [
    "ops-fail-err.txt",
    "ops-abort.txt",
    "ops-killed.txt",
    "ops-all-unsupported.txt",
    "ops-missing-backend.txt",
    "ops-op-matches-nothing.txt",
    "kld-q4_0.txt",
    "kld-broken-rope.txt",
    "kld-truncated-base.txt",
    "bench-ngl99-no-gpu.jsonl",
    "ctest-none.xml",
    "server-chat-stream-killed.sse",
];

/// Replaces stretches of the sample with other bytes.
fn mangled(name: &str, edits: Vec<(Index, usize, Vec<u8>)>) -> Vec<u8> {
    let mut bytes = sample(name).into_bytes();
    for (place, length, noise) in edits {
        let start = place.index(bytes.len() + 1);
        bytes.splice(start..bytes.len().min(start + length), noise);
    }
    bytes
}

fn edits() -> impl Strategy<Value = Vec<(Index, usize, Vec<u8>)>> {
    use proptest::collection::vec;
    vec((any::<Index>(), 0..120_usize, vec(any::<u8>(), 0..8)), 1..4)
}

proptest! {
    #![proptest_config(crate::seeded(1000))]

    #[test]
    fn a_good_output_passes_only_when_all_that_matters_is_there(
        (name, last_words) in select(&GOOD[..]),
        cut: Index,
    ) {
        let text = sample(name);
        let end = text.rfind(last_words).unwrap() + last_words.len();
        prop_assert!(passes(name, &text.as_bytes()[..end]));
        prop_assert!(!passes(name, &text.as_bytes()[..end - 1]));
        prop_assert!(!passes(name, &text.as_bytes()[..cut.index(end)]));
    }

    #[test]
    fn a_bad_output_never_passes(name in select(&BAD[..]), edits in edits()) {
        prop_assert!(!passes(name, &mangled(name, edits)));
    }

    #[test]
    fn a_good_output_that_is_mangled_passes_only_with_its_last_words(
        (name, last_words) in select(&GOOD[..]),
        edits in edits(),
    ) {
        let bytes = mangled(name, edits);
        let has_them = String::from_utf8_lossy(&bytes).contains(last_words);
        prop_assert!(!passes(name, &bytes) || has_them);
    }

    #[test]
    fn ops_misses_no_lost_or_doubled_case(case in 0..99_usize, doubled: bool) {
        let text = sample("ops-cpu-add.txt");
        let mut lines: Vec<&str> = text.lines().collect();
        let at = case + lines.iter().position(|line| line.contains("ADD(")).unwrap();
        if doubled {
            lines.insert(at, lines[at]);
        } else {
            lines.remove(at);
        }
        prop_assert!(!passes("ops", lines.join("\n").as_bytes()));
    }
}
