//! `bump`: each plan, and what became of it.

use serde::Serialize;

use super::registry::diff_lines;
use super::{Page, Report, Tone};
use crate::base::Exit;
use crate::bump::pull_request::{Action, Proposal};
use crate::bump::{Outcome, Plan};
use crate::git::Commit;
use crate::pins::{Pins, Problem, Skipped};

const LISTED: usize = 20;

#[derive(Serialize)]
pub struct Bumps {
    pub bumps: Vec<Plan>,
    pub problems: Vec<Problem>,
    /// The pins and pairs that `--all` left out.
    pub manual: Vec<String>,
}

impl Bumps {
    /// `all` is the pins of a bump that named none.
    pub fn of(bumps: Vec<Plan>, all: Option<&Pins>) -> Bumps {
        let problems = all.map(|pins| pins.problems.clone()).unwrap_or_default();
        Bumps { bumps, problems, manual: all.map(Pins::manual_names).unwrap_or_default() }
    }
}

impl Report for Bumps {
    fn write(&self, page: &mut Page) {
        if self.bumps.is_empty() && self.problems.is_empty() && self.manual.is_empty() {
            page.line("This repository has no pins.");
        }
        self.bumps.iter().for_each(|plan| write_plan(page, plan));
        for name in &self.manual {
            page.lead(Tone::Quiet, &format!("{name}:"), "left out, since it is `manual`");
        }
        super::problems::write_problems(page, &self.problems);
    }

    fn exit(&self) -> Exit {
        Exit::worst(
            self.bumps.iter().map(Plan::exit).chain(self.problems.iter().map(Problem::exit)),
        )
    }
}

pub(super) fn write_plan(page: &mut Page, plan: &Plan) {
    let outcome = match plan.outcome {
        Outcome::UpToDate => "up to date".to_owned(),
        Outcome::Ahead => "nothing to take".to_owned(),
        Outcome::Held => "held".to_owned(),
        Outcome::NotChecked => "not checked here: no access".to_owned(),
        Outcome::Planned => "would move; nothing was changed".to_owned(),
        Outcome::Staged => "staged".to_owned(),
        Outcome::Committed => {
            format!("committed {}", plan.commit.map(|id| id.short()).unwrap_or_default())
        }
        Outcome::Proposed | Outcome::Declined => {
            plan.pull_request.iter().map(proposal_words).collect()
        }
        Outcome::Refused if !plan.syncs.is_empty() => "refused; no pin has moved".to_owned(),
        Outcome::Refused => "refused; nothing was changed".to_owned(),
        Outcome::CannotTell => "failed".to_owned(),
    };
    page.lead(Tone::of(plan.exit()), &format!("{}:", plan.name), outcome);
    let commit_line =
        |verb: &str, commit: &Commit| format!("    {verb}{} {}", commit.id.short(), commit.subject);
    for step in &plan.moves {
        page.line(format!("  {}", step.headline()));
        for (verb, commits) in [("", &step.gained), ("loses ", &step.lost)] {
            commits.iter().take(LISTED).for_each(|commit| page.line(commit_line(verb, commit)));
            if commits.len() > LISTED {
                page.line(format!("    and {} more, which --json lists", commits.len() - LISTED));
            }
        }
        step.nested.iter().for_each(|it| page.line(format!("    its submodule {}", it.describe())));
    }
    let registry = plan.registry.iter().flat_map(diff_lines);
    for line in origin_lines(plan)
        .chain(plan.notes.clone())
        .chain(skipped_lines(&plan.skipped))
        .chain(registry)
    {
        page.line(format!("  {line}"));
    }
    plan.warnings.iter().for_each(|warning| page.warning(warning));
    plan.error.iter().for_each(|error| page.error(error));
}

/// What named the target, when that was more than a branch.
pub(super) fn origin_lines(plan: &Plan) -> impl Iterator<Item = String> {
    let pair = plan
        .pair
        .iter()
        .map(|pair| format!("the pair repository names these commits at {}", pair.commit.short()));
    pair.chain(plan.tag.iter().map(|tag| format!("the tag is {tag}")))
}

/// Candidates that were passed over for one reason share a line.
pub(super) fn skipped_lines(skipped: &[Skipped]) -> impl Iterator<Item = String> {
    skipped.chunk_by(|a, b| a.why == b.why).map(|same| match same.len() - 1 {
        0 => format!("skipped {}: it {}", same[0].commit.short(), same[0].why),
        more => {
            format!("skipped {} and {more} before it: each {}", same[0].commit.short(), same[0].why)
        }
    })
}

fn proposal_words(proposal: &Proposal) -> String {
    let verb = match proposal.action {
        Action::Opened if proposal.draft => "opened, as a draft for a person to decide,",
        Action::Opened => "opened",
        Action::AlreadyOpen => "already proposed in",
        Action::Rebuilt => "rebuilt on the base branch:",
        Action::Declined => "not proposed again, since a person closed",
    };
    let closed = proposal.superseded.iter().map(|number| format!("; closed #{number}"));
    let kept =
        proposal.kept.iter().map(|number| format!("; #{number} stays open for a person's commits"));
    format!("{verb} {}{}", proposal.url, closed.chain(kept).collect::<String>())
}
