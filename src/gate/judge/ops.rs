//! test-backend-ops. It prints OK and exits 0 when it tested nothing, so only the cases in the
//! wanted device's own section count, and its totals must agree with them.

use std::collections::HashMap;
use std::io::{self, BufRead};

use super::{Judgement, Names, SeenCases};
use crate::base::text::clip;
use crate::config::{CaseRules, Cases};
use crate::exec::output::each_line;
use crate::exec::program::Status;

/// What the run printed. The cases are those of the wanted device.
#[derive(Default)]
struct OpsTally {
    other_devices: Names,
    description: Option<String>,
    is_found: bool,
    is_skipped: bool,
    passed: usize,
    cases: SeenCases,
    failed: Names,
    flaky: usize,
    /// The sum of the `N/M tests passed` lines.
    claimed_passed: usize,
    claimed_ran: usize,
    /// Whether the device's section has begun, and has had no verdict yet.
    is_open: bool,
    is_cut_short: bool,
    device_failed: bool,
    /// Whether `N/M backends passed` has followed the last section.
    has_ended: bool,
    failed_backends: usize,
    /// A case whose verdict is still to come.
    pending: Option<String>,
    /// Whether the lines are those under `Failing tests:`.
    is_in_list: bool,
    /// How often each case said FAIL, less its mentions in that list.
    unlisted: HashMap<String, usize>,
}

/// More failures than the program has cases.
const NAME_LIMIT: usize = 100_000;

pub fn judge(
    stdout: impl BufRead,
    status: Status,
    device: &str,
    rules: &CaseRules,
    flaky: &Cases,
) -> io::Result<Judgement> {
    let mut tally = OpsTally::default();
    each_line(stdout, |line| tally.read(line.trim_start(), device, flaky))?;
    let mut judgement = tally.verdict(status, device, rules);
    tally.cases.put_in(&mut judgement.measured);
    judgement.measured.failed = tally.failed.kept;
    judgement.measured.device_description = tally.description;
    Ok(judgement)
}

/// Whether a file of llama.cpp or of ggml can change an op's result. The program links much more.
pub fn is_under_test(path: &str) -> bool {
    path.contains("ggml") || path.contains("test-backend-ops")
}

impl OpsTally {
    fn read(&mut self, line: &str, device: &str, flaky: &Cases) {
        let about_backend = line.strip_prefix("Backend ").and_then(|it| it.split_once(": "));
        if let Some((_, name)) = about_backend.filter(|(subject, _)| fraction(subject).is_some()) {
            self.begin_section(name, device);
        } else if let Some((_, said @ ("OK" | "FAIL"))) = about_backend.filter(|_| self.is_open) {
            // It names the backend, which for OpenCL and RPC is not the device's name.
            self.device_failed |= said != "OK";
            self.is_open = false;
        } else if let Some((passed, all)) = line.strip_suffix(" backends passed").and_then(fraction)
        {
            self.failed_backends = self.failed_backends.saturating_add(all.abs_diff(passed));
            self.has_ended = true;
        } else if self.is_open {
            self.read_in_section(line, flaky);
        }
    }

    fn begin_section(&mut self, name: &str, device: &str) {
        self.is_cut_short |= self.is_open;
        self.has_ended = false;
        self.is_in_list = false;
        self.is_open = name == device;
        self.is_found |= self.is_open;
        if !self.is_open {
            self.other_devices.add(name);
        }
    }

    fn read_in_section(&mut self, line: &str, flaky: &Cases) {
        if let Some(description) = line.strip_prefix("Device description: ") {
            self.description = Some(description.to_owned());
        } else if line == "Skipping" || line == "Skipping CPU backend" {
            self.is_skipped = true;
            self.is_open = false;
        } else if let Some((passed, all)) = totals(line) {
            self.claimed_passed = self.claimed_passed.saturating_add(passed);
            self.claimed_ran = self.claimed_ran.saturating_add(all);
            self.pending = None;
        } else if line == "Failing tests:" {
            self.is_in_list = true;
        } else if !self.is_in_list {
            self.read_case(line, flaky);
        } else if split_case(&format!("{line}:")).is_some() {
            // A case whose tensors can't be allocated is named nowhere else.
            match self.unlisted.get_mut(&clip(line, 300)) {
                Some(times @ 1..) => *times -= 1,
                _ => self.add_failure(line, flaky),
            }
        }
    }

    fn add_failure(&mut self, name: &str, flaky: &Cases) {
        self.flaky += usize::from(flaky.names(name));
        self.failed.add(name);
        self.cases.add_run(name);
    }

    /// A backend's diagnostics may come before a case's name, or between it and its verdict.
    fn read_case(&mut self, line: &str, flaky: &Cases) {
        let (name, rest) = match split_case(line) {
            Some((name, rest)) => (Some(name.to_owned()), rest),
            None => (self.pending.take(), line),
        };
        self.pending = None;
        let Some(name) = name else { return };
        match rest.rsplit(' ').next() {
            Some("OK") => {
                self.passed += 1;
                self.cases.add_run(&name);
            }
            Some("FAIL") => {
                self.add_failure(&name, flaky);
                if self.unlisted.len() < NAME_LIMIT {
                    *self.unlisted.entry(clip(&name, 300)).or_default() += 1;
                }
            }
            _ if rest.contains("not supported") => self.cases.add_skipped(&name),
            _ => self.pending = Some(name),
        }
    }

    fn verdict(&self, status: Status, device: &str, rules: &CaseRules) -> Judgement {
        let passed = self.passed;
        let ran = self.passed + self.failed.count;
        let is_whole = !self.is_open && !self.is_cut_short && self.has_ended;
        let agrees = self.claimed_passed == passed && self.claimed_ran == ran;
        if self.failed.count > 0 {
            let failed = self.failed.count;
            let names = self.failed.brief();
            let cut = if is_whole { String::new() } else { format!(", then cut short ({status})") };
            let earns_retry = self.flaky == failed
                && (is_whole && agrees && self.failed_backends == 1)
                && status == Status::Exit(1)
                && Judgement::too_few(ran, rules).is_none();
            let summary = format!("{failed} of {ran} failed on {device}{cut}: {names}");
            return Judgement { earns_retry, ..Judgement::fail(summary) };
        }
        if !self.is_found {
            let summary = match self.other_devices.count {
                0 => "the output names no device".to_owned(),
                _ => format!("there is no device {device}, only {}", self.other_devices.brief()),
            };
            return Judgement::unmeasured(status, summary);
        }
        if !is_whole {
            let place =
                self.pending.as_ref().map(|case| format!(", in {case}")).unwrap_or_default();
            let judgement =
                Judgement::fail(format!("cut short ({status}) after {ran} passed{place}"));
            return Judgement { wants_last_words: place.is_empty(), ..judgement };
        }
        if !agrees {
            let good = self.claimed_passed;
            let all = self.claimed_ran;
            return Judgement::fail(format!(
                "it claims {good}/{all}, but {passed} passed in its output"
            ));
        }
        if self.device_failed || self.failed_backends > 0 {
            return Judgement::fail(format!("a backend failed, though no case did on {device}"));
        }
        if !status.is_success() {
            return Judgement::crashed(status);
        }
        match (ran, self.cases.skipped) {
            (0, _) if self.is_skipped => {
                Judgement::incomplete(format!("{device} was skipped; pass `-b {device}`"))
            }
            (0, 0) => Judgement::incomplete(format!("0/0 tests on {device}: no case matched")),
            (0, all) => {
                Judgement::incomplete(format!("0/0 tests on {device}: {all} not supported"))
            }
            (_, unsupported) => Judgement::too_few(ran, rules).unwrap_or_else(|| {
                let rest = (unsupported > 0).then(|| format!(", {unsupported} not supported"));
                Judgement::pass(format!("{ran}/{ran} on {device}{}", rest.unwrap_or_default()))
            }),
        }
    }
}

/// `N/M tests passed`, which follows on the same line when the last case couldn't be allocated.
fn totals(line: &str) -> Option<(usize, usize)> {
    fraction(line.strip_suffix(" tests passed")?.rsplit(' ').next()?)
}

fn fraction(text: &str) -> Option<(usize, usize)> {
    let (part, whole) = text.split_once('/')?;
    Some((part.parse().ok()?, whole.parse().ok()?))
}

/// `OP(parameters)`, which follows two spaces, and what comes after its colon.
fn split_case(line: &str) -> Option<(&str, &str)> {
    line.split_inclusive("):")
        .scan(0, |end, piece| {
            *end += piece.len();
            Some((piece, *end))
        })
        .find_map(|(piece, end)| {
            let name =
                piece.strip_suffix(':').filter(|it| it.ends_with(')'))?.rsplit("  ").next()?;
            let name = name.trim_start();
            let (op, _) = name.split_once('(')?;
            let is_op = op.starts_with(|c: char| c.is_ascii_uppercase())
                && op.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            is_op.then(|| (name, &line[end..]))
        })
}
