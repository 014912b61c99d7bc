//! Works a [`Plan`] out: the moves, and all that must move with them.

use super::edits::registry_depends_on;
use super::rules::Intent;
use super::targets::Wanted;
use super::{Decision, Draft, Edits, Plan, Planner, Targets};
use crate::base::{Error, Result, Visibility, parallel};
use crate::files::is_plain_name;
use crate::git::{Id, Snapshot};
use crate::pins::{Destination, Move, Pin, Purpose, Unit, ValueKind};
use crate::registry;

impl<'a> Planner<'a> {
    pub fn plan(&self, unit: Unit<'_>, targets: &Targets) -> Plan {
        let attempt = || {
            let mut draft = Draft::named(unit.name());
            let decision = match (self.draft(unit, targets, &mut draft), unit) {
                (Err(error), Unit::Pin(pin)) if pin.excuses(&error) => Ok(Decision::NotChecked),
                (decision, _) => decision,
            };
            let members = self.pins.members(unit)?;
            let visibility = members
                .iter()
                .map(|pin| pin.visibility(&self.cache))
                .fold(Visibility::Public, Ord::max);
            Ok(visibility.view(draft).decide(decision))
        };
        let failed = |error| Draft::named(unit.name()).decide(Err(error));
        self.cache.retry_if_damaged(attempt).unwrap_or_else(failed)
    }

    /// The units to plan for `targets`. It fetches their tips side by side, ahead of the plans.
    pub fn fetch_units(&self, targets: &Targets) -> Result<Vec<Unit<'a>>> {
        let units = self.units_for(targets)?;
        parallel::map(&units, |unit| {
            if let Unit::Pin(pin) = unit
                && pin.hold.is_none()
            {
                // Ignore the error here: the pin's plan meets it again and reports it.
                let _ = pin.source.fetch_tip(&self.cache);
            }
        });
        Ok(units)
    }

    /// Makes the next plan start where this one ends.
    pub(super) fn advance(&mut self, plan: &Plan) -> Result<()> {
        self.cache = plan.cache_after_syncs(&self.cache);
        plan.edits().iter().try_for_each(|edit| self.snapshot.apply(edit))
    }

    fn draft(&self, unit: Unit<'_>, targets: &Targets, draft: &mut Draft) -> Result<Decision> {
        let wanted = match self.destinations(unit, targets, draft)? {
            Wanted::Commits(wanted) => wanted,
            Wanted::Nothing(decision) => return Ok(decision),
        };
        let cache = draft.cache_after_syncs(&self.cache);
        let snapshot = self.snapshot.clone();
        let synced = Planner { cache, pins: self.pins, snapshot, after: self.after.clone() };
        let classified = parallel::map(&wanted, |&(pin, to)| {
            let from = pin.require_pinned(&self.cache, &self.snapshot)?;
            let step = Move::fetch_between(
                &synced.cache,
                &pin.name,
                (&pin.source, from),
                (&pin.source, to),
            );
            let step = step?.with_files(&synced.cache, pin);
            step.with_listed(&synced.cache, pin, &self.snapshot).with_taken(&synced.cache, pin)
        });
        for (step, (pin, _)) in
            classified.into_iter().collect::<Result<Vec<_>>>()?.into_iter().zip(&wanted)
        {
            // With --to, a commit takes the place of a branch name even if the branch is at it.
            match self.flaw_if_branch(pin)? {
                _ if step.from != step.to || self.takes_other_tag(pin, step.to, draft)? => {
                    draft.moves.push(step)
                }
                Some(_) if self.rev_for(targets, unit, &pin.name).is_some() => {
                    draft.moves.push(step)
                }
                None if self.has_untrue_files(pin, draft)? => draft.moves.push(step),
                flaw => draft.warnings.extend(flaw),
            }
        }
        if draft.moves.is_empty() {
            return Ok(Decision::UpToDate);
        }
        if targets.to.is_empty() && synced.is_unwatched(&draft.moves)? {
            let skipped = std::mem::take(&mut draft.moves).into_iter();
            draft.notes.extend(skipped.map(|step| step.headline()));
            draft.syncs.clear();
            return Ok(Decision::Unwatched);
        }
        let intent = Intent {
            allows_rollback: targets.allow_rollback,
            chooses_commits: !targets.to.is_empty(),
        };
        synced.complete(draft, Edits::of(&self.snapshot), intent)
    }

    /// Whether the commit stays, but goes by another tag, as when a candidate becomes the release.
    fn takes_other_tag(&self, pin: &Pin, commit: Id, draft: &Draft) -> Result<bool> {
        let (Some(name), Some(written)) =
            (draft.named.get(&pin.name), pin.location.written_in(&self.snapshot)?)
        else {
            return Ok(false);
        };
        let Some(current) = pin.written_tag(&self.cache, &written)? else { return Ok(false) };
        let chosen = pin.remote(&self.cache).tag(name)?.filter(|tag| tag.id == commit);
        Ok(chosen.is_some_and(|tag| tag.name != current.name && is_plain_name(&tag.name)))
    }

    /// A list may be wrong although the commit stays, and a bump then corrects it.
    fn has_untrue_files(&self, pin: &Pin, draft: &mut Draft) -> Result<bool> {
        let flaws = pin.fetch_flaws_of_files(&self.cache, &self.snapshot)?;
        draft.notes.extend(flaws.iter().map(Error::to_string));
        Ok(!flaws.is_empty())
    }

    fn flaw_if_branch(&self, pin: &Pin) -> Result<Option<String>> {
        let Some(written) = pin.location.written_in(&self.snapshot)? else { return Ok(None) };
        if pin.require_resolved(&self.cache, &written)?.kind != ValueKind::Branch {
            return Ok(None);
        }
        Ok(pin.fetch_flaws_of(&self.cache, &written)?.first().map(Error::with_fix))
    }

    /// Pins that move together are skipped only if `watch` would skip each.
    fn is_unwatched(&self, moves: &[Move]) -> Result<bool> {
        for step in moves {
            let pin = self.pins.pin(&step.pin)?;
            let corrects_files = step.from == step.to
                && !pin.fetch_flaws_of_files(&self.cache, &self.snapshot)?.is_empty();
            if corrects_files || !pin.is_unwatched(&self.cache, step.from, step.to)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The tip of a branch isn't taken for its tag, so listing the tags would be a request in vain.
    fn name_tags(&self, draft: &mut Draft, after: &Snapshot, intent: Intent) -> Result<()> {
        for step in &mut draft.moves {
            let pin = self.pins.pin(&step.pin)?;
            if intent.chooses_commits || pin.source.tags(&self.cache).is_ok_and(|it| it.is_some()) {
                *step = step.clone().with_tags(&self.cache, pin, &self.snapshot, Some(after));
            }
        }
        Ok(())
    }

    /// Adds the draft's moves to `edits`, with all that must move with them.
    pub(super) fn complete(
        &self,
        draft: &mut Draft,
        mut edits: Edits,
        intent: Intent,
    ) -> Result<Decision> {
        self.ensure_forward(draft, intent)?;
        let moves: Vec<_> = draft.moves.iter().map(|step| (step.pin.clone(), step.to)).collect();
        let named = draft.named.clone();
        let mut destinations = Vec::new();
        for (name, commit) in &moves {
            let pin = self.pins.pin(name)?;
            super::required::ensure_present(&self.cache, &edits.after, pin, *commit)?;
            destinations.push(Destination {
                pin,
                commit: *commit,
                name: named.get(name).map(String::as_str),
            });
        }
        self.move_pins(draft, &mut edits, &destinations, Purpose::Bump)?;
        for destination in &destinations {
            self.move_declared_tag(&mut edits, destination.pin, destination.commit)?;
        }
        self.move_templates(draft, &mut edits)?;
        self.name_tags(draft, &edits.after, intent)?;
        let is_moved = |name: &str| moves.iter().any(|(pin, _)| pin == name);
        self.judge_moves(draft, &edits.after, intent)?;
        let pins = registry::with_implied(self.pins, &edits.after)?;
        let mut built = None;
        if registry_depends_on(&pins, is_moved) {
            registry::ensure_sources_exist(&self.cache, &pins, &edits.after)?;
            built = Some(self.rebuild_registry(&pins, draft, &mut edits)?);
        }
        let moved: Vec<&str> = moves.iter().map(|(pin, _)| &**pin).collect();
        let before_commands = edits.after.clone();
        self.run_after(draft, &mut edits, &moved)?;
        self.ensure_only_moved(draft, &edits)?;
        self.judge_after_output(&before_commands, &edits, &moved)?;
        self.judge_registry(draft, &edits.after, &pins, built.as_ref(), intent)?;
        if !draft.is_repoint {
            self.add_impact(draft, &edits.after);
        }
        // A command may have put back what an earlier edit changed.
        let before = &self.snapshot;
        edits.list.retain(|edit| before.entry(&edit.path).ok() != before.entry_after(edit).ok());
        Ok(Decision::Edit(edits.list))
    }
}
