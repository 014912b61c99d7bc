//! A bump as a pull request. Every step looks before it acts, so a rerun finishes or does nothing.

use super::body::{self, BISECTED, SUPERSEDED};
use super::{ROLLBACK_LABEL, Subject};
use crate::base::{Error, Result, progress};
use crate::bump::{Action, Plan, Planner, Proposal};
use crate::forge::{Forge, NewPull, Pull};
use crate::git::{Id, Origin, RefName, Repo, Snapshot, Update};
use crate::pins::{Pins, Unit};

/// Names the tree that we committed, so that even an amended commit is known to be a person's.
const TREE_TRAILER: &str = "Onebit-Pins-Tree";
pub const BRANCH_START: &str = "bump-";

/// The text and labels of a pull request. The body is about its commit, so it is written later.
pub struct Description<'a> {
    pub message: String,
    pub body: &'a dyn Fn(Id) -> Result<String>,
    pub labels: Vec<&'static str>,
    pub draft: bool,
    /// The gated pins' paths. When the base moves one, only a new commit on top of it can be tested.
    pub gated: Vec<&'a str>,
}

/// Keeps the bump pull requests of one base branch.
pub struct Bot<'a> {
    pub repo: &'a Repo,
    pub forge: &'a dyn Forge,
    pub origin: &'a Origin<'a>,
    pub base_branch: RefName,
    pub base: Id,
    /// Whether the forge is to sign the commits.
    pub signs: bool,
}

/// `bump-<name>/<12 hex>[-<12 hex>]`, with the id of every pin of the unit after the bump.
pub fn branch_name(planner: &Planner<'_>, unit: Unit<'_>, plan: &Plan) -> Result<RefName> {
    let after = |pin: &crate::pins::Pin| {
        plan.moves
            .iter()
            .find(|step| step.pin == pin.name)
            .map_or_else(|| pin.commit(&planner.cache, &planner.snapshot), |step| Ok(step.to))
    };
    let mut ids: Vec<String> = planner
        .pins
        .members(unit)?
        .into_iter()
        .map(|pin| after(pin).map(Id::short))
        .collect::<Result<_>>()?;
    // A branch is a file to git, and a large group would make its name too long.
    if ids.len() > 8 {
        ids = vec![Id::of_blob(ids.concat().as_bytes())?.short()];
    }
    format!("{}{}", branch_prefix(&plan.name), ids.join("-")).parse().map_err(Error::invalid)
}

pub fn branch_prefix(name: &str) -> String {
    let name = name.replace(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c), "-");
    format!("{BRANCH_START}{}/", name.replace("..", "-").replace(".lock", "-lock"))
}

/// Where a branch starts, if it is one commit of ours on an ancestor of `base`, and nothing else.
fn our_parent(repo: &Repo, tip: Id, base: Id) -> Result<Option<Id>> {
    let (tree, parents, message) = repo.commit_parts(tip)?;
    let is_untouched = message.lines().any(|line| line == format!("{TREE_TRAILER}: {tree}"));
    match parents[..] {
        [parent] if is_untouched && repo.is_ancestor(parent, base)? => Ok(Some(parent)),
        _ => Ok(None),
    }
}

/// The pin, pair or group that a pull request of this repository is named after.
pub fn unit_of<'p>(pins: &'p Pins, pull: &Pull) -> Option<Unit<'p>> {
    let is_it = |unit: &Unit<'_>| pull.head_branch.starts_with(&branch_prefix(unit.name()));
    pins.units().into_iter().find(is_it).filter(|_| !pull.is_from_fork)
}

impl Subject<'_> {
    /// What the pull request bumps, if it is open and has the one commit that `bump --pr` gave it.
    pub(super) fn untouched_bump<'p>(&self, pins: &'p Pins, base: Id) -> Result<Option<Unit<'p>>> {
        let is_intact =
            |it: &&Pull| it.is_open && it.head == self.head && body::is_about(&it.body, it.head);
        match self.pull.as_ref().filter(is_intact).and_then(|pull| unit_of(pins, pull)) {
            Some(unit) => Ok(our_parent(&self.project.repo, self.head, base)?.map(|_| unit)),
            None => Ok(None),
        }
    }
}

impl Bot<'_> {
    pub fn propose(
        &self,
        plan: &Plan,
        branch: RefName,
        description: &Description<'_>,
    ) -> Result<Proposal> {
        let existing = self.forge.pull_from(&branch)?;
        let was_superseded = |pull: &Pull| !pull.is_open && pull.body.starts_with(SUPERSEDED);
        let (pull, action, commit) = match existing.filter(|pull| !was_superseded(pull)) {
            Some(closed) if !closed.is_open => (closed, Action::Declined, None),
            open => self.open_or_refresh(plan, &branch, open, description)?,
        };
        let (superseded, kept) = Default::default();
        let mut proposal = Proposal {
            action,
            number: pull.number,
            url: pull.url.clone(),
            branch,
            draft: pull.is_draft,
            superseded,
            kept,
            commit,
        };
        if action != Action::Declined {
            self.forge.add_labels(&pull, &description.labels)?;
            self.supersede(&plan.name, &mut proposal)?;
        }
        Ok(proposal)
    }

    fn open_or_refresh(
        &self,
        plan: &Plan,
        branch: &RefName,
        open: Option<Pull>,
        description: &Description<'_>,
    ) -> Result<(Pull, Action, Option<Id>)> {
        let pushed = self.origin.branch(branch)?;
        let commit = match pushed {
            Some(tip) if !self.is_stale(plan, description, tip, open.as_ref())? => tip,
            _ => {
                let commit = self.commit(plan, &description.message)?;
                let commit = if self.signs { self.signed(commit)? } else { commit };
                self.origin.push(&Update::branch(branch, pushed, Some(commit)))?;
                commit
            }
        };
        let body = || (description.body)(commit);
        let Some(pull) = open else {
            let title = crate::base::text::clip(
                description.message.lines().next().unwrap_or_default(),
                256,
            );
            let new = NewPull {
                title: &title,
                body: &body()?,
                head: branch,
                base: &self.base_branch,
                draft: description.draft,
            };
            return Ok((self.forge.create_pull(&new)?, Action::Opened, Some(commit)));
        };
        let is_current = body::is_about(&pull.body, commit);
        // A person may have rebased our commit, and their copy must not get the stamp.
        if !is_current && (pushed != Some(commit) || self.is_by_us(commit)?) {
            self.forge.edit_pull(pull.number, &body()?, false)?;
        }
        Ok((
            pull,
            if pushed == Some(commit) { Action::AlreadyOpen } else { Action::Rebuilt },
            Some(commit),
        ))
    }

    fn commit(&self, plan: &Plan, message: &str) -> Result<Id> {
        let entries = self.repo.store(&self.repo.at(self.base)?, plan.edits())?;
        let tree = self.repo.tree_with(Some(self.base), &entries)?;
        let gap = if message
            .lines()
            .last()
            .is_some_and(|line| line.starts_with(crate::check::REMOVAL_TRAILER))
        {
            ""
        } else {
            "\n"
        };
        self.repo.commit_tree(
            tree,
            Some(self.base),
            &format!("{message}{gap}{TREE_TRAILER}: {tree}\n"),
        )
    }

    fn is_by_us(&self, commit: Id) -> Result<bool> {
        let is_untouched = our_parent(self.repo, commit, self.base)?.is_some();
        Ok(is_untouched && (self.signs || self.repo.is_own_commit(commit)?))
    }

    /// The forge can copy only a commit that it has, and a branch might refuse an unsigned one.
    fn signed(&self, commit: Id) -> Result<Id> {
        let (tree, _, message) = self.repo.commit_parts(commit)?;
        let push = |name: &str, expected, new| {
            self.origin.push(&Update { name: name.to_owned(), expected, new })
        };
        let upload = format!("refs/onebit-pins/unsigned/{commit}");
        push(&upload, None, Some(commit))?;
        let copy = self.forge.sign(tree, self.base, &message);
        push(&upload, Some(commit), None)?;
        let (name, lost) = (copy?, || Error::system("the signed commit is gone from the forge"));
        let signed = self.origin.fetch(&name)?.ok_or_else(lost)?;
        push(&name, Some(signed), None).map(|()| signed)
    }

    /// Whether our commit conflicts with the base. A person's work is never rebuilt.
    fn is_stale(
        &self,
        plan: &Plan,
        description: &Description<'_>,
        tip: Id,
        open: Option<&Pull>,
    ) -> Result<bool> {
        let Some(parent) =
            our_parent(self.repo, tip, self.base)?.filter(|&parent| parent != self.base)
        else {
            return Ok(false);
        };
        let conflicts = |pull: &Pull| self.forge.pull(pull.number).map(|it| it.has_conflicts);
        let paths: Vec<&str> =
            plan.edits().iter().map(|it| &*it.path).chain(description.gated.clone()).collect();
        Ok(self.is_overtaken(parent, tip, &paths)? || open.map_or(Ok(false), conflicts)?)
    }

    /// Whether the base has since changed a path that our commit writes, or one of `more`.
    fn is_overtaken(&self, parent: Id, tip: Id, more: &[&str]) -> Result<bool> {
        let [then, now, ours] = [parent, self.base, tip].map(|commit| self.repo.at(commit));
        let (then, now, ours) = (then?, now?, ours?);
        let differs = |one: &Snapshot, path: &str| one.entry(path).ok() != then.entry(path).ok();
        let written = ours.entries().map(|(path, _)| path).filter(|path| differs(&ours, path));
        Ok(written.chain(more.iter().copied()).any(|path| differs(&now, path)))
    }

    /// A unit's open pull requests, each with its parent and commit if it is ours alone.
    fn open_bumps(&self, name: &str) -> Result<Vec<(Pull, Option<[Id; 2]>)>> {
        let is_bump = |pull: &Pull| {
            pull.head_branch.starts_with(&branch_prefix(name))
                && pull.base_branch == *self.base_branch
                && !pull.is_from_fork
        };
        let inspect = |pull: Pull| {
            let tip = self.origin.branch(&pull.head_branch)?;
            let parent =
                tip.map(|tip| our_parent(self.repo, tip, self.base)).transpose()?.flatten();
            Ok((pull, parent.zip(tip).map(Into::into)))
        };
        self.forge.open_pulls()?.into_iter().filter(is_bump).map(inspect).collect()
    }

    /// The pull request that records a bad commit of this unit. A newer bump would bring that back.
    pub fn open_bisection(&self, name: &str) -> Result<Option<u64>> {
        for (pull, ours) in self.open_bumps(name)?.iter().filter(|it| it.0.body.contains(BISECTED))
        {
            if !ours.map_or(Ok(false), |[parent, tip]| self.is_overtaken(parent, tip, &[]))? {
                return Ok(Some(pull.number));
            }
        }
        Ok(None)
    }

    fn supersede(&self, name: &str, newer: &mut Proposal) -> Result<()> {
        for (pull, ours) in self.open_bumps(name)? {
            match ours {
                _ if pull.number == newer.number => {}
                None => newer.kept.push(pull.number),
                Some([_, tip]) => {
                    self.close(&pull, tip, &format!("Superseded by #{}.", newer.number))?;
                    newer.superseded.push(pull.number);
                }
            }
        }
        Ok(())
    }

    /// For a unit that is at its target: closes the bumps that the base has gone past.
    pub fn close_overtaken(&self, name: &str) -> Result<Vec<u64>> {
        let mut closed = Vec::new();
        for (pull, ours) in self.open_bumps(name)? {
            if let Some([parent, tip]) = ours
                && self.is_overtaken(parent, tip, &[])?
                && !pull.has_label(ROLLBACK_LABEL)
            {
                self.close(&pull, tip, "The base branch has reached the target in another way.")?;
                closed.push(pull.number);
            }
        }
        Ok(closed)
    }

    fn close(&self, pull: &Pull, tip: Id, why: &str) -> Result<()> {
        self.forge.upsert_comment(pull.number, SUPERSEDED, &|_| why.to_owned())?;
        let body = format!("{SUPERSEDED}\n{why}\n\n{}", pull.body);
        self.forge.edit_pull(pull.number, &body, true)?;
        let branch = &pull.head_branch;
        let deletion =
            Update { name: format!("refs/heads/{branch}"), expected: Some(tip), new: None };
        if let Err(error) = self.origin.push(&deletion) {
            progress::warn(&format!("{branch} stays: {error}"));
        }
        Ok(())
    }
}
