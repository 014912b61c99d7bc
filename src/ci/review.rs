//! `check --pr`: judges a pull request by its base and its labels, and posts the verdict.

use super::comment::Part;
use super::{Markdown, POLICY_LABEL, ROLLBACK_LABEL, Subject, body};
use crate::base::{Exit, Result, progress};
use crate::check::{Check, Request};
use crate::forge::{Pull, State};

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
    request: Request,
    posting: &Posting<'_>,
) -> Result<Check> {
    let check =
        for_pull(subject, request).and_then(|request| Check::run(subject.project, &request));
    if posting.comment {
        subject.comment(Part::Review, &markdown.review(&check));
        check.iter().for_each(|check| refresh_body(subject, markdown, check));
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

/// A bump is opened before its gate has run, so its body gets the gate's table later.
fn refresh_body(subject: &Subject<'_>, markdown: &dyn Markdown, check: &Check) {
    let is_ours = |it: &&Pull| {
        it.is_open && !it.is_from_fork && body::Mark::Commit.is_in(&it.body, subject.head)
    };
    let Some(pull) = subject.pull.as_ref().filter(is_ours).filter(|_| check.receipt.is_some())
    else {
        return;
    };
    let text = body::with_review(&pull.body, &markdown.bump_review(check));
    if let Some(text) = text.filter(|text| *text != pull.body)
        && let Err(error) = subject.forge.edit_pull(pull.number, &text, false)
    {
        progress::warn(&format!("the pull request's text is not up to date: {error}"));
    }
}

pub(super) fn for_pull(subject: &Subject<'_>, mut request: Request) -> Result<Request> {
    if let Some(pull) = &subject.pull {
        let range = &mut request.range;
        (range.head, range.branch) =
            (Some(subject.head.to_string()), pull.base_branch.parse().ok());
        if range.base.is_none() {
            let tip = || subject.origin.required_branch(&pull.base_branch);
            range.base = Some(subject.queued_on.map_or_else(tip, Ok)?.to_string());
        }
    }
    request.allow_rollback |= subject.has_label(ROLLBACK_LABEL);
    request.allow_policy_change |= subject.has_label(POLICY_LABEL);
    Ok(request)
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

fn status_of(check: &Result<Check>) -> (State, String) {
    let check = match check {
        Ok(check) => check,
        Err(error) => return (State::Error, error.to_string()),
    };
    let open = check.rules.iter().filter(|finding| finding.outcome.exit() != Exit::Fine);
    let open: Vec<String> = open.map(|it| format!("{}: {}", it.rule, it.outcome.name())).collect();
    match check.exit() {
        Exit::Fine => (State::Success, "READY".to_owned()),
        Exit::Finding => (State::Failure, open.join(", ")),
        Exit::CannotTell => (State::Error, open.join(", ")),
    }
}
