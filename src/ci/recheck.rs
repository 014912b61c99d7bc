//! `recheck`: takes back the green statuses that a move of the base has made untrue.

use serde::Serialize;

use super::claim::{STALE, StatusLog};
use super::comment::Part;
use super::gate_status::Published;
use super::{Markdown, Subject, review};
use crate::base::{Error, Result};
use crate::check::CheckRequest;
use crate::forge::{CommitStatus, Forge, State};
use crate::git::Id;
use crate::pins::Project;

/// The result of `recheck`.
#[derive(Serialize)]
pub struct Rechecks {
    pub pull_requests: Vec<Recheck>,
}

/// What became of one pull request's statuses.
#[derive(Serialize)]
pub struct Recheck {
    pub number: u64,
    pub changed: Vec<ChangedStatus>,
    pub error: Option<Error>,
}

/// A status that was set anew.
#[derive(Serialize)]
pub struct ChangedStatus {
    pub context: String,
    pub state: State,
    pub description: String,
}

/// The statuses of one pull request that are to be judged again.
struct Greens {
    gate: Option<CommitStatus>,
    review: Option<CommitStatus>,
}

/// Looks at every open pull request for the default branch. `status` is the one that `check` sets.
/// It starts no run on the hardware.
pub fn recheck(project: &Project, markdown: &dyn Markdown, status: &str) -> Result<Rechecks> {
    let mut subject = Subject::find(project, None, None)?;
    let branch = subject.forge.default_branch()?;
    let base = subject.origin.required_branch(&branch)?;
    let config = project.committed_pins(&project.repo.at(base)?)?.config;
    let mut pulls = subject.forge.open_pulls()?;
    pulls.retain(|pull| pull.base_branch == *branch);
    pulls.sort_by_key(|pull| pull.number);
    // These are read before any receipt is, so no green is judged without its own. A green that
    // is set later looks at the base itself.
    let mut greens = Vec::new();
    for pull in &pulls {
        let of = |name| once_green(&*subject.forge, pull.head, name);
        let gate = config.gate.as_ref().map(|gate| of(gate.status_name())).transpose()?.flatten();
        greens.push(Greens { gate, review: of(status)? });
    }
    let mut pull_requests = Vec::new();
    for (pull, greens) in pulls.iter().zip(greens) {
        let mut changed = Vec::new();
        let mut errors = Vec::new();
        if greens.gate.is_some() || greens.review.is_some() {
            match subject.select(Some(pull.number), Some(&pull.head.to_string())) {
                Err(error) => errors.push(error),
                Ok(()) => {
                    let gate = greens.gate.map(|it| recheck_gate(&subject, markdown, base, &it));
                    let review =
                        greens.review.map(|it| recheck_review(&subject, markdown, base, &it));
                    for result in gate.into_iter().chain(review) {
                        match result {
                            Ok(status) => changed.extend(status),
                            Err(error) => errors.push(error),
                        }
                    }
                }
            }
        }
        pull_requests.push(Recheck {
            number: pull.number,
            changed,
            error: errors.into_iter().next(),
        });
    }
    Ok(Rechecks { pull_requests })
}

/// The status, if it is green or if it was until the base moved.
fn once_green(forge: &dyn Forge, commit: Id, name: &str) -> Result<Option<CommitStatus>> {
    let log = StatusLog::read(forge, commit, name)?;
    Ok(log.newest().filter(|status| status.state == State::Success || log.says_stale()).cloned())
}

fn recheck_gate(
    subject: &Subject<'_>,
    markdown: &dyn Markdown,
    base: Id,
    before: &CommitStatus,
) -> Result<Option<ChangedStatus>> {
    let judged = subject.requirement(Some(&base.to_string())).and_then(|requirement| {
        let standing = subject.standing(&requirement, None)?;
        Ok(Published::of(subject, &requirement, Ok(standing)))
    });
    let published = match judged {
        Ok(published) => published,
        Err(error) => {
            withdraw(subject, before, "it can't be judged now")?;
            return Err(error);
        }
    };
    if published.state == before.state {
        return Ok(None);
    }
    published.post(subject, markdown)?;
    review::refresh_review(subject, markdown);
    let Published { context, state, description, .. } = published;
    Ok(Some(ChangedStatus { context, state, description }))
}

fn recheck_review(
    subject: &Subject<'_>,
    markdown: &dyn Markdown,
    base: Id,
    before: &CommitStatus,
) -> Result<Option<ChangedStatus>> {
    let mut request = CheckRequest::default();
    request.range.base = Some(base.to_string());
    let mut check = review::check_pull(subject, request);
    let comment = markdown.review(&check);
    // The gate has a status of its own.
    if let Ok(check) = &mut check {
        check.waive_gate();
    }
    let (state, description) = review::status_of(&check);
    if (state == State::Success) == (before.state == State::Success) {
        return Ok(None);
    }
    subject.comment(Part::Review, &comment);
    if state != State::Success {
        return withdraw(subject, before, &description);
    }
    subject.forge.set_status(subject.head, &before.name, state, &description)?;
    Ok(Some(ChangedStatus { context: before.name.clone(), state, description }))
}

fn withdraw(
    subject: &Subject<'_>,
    status: &CommitStatus,
    why: &str,
) -> Result<Option<ChangedStatus>> {
    if status.state != State::Success {
        return Ok(None);
    }
    let description = format!("{STALE}; merge the base for a new verdict ({why})");
    subject.forge.set_status(subject.head, &status.name, State::Pending, &description)?;
    Ok(Some(ChangedStatus { context: status.name.clone(), state: State::Pending, description }))
}
