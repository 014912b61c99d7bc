//! `bump --pr`: plans each bump from the base branch, and proposes it as a pull request.

use super::branch::{BRANCH_START, branch_name};
use super::describe::Proposed;
use super::pull_request::{Bot, Rebuild};
use super::{Markdown, failure_issue};
use crate::base::{Error, Exit, Result, progress};
use crate::bump::{Bump, Bumps, Decision, Outcome, Plan, Planner, Targets};
use crate::forge::{self, CiEnvironment, Forge};
use crate::git::{Origin, RefName};
use crate::pins::{Direction, Project, Unit};

/// Names the failure issue of an `--all` that fails before its units are known.
const ALL: &str = "all pins";

struct Proposer<'a> {
    project: &'a Project,
    forge: &'a dyn Forge,
    markdown: &'a dyn Markdown,
    targets: &'a Targets,
    dry_run: bool,
    signs: bool,
    rebuild: Rebuild,
}

/// How bumps are proposed.
pub struct Proposing {
    /// The default is the repository's default branch.
    pub base: Option<RefName>,
    pub dry_run: bool,
    /// Whether the forge is to sign the commits.
    pub signs: bool,
}

pub fn propose_bumps(
    project: &Project,
    markdown: &dyn Markdown,
    targets: &Targets,
    proposing: Proposing,
) -> Result<Bumps> {
    // A schedule must not send every open bump back to the hardware.
    let job = CiEnvironment::get();
    let is_requested = !targets.names.is_empty() && (job.is_manual || !job.is_ci);
    let rebuild = if is_requested { Rebuild::OnRequest } else { Rebuild::IfUnfit };
    propose_or_rebuild(project, markdown, targets, proposing, rebuild)
}

pub(super) fn propose_or_rebuild(
    project: &Project,
    markdown: &dyn Markdown,
    targets: &Targets,
    Proposing { base, dry_run, signs }: Proposing,
    rebuild: Rebuild,
) -> Result<Bumps> {
    let forge = forge::connect(&project.repo, project.options.offline)?;
    let base = base.map_or_else(|| forge.default_branch(), Ok)?;
    Proposer { project, forge: &*forge, markdown, targets, dry_run, signs, rebuild }.run(base)
}

impl Proposer<'_> {
    fn run(&self, base_branch: RefName) -> Result<Bumps> {
        let (repo, cache, names) = (&self.project.repo, self.project.cache()?, &self.targets.names);
        let origin = Origin::of(repo, cache.transport(), self.forge.credentials())?;
        let start = origin.required_branch_with(&base_branch, BRANCH_START).and_then(|base| {
            let snapshot = repo.at(base)?;
            let pins = self.project.committed_pins(&snapshot)?;
            Ok((base, pins.landing_on(Some(&base_branch), repo)?, snapshot))
        });
        let (base, pins, snapshot) = start.inspect_err(|error| {
            for name in names.iter().map(String::as_str).chain(names.is_empty().then_some(ALL)) {
                self.report(name, Some(error), &[]);
            }
        })?;
        if names.is_empty() {
            self.report(ALL, None, &[]);
        }
        let Proposer { project, forge, signs, rebuild, .. } = *self;
        let bot =
            Bot { project, forge, base, origin: &origin, base_branch, signs, pins: &pins, rebuild };
        let mut planner = Planner::new(cache, &pins, snapshot);
        planner.after.only_lists = self.dry_run;
        let mut bumps = Vec::new();
        let units = planner.fetch_units(self.targets)?;
        if units.len() > 1 && !self.dry_run {
            // Each unit meets a failure again, and reports it as its own.
            self.forge.list_pulls_ahead().ok();
        }
        for unit in units {
            let (plan, is_draft) = self.plan(&planner, unit);
            let mut bump = Bump::from(plan);
            let outcome = match bump.plan.decision() {
                _ if self.dry_run => Ok(Outcome::NotApplied),
                Decision::Edit(_) => self.propose(&bot, &planner, unit, &mut bump, is_draft),
                Decision::UpToDate if self.targets.to.is_empty() => close_unneeded(&bot, &mut bump),
                _ => Ok(Outcome::NotApplied),
            };
            bump.conclude(outcome);
            if !self.dry_run {
                match bot.close_ruled_out(unit) {
                    Ok(notes) => bump.notes.extend(notes),
                    // The bump has most likely failed for the same reason.
                    Err(_) if bump.error().is_some() => {}
                    Err(error) => bump.warnings.push(format!("its open bumps stay: {error}")),
                }
            }
            self.report(&bump.plan.name, bump.error(), &bump.all_notes());
            bumps.push(bump);
        }
        Ok(Bumps::of(bumps, names.is_empty().then_some(&pins)))
    }

    /// Whoever names a target is watching the run, and it says nothing of the scheduled one.
    fn report(&self, name: &str, error: Option<&Error>, notes: &[String]) {
        if !self.dry_run
            && self.targets.to.is_empty()
            && let Err(error) = failure_issue::update(self.forge, self.markdown, name, error, notes)
        {
            progress::warn(&format!("the failure issue is not up to date: {error}"));
        }
    }

    /// A pair that moves sideways is upstream's decision, which a person must see: a draft.
    fn plan(&self, planner: &Planner<'_>, unit: Unit<'_>) -> (Plan, bool) {
        let plan = planner.plan(unit, self.targets);
        let is_sideways = matches!(plan.decision(), Decision::Failed(it) if it.exit() == Exit::Finding)
            && plan.is_rollback()
            && plan.moves.iter().any(|step| step.direction != Direction::Behind)
            && !self.targets.allow_rollback;
        match matches!(unit, Unit::Pair(_)) && is_sideways {
            true => (
                planner.plan(unit, &Targets { allow_rollback: true, ..self.targets.clone() }),
                true,
            ),
            false => (plan, false),
        }
    }

    fn propose(
        &self,
        bot: &Bot<'_>,
        planner: &Planner<'_>,
        unit: Unit<'_>,
        bump: &mut Bump,
        draft: bool,
    ) -> Result<Outcome> {
        if self.targets.to.is_empty()
            && let Some(number) = bot.open_bisection(unit)?
        {
            bump.notes.push(format!(
                "not proposed: #{number} records a bad commit, so merge or close that first"
            ));
            return Ok(Outcome::NotApplied);
        }
        bump.push_forks()?;
        let Proposer { project, markdown, .. } = *self;
        let (pins, plan) = (planner.pins, &bump.plan);
        let preface = if draft { markdown.draft_notice() } else { String::new() };
        let branch = branch_name(planner, unit, plan)?;
        Proposed { project, markdown, pins, plan, preface, draft }
            .open(bot, branch)
            .map(Outcome::Proposed)
    }
}

/// What is left to do for a unit that is at its target.
fn close_unneeded(bot: &Bot<'_>, bump: &mut Bump) -> Result<Outcome> {
    bump.push_forks()?;
    let closed = bot.close_overtaken(&bump.plan.name)?;
    bump.notes.extend(closed.iter().map(|it| format!("closed #{it}, which is no longer needed")));
    Ok(Outcome::NotApplied)
}
