//! Has `check`'s own rules judge a plan, and refuses one that they fail.

use super::{Draft, Planner};
use crate::base::{Error, Kind, Result};
use crate::check::planned::{self, Objection};
use crate::check::{Landing, Moved, registry, tags};
use crate::git::{Id, Snapshot};
use crate::pins::{Move, Pin, Pins};
use crate::registry::BuiltRegistry;

/// What the user has asked for beyond a plain bump.
#[derive(Clone, Copy)]
pub(super) struct Intent {
    pub allows_rollback: bool,
    /// Whether they chose the commits themselves, as with `--to`, and so may want one that
    /// `check` accepts only with a recorded exception.
    pub chooses_commits: bool,
}

impl Planner<'_> {
    /// A re-pointed tag comes first, since it explains the loss that it often causes.
    pub(super) fn ensure_forward(&self, draft: &mut Draft, intent: Intent) -> Result<()> {
        let moved = self.moved(draft)?;
        let tags = tags::judge_start(&self.landing(&moved, &self.snapshot), intent.allows_rollback);
        joined(tags.errors).map_or(Ok(()), Err)?;
        if !intent.chooses_commits {
            draft.warnings.extend(tags.details);
        }
        match draft.moves.iter().find(|step| !step.is_forward() && !intent.allows_rollback) {
            Some(step) => Err(self.refusal_of(step)),
            None => Ok(()),
        }
    }

    /// `after` has the pins moved.
    pub(super) fn judge_moves(
        &self,
        draft: &mut Draft,
        after: &Snapshot,
        intent: Intent,
    ) -> Result<()> {
        let moved = self.moved(draft)?;
        let unpushed: Vec<Id> = draft.syncs.iter().map(|prepared| prepared.sync.to).collect();
        let name = draft.name.clone();
        let landing =
            Landing { unpushed: &unpushed, bumping: Some(&name), ..self.landing(&moved, after) };
        settle(draft, planned::objections(&landing), intent)?;
        let advised = planned::advised(&landing);
        draft.notes.extend(advised.fixed);
        settle(draft, advised.objections, intent)?;
        // Only a person takes a member off its pair, by naming it or its commit.
        let is_pair = self.pins.pairs.iter().any(|pair| pair.name == name);
        if intent.chooses_commits || !is_pair {
            let by_name = Intent { chooses_commits: true, ..intent };
            settle(draft, planned::off_pair(&landing), by_name)?;
        }
        Ok(())
    }

    /// `after` has the registry rebuilt, and what the `after` commands wrote. `pins` has its table.
    pub(super) fn judge_registry(
        &self,
        draft: &mut Draft,
        after: &Snapshot,
        pins: &Pins,
        built: Option<&BuiltRegistry>,
        intent: Intent,
    ) -> Result<()> {
        let moved = self.moved(draft)?;
        let errors = registry::objections(&self.landing(&moved, after), pins, built)?;
        let objections = errors.into_iter().map(|error| Objection { error, is_binding: false });
        settle(draft, objections.collect(), intent)
    }

    fn landing<'a>(&'a self, moved: &'a [Moved], after: &'a Snapshot) -> Landing<'a> {
        Landing {
            cache: &self.cache,
            policy: self.pins,
            head_pins: None,
            base: &self.snapshot,
            landed: after,
            moved,
            unpushed: &[],
            bumping: None,
        }
    }

    fn moved(&self, draft: &Draft) -> Result<Vec<Moved>> {
        let moved = |step: &Move| {
            let pin = self.as_declared(self.pins.pin(&step.pin)?, step.to)?;
            // After a repoint, the old commit is another repository's.
            let from = (!draft.is_repoint).then(|| (pin.source.clone(), step.from));
            Ok(Moved { pin, from, to: Some(step.to) })
        };
        draft.moves.iter().map(moved).collect()
    }

    /// Everyone else fetches from the declared URL, so the commit must be there, whichever
    /// repository this clone took it from.
    fn as_declared(&self, pin: &Pin, commit: Id) -> Result<Pin> {
        let mut declared = pin.clone();
        let Some(local) = declared.source.local_url.take() else { return Ok(declared) };
        if local.is_same_repository(&pin.source.url) {
            return Ok(pin.clone());
        }
        let written = pin.section.as_ref().and_then(|section| section.url.as_deref());
        let is_relative = written.is_some_and(|url| url.starts_with('.'));
        match declared.remote(&self.cache).require_commit(commit) {
            Ok(()) => Ok(declared),
            // In a fork of this repository, a relative URL leads elsewhere than it does for others.
            Err(error) if error.kind == Kind::Unreachable && is_relative => Ok(pin.clone()),
            Err(error) => Err(error.about(format!("{} was fetched from {local}", pin.name)).hint(
                "the commit must be at the declared URL: push it there, or if that is a mirror, \
                 reach it through git's `insteadOf` in place of `submodule.NAME.url`",
            )),
        }
    }

    fn refusal_of(&self, step: &Move) -> Error {
        let versions = (self.pins.pin(&step.pin))
            .and_then(|pin| pin.source.fetch_version_order(&self.cache, step.from, step.to));
        let hint = match versions {
            Ok(Some(order)) if order.is_lt() && step.gone.is_none() => {
                "if its releases are tagged on branches of their own, add `allow_diverged = true` \
                 to its `follow` in pins.toml; for this move alone, add --allow-rollback"
            }
            _ => "if that is meant, add --allow-rollback",
        };
        Error::refused(format!("{} would not move forward ({})", step.pin, step.describe()))
            .hint(hint)
    }
}

fn settle(draft: &mut Draft, objections: Vec<Objection>, intent: Intent) -> Result<()> {
    let mut errors = Vec::new();
    for Objection { error, is_binding } in objections {
        if is_binding || !intent.chooses_commits {
            errors.push(error);
        } else {
            draft.warnings.push(format!("`check` won't pass this yet: {}", error.with_fix()));
        }
    }
    joined(errors).map_or(Ok(()), Err)
}

/// The gravest of `errors` as one. A refusal outweighs a doubt, as it does in `check`.
pub(super) fn joined(mut errors: Vec<Error>) -> Option<Error> {
    let worst = errors.iter().map(Error::exit).max()?;
    errors.retain(|error| error.exit() == worst);
    if errors.len() == 1 {
        return errors.pop();
    }
    let faults: Vec<String> = errors.iter().map(Error::to_string).collect();
    let hints: indexmap::IndexSet<&str> =
        errors.iter().filter_map(|it| it.hint.as_deref()).collect();
    let error = Error::new(errors[0].kind, faults.join("; "));
    Some(if hints.is_empty() { error } else { error.hint(Vec::from_iter(hints).join("; ")) })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::Exit;

    #[test]
    fn a_deliberate_bump_is_stopped_only_by_what_is_binding() {
        let settled = |is_binding, chooses_commits| {
            let mut draft = Draft::default();
            let objection = Objection { error: Error::refused("no"), is_binding };
            let intent = Intent { allows_rollback: true, chooses_commits };
            (settle(&mut draft, vec![objection], intent).is_ok(), draft.warnings.len())
        };
        assert_eq!(settled(false, true), (true, 1));
        assert_eq!(settled(false, false), (false, 0));
        assert_eq!(settled(true, true), (false, 0));
    }

    #[test]
    fn refusals_outweigh_doubts_and_share_their_hints() {
        let refused = |fault: &str| Error::refused(fault).hint("mend it");
        let error = joined(vec![Error::invalid("unsure"), refused("one"), refused("two")]).unwrap();
        assert_eq!(error.exit(), Exit::Finding);
        assert_eq!(error.with_fix(), "one; two; to fix it: mend it");
    }
}
