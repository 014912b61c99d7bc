//! Moves pins back before a bad commit, and records it as known-bad in the same commit.

use indexmap::IndexMap;

use super::rules::Intent;
use super::{Decision, Draft, Edits, Plan, Planner};
use crate::base::{Error, Result};
use crate::config::{CommitNote, FILE_NAME, edit};
use crate::git::{Id, RepoPath};
use crate::pins::Move;

/// What a bisection found.
pub struct Rollback {
    /// The pin that has the bad commit.
    pub pin: String,
    pub bad: CommitNote,
    /// Where each pin is to go.
    pub good: IndexMap<String, Id>,
}

impl Planner<'_> {
    pub fn plan_rollback(&self, name: &str, rollback: &Rollback) -> Plan {
        let mut draft = Draft::named(name);
        let decision = self.draft_rollback(rollback, &mut draft);
        draft.decide(decision)
    }

    fn draft_rollback(
        &self,
        Rollback { pin, bad, good }: &Rollback,
        draft: &mut Draft,
    ) -> Result<Decision> {
        for (name, &to) in good {
            let pin = self.pins.pin(name)?;
            let from = pin.require_pinned(&self.cache, &self.snapshot)?;
            if from != to {
                if let Some(hold) = pin.hold.as_ref().filter(|hold| hold.commit != to) {
                    let fault = format!("{name} is held at {}: {}", hold.commit.short(), hold.why);
                    let advice =
                        format!("run `onebit-pins unhold {name}`, commit, and search again");
                    return Err(Error::refused(fault).hint(advice));
                }
                draft.moves.push(Move::fetch_between(
                    &self.cache,
                    name,
                    (&pin.source, from),
                    (&pin.source, to),
                )?);
            }
        }
        draft.notes.push(format!(
            "{pin} {} is recorded as known-bad: it {}",
            bad.commit.short(),
            bad.why
        ));
        if self.pins.pin(pin)?.rules.fork.is_some() {
            draft.warnings.push(format!(
                "the fork of {pin} still has the bad commit, so it can't be bumped until \
                 `fixed_by` in pins.toml names a fix or a revert"
            ));
        }
        let mut edits = Edits::of(&self.snapshot);
        if !self.pins.pin(pin)?.rules.known_bad.iter().any(|listed| listed.commit == bad.commit) {
            let policy = self.snapshot.read(FILE_NAME)?.unwrap_or_default();
            let keys = self.pins.pin(pin)?.policy_keys();
            edits.write(RepoPath::known(FILE_NAME), edit::add_known_bad(&policy, &keys, bad)?)?;
        }
        self.complete(draft, edits, Intent { allows_rollback: true, chooses_commits: true })
    }
}
