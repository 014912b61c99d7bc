//! The JUnit file of `ctest --output-junit`.

use std::io::{self, Read};

use roxmltree::{Document, Node, ParsingOptions};

use super::{Judgement, Names, Outcome, SeenCases, device};
use crate::base::text::{clip, count};
use crate::config::{CaseRules, Cases};
use crate::exec::excerpt;
use crate::exec::output::read_up_to;
use crate::exec::program::Status;
use crate::gate::matrix::devices;

const SIZE_LIMIT: usize = 16 << 20;
/// ctest writes about six a test. A tree of this many stays within tens of megabytes.
const NODE_LIMIT: u32 = 100_000;

const QUOTED_FAILURES: usize = 3;
const QUOTED_LINES: usize = 8;

#[derive(Default)]
struct CtestTally {
    passed: usize,
    cases: SeenCases,
    known: usize,
    flaky: usize,
    failed: Names,
    /// Failed for want of the device.
    without_device: Names,
    /// Listed as known failures, but passed.
    fixed: Names,
    /// ctest prints a test's own output only when it is asked to, but its JUnit file has it.
    said_by_failures: String,
}

pub fn judge(
    junit: impl Read,
    status: Status,
    device: Option<&str>,
    rules: &CaseRules,
    flaky: &Cases,
) -> io::Result<Judgement> {
    let unusable = |why: &str| Ok(Judgement::unmeasured(status, format!("the JUnit file {why}")));
    let Some(text) = read_up_to(junit, SIZE_LIMIT)? else {
        return unusable("is over the limit of 16 MiB");
    };
    if is_too_deep(&text) {
        return unusable("is nested too deeply");
    }
    let options = ParsingOptions { nodes_limit: NODE_LIMIT, ..ParsingOptions::default() };
    let document = match Document::parse_with_options(&text, options) {
        Ok(document) => document,
        Err(cause) => return unusable(&format!("can't be read: {cause}")),
    };
    let mut tally = CtestTally::default();
    let mut cases = 0;
    for case in document.descendants().filter(|node| node.has_tag_name("testcase")) {
        tally.add(case, device, rules, flaky);
        cases += 1;
    }
    let claimed = document.root_element().attribute("tests");
    if tally.failed.count == 0 && claimed.is_some_and(|claimed| claimed.parse() != Ok(cases)) {
        return unusable(&format!("has {}, which is not its total", count(cases, "test")));
    }
    let mut judgement = tally.verdict(status, rules);
    tally.cases.put_in(&mut judgement.measured);
    judgement.measured.log_tail = Some(tally.said_by_failures).filter(|it| !it.is_empty());
    judgement.measured.failed = tally.failed.kept;
    Ok(judgement)
}

/// The parser recurses, and ctest nests four levels at most.
fn is_too_deep(xml: &str) -> bool {
    let mut depth = 0_usize;
    xml.split('<').any(|piece| {
        let tag = piece.split('>').next().unwrap_or_default();
        if tag.starts_with('/') {
            depth = depth.saturating_sub(1);
        } else if !tag.ends_with('/') && !tag.starts_with(['!', '?']) {
            depth += 1;
        }
        depth > 32
    })
}

impl CtestTally {
    fn add(&mut self, case: Node, device: Option<&str>, rules: &CaseRules, flaky: &Cases) {
        let name = case.attribute("name").unwrap_or_default();
        let child = |tag: &str| case.children().find(|node| node.has_tag_name(tag));
        let is_known = rules.known_failures.matches_case(name);
        let skip = child("skipped").map(|node| node.attribute("message").unwrap_or_default());
        let has_failure = child("failure").or(child("error")).is_some();
        let outcome = if has_failure { Outcome::Fail } else { Outcome::Pass };
        let said = child("system-out").and_then(|node| node.text()).unwrap_or_default();
        // A check that asks for no accelerator can't excuse a test by the lack of one.
        let lacks_device = device.is_some_and(devices::is_accelerator)
            && said.lines().any(|line| device::is_sign(line, device, outcome));
        match (case.attribute("status"), skip) {
            (_, None) if lacks_device => self.without_device.add(name),
            (None | Some("run"), None) if !has_failure => {
                self.passed += 1;
                self.cases.add_run(name);
                if is_known {
                    self.fixed.add(name);
                }
            }
            (Some("disabled"), _) | (None, Some(_)) if !has_failure => self.cases.add_skipped(name),
            // ctest also writes a test whose program is missing as skipped, with another message.
            (Some("notrun"), Some(why)) if why.starts_with("SKIP_") => self.cases.add_skipped(name),
            _ if is_known => {
                self.known += 1;
                self.cases.add_run(name);
            }
            _ => {
                self.flaky += usize::from(flaky.names(name));
                self.failed.add(name);
                self.cases.add_run(name);
                if self.failed.count <= QUOTED_FAILURES && !said.trim().is_empty() {
                    self.said_by_failures += &format!(
                        "{}:\n{}\n",
                        clip(name, 200),
                        excerpt::of_text(said, QUOTED_LINES)
                    );
                }
            }
        }
    }

    fn verdict(&self, status: Status, rules: &CaseRules) -> Judgement {
        let failed = self.failed.count;
        let ran = self.passed + self.known + self.failed.count;
        let has_exited = matches!(status, Status::Exit(_));
        let too_few = Judgement::too_few(ran, rules);
        if failed > 0 {
            let summary = format!("{failed} of {ran} failed: {}", self.failed.brief());
            let earns_retry = has_exited && self.flaky == failed && too_few.is_none();
            return Judgement { earns_retry, ..Judgement::fail(summary) };
        }
        if self.without_device.count > 0 {
            return Judgement::incomplete(format!(
                "the device is missing in {}",
                self.without_device.brief()
            ));
        }
        if !(status.is_success() || has_exited && self.known > 0) {
            return Judgement::crashed(status);
        }
        let mut summary = format!("{}/{ran} passed", self.passed);
        if self.known > 0 {
            summary += &format!(", {}", count(self.known, "known failure"));
        }
        if self.cases.skipped > 0 {
            summary += &format!(", {} skipped", self.cases.skipped);
        }
        if self.fixed.count > 0 {
            summary += &format!("; known to fail, but passed: {}", self.fixed.brief());
        }
        match self.passed {
            0 => Judgement::incomplete(summary),
            _ => too_few.unwrap_or(Judgement::pass(summary)),
        }
    }
}
