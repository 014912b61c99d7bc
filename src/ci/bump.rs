//! `bump --pr`: plans each bump from the base branch, and proposes it as a pull request.

use super::branch::{BRANCH_START, branch_name};
use super::proposer::{Occasion, Proposer, Rebuild, Signer};
use super::schedule::Schedules;
use super::{Markdown, failure_issue};
use crate::base::{Error, Exit, Result, progress};
use crate::bump::{Bump, BumpOutcome, Bumps, Decision, Mode, Plan, Planner, Targets};
use crate::forge::{self, CiEnvironment, Forge};
use crate::git::{Origin, RefName};
use crate::pins::{Direction, Project, Unit};

/// Names the failure issue of an `--all` that fails before its units are known.
const ALL: &str = "all pins";

/// What `bump --pr` is asked for.
pub struct BumpRequest {
    pub targets: Targets,
    pub selection: Selection,
    /// The default is the repository's default branch.
    pub base: Option<RefName>,
    pub mode: Mode,
    pub signer: Signer,
}

/// Which units are bumped.
#[derive(Clone, Copy, PartialEq)]
pub enum Selection {
    /// Those that the targets name, or all if they name none.
    Targets,
    /// Those that the base's policy puts on the schedule of the shared workflow.
    Scheduled,
}

/// The bump of one pin, pair or group, and what it was planned from.
struct UnitBump<'a> {
    planner: &'a Planner<'a>,
    unit: Unit<'a>,
    targets: &'a Targets,
    occasion: Occasion,
}

pub fn propose_bumps(
    project: &Project,
    markdown: &dyn Markdown,
    request: BumpRequest,
) -> Result<Bumps> {
    // A schedule must not send every open bump back to the hardware.
    let job = CiEnvironment::get();
    let is_chosen = request.selection == Selection::Scheduled || !request.targets.names.is_empty();
    let is_requested = is_chosen && (job.is_manual || !job.is_ci);
    let rebuild = if is_requested { Rebuild::OnRequest } else { Rebuild::IfUnfit };
    run(project, markdown, request, rebuild)
}

/// Makes an open bump again, on the default branch as it is now.
pub(super) fn renew_bump(
    project: &Project,
    markdown: &dyn Markdown,
    targets: &Targets,
    signer: Signer,
) -> Result<Bumps> {
    let request = BumpRequest {
        targets: targets.clone(),
        selection: Selection::Targets,
        base: None,
        mode: Mode::Commit,
        signer,
    };
    run(project, markdown, request, Rebuild::Renewal)
}

fn run(
    project: &Project,
    markdown: &dyn Markdown,
    request: BumpRequest,
    rebuild: Rebuild,
) -> Result<Bumps> {
    let BumpRequest { targets, selection, base: base_branch, mode, signer } = request;
    let repo = &project.repo;
    let forge = &*forge::connect(repo, project.options.offline)?;
    let base_branch = base_branch.map_or_else(|| forge.default_branch(), Ok)?;
    let cache = project.cache()?;
    let origin = &Origin::of(repo, cache.transport(), forge.credentials())?;
    let is_dry_run = mode == Mode::DryRun;
    let is_for_all = targets.names.is_empty();
    // Whoever names a target is watching the run, and it says nothing of the scheduled one.
    let report = |name: &str, error: Option<&Error>, notes: &[String]| {
        if !is_dry_run && targets.to.is_empty() {
            update_failure_issue(forge, markdown, name, error, notes);
        }
    };

    let start = origin.required_branch_with(&base_branch, BRANCH_START).and_then(|base| {
        let snapshot = repo.at(base)?;
        let pins = project.committed_pins(&snapshot)?;
        Ok((base, pins.landing_on(Some(&base_branch), repo)?, snapshot))
    });
    if is_for_all {
        report(ALL, start.as_ref().err(), &[]);
    } else if let Err(error) = &start {
        for name in &targets.names {
            report(name, Some(error), &[]);
        }
    }
    let (base, pins, snapshot) = start?;
    let pins = &pins;
    let proposer =
        Proposer { project, forge, origin, markdown, base_branch, base, pins, signer, rebuild };

    let mut planner = Planner::new(cache, pins, snapshot);
    planner.after.only_lists = is_dry_run;
    let units = selected_units(&planner, &targets, selection)?;
    if units.len() > 1 && !is_dry_run {
        // Ignore the error here: each bump repeats the request and reports it.
        forge.list_pulls_ahead().ok();
    }
    let mut bumps = Vec::new();
    for unit in units {
        let (plan, occasion) = plan(&planner, unit, &targets);
        let mut bump = Bump::from(plan);
        if is_dry_run {
            bump.conclude(Ok(BumpOutcome::NotApplied));
        } else {
            let planned = UnitBump { planner: &planner, unit, targets: &targets, occasion };
            proposer.carry_out(&planned, &mut bump);
        }
        report(&bump.plan.name, bump.error(), &bump.all_notes());
        bumps.push(bump);
    }
    Ok(Bumps::of(bumps, is_for_all.then_some(pins)).with_problems_of(pins, &targets.names))
}

fn selected_units<'a>(
    planner: &Planner<'a>,
    targets: &Targets,
    selection: Selection,
) -> Result<Vec<Unit<'a>>> {
    if selection == Selection::Targets {
        return planner.fetch_units(targets);
    }
    let weekly = Schedules::of(planner.pins).weekly;
    // No names would stand for every unit.
    if weekly.is_empty() {
        return Ok(weekly);
    }
    let names = weekly.iter().map(|unit| unit.name().to_owned()).collect();
    planner.fetch_units(&Targets { names, ..targets.clone() })
}

fn update_failure_issue(
    forge: &dyn Forge,
    markdown: &dyn Markdown,
    name: &str,
    error: Option<&Error>,
    notes: &[String],
) {
    if let Err(error) = failure_issue::update(forge, markdown, name, error, notes) {
        progress::warn(&format!("the failure issue is not up to date: {error}"));
    }
}

/// A pair that moves sideways is planned all the same, since that is upstream's decision.
fn plan(planner: &Planner<'_>, unit: Unit<'_>, targets: &Targets) -> (Plan, Occasion) {
    let plan = planner.plan(unit, targets);
    let is_refused = matches!(plan.decision(), Decision::Failed(it) if it.exit() == Exit::Finding);
    let is_sideways = is_refused
        && plan.is_rollback()
        && plan.moves.iter().any(|step| step.direction != Direction::Behind)
        && !targets.allow_rollback;
    if is_sideways && matches!(unit, Unit::Pair(_)) {
        let allowed = Targets { allow_rollback: true, ..targets.clone() };
        return (planner.plan(unit, &allowed), Occasion::Sideways);
    }
    (plan, Occasion::Bump)
}

impl Proposer<'_> {
    /// Opens, rebuilds and closes the unit's pull requests as its plan calls for.
    fn carry_out(&self, planned: &UnitBump<'_>, bump: &mut Bump) {
        let UnitBump { unit, targets, .. } = *planned;
        let outcome = match bump.plan.decision() {
            Decision::Edit(_) => self.propose_move(planned, bump),
            Decision::UpToDate if targets.to.is_empty() => self.close_unneeded(bump),
            _ => Ok(BumpOutcome::NotApplied),
        };
        bump.conclude(outcome);
        match self.close_ruled_out(unit) {
            Ok(notes) => bump.notes.extend(notes),
            // The bump has most likely failed for the same reason.
            Err(_) if bump.error().is_some() => {}
            Err(error) => bump.warnings.push(format!("its open bumps stay: {error}")),
        }
    }

    fn propose_move(&self, planned: &UnitBump<'_>, bump: &mut Bump) -> Result<BumpOutcome> {
        let UnitBump { planner, unit, targets, .. } = *planned;
        if targets.to.is_empty()
            && let Some(number) = self.open_bisection(unit)?
        {
            bump.notes.push(format!(
                "not proposed: #{number} records a bad commit, so merge or close that first"
            ));
            return Ok(BumpOutcome::NotApplied);
        }
        bump.push_forks()?;
        let branch = branch_name(planner, unit, &bump.plan)?;
        self.propose(&bump.plan, branch, &planned.occasion).map(BumpOutcome::Proposed)
    }

    /// What is left to do for a unit that is at its target.
    fn close_unneeded(&self, bump: &mut Bump) -> Result<BumpOutcome> {
        bump.push_forks()?;
        for number in self.close_overtaken(&bump.plan.name)? {
            bump.notes.push(format!("closed #{number}, which is no longer needed"));
        }
        Ok(BumpOutcome::NotApplied)
    }
}
