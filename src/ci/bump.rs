//! `bump --pr`: plans each bump from the base branch, and proposes it as a pull request.

use super::pull_request::{self, Bot, Description};
use super::{GATE_LABEL, Markdown, ROLLBACK_LABEL, failure_issue};
use crate::base::{Error, Exit, Result, progress};
use crate::bump::{Bump, Bumps, Decision, Outcome, Plan, Planner, Targets, commit_message};
use crate::check::{self, Check, Range};
use crate::forge::{self, Forge};
use crate::git::{Id, Origin, RefName};
use crate::pins::{Direction, Project, Unit};

/// Names the failure issue of an `--all` that fails before its units are known.
const ALL: &str = "all pins";

struct Proposer<'a> {
    project: &'a Project,
    forge: &'a dyn Forge,
    markdown: &'a dyn Markdown,
    targets: &'a Targets,
    dry_run: bool,
}

/// `base` defaults to the repository's default branch.
pub fn propose_bumps(
    project: &Project,
    markdown: &dyn Markdown,
    targets: &Targets,
    base: Option<RefName>,
    dry_run: bool,
) -> Result<Bumps> {
    let forge = forge::connect(&project.repo, project.options.offline)?;
    let base = base.map_or_else(|| forge.default_branch(), Ok)?;
    Proposer { project, forge: &*forge, markdown, targets, dry_run }.run(base)
}

impl Proposer<'_> {
    fn run(&self, base_branch: RefName) -> Result<Bumps> {
        let (repo, cache, names) = (&self.project.repo, self.project.cache()?, &self.targets.names);
        let origin = Origin::of(repo, cache.transport(), self.forge.git_settings())?;
        let start = origin.required_branch(&base_branch).and_then(|base| {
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
        let bot = Bot { repo, forge: self.forge, base, origin, base_branch };
        let mut planner = Planner::new(cache, &pins, snapshot);
        planner.after.only_lists = self.dry_run;
        let mut bumps = Vec::new();
        for unit in planner.units_for(self.targets)? {
            let (plan, is_draft) = self.plan(&planner, unit);
            let mut bump = Bump::from(plan);
            let outcome = match bump.plan.decision() {
                _ if self.dry_run => Ok(Outcome::NotApplied),
                Decision::Edit(_) => self.propose(&bot, &planner, unit, &mut bump, is_draft),
                Decision::UpToDate if self.targets.to.is_empty() => close_unneeded(&bot, &mut bump),
                _ => Ok(Outcome::NotApplied),
            };
            bump.conclude(outcome);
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
        bump.push_forks()?;
        let (plan, gate) = (&bump.plan, planner.pins.config.gate.as_ref());
        let needs_gate =
            gate.is_some_and(|gate| plan.moves.iter().any(|it| gate.pins.contains(&it.pin)));
        let allow_rollback = plan.is_rollback() && !draft;
        let body = |commit: Id| {
            let [base, head] = [bot.base, commit].map(|id| Some(id.to_string()));
            let range = Range { base, head, branch: Some(bot.base_branch.clone()) };
            let request = check::Request { range, allow_rollback, ..check::Request::default() };
            Ok(self.markdown.pull_request(
                plan,
                &Check::run(self.project, &request)?,
                draft,
                needs_gate,
            ))
        };
        let labels = [needs_gate.then_some(GATE_LABEL), allow_rollback.then_some(ROLLBACK_LABEL)];
        let labels = labels.into_iter().flatten().collect();
        let description =
            Description { message: commit_message::render(plan), body: &body, labels, draft };
        let branch = pull_request::branch_name(planner, unit, plan)?;
        bot.propose(plan, branch, &description).map(Outcome::Proposed)
    }
}

/// What is left to do for a unit that is at its target.
fn close_unneeded(bot: &Bot<'_>, bump: &mut Bump) -> Result<Outcome> {
    bump.push_forks()?;
    let closed = bot.close_overtaken(&bump.plan.name)?;
    bump.notes.extend(closed.iter().map(|it| format!("closed #{it}, which is no longer needed")));
    Ok(Outcome::NotApplied)
}
