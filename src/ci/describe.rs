//! Proposes a plan, with the text and the labels that it calls for.

use super::pull_request::{Bot, Description};
use super::{GATE_LABEL, Markdown, ROLLBACK_LABEL, body};
use crate::base::Result;
use crate::bump::{Plan, Proposal, commit_message};
use crate::check::{Check, Range, Request};
use crate::git::{Id, RefName};
use crate::pins::{Pins, Project};

/// A plan that is to become a pull request.
pub(super) struct Proposed<'a> {
    pub project: &'a Project,
    pub markdown: &'a dyn Markdown,
    pub pins: &'a Pins,
    pub plan: &'a Plan,
    /// Markdown that goes above the review.
    pub preface: String,
    pub draft: bool,
}

impl Proposed<'_> {
    pub fn open(&self, bot: &Bot<'_>, branch: RefName) -> Result<Proposal> {
        let Proposed { project, markdown, pins, plan, draft, .. } = *self;
        let needs_gate = pins.config.gate.as_ref().is_some_and(|gate| {
            plan.moves.iter().any(|step| gate.gates(&step.pin))
                || plan.edits().iter().any(|edit| gate.paths.matches(&edit.path))
        });
        let allow_rollback = plan.is_rollback() && !draft;
        let body = |commit: Id| {
            let [base, head] = [bot.base, commit].map(|id| Some(id.to_string()));
            let range = Range { base, head, branch: Some(bot.base_branch.clone()) };
            let request =
                Request { range, allow_rollback, finds_areas: true, ..Request::default() };
            let review = markdown.bump_review(&Check::run(project, &request)?);
            Ok(body::compose(
                commit,
                [&self.preface, &review, &markdown.bump_notes(plan, needs_gate)],
            ))
        };
        let labels = [needs_gate.then_some(GATE_LABEL), allow_rollback.then_some(ROLLBACK_LABEL)];
        let description = Description {
            message: commit_message::render(plan, &pins.config.commit, &project.repo)?,
            body: &body,
            labels: labels.into_iter().flatten().collect(),
            draft,
        };
        bot.propose(plan, branch, &description)
    }
}
