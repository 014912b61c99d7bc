//! *floating*: a change adds no input that can change by itself, unless a comment says why.

use std::collections::{HashMap, HashSet};

use super::{Change, Finding, FindingBuilder, RuleOutcome};
use crate::base::{Result, Visibility};
use crate::pins::Source;
use crate::pins::floating::{self, Float, Floating};

/// `None` unless the change adds such an input.
pub fn judge(change: &Change<'_>) -> Option<Finding> {
    if !change.edits_build_files() {
        return None;
    }
    let mut finding = FindingBuilder::new("floating", "input");
    finding.attempt(|finding| {
        let before = floating::find(&change.base_pins, &change.base)?;
        let head_pins = change.head_pins.as_ref().unwrap_or(&change.policy);
        for input in added(&before, &floating::find(head_pins, &change.head)?) {
            if input.kind != Float::Name {
                judge_input(finding, input);
            } else if is_branch(finding, change, input)? {
                judge_input(finding, &input.as_branch());
            }
        }
        Ok(())
    });
    Some(finding.finish(""))
        .filter(|it| it.outcome != RuleOutcome::NotApplicable || !it.details.is_empty())
}

/// One that has only gone to another file, host or version is not new.
fn added<'a>(before: &[Floating], after: &'a [Floating]) -> Vec<&'a Floating> {
    let key = |input: &Floating| {
        let branch = if input.kind == Float::NoHash { "" } else { input.fetch.revision_text() };
        (input.name.to_lowercase(), input.kind, branch.to_owned())
    };
    let mut spare: HashMap<_, usize> = HashMap::new();
    for input in before {
        *spare.entry(key(input)).or_default() += 1;
    }
    let known: HashSet<String> = before.iter().map(|input| input.fetch.signature()).collect();
    let mut inputs: Vec<&Floating> = after.iter().collect();
    // Those that haven't changed at all are matched first.
    inputs.sort_by_cached_key(|input| !known.contains(&input.fetch.signature()));
    inputs.retain(|input| match spare.get_mut(&key(input)) {
        Some(count) if *count > 0 => {
            *count -= 1;
            false
        }
        _ => true,
    });
    inputs
}

fn judge_input(finding: &mut FindingBuilder, input: &Floating) {
    finding.compared(1);
    let fix = match input.kind {
        Float::NoHash => "add its hash, or give the reason in a comment beside it",
        _ => "name a tag or a commit, or give the reason in a comment beside it",
    };
    match &input.reason {
        Some(reason) => finding.waive(format!("{}, because: {reason}", input.describe())),
        None => finding.fail(input.describe(), fix),
    }
}

/// For a name such as `release-1.2`.
fn is_branch(finding: &mut FindingBuilder, change: &Change<'_>, input: &Floating) -> Result<bool> {
    let Some(url) = &input.fetch.repository else { return Ok(false) };
    let url = change.head.repo().absolute_url(url)?;
    let pin = change.policy.pins.iter().find(|pin| pin.is_from(&url));
    let source = pin.map_or(Source::new(url, None, Visibility::Public), |pin| pin.source.clone());
    let remote = source.remote(change.cache);
    let name = input.fetch.revision_text();
    let ask = || -> Result<bool> {
        let Ok(branch) = name.parse() else { return Ok(false) };
        Ok(remote.tag(name)?.is_none() && remote.fetch_branch(Some(&branch))?.is_some())
    };
    ask().or_else(|error| {
        // The rules about a pin report that its remote can't be asked.
        if pin.is_none() {
            let position = input.fetch.statement.position();
            finding.waive(format!("{position}: whether `{name}` is a tag can't be told: {error}"));
        }
        Ok(false)
    })
}
