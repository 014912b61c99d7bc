//! `bump --pr`.

use crate::base::{Result, progress};
use crate::bump::pull_request::{self, Action, Bot, GATE_LABEL, ROLLBACK_LABEL, Wording};
use crate::bump::{Outcome, Plan, Planner, Request};
use crate::check::{self, Check, Range};
use crate::git::{Id, Origin, RefName};
use crate::github::Repository;
use crate::pins::{Direction, Pins, Project, Unit};
use crate::report::actions::Actions;
use crate::report::{Bumps, commit_message, pull_request as words};

/// Names the failure issue of an `--all` that fails before its units are known.
const ALL: &str = "all pins";

pub struct Proposer<'a> {
    pub project: &'a Project,
    pub request: Request,
    pub dry_run: bool,
}

impl Proposer<'_> {
    /// No `names` stands for every unit.
    pub fn run(&self, names: &[String], base: Option<RefName>) -> Result<Bumps> {
        let (repo, cache) = (&self.project.repo, self.project.cache()?);
        let github = Repository::of(repo, self.project.options.offline)?;
        let origin = Origin::of(repo, cache.transport(), github.server.git_settings())?;
        let base_branch = base.map_or_else(|| github.default_branch(), Ok)?;
        let start = origin.required_branch(&base_branch).and_then(|base| {
            let snapshot = repo.at(base)?;
            Ok((
                base,
                self.project.committed_pins(&snapshot)?.landing_on(Some(&base_branch), repo)?,
                snapshot,
            ))
        });
        let (base, pins, snapshot) = start.inspect_err(|error| {
            for name in names.iter().map(String::as_str).chain(names.is_empty().then_some(ALL)) {
                self.report(&github, &Plan { error: Some(error.clone()), ..Plan::named(name) });
            }
        })?;
        if names.is_empty() {
            self.report(&github, &Plan::named(ALL));
        }
        let bot = Bot { repo, github: &github, base, origin, base_branch };
        let units = pins.units_named(names)?;
        let planner = Planner { cache, pins: &pins, snapshot };
        planner.check_request(&units, &self.request)?;

        let mut bumps = Vec::new();
        for unit in units {
            let (mut plan, is_draft) = self.plan(&planner, unit);
            let done = match plan.outcome {
                _ if self.dry_run => Ok(()),
                Outcome::Planned => self.propose(&bot, &planner, unit, &mut plan, is_draft),
                Outcome::UpToDate if self.request.to.is_empty() => tidy(&bot, &mut plan),
                _ => Ok(()),
            };
            done.unwrap_or_else(|error| plan.fail(error));
            self.report(&github, &plan);
            bumps.push(plan);
        }
        let numbers: Vec<String> = bumps
            .iter()
            .filter_map(|plan| Some(plan.pull_request.as_ref()?.number.to_string()))
            .collect();
        Actions::outputs(vec![("pull-request", numbers.join(" "))]).emit()?;
        Ok(Bumps::of(bumps, names.is_empty().then_some(&pins)))
    }

    /// Whoever names a target is watching the run, and it says nothing of the daily one.
    fn report(&self, github: &Repository, plan: &Plan) {
        if !self.dry_run
            && self.request.to.is_empty()
            && let Err(error) = keep_failure_issue(github, plan)
        {
            progress::warn(&format!("the failure issue is not up to date: {error}"));
        }
    }

    /// A pair that moves sideways is upstream's decision, which a person must see: a draft.
    fn plan(&self, planner: &Planner<'_>, unit: Unit<'_>) -> (Plan, bool) {
        let plan = planner.plan(unit, &self.request);
        let goes_on = plan.moves.iter().any(|step| step.direction != Direction::Behind);
        let is_sideways = plan.outcome == Outcome::Refused
            && plan.is_rollback()
            && goes_on
            && !self.request.allow_rollback;
        match matches!(unit, Unit::Pair(_)) && is_sideways {
            true => (
                planner.plan(unit, &Request { allow_rollback: true, ..self.request.clone() }),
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
        plan: &mut Plan,
        draft: bool,
    ) -> Result<()> {
        plan.push_forks()?;
        let (needs_gate, allow_rollback) =
            (is_gated(planner.pins, plan), plan.is_rollback() && !draft);
        let body = |commit: Id| {
            let range = Range {
                base: Some(bot.base.to_string()),
                head: Some(commit.to_string()),
                branch: Some(bot.base_branch.clone()),
            };
            let check = Check::run(
                self.project,
                &check::Request { range, allow_rollback, ..check::Request::default() },
            )?;
            Ok(words::body(plan, &check, draft, needs_gate))
        };
        let labels = [(needs_gate, GATE_LABEL), (allow_rollback, ROLLBACK_LABEL)]
            .into_iter()
            .filter_map(|(is_due, label)| is_due.then_some(label));
        let wording = Wording {
            message: commit_message::render(plan),
            body: &body,
            labels: labels.collect(),
            draft,
        };
        let branch = pull_request::branch_name(planner.pins, unit, &planner.snapshot, plan)?;
        let (proposal, commit) = bot.propose(plan, branch, &wording)?;
        plan.outcome =
            if proposal.action == Action::Declined { Outcome::Declined } else { Outcome::Proposed };
        (plan.pull_request, plan.commit) = (Some(proposal), commit);
        Ok(())
    }
}

/// What is left to do for a unit that is at its target.
fn tidy(bot: &Bot<'_>, plan: &mut Plan) -> Result<()> {
    plan.push_forks()?;
    let closed = bot.close_overtaken(&plan.name)?;
    plan.notes.extend(closed.iter().map(|it| format!("closed #{it}, which is no longer needed")));
    Ok(())
}

fn is_gated(pins: &Pins, plan: &Plan) -> bool {
    pins.config
        .gate
        .as_ref()
        .is_some_and(|gate| plan.moves.iter().any(|step| gate.pins.contains(&step.pin)))
}

/// One open issue while a unit's bump fails, and none once it works.
fn keep_failure_issue(github: &Repository, plan: &Plan) -> Result<()> {
    let marker = words::failure_marker(&plan.name);
    let text = |before: &str, error| {
        words::failure_text(before, plan, error, github.run_page().as_deref())
    };
    let issue = match (github.our_open_issue(&marker)?, &plan.error) {
        (None, None) => return Ok(()),
        (None, Some(error)) => {
            github.open_issue(&marker, &words::failure_title(&plan.name), &text("", error))?
        }
        (Some(open), Some(error)) => github.edit_issue(
            open.number,
            &marker,
            &text(open.body.as_deref().unwrap_or_default(), error),
            false,
        )?,
        (Some(open), None) => github.edit_issue(open.number, &marker, words::RECOVERED, true)?,
    };
    progress::note(&format!(
        "{} {}",
        if plan.error.is_some() {
            "the failure is reported in"
        } else {
            "closed the failure issue"
        },
        issue.html_url
    ));
    Ok(())
}
