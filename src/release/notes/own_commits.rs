//! The project's own work: its first-parent commits, less those that only move pins.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;
use serde::Serialize;

use super::private_names::PrivateNames;
use crate::base::text::own_regex;
use crate::base::{Error, Result};
use crate::check::changes::{PullRequest, Revisions, Title};
use crate::config::FILE_NAME;
use crate::git::{Entry, GITMODULES, Id, LoggedCommit, Repo, TreeChange};
use crate::pins::{Pin, Project};

#[derive(Serialize)]
pub struct OwnCommit {
    pub id: Id,
    /// For the merge of a pull request, its title.
    pub subject: String,
    pub pull_request: Option<PullRequest>,
}

/// Oldest first.
pub fn steps(repo: &Repo, from: Option<Id>, to: Id) -> Result<Vec<LoggedCommit>> {
    let range = from.map_or(to.to_string(), |from| format!("{from}..{to}"));
    repo.steps(&range, |_| true)
}

/// Newest first, without those that touch or name a private pin.
pub fn list(
    project: &Project,
    revisions: &Revisions,
    steps: &[LoggedCommit],
    private: &PrivateNames,
) -> Result<Vec<OwnCommit>> {
    let repo = &project.repo;
    let parent_of_first = |first: &LoggedCommit| repo.try_resolve(&format!("{}^", first.commit));
    let start = steps.first().map(parent_of_first).transpose()?;
    if start == Some(None) && repo.is_shallow()? {
        let error = Error::invalid("the project's own commits can't all be listed");
        return Err(repo.with_fetch_hint(error, "fetch the whole history"));
    }
    let parents = std::iter::once(start.flatten()).chain(steps.iter().map(|it| Some(it.commit)));
    let bumps = Bumps::of(repo, revisions);
    let origin = repo.origin().ok();
    let mut found = Vec::new();
    for (step, parent) in steps.iter().zip(parents) {
        // Only GitHub's merges keep their title below the subject.
        let title = match step.subject.starts_with("Merge pull request #") {
            true => Title::of(&repo.commit_parts(step.commit)?.2),
            false => Title::of(&step.subject),
        };
        let is_private = private.are_in(&title.text)
            || private.are_in(&step.subject)
            || step.changes.iter().any(|it| private.has_submodule(&it.path));
        if is_private || bumps.includes(step, parent, &title.text)? {
            continue;
        }
        let pull_request =
            title.pull_request.map(|number| PullRequest::in_repository(origin.as_ref(), number));
        found.push(OwnCommit { id: step.commit, subject: title.text, pull_request });
    }
    found.reverse();
    Ok(found)
}

fn is_gitlink(change: &TreeChange) -> bool {
    change.old.or(change.new).and_then(Entry::gitlink).is_some()
}

/// Tells a bump from other work.
struct Bumps<'a> {
    repo: &'a Repo,
    file_pins: Vec<&'a Pin>,
    /// The files that a bump by hand may edit.
    bookkeeping: HashSet<&'a str>,
    prefix: &'a str,
}

impl<'a> Bumps<'a> {
    fn of(repo: &'a Repo, revisions: &'a Revisions) -> Bumps<'a> {
        let pins = &revisions.new.pins;
        let all = pins.pins.iter().chain(revisions.removed());
        let file_pins: Vec<&Pin> = all.filter(|pin| !pin.location.is_gitlink()).collect();
        let mut bookkeeping = HashSet::from([FILE_NAME, GITMODULES]);
        bookkeeping.extend(file_pins.iter().flat_map(|pin| &pin.files).map(String::as_str));
        bookkeeping.extend(pins.config.companions.iter().map(|it| &*it.path));
        bookkeeping.extend(pins.config.registry.iter().map(|it| &*it.path));
        Bumps { repo, file_pins, bookkeeping, prefix: &pins.config.commit.prefix }
    }

    /// A bump moves a pin, and either says so or does nothing else.
    fn includes(&self, step: &LoggedCommit, parent: Option<Id>, title: &str) -> Result<bool> {
        static WORDING: LazyLock<Regex> = LazyLock::new(|| {
            own_regex(r"(?i)^(\S+: )?(bump |roll back |repoint |move \S+ (to \S+|\S+ → \S+)$)")
        });
        let says_so = WORDING.is_match(title.strip_prefix(self.prefix).unwrap_or(title));
        let is_bookkeeping =
            |it: &TreeChange| is_gitlink(it) || self.bookkeeping.contains(&*it.path);
        match parent.filter(|_| says_so || step.changes.iter().all(is_bookkeeping)) {
            Some(parent) => self.moves_a_pin(step, parent),
            None => Ok(false),
        }
    }

    fn moves_a_pin(&self, step: &LoggedCommit, parent: Id) -> Result<bool> {
        let is_moved_link =
            |it: &TreeChange| is_gitlink(it) && it.old.is_some() && it.new.is_some();
        if step.changes.iter().any(is_moved_link) {
            return Ok(true);
        }
        let is_touched = |pin: &&&Pin| step.changes.iter().any(|it| pin.is_kept_in(&it.path));
        let touched: Vec<&&Pin> = self.file_pins.iter().filter(is_touched).collect();
        if touched.is_empty() {
            return Ok(false);
        }
        let before = self.repo.at(parent)?;
        let after = self.repo.at(step.commit)?;
        Ok(touched.iter().any(|pin| {
            let written = |snapshot| pin.location.revision_in(snapshot).ok().flatten();
            written(&before).zip(written(&after)).is_some_and(|(old, new)| old != new)
        }))
    }
}
