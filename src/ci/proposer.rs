//! A bump as a pull request. Every step looks before it acts, so a rerun finishes or does nothing.

use super::body::{Mark, Memory, SUPERSEDED};
use super::branch::{branch_prefix, unit_of};
use super::claim::StatusLog;
use super::objections::objections_to;
use super::staleness::{Divergence, OurCommit};
use super::tags::SeenTag;
use super::{Markdown, ROLLBACK_LABEL, Subject};
use crate::base::text::clip;
use crate::base::{Error, Result, progress};
use crate::bump::{Action, Plan, Proposal, commit_message};
use crate::forge::{Forge, NewPull, Pull};
use crate::git::{Id, Origin, RefName, Repo, Update};
use crate::pins::{Pins, Project, Unit};

/// Names the tree that we committed, so that even an amended commit is known to be a person's.
const TREE_TRAILER: &str = "Onebit-Pins-Tree";

/// When an open bump that isn't on top of its base is made again. That runs its checks again.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Rebuild {
    /// Only if merging it wouldn't give what the bump gives now.
    IfUnfit,
    /// Also if it needs a new run of the gate, or if `automerge` has given up on it.
    OnRequest,
    /// Always, for `automerge`, which counts these.
    Renewal,
}

/// Why a plan is proposed.
#[derive(PartialEq)]
pub(super) enum Occasion {
    Bump,
    /// A tested pair has moved sideways. A person must decide on that, so it is a draft.
    Sideways,
    /// It stops short of a bad commit, which this Markdown names.
    Bisection(String),
}

/// Who makes the commit of a bump.
#[derive(Clone, Copy, PartialEq)]
pub enum Signer {
    /// Git, as it is set up here.
    Git,
    /// The forge, which signs it.
    Forge,
}

/// Keeps the bump pull requests of one base branch.
pub(super) struct Proposer<'a> {
    pub project: &'a Project,
    pub forge: &'a dyn Forge,
    pub origin: &'a Origin<'a>,
    pub markdown: &'a dyn Markdown,
    pub base_branch: RefName,
    pub base: Id,
    /// The policy of `base`.
    pub pins: &'a Pins,
    pub signer: Signer,
    pub rebuild: Rebuild,
}

/// `None` unless the branch is one commit of ours on an ancestor of `base`, and nothing else.
pub(super) fn our_commit(
    repo: &Repo,
    tip: Id,
    base: Id,
    pull: Option<&Pull>,
) -> Result<Option<OurCommit>> {
    let (tree, parents, message) = repo.commit_parts(tip)?;
    let is_untouched = message.lines().any(|line| line == format!("{TREE_TRAILER}: {tree}"))
        && pull.is_none_or(|pull| Mark::Commit.is_in(&pull.body, tip));
    match parents[..] {
        [parent] if is_untouched && repo.is_ancestor(parent, base)? => {
            Ok(Some(OurCommit { parent, tip }))
        }
        _ => Ok(None),
    }
}

impl Subject<'_> {
    /// What the pull request bumps, if it is open and has the one commit that
    /// `bump --pr` gave it.
    pub(super) fn untouched_bump<'p>(
        &self,
        pins: &'p Pins,
        base: Id,
    ) -> Result<Option<(Unit<'p>, OurCommit)>> {
        let pull = self.pull.as_ref().filter(|it| it.is_open && it.head == self.head);
        let Some(unit) = pull.and_then(|pull| unit_of(pins, pull)) else { return Ok(None) };
        Ok(our_commit(&self.project.repo, self.head, base, pull)?.map(|ours| (unit, ours)))
    }

    /// Records something about the head in the body, unless the pull request has been closed.
    pub(super) fn mark(&self, mark: Mark) -> Result<()> {
        let pull = self.number().map(|number| self.forge.pull(number)).transpose()?;
        match pull {
            Some(pull) if pull.is_open && !mark.is_in(&pull.body, self.head) => {
                self.forge.edit_pull(pull.number, &mark.added_to(&pull.body, self.head))
            }
            _ => Ok(()),
        }
    }
}

impl Proposer<'_> {
    pub fn propose(&self, plan: &Plan, branch: RefName, occasion: &Occasion) -> Result<Proposal> {
        let existing = self.forge.pull_from(&branch)?;
        let was_superseded = |pull: &Pull| !pull.is_open && pull.body.starts_with(SUPERSEDED);
        let (pull, action, commit) = match existing.filter(|pull| !was_superseded(pull)) {
            Some(closed) if !closed.is_open => (closed, Action::Declined, None),
            open => self.open_or_refresh(plan, &branch, open, occasion)?,
        };
        let mut proposal = Proposal {
            action,
            number: pull.number,
            url: pull.url.clone(),
            branch,
            draft: pull.is_draft,
            superseded: Vec::new(),
            kept: Vec::new(),
            commit,
        };
        if action == Action::Declined {
            return Ok(proposal);
        }
        let mut labels = self.labels(plan, occasion);
        // This label approves what is on the branch, so it must not cover a person's commit.
        if action == Action::AlreadyOpen && !Mark::Commit.is_in(&pull.body, pull.head) {
            labels.retain(|label| *label != ROLLBACK_LABEL);
        }
        self.forge.add_labels(&pull, &labels)?;
        self.ask_for_reviews(&pull)?;
        self.supersede(&plan.name, &mut proposal)?;
        Ok(proposal)
    }

    fn open_or_refresh(
        &self,
        plan: &Plan,
        branch: &RefName,
        open: Option<Pull>,
        occasion: &Occasion,
    ) -> Result<(Pull, Action, Option<Id>)> {
        let message = commit_message::render(plan, &self.pins.config.commit, &self.project.repo)?;
        let pushed = self.origin.branch(branch)?;
        let commit = match pushed {
            Some(tip) if !self.is_stale(plan, tip, open.as_ref())? => tip,
            _ => {
                let commit = self.commit(plan, &message)?;
                let commit =
                    if self.signer == Signer::Forge { self.signed(commit)? } else { commit };
                if let Some(pull) = &open {
                    let body = self
                        .memory_after_rebuild(pull)
                        .added_to(&self.body(plan, occasion, commit)?);
                    // Both commits are marked as ours, in case this run dies before the push.
                    self.forge.edit_pull(pull.number, &Mark::Commit.added_to(&body, pull.head))?;
                }
                self.origin.push(&Update::branch(branch, pushed, Some(commit)))?;
                commit
            }
        };
        let Some(pull) = open else {
            let new = NewPull {
                title: &clip(message.lines().next().unwrap_or_default(), 256),
                body: &self.first_memory(plan)?.added_to(&self.body(plan, occasion, commit)?),
                head: branch,
                base: &self.base_branch,
                draft: *occasion == Occasion::Sideways,
            };
            return Ok((self.forge.create_pull(&new)?, Action::Opened, Some(commit)));
        };
        let action = if pushed == Some(commit) { Action::AlreadyOpen } else { Action::Rebuilt };
        Ok((pull, action, Some(commit)))
    }

    /// The open pull requests that are named after a unit, whoever has committed to them.
    pub(super) fn open_pulls_of(&self, name: &str) -> Result<Vec<Pull>> {
        let prefix = branch_prefix(self.pins, name);
        let mut pulls = self.forge.open_pulls()?;
        pulls.retain(|pull| {
            pull.head_branch.starts_with(&prefix)
                && pull.base_branch == *self.base_branch
                && !pull.is_from_fork
        });
        Ok(pulls)
    }

    /// What made the unit's older pull requests need a person goes for the new one too.
    fn first_memory(&self, plan: &Plan) -> Result<Memory> {
        let cache = self.project.cache()?;
        let tags = SeenTag::all_of(cache, self.pins, plan)?;
        let mut memory = Memory::default();
        for older in self.open_pulls_of(&plan.name)? {
            let objections = objections_to(self.forge, &older)?;
            memory.objected.extend(objections.iter().map(|objection| objection.number));
            let theirs = Memory::in_body(&older.body);
            for tag in &theirs.tags {
                if tags.contains(tag) && theirs.moved_tag.is_some() {
                    memory.moved_tag.clone_from(&theirs.moved_tag);
                } else if tags.iter().any(|newer| tag.may_have_become(newer))
                    && let Some(news) = tag.describe(&tag.fetch_fate(cache, self.pins)?)
                {
                    memory.moved_tag = Some(news);
                }
            }
        }
        memory.objected.sort_unstable();
        memory.objected.dedup();
        Ok(Memory { tags, ..memory })
    }

    fn memory_after_rebuild(&self, pull: &Pull) -> Memory {
        let before = Memory::in_body(&pull.body);
        let renewals = match self.rebuild {
            Rebuild::IfUnfit => before.renewals,
            Rebuild::OnRequest => 0,
            Rebuild::Renewal => before.renewals.saturating_add(1),
        };
        Memory { renewals, ..before }
    }

    /// Each is asked apart, so that a name which the forge refuses doesn't cost the others.
    fn ask_for_reviews(&self, pull: &Pull) -> Result<()> {
        let reviewers = &self.pins.config.ci.reviewers;
        if reviewers.is_empty()
            || pull.awaits_review
            || !self.forge.reviews(pull.number)?.is_empty()
        {
            return Ok(());
        }
        // Nobody can review their own pull request.
        let author = self.forge.login()?.unwrap_or_default();
        for reviewer in reviewers.iter().filter(|name| !name.eq_ignore_ascii_case(&author)) {
            if let Err(error) = self.forge.request_review(pull.number, reviewer) {
                progress::warn(&format!(
                    "{reviewer} is not asked to review #{}: {error}; check `reviewers` in pins.toml",
                    pull.number
                ));
            }
        }
        Ok(())
    }

    fn commit(&self, plan: &Plan, message: &str) -> Result<Id> {
        let repo = &self.project.repo;
        let entries = repo.store(&repo.at(self.base)?, plan.edits())?;
        let tree = repo.tree_with(Some(self.base), &entries)?;
        let message = commit_message::with_trailer(message, &format!("{TREE_TRAILER}: {tree}"));
        repo.commit_tree(tree, Some(self.base), &message)
    }

    /// The forge can copy only a commit that it has, and a branch might refuse an unsigned one.
    fn signed(&self, commit: Id) -> Result<Id> {
        let (tree, _, message) = self.project.repo.commit_parts(commit)?;
        let push = |name: &str, expected, new| {
            self.origin.push(&Update { name: name.to_owned(), expected, new })
        };
        let upload = format!("refs/onebit-pins/unsigned/{commit}");
        push(&upload, None, Some(commit))?;
        let copy = self.forge.sign(tree, self.base, &message);
        push(&upload, Some(commit), None)?;
        let name = copy?;
        let lost = || Error::system("the signed commit is gone from the forge");
        let signed = self.origin.fetch(&name)?.ok_or_else(lost)?;
        push(&name, Some(signed), None).map(|()| signed)
    }

    /// Whether our commit is to be made again. A person's work never is.
    fn is_stale(&self, plan: &Plan, tip: Id, open: Option<&Pull>) -> Result<bool> {
        let repo = &self.project.repo;
        let ours = our_commit(repo, tip, self.base, open)?;
        let Some(ours) = ours.filter(|ours| ours.parent != self.base) else { return Ok(false) };
        if self.rebuild == Rebuild::Renewal || !ours.merges_as(repo, self.base, plan)? {
            return Ok(true);
        }
        if self.rebuild == Rebuild::IfUnfit {
            return Ok(false);
        }
        let since = Divergence::of(repo, ours, self.base)?;
        let was_given_up =
            open.is_some_and(|pull| Memory::in_body(&pull.body).is_out_of_renewals());
        if was_given_up || since.overlaps() || since.are_both_gated(self.pins) {
            return Ok(true);
        }
        let Some(gate) = &self.pins.config.gate else { return Ok(false) };
        Ok(StatusLog::read(self.forge, tip, gate.status_name())?.says_stale())
    }
}
