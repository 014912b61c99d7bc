//! Any program. It may print `ok STEP`, `FAIL STEP` and `said: REPLY` lines.

use std::io::{self, BufRead};

use super::{Judgement, Names};
use crate::base::text::count;
use crate::exec::output::each_line;
use crate::exec::program::Status;

pub fn judge(output: impl BufRead, status: Status) -> io::Result<Judgement> {
    let mut passed = 0;
    let mut failed = Names::default();
    let mut says_fail = false;
    let mut said = None;
    each_line(output, |line| {
        let line = line.trim_start();
        match line.split_once([' ', '\t']).unwrap_or((line, "")) {
            ("FAIL" | "FAIL:", "") => says_fail = true,
            ("FAIL" | "FAIL:", step) => failed.add(step.trim_start()),
            ("ok", _) => passed += 1,
            ("said:", reply) if said.is_none() => said = Some(reply.to_owned()),
            _ => {}
        }
    })?;
    let mut judgement = if failed.count > 0 {
        Judgement::fail(format!("{} failed: {}", count(failed.count, "step"), failed.brief()))
    } else if !status.is_success() {
        Judgement::crashed(status)
    } else if says_fail {
        Judgement::fail("exit 0, but it printed FAIL")
    } else if passed > 0 {
        Judgement::pass(format!("{} passed", count(passed, "step")))
    } else {
        Judgement::pass("exit 0")
    };
    judgement.measured.failed = failed.kept;
    judgement.measured.said = said;
    Ok(judgement)
}
