//! Whether a bump may merge into the base as it is now. It judges the tree that the merge will
//! have, and believes no status of ours, since anyone who may write can set one.

use super::body::{Mark, Memory};
use super::branch::branch_name;
use super::checks::Checks;
use super::claim::StatusLog;
use super::gate_files;
use super::objections::objections_to;
use super::staleness::{Divergence, OurCommit};
use super::trust::Requirement;
use super::workflows;
use super::{GATE_LABEL, POLICY_LABEL, ROLLBACK_LABEL, Subject};
use crate::base::text::clip;
use crate::base::{Exit, Kind, Result};
use crate::bump::{Decision, Planner, Targets, To};
use crate::check::gate::cell_line;
use crate::check::{Check, CheckRequest, Finding, GateDemand, Range};
use crate::config::FILE_NAME;
use crate::forge::{Forge, Position, Pull, State};
use crate::gate::{CellResult, Outcome, Receipt};
use crate::git::Id;
use crate::pins::{Pin, Pins, Unit};

/// How many of the base's commits are searched for a run of the gate.
const SEARCHED_COMMITS: usize = 200;

/// What `automerge` can do about a pull request.
pub(super) enum Readiness {
    /// `landed` has the tree that was judged.
    Ready { landed: Id, position: Position },
    /// Its checks are under way, and it may be the next to merge.
    Waiting(String),
    /// Only a new commit can land.
    Stale,
    /// The reason shows on the pull request already.
    Left(String),
    /// The reason doesn't, so a person must be told.
    NeedsPerson(String),
}

/// What people have done to keep a pull request from merging by itself.
pub(super) fn veto(forge: &dyn Forge, pull: &Pull) -> Result<Option<String>> {
    let waiver = [ROLLBACK_LABEL, POLICY_LABEL].into_iter().find(|label| pull.has_label(label));
    let reason = if !pull.is_open {
        "it is closed".to_owned()
    } else if pull.is_draft {
        "it is a draft".to_owned()
    } else if pull.base_branch != *forge.default_branch()? {
        "it is not for the default branch".to_owned()
    } else if !forge.is_ours(pull)? {
        "this token's identity didn't open it".to_owned()
    } else if let Some(label) = waiver {
        format!("it has a waiver: the label `{label}`")
    } else if let Some(objection) = objections_to(forge, pull)?.first() {
        format!("{} has requested changes on #{}", objection.reviewer, objection.number)
    } else {
        return Ok(None);
    };
    Ok(Some(reason))
}

/// A bump of ours that has `automerge`, and the base that it is judged against.
pub(super) struct Candidate<'a> {
    pub subject: &'a Subject<'a>,
    pub pull: &'a Pull,
    pub pins: &'a Pins,
    pub unit: Unit<'a>,
    pub ours: OurCommit,
    pub base: Id,
    /// If so, it runs no `after` command and changes nothing on the forge.
    pub dry_run: bool,
}

impl Candidate<'_> {
    pub fn readiness(&self) -> Result<Readiness> {
        let project = self.subject.project;
        let since = Divergence::of(&project.repo, self.ours, self.base)?;
        if since.written.contains(FILE_NAME) {
            return Ok(Readiness::Left("it changes pins.toml, which a person should see".into()));
        }
        if let Some(path) = self.rewritten_judge(&since)? {
            return Ok(Readiness::NeedsPerson(format!(
                "an `after` command has rewritten {path}, which judges the bump"
            )));
        }
        if let Some(news) = self.news_of_tags()? {
            return Ok(Readiness::NeedsPerson(news));
        }
        if Mark::Queued.is_in(&self.pull.body, self.pull.head) {
            return Ok(match self.subject.forge.queue_removal(self.pull)? {
                None => Readiness::Left("it is in the merge queue".to_owned()),
                Some(reason) => Readiness::NeedsPerson(format!(
                    "the merge queue has dropped it ({reason}), and it is added only once"
                )),
            });
        }
        let checks = Checks::read(self.subject, self.pull, self.pins, self.base)?;
        if let Some(report) = checks.failed() {
            return Ok(Readiness::Left(format!("the status {} has not passed", report.name)));
        }
        let (landed, position) = match self.ours.parent == self.base {
            true => (Some(self.ours.tip), Position::OnTop),
            false => (project.repo.landed_on(self.base, self.ours.tip)?, Position::Behind),
        };
        let Some(landed) = landed else { return Ok(Readiness::Stale) };
        if let Some(obstacle) = self.obstacle_in(landed, &since)? {
            return Ok(obstacle);
        }
        if let Some(report) = checks.unpassed() {
            let reason = format!("the status {} has not passed", report.name);
            let is_pending = report.state == State::Pending;
            return Ok(if is_pending {
                Readiness::Waiting(reason)
            } else {
                Readiness::Left(reason)
            });
        }
        if let Some(reason) = checks.missing(self.ours, &since.written)? {
            return Ok(Readiness::Waiting(reason));
        }
        if checks.has_project_ci() && self.lands_untested(landed)? {
            return Ok(Readiness::Stale);
        }
        Ok(Readiness::Ready { landed, position })
    }

    /// Whether the merge has other files than the head that CI ran on, and no queue will test it.
    fn lands_untested(&self, landed: Id) -> Result<bool> {
        let forge = &*self.subject.forge;
        let tree_of = |commit| self.subject.project.repo.commit_parts(commit).map(|it| it.0);
        Ok(tree_of(landed)? != tree_of(self.ours.tip)?
            && !forge.has_merge_queue(&forge.default_branch()?)?)
    }

    /// A workflow, or a file that a check runs, in which an `after` command has had a hand.
    fn rewritten_judge(&self, since: &Divergence) -> Result<Option<String>> {
        let members = self.pins.members(self.unit)?;
        let is_member = |name: &String| members.iter().any(|pin| pin.is_called(name));
        let commands = self.pins.config.after_commands(is_member);
        let is_generated = |path: &&String| commands.iter().any(|it| it.writes.matches(path));
        let generated: Vec<&String> = since.written.iter().filter(is_generated).collect();
        if generated.is_empty() {
            return Ok(None);
        }
        let base = self.subject.project.repo.at(self.base)?;
        let gate = self.pins.config.gate.as_ref();
        let run = gate.map(|gate| gate_files::of(gate, &base)).unwrap_or_default();
        let judges = |path: &&String| run.contains(*path) || workflows::is_of_ci(path);
        Ok(generated.into_iter().find(judges).cloned())
    }

    fn news_of_tags(&self) -> Result<Option<String>> {
        let memory = Memory::in_body(&self.pull.body);
        for tag in &memory.tags {
            let fate = tag.fetch_fate(self.subject.project.cache()?, self.pins)?;
            if let Some(news) = tag.describe(&fate) {
                return Ok(Some(news));
            }
        }
        Ok(memory.moved_tag)
    }

    /// What our own rules and the gate have against the tree of `landed`.
    fn obstacle_in(&self, landed: Id, since: &Divergence) -> Result<Option<Readiness>> {
        let mut check = self.check(self.base, landed)?;
        let has_doubt =
            |rule: &&Finding| rule.outcome.exit() == Exit::Finding || !rule.not_verified.is_empty();
        if let Some(tags) = check.rules.iter().filter(has_doubt).find(|it| it.rule == "tags") {
            return Ok(Some(Readiness::NeedsPerson(clip(&tags.details.join("; "), 500))));
        }
        if let Some(fault) = self.fault_in(&check)? {
            let is_stale = self.is_outdated()? == Some(true);
            return Ok(Some(if is_stale { Readiness::Stale } else { Readiness::Left(fault) }));
        }
        let mut excused = Vec::new();
        if self.pins.config.gate.is_some() {
            let requirement = self.subject.requirement(Some(&self.base.to_string()))?;
            if let Some(obstacle) = self.gate_obstacle(&requirement, since)? {
                return Ok(Some(obstacle));
            }
            // A merge queue will test the merge, so the receipt to look into is the head's.
            if requirement.need.needed
                && requirement.overtaken_by.is_none()
                && landed != self.ours.tip
            {
                check = self.check(self.ours.parent, self.ours.tip)?;
            }
            excused = self.shared_failures(&requirement, &check)?;
        }
        if self.is_outdated()? != Some(false) {
            return Ok(Some(Readiness::Stale));
        }
        let mut waived = check.rules.iter().flat_map(|rule| &rule.not_verified);
        let waived = waived.find(|line| !excused.iter().any(|it| line.ends_with(it)));
        Ok(waived.map(|line| Readiness::Left(format!("something is not verified: {line}"))))
    }

    fn check(&self, base: Id, head: Id) -> Result<Check> {
        let range = Range {
            base: Some(base.to_string()),
            head: Some(head.to_string()),
            branch: self.pull.base_branch.parse().ok(),
        };
        // `gate_obstacle` waits for the gate, and believes only the published receipts.
        let request = CheckRequest { range, gate: GateDemand::Waived, ..CheckRequest::default() };
        Check::run(self.subject.project, &request)
    }

    fn fault_in(&self, check: &Check) -> Result<Option<String>> {
        if let Some(rule) = check.rules.iter().find(|rule| rule.outcome.exit() != Exit::Fine) {
            let details = clip(&rule.details.join("; "), 300);
            let outcome = rule.outcome.name();
            return Ok(Some(format!("it is not READY: {} is {outcome}: {details}", rule.rule)));
        }
        let members = self.pins.members(self.unit)?;
        if check.moves.iter().any(|step| members.iter().all(|pin| pin.name != step.pin)) {
            return Ok(Some("it changes another pin, which a person should see".to_owned()));
        }
        Ok(check.moves.is_empty().then(|| "merging it would move no pin".to_owned()))
    }

    fn gate_obstacle(
        &self,
        requirement: &Requirement,
        since: &Divergence,
    ) -> Result<Option<Readiness>> {
        let forge = &*self.subject.forge;
        let standing = self.subject.standing(requirement, None)?;
        let reason = format!("the gate is {}: {}", standing.state.name(), standing.description);
        let flaky = standing.receipt.iter().flat_map(Receipt::flaky).find(|it| it.fails);
        Ok(Some(match (standing.state, flaky) {
            (State::Success, _) => return Ok(None),
            // A new commit would get a clean receipt.
            (_, Some(flaky)) => Readiness::Left(format!("{} is flaky", flaky.cell)),
            _ if requirement.edits_gate => Readiness::Left(reason),
            (State::Failure, _) if standing.is_overtaken && since.are_both_gated(self.pins) => {
                Readiness::Stale
            }
            (State::Failure, _) => Readiness::Left(reason),
            _ if StatusLog::read(forge, self.pull.head, &requirement.status)?
                .running()
                .is_some() =>
            {
                Readiness::Waiting("the gate is pending: it is running".to_owned())
            }
            _ if standing.is_overtaken => Readiness::Stale,
            (State::Error, _) => Readiness::Left(reason),
            (State::Pending, _) => {
                // The base may have gated it since it was opened.
                if !self.dry_run {
                    forge.add_labels(self.pull, &[GATE_LABEL])?;
                }
                Readiness::Waiting(reason)
            }
        }))
    }

    /// The lines of the known failures that the base has too. The base's policy lists them, so only
    /// a run in which one worked says otherwise. Few commits of the base have a run of their own,
    /// so the newest one since these pins last moved counts.
    fn shared_failures(&self, requirement: &Requirement, check: &Check) -> Result<Vec<String>> {
        let cells = check.receipt.iter().flat_map(|receipt| &receipt.cells);
        let mut open: Vec<&CellResult> =
            cells.filter(|cell| cell.outcome == Outcome::KnownFailure).collect();
        if open.is_empty() {
            return Ok(Vec::new());
        }
        let mut shared = Vec::new();
        for commit in self.subject.project.repo.latest_tips(self.base, SEARCHED_COMMITS)? {
            if open.is_empty() || !self.has_same_pins(commit)? {
                break;
            }
            let receipt = match self.subject.coverage(requirement, commit, None) {
                // Today's gate may name what an older commit lacks, and then no run is of that.
                Err(error) if commit != self.base && error.kind == Kind::Invalid => break,
                coverage => coverage?.receipt,
            };
            for earlier in receipt.cells.iter().filter(|cell| cell.is_conclusive()) {
                let settled = open.extract_if(.., |cell| cell.name == earlier.name);
                shared.extend(settled.filter(|_| !earlier.outcome.worked()));
            }
        }
        Ok(shared.into_iter().chain(open).map(cell_line).collect())
    }

    /// Whether `commit` has the bump's pins where the base has them.
    fn has_same_pins(&self, commit: Id) -> Result<bool> {
        let repo = &self.subject.project.repo;
        let now = repo.at(self.base)?;
        let then = repo.at(commit)?;
        let is_same = |pin: &&Pin| {
            pin.location.revision_in(&then).ok() == pin.location.revision_in(&now).ok()
        };
        Ok(self.pins.members(self.unit)?.iter().all(is_same))
    }

    /// Whether the same bump, made on the base as it is now, would give another tree than the merge.
    /// `None` if the base rules that bump out.
    fn is_outdated(&self) -> Result<Option<bool>> {
        if self.ours.parent == self.base {
            return Ok(Some(false));
        }
        let mut planner = self.planner()?;
        planner.after.only_lists = self.dry_run;
        let Some(targets) = self.same_targets()? else { return Ok(None) };
        let plan = planner.plan(self.unit, &targets);
        Ok(Some(!self.ours.merges_as(&self.subject.project.repo, self.base, &plan)?))
    }

    /// What makes this bump again, even if upstream has moved on. `None` if the base rules it out.
    pub fn same_targets(&self) -> Result<Option<Targets>> {
        let mut planner = self.planner()?;
        planner.after.only_lists = true;
        let mut targets =
            Targets { names: vec![self.unit.name().to_owned()], ..Targets::default() };
        let newest = planner.plan(self.unit, &targets);
        if newest.has_edits()
            && *branch_name(&planner, self.unit, &newest)? == self.pull.head_branch
        {
            return Ok(Some(targets));
        }
        let repo = &self.subject.project.repo;
        let before = repo.at(self.ours.parent)?;
        let after = repo.at(self.ours.tip)?;
        for pin in self.pins.members(self.unit)? {
            let moves = pin.location.revision_in(&before)? != pin.location.revision_in(&after)?;
            let side = if moves { &after } else { &planner.snapshot };
            let rev = pin.require_pinned(&planner.cache, side)?.to_string();
            targets.to.push(To { pin: Some(pin.name.clone()), rev });
        }
        let same = planner.plan(self.unit, &targets);
        match same.decision() {
            Decision::Edit(_) => Ok(Some(targets)),
            Decision::Failed(error) if error.exit() == Exit::CannotTell => Err(error.clone()),
            _ => Ok(None),
        }
    }

    fn planner(&self) -> Result<Planner<'_>> {
        let project = self.subject.project;
        Ok(Planner::new(project.cache()?, self.pins, project.repo.at(self.base)?))
    }
}
