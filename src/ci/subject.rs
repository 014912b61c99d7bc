//! The commit that a CI job judges, and its pull request if it has one.

use super::comment::{self, Part};
use crate::base::{Result, progress};
use crate::forge::{self, Forge, Pull};
use crate::git::{Id, Origin};
use crate::pins::Project;

/// A commit on the forge, which has been fetched here.
pub struct Subject<'a> {
    pub(super) project: &'a Project,
    pub(super) forge: Box<dyn Forge>,
    pub(super) origin: Origin<'a>,
    pub(super) pull: Option<Pull>,
    pub head: Id,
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
        let origin = Origin::of(repo, project.cache()?.transport(), forge.git_settings())?;
        let pull = number.map(|number| forge.pull(number)).transpose()?;
        pull.iter().try_for_each(|pull| origin.need_pull_head(pull.number, pull.head))?;
        let head = match (head, &pull) {
            (Some(rev), _) => repo.resolve(rev)?,
            (None, Some(pull)) => pull.head,
            (None, None) => repo.head()?,
        };
        Ok(Subject { project, forge, origin, pull, head })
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
