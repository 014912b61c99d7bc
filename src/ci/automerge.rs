//! `automerge`: merges the bumps that nobody needs to look at.

use serde::Serialize;

use super::body::Mark;
use super::bump::{Proposing, propose_bumps};
use super::pull_request::unit_of;
use super::staleness::Divergence;
use super::{Markdown, POLICY_LABEL, ROLLBACK_LABEL, Subject, gate_status, review};
use crate::base::{Error, Exit, Result, progress};
use crate::bump::{Action, Bump, Targets};
use crate::check::{Check, Request};
use crate::config::FILE_NAME;
use crate::forge::{Merging, Pull, State};
use crate::git::Update;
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
    /// The base has changed under it, so its bump was made again.
    Renewed,
    /// For a later run, or for a person.
    Left,
    CannotTell,
}

/// Why a pull request isn't merged.
enum Obstacle {
    Reason(String),
    /// Only a new commit can land.
    Stale,
}

/// How `automerge` acts.
pub struct Merger<'a> {
    pub markdown: &'a dyn Markdown,
    pub dry_run: bool,
    /// Whether the forge is to sign the commits of renewed bumps.
    pub signs: bool,
}

/// `numbers` defaults to every open bump of a pin, pair or group that has `automerge`.
pub fn automerge(project: &Project, mut numbers: Vec<u64>, merger: &Merger<'_>) -> Result<Merges> {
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
        let result = subject.select(Some(number), None).and_then(|()| merger.merge(&subject));
        let (outcome, reason, error) = match result {
            Ok((outcome, reason)) => (outcome, reason, None),
            Err(error) => (MergeOutcome::CannotTell, None, Some(error)),
        };
        Merge { number, outcome, reason, error }
    };
    Ok(Merges { pull_requests: numbers.into_iter().map(attempt).collect() })
}

impl Merger<'_> {
    fn merge(&self, subject: &Subject<'_>) -> Result<(MergeOutcome, Option<String>)> {
        let pull =
            subject.pull.as_ref().ok_or_else(|| Error::invalid("this needs a pull request"))?;
        let merging = match obstacle(subject, pull)? {
            Some(Obstacle::Reason(reason)) => Merging::Refused(reason),
            Some(Obstacle::Stale) => Merging::Behind,
            None if self.dry_run => {
                Merging::Refused("it would merge, but this is a dry run".into())
            }
            None => subject.forge.merge(pull)?,
        };
        match merging {
            Merging::Refused(reason) => Ok((MergeOutcome::Left, Some(reason))),
            Merging::Behind => self.renew(subject, pull),
            Merging::Queued => subject.mark(Mark::Queued).map(|()| (MergeOutcome::Queued, None)),
            Merging::Merged => {
                let name = format!("refs/heads/{}", pull.head_branch);
                let deletion = Update { name, expected: Some(pull.head), new: None };
                // The forge may have deleted it already.
                if let Err(error) = subject.origin.push(&deletion) {
                    progress::trace(&format!("{} stays: {error}", pull.head_branch));
                }
                Ok((MergeOutcome::Merged, None))
            }
        }
    }

    /// Of bumps that fall due together, each merge would otherwise hold up the rest until their
    /// next schedule.
    fn renew(&self, subject: &Subject<'_>, pull: &Pull) -> Result<(MergeOutcome, Option<String>)> {
        let left = |more: &str| {
            Ok((MergeOutcome::Left, Some(format!("the base has changed under it, and {more}"))))
        };
        if self.dry_run {
            return left("its bump would be made again");
        }
        let (project, base) = (subject.project, subject.origin.required_branch(&pull.base_branch)?);
        let pins = project.committed_pins(&project.repo.at(base)?)?;
        let unit = unit_of(&pins, pull).ok_or_else(|| Error::invalid("its pin is gone"))?;
        let targets = Targets { names: vec![unit.name().to_owned()], ..Targets::default() };
        let proposing =
            Proposing { base: None, dry_run: false, signs: self.signs, stays_on_top: true };
        let done = propose_bumps(project, self.markdown, &targets, proposing)?;
        done.bumps.iter().find_map(Bump::error).cloned().map_or(Ok(()), Err)?;
        match done.bumps.iter().find_map(Bump::proposal).map(|it| it.action) {
            Some(Action::Opened | Action::Rebuilt) => Ok((MergeOutcome::Renewed, None)),
            _ => left(&format!("`bump {} --pr` has nothing new to propose", unit.name())),
        }
    }
}

/// It judges anew, since anyone who may write can set a status.
fn obstacle(subject: &Subject<'_>, pull: &Pull) -> Result<Option<Obstacle>> {
    let because = |reason: &str| Ok(Some(Obstacle::Reason(reason.to_owned())));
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
    let Some((unit, parent)) = subject.untouched_bump(&pins, base)? else {
        return because("it has a person's commit");
    };
    if !pins.is_automerged(unit) {
        return because(&format!("{} has no `automerge` in pins.toml", unit.name()));
    }
    if Mark::Queued.is_in(&pull.body, pull.head) {
        return because("it has been added to the merge queue, which is done only once");
    }
    let since = Divergence::of(&project.repo, [parent, pull.head], base)?;
    if since.writes(FILE_NAME) {
        return because("it changes pins.toml, which a person should see");
    }
    if since.needs_rebuild(&pins) {
        return Ok(Some(Obstacle::Stale));
    }
    let mut request = Request::default();
    request.range.base = Some(base.to_string());
    let check = Check::run(project, &review::for_pull(subject, request)?)?;
    let members = pins.members(unit)?;
    let is_its_own = check.moves.iter().all(|step| members.iter().any(|pin| pin.name == step.pin));
    if check.moves.is_empty() || !is_its_own {
        return because("it changes another pin, which a person should see");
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
        None => Ok(None),
    }
}
