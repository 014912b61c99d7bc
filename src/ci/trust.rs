//! What the gate trusts: which policy judges, who may run on our hardware, and which
//! receipts are believed.

use std::path::PathBuf;

use super::pull_request::branch_prefix;
use super::{GATE_LABEL, POLICY_LABEL, Subject};
use crate::base::{Error, Result};
use crate::check::gate::Need;
use crate::check::{Change, Range};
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
    /// The base's tip, if it has moved a gated pin or file since the change branched off.
    pub overtaken_by: Option<Id>,
    /// The commit whose policy is trusted.
    pub base: Id,
}

impl Subject<'_> {
    /// By the default branch's policy as it is now, whatever the change's base or age.
    pub(super) fn requirement(&self, base: Option<&str>) -> Result<Requirement> {
        let (repo, is_allowed) = (&self.project.repo, self.has_label(POLICY_LABEL));
        let against = |base: Id| {
            let [base, head] = [base, self.head].map(|id| Some(id.to_string()));
            Change::read(self.project, &Range { base, head, branch: None }, is_allowed)
        };
        let default_branch = self.forge.default_branch()?;
        let is_for_default = |pull: &Pull| pull.base_branch == *default_branch;
        let base = match (base, self.queued_on.filter(|_| self.pull.iter().all(is_for_default))) {
            (Some(rev), _) => repo.resolve(rev)?,
            (None, Some(queued_on)) => queued_on,
            (None, None) => self.origin.required_branch(&default_branch)?,
        };
        let (trusted, change) = (self.project.committed_pins(&repo.at(base)?)?, against(base)?);
        let mut need = Need::under(&change, Some(&trusted));
        // A status counts for every pull request of its commit, so another base can only add to it.
        if let Some(pull) = &self.pull
            && !need.needed
            && pull.base_branch != *default_branch
        {
            let change = against(self.origin.required_branch(&pull.base_branch)?)?;
            need = Need::under(&change, Some(&trusted));
        }
        let edits_gate = !is_allowed && edits_gate(&change, &trusted);
        let overtaken_by = change.overtaken_by;
        let status = trusted.config.gate.as_ref().map(|gate| gate.status_name().to_owned());
        let policy = match is_allowed && change.policy.config.gate.is_some() {
            true => change.policy,
            false => Pins::load(trusted.config, &change.head)?,
        };
        let status = status.unwrap_or(gate::configured(&policy.config)?.status_name().to_owned());
        Ok(Requirement { policy, need, status, edits_gate, overtaken_by, base })
    }

    /// Whether the pull request asks for a run on our own hardware, and may have one.
    pub(super) fn may_run(&self, requirement: &Requirement) -> bool {
        let bumps_a_pair = |branch: &str| {
            requirement
                .policy
                .pairs
                .iter()
                .any(|pair| branch.starts_with(&branch_prefix(&pair.name)))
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

/// Whether the change alters `[gate]`, a golden, or a tracked file that one of its checks names.
fn edits_gate(change: &Change<'_>, trusted: &Pins) -> bool {
    let table = |pins: &Pins| serde_json::json!(pins.config.gate);
    let checks = trusted.config.gate.iter().flat_map(|gate| gate.checks.values());
    let mut files = checks
        .flat_map(|check| check.serve.iter().chain(&check.run))
        .map(|word| word.trim_start_matches("{source}/").trim_start_matches("./"));
    let is_file =
        |path| change.base.entry(path).is_ok_and(|it| it.is_some_and(|it| it.mode.is_file()));
    !change.head_pins.as_ref().is_ok_and(|head| table(head) == table(&change.base_pins))
        || trusted.config.gate.iter().any(|gate| !change.touched(&gate.goldens()).is_empty())
        || files.any(|path| is_file(path) && change.touches(path))
}
