//! `automerge`: merges the bumps that nobody needs to look at.

use serde::Serialize;

use super::pull_request::unit_of;
use super::{POLICY_LABEL, ROLLBACK_LABEL, Subject, gate_status, review};
use crate::base::{Error, Exit, Result, progress};
use crate::check::{Check, Request};
use crate::config::FILE_NAME;
use crate::forge::{Merging, Pull, State};
use crate::git::{Id, Update};
use crate::pins::Project;

/// The result of `automerge`.
#[derive(Serialize)]
pub struct Merges {
    pub pull_requests: Vec<Merge>,
}

/// What became of one pull request.
#[derive(Serialize)]
pub struct Merge {
    pub number: u64,
    pub outcome: MergeOutcome,
    /// Why it wasn't merged.
    pub reason: Option<String>,
    pub error: Option<Error>,
}

/// Whether a pull request was merged.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum MergeOutcome {
    Merged,
    Queued,
    /// For a later run, or for a person.
    Left,
    CannotTell,
}

/// `numbers` defaults to every open bump of a pin, pair or group that has `automerge`.
pub fn automerge(project: &Project, mut numbers: Vec<u64>, dry_run: bool) -> Result<Merges> {
    let mut subject = Subject::find(project, None, None)?;
    if numbers.is_empty() {
        let base = subject.origin.required_branch(&subject.forge.default_branch()?)?;
        let pins = project.committed_pins(&project.repo.at(base)?)?;
        let is_wanted =
            |pull: &&Pull| unit_of(&pins, pull).is_some_and(|it| pins.is_automerged(it));
        numbers =
            subject.forge.open_pulls()?.iter().filter(is_wanted).map(|it| it.number).collect();
        numbers.sort_unstable();
    }
    let attempt = |number| {
        let result = subject.select(Some(number), None).and_then(|()| merge(&subject, dry_run));
        let (outcome, reason, error) = match result {
            Ok(Merging::Merged) => (MergeOutcome::Merged, None, None),
            Ok(Merging::Queued) => (MergeOutcome::Queued, None, None),
            Ok(Merging::Refused(reason)) => (MergeOutcome::Left, Some(reason), None),
            Err(error) => (MergeOutcome::CannotTell, None, Some(error)),
        };
        Merge { number, outcome, reason, error }
    };
    Ok(Merges { pull_requests: numbers.into_iter().map(attempt).collect() })
}

fn merge(subject: &Subject<'_>, dry_run: bool) -> Result<Merging> {
    let pull = subject.pull.as_ref().ok_or_else(|| Error::invalid("this needs a pull request"))?;
    let dry = || dry_run.then(|| "it would merge, but this is a dry run".to_owned());
    if let Some(reason) = obstacle(subject, pull)?.or_else(dry) {
        return Ok(Merging::Refused(reason));
    }
    let merging = subject.forge.merge(pull)?;
    if matches!(merging, Merging::Merged) {
        let name = format!("refs/heads/{}", pull.head_branch);
        // The forge may have deleted it already.
        if let Err(error) =
            subject.origin.push(&Update { name, expected: Some(pull.head), new: None })
        {
            progress::trace(&format!("{} stays: {error}", pull.head_branch));
        }
    }
    Ok(merging)
}

/// It judges anew, since anyone who may write can set a status.
fn obstacle(subject: &Subject<'_>, pull: &Pull) -> Result<Option<String>> {
    let because = |reason: &str| Ok(Some(reason.to_owned()));
    let (project, forge) = (subject.project, &subject.forge);
    match () {
        () if !pull.is_open => return because("it is closed"),
        () if pull.is_draft => return because("it is a draft"),
        () if pull.base_branch != *forge.default_branch()? => {
            return because("it is not for the default branch");
        }
        () if !forge.is_ours(pull)? => return because("this token's identity didn't open it"),
        () => {}
    }
    if let Some(label) = [ROLLBACK_LABEL, POLICY_LABEL].iter().find(|it| pull.has_label(it)) {
        return because(&format!("it has a waiver: the label `{label}`"));
    }
    let base = subject.origin.required_branch(&pull.base_branch)?;
    let pins = project.committed_pins(&project.repo.at(base)?)?;
    let Some(unit) = subject.untouched_bump(&pins, base)? else {
        return because("it has a person's commit");
    };
    if !pins.is_automerged(unit) {
        return because(&format!("{} has no `automerge` in pins.toml", unit.name()));
    }
    let mut request = Request::default();
    request.range.base = Some(base.to_string());
    let check = Check::run(project, &review::for_pull(subject, request)?)?;
    let members = pins.members(unit)?;
    let is_its_own = check.moves.iter().all(|step| members.iter().any(|pin| pin.name == step.pin));
    let policy_at = |commit: Id| project.repo.at(commit)?.entry(FILE_NAME);
    if check.moves.is_empty() || !is_its_own || policy_at(check.base)? != policy_at(pull.head)? {
        return because("it changes pins.toml or another pin, which a person should see");
    }
    if let Some(rule) = check.rules.iter().find(|rule| rule.outcome.exit() != Exit::Fine) {
        return because(&format!("it is not READY: {} is {}", rule.rule, rule.outcome.name()));
    }
    if pins.config.gate.is_some() {
        let requirement = subject.requirement(Some(&base.to_string()))?;
        let (state, description, _) = gate_status::judge(subject, &requirement, None)?;
        if state != State::Success {
            return because(&format!("the gate is {}: {description}", state.name()));
        }
    }
    if let Some(waived) =
        check.rules.iter().flat_map(|it| &it.not_verified).chain(&check.unreached).next()
    {
        return because(&format!("something is not verified: {waived}"));
    }
    match forge.open_statuses(pull.head)?.first() {
        Some(name) => because(&format!("the status {name} has not passed")),
        None if pull.is_unstable => because("one of its checks has not passed"),
        None => Ok(None),
    }
}
