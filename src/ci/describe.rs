//! The text and the labels that a plan's pull request calls for.

use super::proposer::{Occasion, Proposer};
use super::{GATE_LABEL, ROLLBACK_LABEL, body};
use crate::base::Result;
use crate::bump::Plan;
use crate::check::{Check, CheckRequest, Range};
use crate::git::Id;

impl Occasion {
    fn allows_rollback(&self, plan: &Plan) -> bool {
        plan.is_rollback() && *self != Occasion::Sideways
    }
}

impl Proposer<'_> {
    pub(super) fn labels(&self, plan: &Plan, occasion: &Occasion) -> Vec<&'static str> {
        let mut labels = Vec::new();
        if self.needs_gate(plan) {
            labels.push(GATE_LABEL);
        }
        if occasion.allows_rollback(plan) {
            labels.push(ROLLBACK_LABEL);
        }
        labels
    }

    pub(super) fn body(&self, plan: &Plan, occasion: &Occasion, commit: Id) -> Result<String> {
        let request = CheckRequest {
            range: Range {
                branch: Some(self.base_branch.clone()),
                ..Range::between(self.base, commit)
            },
            allow_rollback: occasion.allows_rollback(plan),
            is_for_reader: true,
            ..CheckRequest::default()
        };
        let preface = match occasion {
            Occasion::Bump => String::new(),
            Occasion::Sideways => self.markdown.draft_notice(),
            Occasion::Bisection(text) => text.clone(),
        };
        let review = self.markdown.bump_review(&Check::run(self.project, &request)?);
        let notes = self.markdown.bump_notes(plan, self.needs_gate(plan));
        Ok(body::compose(commit, &preface, &review, &notes))
    }

    fn needs_gate(&self, plan: &Plan) -> bool {
        self.pins.config.gate.as_ref().is_some_and(|gate| {
            let mut moved = plan.moves.iter().filter_map(|step| self.pins.pin(&step.pin).ok());
            moved.any(|pin| pin.is_gated_by(gate))
                || plan.edits().iter().any(|edit| gate.paths.matches(&edit.path))
        })
    }
}
