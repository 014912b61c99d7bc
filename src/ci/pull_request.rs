//! A bump as a pull request. Every step looks before it acts, so a rerun finishes or does nothing.

use super::body::{BISECTED, Mark, SUPERSEDED};
use super::staleness::Divergence;
use super::{GATE_LABEL, ROLLBACK_LABEL, Subject};
use crate::base::{Error, Result, progress};
use crate::bump::{Action, Plan, Planner, Proposal};
use crate::forge::{Forge, NewPull, Pull};
use crate::git::{Id, Origin, RefName, Repo, Update};
use crate::pins::{Pin, Pins, Unit};

/// Names the tree that we committed, so that even an amended commit is known to be a person's.
const TREE_TRAILER: &str = "Onebit-Pins-Tree";
pub const BRANCH_START: &str = "bump-";

/// The text and labels of a pull request. The body is about its commit, so it is written later.
pub struct Description<'a> {
    pub message: String,
    pub body: &'a dyn Fn(Id) -> Result<String>,
    pub labels: Vec<&'static str>,
    pub draft: bool,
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
    /// The policy of `base`.
    pub pins: &'a Pins,
    /// Whether every bump that isn't on top of `base` is rebuilt.
    pub stays_on_top: bool,
}

/// `bump-<name>/<12 hex>[-<12 hex>]`, with the id of every pin of the unit after the bump.
pub fn branch_name(planner: &Planner<'_>, unit: Unit<'_>, plan: &Plan) -> Result<RefName> {
    let after = |pin: &Pin| {
        plan.moves
            .iter()
            .find(|step| step.pin == pin.name)
            .map_or_else(|| pin.need_pinned(&planner.cache, &planner.snapshot), |step| Ok(step.to))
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
fn our_parent(repo: &Repo, tip: Id, base: Id, pull: Option<&Pull>) -> Result<Option<Id>> {
    let (tree, parents, message) = repo.commit_parts(tip)?;
    let is_untouched = message.lines().any(|line| line == format!("{TREE_TRAILER}: {tree}"))
        && pull.is_none_or(|pull| Mark::Commit.is_in(&pull.body, tip));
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
    /// What the pull request bumps and where it starts, if it is open and has the one commit that
    /// `bump --pr` gave it.
    pub(super) fn untouched_bump<'p>(
        &self,
        pins: &'p Pins,
        base: Id,
    ) -> Result<Option<(Unit<'p>, Id)>> {
        let pull = self.pull.as_ref().filter(|it| it.is_open && it.head == self.head);
        let Some(unit) = pull.and_then(|pull| unit_of(pins, pull)) else { return Ok(None) };
        Ok(our_parent(&self.project.repo, self.head, base, pull)?.map(|parent| (unit, parent)))
    }

    /// Records something about the head in the body, unless the pull request has been closed.
    pub(super) fn mark(&self, mark: Mark) -> Result<()> {
        let pull = self.number().map(|number| self.forge.pull(number)).transpose()?;
        let lacks_it = |it: &&Pull| it.is_open && !mark.is_in(&it.body, self.head);
        pull.iter().filter(lacks_it).try_for_each(|it| {
            self.forge.edit_pull(it.number, &mark.added_to(&it.body, self.head), false)
        })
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
            (proposal.superseded, proposal.kept) =
                self.supersede(&plan.name, pull.number, u64::MAX)?;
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
            Some(tip) if !self.is_stale(plan, tip, open.as_ref())? => tip,
            _ => {
                let commit = self.commit(plan, &description.message)?;
                let commit = if self.signs { self.signed(commit)? } else { commit };
                if let Some(pull) = &open {
                    // Both commits are marked as ours, in case this run dies before the push.
                    let body = Mark::Commit.added_to(&(description.body)(commit)?, pull.head);
                    self.forge.edit_pull(pull.number, &body, false)?;
                }
                self.origin.push(&Update::branch(branch, pushed, Some(commit)))?;
                commit
            }
        };
        let Some(pull) = open else {
            let title = crate::base::text::clip(
                description.message.lines().next().unwrap_or_default(),
                256,
            );
            let new = NewPull {
                title: &title,
                body: &(description.body)(commit)?,
                head: branch,
                base: &self.base_branch,
                draft: description.draft,
            };
            return Ok((self.forge.create_pull(&new)?, Action::Opened, Some(commit)));
        };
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

    /// Whether our commit can't land on the base as it is now. A person's work is never rebuilt.
    fn is_stale(&self, plan: &Plan, tip: Id, open: Option<&Pull>) -> Result<bool> {
        let parent = our_parent(self.repo, tip, self.base, open)?;
        let Some(parent) = parent.filter(|&parent| parent != self.base) else { return Ok(false) };
        let since = Divergence::of(self.repo, [parent, tip], self.base)?;
        let conflicts = |pull: &Pull| self.forge.pull(pull.number).map(|it| it.has_conflicts);
        Ok(self.stays_on_top
            || since.needs_rebuild(self.pins)
            || plan.edits().iter().any(|edit| since.base_changed(&edit.path))
            || open.map_or(Ok(false), conflicts)?)
    }

    fn is_overtaken(&self, ours: [Id; 2]) -> Result<bool> {
        Ok(Divergence::of(self.repo, ours, self.base)?.overlaps())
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
            let parent = tip
                .map(|tip| our_parent(self.repo, tip, self.base, Some(&pull)))
                .transpose()?
                .flatten();
            Ok((pull, parent.zip(tip).map(Into::into)))
        };
        self.forge.open_pulls()?.into_iter().filter(is_bump).map(inspect).collect()
    }

    /// The pull request that records a bad commit of this unit. A newer bump would bring that back.
    /// This also finishes what `gate propose` may have left undone.
    pub fn open_bisection(&self, unit: Unit<'_>) -> Result<Option<u64>> {
        for (pull, ours) in self.open_bumps(unit.name())? {
            if pull.body.contains(BISECTED)
                && !ours.map_or(Ok(false), |ours| self.is_overtaken(ours))?
            {
                let gated = self.pins.config.gate.iter().flat_map(|gate| &gate.pins);
                let is_gated = |pin: &&Pin| gated.clone().any(|name| *name == pin.name);
                if self.pins.members(unit)?.iter().any(is_gated) {
                    self.forge.add_labels(&pull, &[GATE_LABEL])?;
                }
                self.supersede(unit.name(), pull.number, pull.number)?;
                return Ok(Some(pull.number));
            }
        }
        Ok(None)
    }

    /// Looks at those numbered below `end`. Returns the ones that it closed, and the ones that it
    /// kept for a person's work in them.
    fn supersede(&self, name: &str, newer: u64, end: u64) -> Result<(Vec<u64>, Vec<u64>)> {
        let (mut closed, mut kept) = (Vec::new(), Vec::new());
        for (pull, ours) in self.open_bumps(name)? {
            match ours {
                _ if pull.number == newer || pull.number >= end => {}
                None => kept.push(pull.number),
                Some([_, tip]) => {
                    self.close(&pull, tip, &format!("Superseded by #{newer}."))?;
                    closed.push(pull.number);
                }
            }
        }
        Ok((closed, kept))
    }

    /// For a unit that is at its target: closes the bumps that the base has gone past.
    pub fn close_overtaken(&self, name: &str) -> Result<Vec<u64>> {
        let mut closed = Vec::new();
        for (pull, ours) in self.open_bumps(name)? {
            if let Some([parent, tip]) = ours
                && self.is_overtaken([parent, tip])?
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
