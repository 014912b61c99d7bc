//! `check --pr`: judges a pull request by its base and its labels, and posts the verdict.

use super::comment::Part;
use super::{Markdown, POLICY_LABEL, ROLLBACK_LABEL, Subject};
use crate::base::{Exit, Result};
use crate::check::{Check, Request};
use crate::forge::State;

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

fn for_pull(subject: &Subject<'_>, mut request: Request) -> Result<Request> {
    if let Some(pull) = &subject.pull {
        let range = &mut request.range;
        (range.head, range.branch) =
            (Some(subject.head.to_string()), pull.base_branch.parse().ok());
        if range.base.is_none() {
            range.base = Some(subject.origin.required_branch(&pull.base_branch)?.to_string());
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
