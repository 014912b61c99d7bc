//! Picks the lines of a log that say what failed. Its end is often only warm-up or clean-up.

use std::collections::HashSet;
use std::io::{self, BufRead};
use std::sync::LazyLock;

use regex::Regex;

use super::lines::each_line;
use crate::base::text::{clip, own_regex};

/// After a line that failed, these often have the values, or the place in the source.
const LINES_AFTER: usize = 2;
const LINE_LENGTH: usize = 260;

static FAILURE: LazyLock<Regex> = LazyLock::new(|| {
    own_regex(
        r"(?x) \bFAIL(ED|URE)?\b | \bERR(OR)?\b | \bNaN\b | Traceback\ \( | Segmentation\ fault | panicked\ at
        | undefined\ (reference|symbol) | \bError\ at\b | [a-z](Error|Exception): | ASSERT
        | (?i: \berror(\[\w+\])?: | \bfatal\b | \bassertion\b | \baborted\b | \bfailed\b | \bmismatch\b )",
    )
});
/// A count of none, as in "0 tests failed".
static NO_FAILURE: LazyLock<Regex> = LazyLock::new(|| own_regex(r"\b0 (\w+ )?failed|failed: 0\b"));

pub fn tells_of_failure(line: &str) -> bool {
    FAILURE.is_match(line) && !NO_FAILURE.is_match(line)
}

/// The first lines that failed, each once and with what follows it. Empty if no line says so.
pub fn failed_lines(log: impl BufRead, limit: usize) -> io::Result<Vec<String>> {
    let mut lines = Vec::new();
    let mut seen = HashSet::new();
    let mut still_wanted = 0;
    each_line(log, |line| {
        if lines.len() >= limit || line.is_empty() {
            return;
        }
        if tells_of_failure(line) {
            still_wanted = LINES_AFTER;
        } else if still_wanted > 0 && line.starts_with([' ', '\t']) && !line.ends_with(" OK") {
            still_wanted -= 1;
        } else {
            still_wanted = 0;
            return;
        }
        let line = clip(line, LINE_LENGTH);
        if seen.insert(line.clone()) {
            lines.push(line);
        }
    })?;
    Ok(lines)
}

/// Its lines that failed, or else its last.
pub fn of_text(text: &str, limit: usize) -> String {
    let mut lines = failed_lines(text.as_bytes(), limit).unwrap_or_default();
    if lines.is_empty() {
        lines.extend(text.lines().rev().take(limit).map(|line| clip(line, LINE_LENGTH)));
        lines.reverse();
    }
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_real_gpus_failing_cases_are_chosen_over_its_other_lines() {
        let log = include_str!("../../tests/samples/ops-fail-err.txt");
        let warm_up = "ggml_backend_cuda_graph_compute: CUDA graph warmup complete\n".repeat(500);
        let excerpt = of_text(&format!("{log}{warm_up}"), 20);
        assert!(excerpt.lines().next().unwrap().contains("[SQR] ERR = "), "{excerpt}");
        assert!(!excerpt.contains("warmup") && !excerpt.contains("): OK"), "{excerpt}");
    }

    #[test]
    fn a_compilers_first_error_comes_with_its_place() {
        let log = "[1/9] cc a.c\na.c:1:2: error: no\n    1 | x\n      | ^\n[2/9] cc -Werror b.c\n0 tests failed\n";
        assert_eq!(of_text(log, 9), "a.c:1:2: error: no\n    1 | x\n      | ^");
        assert_eq!(of_text("one\ntwo\nthree\n", 2), "two\nthree");
    }
}
