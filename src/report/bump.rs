//! `bump`: each plan, and what became of it.

use super::{Page, Report, Tone};
use crate::base::Exit;
use crate::bump::{Action, Bump, Bumps, Decision, Outcome, Proposal};
use crate::git::Commit;
use crate::registry::Diff;

const LISTED: usize = 20;

impl Report for Bumps {
    fn write(&self, page: &mut Page) {
        if self.bumps.is_empty() && self.problems.is_empty() && self.manual.is_empty() {
            page.line("This repository has no pins.");
        }
        self.bumps.iter().for_each(|bump| write_bump(page, bump));
        match &self.manual[..] {
            many if many.len() > LISTED => {
                let lead = format!("{} pins:", many.len());
                page.lead(Tone::Quiet, &lead, "left out, since they are `manual`");
            }
            few => few.iter().for_each(|name| {
                page.lead(Tone::Quiet, &format!("{name}:"), "left out, since it is `manual`");
            }),
        }
        super::problems::write_problems(page, &self.problems);
    }

    fn exit(&self) -> Exit {
        Bumps::exit(self)
    }
}

fn outcome_words(bump: &Bump) -> String {
    let words = match (&bump.outcome, bump.plan.decision()) {
        (Outcome::Failed(_), _) | (_, Decision::Failed(_)) => match bump.exit() {
            Exit::Finding if bump.shown_syncs().next().is_some() => "refused; no pin has moved",
            Exit::Finding => "refused; nothing was changed",
            _ => "failed",
        },
        (Outcome::Committed(commit), _) => return format!("committed {}", commit.short()),
        (Outcome::Proposed(proposal), _) => return proposal_words(proposal),
        (Outcome::Staged, _) => "staged",
        (_, Decision::Edit(_)) => "would move; nothing was changed",
        (_, Decision::UpToDate) => "up to date",
        (_, Decision::Ahead) => "nothing to take",
        (_, Decision::Held) => "held",
        (_, Decision::Unwatched) => "skipped, since no path in `watch` changed",
        (_, Decision::NotChecked) => "not checked here: no access",
    };
    words.to_owned()
}

pub(super) fn write_bump(page: &mut Page, bump: &Bump) {
    let plan = &bump.plan;
    page.lead(Tone::of(bump.exit()), &format!("{}:", plan.name), outcome_words(bump));
    let commit_line =
        |verb: &str, commit: &Commit| format!("    {verb}{} {}", commit.id.short(), commit.subject);
    for step in &plan.moves {
        page.line(format!("  {}", step.headline()));
        for (verb, commits) in step.listed() {
            commits.iter().take(LISTED).for_each(|commit| page.line(commit_line(verb, commit)));
            if commits.len() > LISTED {
                page.line(format!("    and {} more, which --json lists", commits.len() - LISTED));
            }
        }
        step.nested.iter().for_each(|it| page.line(format!("    its submodule {}", it.describe())));
        step.files.iter().take(LISTED).for_each(|it| page.line(format!("    {}", it.describe())));
        if step.files.len() > LISTED {
            page.line(format!(
                "    and {} more files, which --json lists",
                step.files.len() - LISTED
            ));
        }
    }
    let registry = plan.registry.iter().flat_map(Diff::lines);
    for line in plan.remarks(bump.all_notes()).into_iter().chain(registry) {
        page.line(format!("  {line}"));
    }
    bump.all_warnings().for_each(|warning| page.warning(warning));
    bump.error().iter().for_each(|error| page.error(error));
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
