//! What the gate trusts: which policy judges, who may run on our hardware, and which
//! receipts are believed.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::approval::{Approval, Waiver};
use super::branch::{branch_prefix, unit_of};
use super::gate_edits::{GateEdits, edited_files};
use super::proposer::our_commit;
use super::{GATE_LABEL, Subject};
use crate::base::{Error, Result};
use crate::check::gate::Need;
use crate::check::{Change, PolicySource, Range};
use crate::forge::{CiEnvironment, Pull};
use crate::gate::{self, Coverage, Receipt};
use crate::git::Id;
use crate::pins::{Pins, Project};

/// What the gate asks of one commit.
pub(super) struct Requirement {
    pub policy: Pins,
    pub need: Need,
    /// The name of the commit status.
    pub status: String,
    /// The change edits what would judge it, and no maintainer has allowed that.
    pub edits_gate: bool,
    /// The edited files that may have swayed a run, which a green status must mention.
    pub files_to_review: BTreeSet<String>,
    /// Of the label `pin policy`.
    pub approval: Approval,
    /// The tip that the change will be merged into, if it isn't on top of that and no merge queue
    /// will test the two together.
    pub overtaken_by: Option<Id>,
    /// The commit whose policy is trusted.
    pub base: Id,
    /// Whether that was the default branch's tip, which can move.
    pub follows_tip: bool,
}

impl Subject<'_> {
    /// By the default branch's policy as it is now, whatever the change's base or age.
    pub(super) fn requirement(&self, base: Option<&str>) -> Result<Requirement> {
        let repo = &self.project.repo;
        let default_branch = self.forge.default_branch()?;
        let is_for_default = |pull: &Pull| pull.base_branch == *default_branch;
        let follows_tip = base.is_none() && self.queued_on.is_none();
        let base = match (base, self.queued_on.filter(|_| self.pull.iter().all(is_for_default))) {
            (Some(rev), _) => repo.resolve(rev)?,
            (None, Some(queued_on)) => queued_on,
            (None, None) => self.origin.required_branch(&default_branch)?,
        };
        let approval = self.approval(Waiver::Policy, base)?;
        let is_allowed = approval == Approval::Given;
        let against = |base: Id| {
            Change::read(
                self.project,
                &Range::between(base, self.head),
                PolicySource::head_if(is_allowed),
            )
        };
        let trusted = self.project.committed_pins(&repo.at(base)?)?;
        let change = against(base)?;
        let mut need = Need::under(&change, Some(&trusted));
        let mut lands_on = base;
        if let Some(pull) = self.pull.as_ref().filter(|pull| !is_for_default(pull)) {
            lands_on = self.origin.required_branch(&pull.base_branch)?;
            // A status counts for every pull request of its commit, so another base only adds.
            if !need.needed {
                need = Need::under(&against(lands_on)?, Some(&trusted));
            }
        }
        let edits = GateEdits::of(&change, &trusted);
        let is_own_bump = self.is_own_bump(&trusted, base)?;
        // What a bump writes by itself, such as a lock file, is what the base's policy asks for.
        let edits_files = !edits.named_files.is_empty() && !is_own_bump;
        let edits_gate =
            !is_allowed && (edits.alters_table || !edits.goldens.is_empty() || edits_files);
        let files_to_review = if is_own_bump { edits.named_files } else { edited_files(&change) };
        let status = trusted.config.gate.as_ref().map(|gate| gate.status_name().to_owned());
        let policy = match is_allowed && change.policy.config.gate.is_some() {
            true => change.policy,
            false => Pins::load(trusted.config, &change.head)?,
        };
        let status = status.unwrap_or(gate::configured(&policy.config)?.status_name().to_owned());
        let is_overtaken = need.needed
            && !repo.is_ancestor(lands_on, self.head)?
            && !self.is_tested_in_queue(&status)?;
        let overtaken_by = is_overtaken.then_some(lands_on);
        Ok(Requirement {
            policy,
            need,
            status,
            edits_gate,
            files_to_review,
            approval,
            overtaken_by,
            base,
            follows_tip,
        })
    }

    /// Whether the change is the one commit that `bump --pr` made, or a merge queue's copy of it.
    fn is_own_bump(&self, trusted: &Pins, base: Id) -> Result<bool> {
        let Some(pull) = self.pull.as_ref().filter(|_| self.queued_on.is_some()) else {
            return Ok(self.untouched_bump(trusted, base)?.is_some());
        };
        Ok(unit_of(trusted, pull).is_some()
            && our_commit(&self.project.repo, pull.head, base, Some(pull))?.is_some())
    }

    /// Whether it can land only through a merge queue that waits for the gate.
    fn is_tested_in_queue(&self, status: &str) -> Result<bool> {
        let Some(pull) = &self.pull else { return Ok(false) };
        let branch = pull.base_branch.parse().map_err(Error::invalid)?;
        Ok(self.forge.has_merge_queue(&branch)?
            && self.forge.required_statuses(&branch)?.iter().any(|name| name == status))
    }

    /// Whether the pull request asks for a run on our own hardware, and may have one.
    pub(super) fn may_run(&self, requirement: &Requirement) -> bool {
        let pins = &requirement.policy;
        let bumps_a_pair = |branch: &str| {
            pins.pairs.iter().any(|pair| branch.starts_with(&branch_prefix(pins, &pair.name)))
        };
        !requirement.edits_gate
            && self.pull.as_ref().is_none_or(|pull| {
                let is_asked_for = CiEnvironment::get().is_manual
                    || pull.has_label(GATE_LABEL)
                    || self.queued_on.is_some() && requirement.need.needed;
                pull.is_open
                    && !pull.is_from_fork
                    && (is_asked_for || bumps_a_pair(&pull.head_branch))
            })
    }
}

/// The run to publish: the one in `files`, or outside CI, the one that a person has just made here.
pub(super) fn receipt_to_publish(
    project: &Project,
    requirement: &Requirement,
    head: Id,
    files: &[PathBuf],
) -> Option<Result<Receipt>> {
    if !files.is_empty() {
        let missing = || Error::invalid("the run left no receipt");
        return Some(gate::merged(files).and_then(|receipt| receipt.ok_or_else(missing)));
    }
    if CiEnvironment::get().is_ci {
        return None;
    }
    let here = project.repo.at(head).and_then(|head| {
        Coverage::find(project, &requirement.policy, &head, &requirement.need.scope)
    });
    here.ok().filter(Coverage::has_run).map(|coverage| Ok(coverage.receipt))
}
