//! `check --pr`: judges a pull request by its base and its labels, and posts the verdict.

use super::approval::{Approval, Waiver};
use super::claim::StatusLog;
use super::comment::Part;
use super::{Markdown, REVIEW_STATUS, Subject, body};
use crate::base::{Exit, Result, progress};
use crate::check::{Check, CheckRequest, GateDemand, Range};
use crate::forge::{Pull, State};

/// The description of a status that has passed.
pub(super) const READY: &str = "READY";
const STALE_BODY: &str = "the pull request's text is not up to date";

/// Where the verdict is posted.
pub struct Posting<'a> {
    pub comment: bool,
    /// The name of a commit status.
    pub status: Option<&'a str>,
}

/// A check that broke down is posted too, so that an earlier green doesn't stand for it.
pub fn review_pull(
    subject: &Subject<'_>,
    markdown: &dyn Markdown,
    mut request: CheckRequest,
    posting: &Posting<'_>,
) -> Result<Check> {
    // The body and the comment stand for the whole change, so they wait for the gate even if this
    // job doesn't.
    let waives_gate = request.gate == GateDemand::Waived;
    if waives_gate {
        request.gate = GateDemand::IfNeeded;
    }
    let mut check = check_pull(subject, request);
    if posting.comment {
        if let Ok(check) = &check
            && (check.receipt.is_some() || check.awaits_gate)
        {
            write_body(subject, markdown, check);
        }
        subject.comment(Part::Review, &markdown.review(&check));
    }
    if waives_gate && let Ok(check) = &mut check {
        check.waive_gate();
    }
    if let Some(name) = posting.status {
        let (state, description) = status_of(&check);
        subject.forge.set_status(
            subject.head,
            &status_name(subject, name)?,
            state,
            &description,
        )?;
    }
    check
}

/// Brings the comment, and a bump's body, up to date after the standing with the gate has changed.
/// The subject's project must not have read the receipts before that, since it remembers them.
pub fn refresh_review(subject: &Subject<'_>, markdown: &dyn Markdown) {
    match check_pull(subject, CheckRequest { is_for_reader: true, ..CheckRequest::default() }) {
        Ok(check) => {
            write_body(subject, markdown, &check);
            subject.comment(Part::Review, &markdown.review(&Ok(check)));
        }
        Err(error) => progress::warn(&format!("{STALE_BODY}: {error}")),
    }
}

/// A pass clears what its compiler would have caught, and a failure takes that back. As with
/// [`refresh_review`], the project must not have read the receipts yet.
pub fn set_review_status_again(subject: &Subject<'_>, gate: State) -> Result<()> {
    let name = status_name(subject, REVIEW_STATUS)?;
    let log = StatusLog::read(&*subject.forge, subject.head, &name)?;
    let Some(before) = log.newest().filter(|status| status.state != gate) else { return Ok(()) };
    let check = check_pull(subject, CheckRequest::default());
    let (state, description) = status_of(&check);
    if state != State::Pending && description != before.description {
        subject.forge.set_status(subject.head, &name, state, &description)?;
    }
    Ok(())
}

impl Subject<'_> {
    /// The pull request, if we wrote its body for this very commit.
    fn own_bump(&self) -> Option<&Pull> {
        self.pull.as_ref().filter(|pull| {
            pull.is_open && !pull.is_from_fork && body::Mark::Commit.is_in(&pull.body, self.head)
        })
    }
}

fn write_body(subject: &Subject<'_>, markdown: &dyn Markdown, check: &Check) {
    let Some(pull) = subject.own_bump() else { return };
    let text = body::with_review(&pull.body, &markdown.bump_review(check));
    if let Some(text) = text.filter(|text| *text != pull.body)
        && let Err(error) = subject.forge.edit_pull(pull.number, &text)
    {
        progress::warn(&format!("{STALE_BODY}: {error}"));
    }
}

/// Judges the pull request against its base, with the waivers that its labels give.
pub(super) fn check_pull(subject: &Subject<'_>, mut request: CheckRequest) -> Result<Check> {
    let Some(pull) = &subject.pull else { return Check::run(subject.project, &request) };
    let base = match (&request.range.base, subject.queued_on) {
        (Some(rev), _) => subject.project.repo.resolve(rev)?,
        (None, Some(queued_on)) => queued_on,
        (None, None) => subject.origin.required_branch(&pull.base_branch)?,
    };
    request.range = Range {
        base: Some(base.to_string()),
        head: Some(subject.head.to_string()),
        branch: pull.base_branch.parse().ok(),
    };
    let mut outgrown = Vec::new();
    for (waiver, is_allowed) in [
        (Waiver::Rollback, &mut request.allow_rollback),
        (Waiver::Policy, &mut request.allow_policy_change),
    ] {
        match subject.approval(waiver, base)? {
            Approval::Absent => {}
            Approval::Given => *is_allowed = true,
            Approval::Outgrown => outgrown.push(waiver),
        }
    }
    let mut check = Check::run(subject.project, &request)?;
    for waiver in outgrown {
        for finding in &mut check.rules {
            if finding.fixes.iter().any(|fix| fix.contains(waiver.label())) {
                finding.fixes.insert(0, waiver.advice());
            }
        }
    }
    Ok(check)
}

/// A status counts for every pull request of its commit, so a verdict against another base
/// mustn't have the name that the default branch requires.
fn status_name(subject: &Subject<'_>, name: &str) -> Result<String> {
    Ok(match &subject.pull {
        Some(pull) if pull.base_branch != *subject.forge.default_branch()? => {
            format!("{name} ({})", pull.base_branch)
        }
        _ => name.to_owned(),
    })
}

pub(super) fn status_of(check: &Result<Check>) -> (State, String) {
    let check = match check {
        Ok(check) => check,
        Err(error) => return (State::Error, error.to_string()),
    };
    let open = check.rules.iter().filter(|finding| finding.outcome.exit() != Exit::Fine);
    let open: Vec<String> = open.map(|it| format!("{}: {}", it.rule, it.outcome.name())).collect();
    match check.exit() {
        Exit::Fine => (State::Success, READY.to_owned()),
        Exit::Finding => (State::Failure, open.join(", ")),
        Exit::CannotTell if check.awaits_gate => {
            (State::Pending, "waiting for the gate".to_owned())
        }
        Exit::CannotTell => (State::Error, open.join(", ")),
    }
}
