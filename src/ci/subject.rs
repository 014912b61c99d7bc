//! The commit that a CI job judges, and its pull request if it has one.

use super::comment::{self, Part};
use crate::base::{Error, Result, progress};
use crate::forge::{self, Forge, Pull, Trigger};
use crate::git::{Id, Origin};
use crate::pins::Project;

/// A commit on the forge, which has been fetched here.
pub struct Subject<'a> {
    pub(super) project: &'a Project,
    pub(super) forge: Box<dyn Forge>,
    pub(super) origin: Origin<'a>,
    pub(super) pull: Option<Pull>,
    pub head: Id,
    /// What a merge queue has put the pull request on top of.
    pub(super) queued_on: Option<Id>,
}

/// The value of `--pr`.
#[derive(Clone, Copy)]
pub enum PullChoice {
    Number(u64),
    /// The one that the workflow was started for.
    OfEvent,
}

impl std::str::FromStr for PullChoice {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<PullChoice, &'static str> {
        match text {
            "event" => Ok(PullChoice::OfEvent),
            _ => text.parse().map(PullChoice::Number).map_err(|_| "expected a number, or `event`"),
        }
    }
}

impl<'a> Subject<'a> {
    /// `head` defaults to the pull request's head, or else to HEAD.
    pub fn find(
        project: &'a Project,
        number: Option<u64>,
        head: Option<&str>,
    ) -> Result<Subject<'a>> {
        let repo = &project.repo;
        let forge = forge::connect(repo, project.options.offline)?;
        let origin = Origin::of(repo, project.cache()?.transport(), forge.credentials())?;
        let mut subject =
            Subject { project, forge, origin, pull: None, head: Id::ZERO, queued_on: None };
        subject.select(number, head)?;
        Ok(subject)
    }

    /// `None` when the event's commit is no longer the head of an open pull request.
    pub fn chosen(
        project: &'a Project,
        choice: PullChoice,
        head: Option<&str>,
    ) -> Result<Option<Subject<'a>>> {
        let no_event = || {
            Error::invalid(
                "--pr event needs a workflow that a pull request or a merge queue started",
            )
            .hint("give the pull request's number")
        };
        let trigger = match choice {
            PullChoice::Number(number) => Trigger::Pull(number),
            PullChoice::OfEvent => Trigger::read().ok_or_else(no_event)?,
        };
        let commit = match trigger {
            Trigger::PullAt(commit) => commit,
            Trigger::Pull(number) | Trigger::Queued { number, .. } => {
                return Subject::find(project, Some(number), head).map(Some);
            }
        };
        let mut subject = Subject::find(project, None, None)?;
        let default = subject.forge.default_branch()?;
        let pulls = subject.forge.open_pulls()?;
        // They all share the commit's statuses, so a stranger's copy must not be the one that is judged.
        let rank = |it: &&Pull| (it.base_branch != *default, it.is_from_fork, it.number);
        let Some(pull) = pulls.iter().filter(|it| it.head == commit).min_by_key(rank) else {
            return Ok(None);
        };
        subject.select(Some(pull.number), head)?;
        Ok(Some(subject))
    }

    pub(super) fn select(&mut self, number: Option<u64>, head: Option<&str>) -> Result<()> {
        self.pull = number.map(|number| self.forge.pull(number)).transpose()?;
        if let Some(pull) = &self.pull {
            self.origin.fetch_pull_head(pull.number, pull.head)?;
        }
        let mut default = self.pull.as_ref().map(|pull| pull.head);
        self.queued_on = None;
        if let Some(Trigger::Queued { number: queued, branch, base, head }) = Trigger::read()
            && number == Some(queued)
        {
            self.origin.required_branch(&branch)?;
            default = Some(head);
            self.queued_on = Some(base);
        }
        self.head = match (head, default) {
            (None, Some(commit)) => commit,
            (rev, _) => self.project.repo.resolve(rev.unwrap_or("HEAD"))?,
        };
        Ok(())
    }

    pub fn number(&self) -> Option<u64> {
        self.pull.as_ref().map(|pull| pull.number)
    }

    pub(super) fn has_label(&self, label: &str) -> bool {
        self.pull.as_ref().is_some_and(|pull| pull.has_label(label))
    }

    /// A fork's read-only token can't comment, and the verdict stands without it.
    pub(super) fn comment(&self, part: Part, text: &str) {
        // The comment is about the newest commit only.
        let Some(pull) = self.pull.as_ref().filter(|pull| pull.head == self.head) else { return };
        let write = |before: &str| comment::with_part(before, part, text);
        if let Err(error) = self.forge.upsert_comment(pull.number, comment::MARKER, &write) {
            let hint = error.hint.as_deref().unwrap_or_default();
            progress::warn(&format!("the comment is not up to date: {error}; {hint}"));
        }
    }
}
