//! `bump`: each plan, and what became of it.

use super::{Page, Report, Tone};
use crate::base::Exit;
use crate::bump::{Action, Bump, BumpOutcome, Bumps, Decision, Proposal};
use crate::git::Commit;
use crate::pins::lfs::FileChange;
use crate::registry::Diff;

const LISTED: usize = 20;

impl Report for Bumps {
    fn write(&self, page: &mut Page) {
        if self.bumps.is_empty() && self.problems.is_empty() && self.manual.is_empty() {
            page.line("There is no pin to bump.");
        }
        for bump in &self.bumps {
            write_bump(page, bump);
        }
        match &self.manual[..] {
            many if many.len() > LISTED => {
                let lead = format!("{} pins:", many.len());
                page.lead(Tone::Quiet, &lead, "left out, since they are `manual`");
            }
            few => {
                for name in few {
                    page.lead(Tone::Quiet, &format!("{name}:"), "left out, since it is `manual`");
                }
            }
        }
        super::problems::write_problems(page, &self.problems);
        for error in &self.left_behind {
            page.error(error);
        }
    }

    fn exit(&self) -> Exit {
        Bumps::exit(self)
    }
}

fn outcome_words(bump: &Bump) -> String {
    let words = match (&bump.outcome, bump.plan.decision()) {
        (BumpOutcome::Failed(_), _) | (_, Decision::Failed(_)) => match bump.exit() {
            Exit::Finding if bump.shown_syncs().next().is_some() => "refused; no pin has moved",
            Exit::Finding => "refused; nothing was changed",
            _ => "failed",
        },
        (BumpOutcome::Committed(commit), _) => return format!("committed {}", commit.short()),
        (BumpOutcome::Proposed(proposal), _) => return proposal_words(proposal),
        (BumpOutcome::Staged, _) => "staged",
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
            for commit in commits.iter().take(LISTED) {
                page.line(commit_line(verb, commit));
            }
            if commits.len() > LISTED {
                page.line(format!("    and {} more, which --json lists", commits.len() - LISTED));
            }
        }
        for nested in &step.nested {
            page.line(format!("    its submodule {}", nested.describe()));
        }
        for (_, files) in FileChange::grouped(&step.files) {
            for file in files.iter().take(LISTED) {
                page.line(format!("    {file}"));
            }
            if files.len() > LISTED {
                page.line(format!(
                    "    and {} more files, which --json lists",
                    files.len() - LISTED
                ));
            }
        }
        super::templates::write(page, step);
    }
    for impact in &plan.impact.0 {
        super::impact::write_impact(page, impact, LISTED);
    }
    let registry = plan.registry.iter().flat_map(Diff::lines);
    for line in plan.remarks(bump.all_notes()).into_iter().chain(registry) {
        page.line(format!("  {line}"));
    }
    for warning in bump.all_warnings() {
        page.warning(warning);
    }
    if let Some(error) = bump.error() {
        page.error(error);
    }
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
