//! What a label approves: what was there when it was added, and nothing that came later.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde_json::Value;

use super::gate_edits::GateEdits;
use super::{POLICY_LABEL, ROLLBACK_LABEL, Subject};
use crate::base::Result;
use crate::check::{Change, PolicySource, Range};
use crate::forge::{Labelling, Pull};
use crate::git::{Id, Snapshot};
use crate::pins::Ties;
use crate::pins::{Move, Pins};

/// What a person can allow with a label.
#[derive(Clone, Copy)]
pub(super) enum Waiver {
    Rollback,
    Policy,
}

/// Whether a pull request has a waiver.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Approval {
    Absent,
    Given,
    /// It has the label, but needs more than it did when it got that.
    Outgrown,
}

/// Each thing that needs a waiver, in words that are only ever compared.
type Needs = BTreeSet<String>;

impl Waiver {
    pub fn label(self) -> &'static str {
        match self {
            Waiver::Rollback => ROLLBACK_LABEL,
            Waiver::Policy => POLICY_LABEL,
        }
    }

    /// What to do about an approval that is outgrown.
    pub fn advice(self) -> String {
        format!(
            "the label `{}` is older than part of this; remove it and add it again",
            self.label()
        )
    }
}

impl Subject<'_> {
    pub(super) fn approval(&self, waiver: Waiver, base: Id) -> Result<Approval> {
        let Some(pull) = self.pull.as_ref().filter(|pull| pull.has_label(waiver.label())) else {
            return Ok(Approval::Absent);
        };
        let labelling = self.forge.labelling(pull, waiver.label())?;
        let Some(Labelling { time, head: Some(seen) }) = labelling else {
            return Ok(Approval::Outgrown);
        };
        if !self.origin.fetch_commit(seen)? {
            return Ok(Approval::Outgrown);
        }
        // A base that moves a pin on makes the same head lose more.
        let base_then = match waiver {
            Waiver::Rollback => self.base_at(pull, time, base, seen)?,
            Waiver::Policy => base,
        };
        let is_covered = (seen, base_then) == (self.head, base)
            || self
                .needs(waiver, base, self.head)?
                .is_subset(&self.needs(waiver, base_then, seen)?);
        Ok(if is_covered { Approval::Given } else { Approval::Outgrown })
    }

    /// Where the base was at `time`. It had at least reached the point that `head` branches off.
    fn base_at(&self, pull: &Pull, time: Timestamp, base: Id, head: Id) -> Result<Id> {
        let repo = &self.project.repo;
        let tip = match self.forge.tip_at(&pull.base_branch, time)? {
            Some(logged) if self.origin.fetch_commit(logged)? => Some(logged),
            _ => repo.tip_by_date(base, time)?,
        };
        let fork_point = repo.merge_base(&pull.base_branch, base, &[head])?;
        match tip {
            Some(tip) if repo.is_ancestor(fork_point, tip)? => Ok(tip),
            _ => Ok(fork_point),
        }
    }

    fn needs(&self, waiver: Waiver, base: Id, head: Id) -> Result<Needs> {
        let range = Range::between(base, head);
        match waiver {
            Waiver::Rollback => {
                let policy_source = PolicySource::head_if(self.has_label(POLICY_LABEL));
                losses(&Change::read(self.project, &range, policy_source)?)
            }
            Waiver::Policy => {
                Ok(policy_edits(&Change::read(self.project, &range, PolicySource::Head)?))
            }
        }
    }
}

/// Each lost commit. Where those can't be listed, the whole move stands for them.
fn losses(change: &Change<'_>) -> Result<Needs> {
    let mut needs = Needs::new();
    for (moved, to) in change.arrivals() {
        let name = &moved.pin.name;
        let source = &moved.pin.source;
        let Some((old, from)) = &moved.from else {
            if change.base_pins.pin(name).is_ok() {
                needs.insert(format!("{name} moves to {to}"));
            }
            continue;
        };
        let step = match Move::fetch_between(change.cache, name, (old, *from), (source, to)) {
            Err(error) if moved.pin.excuses(&error) => continue,
            step => step?,
        };
        if step.is_forward() {
            continue;
        }
        if step.lost.is_empty() {
            needs.insert(format!("{name} moves from {from} to {to}"));
        }
        needs.extend(step.lost.iter().map(|commit| format!("{name} loses {}", commit.id)));
    }
    Ok(needs)
}

/// Each setting and each file of the gate that the change alters, with its new value.
fn policy_edits(change: &Change<'_>) -> Needs {
    let before = settings(&change.base_pins, &change.base);
    let after = match &change.head_pins {
        Ok(pins) => settings(pins, &change.head),
        Err(error) => Needs::from([error.to_string()]),
    };
    let mut needs: Needs = after.difference(&before).map(|it| format!("adds {it}")).collect();
    needs.extend(before.difference(&after).map(|it| format!("drops {it}")));
    for pins in [&change.base_pins, &change.policy] {
        let edits = GateEdits::of(change, pins);
        for path in edits.goldens.union(&edits.named_files) {
            let blob = change.head.entry(path).ok().flatten().map(|entry| entry.id);
            needs.insert(format!("{path} becomes {blob:?}"));
        }
    }
    needs
}

fn settings(pins: &Pins, snapshot: &Snapshot) -> Needs {
    let mut found = Needs::new();
    let ties = Ties::new(pins, snapshot);
    add_leaves("", &serde_json::json!(*pins.config), &mut found);
    for pin in &pins.pins {
        let name = &pin.name;
        let source = &pin.source;
        let mirror = pin.rules.fork.as_ref().map(|fork| &fork.mirror);
        let holds = [&pin.hold, &pin.mirror_hold].map(|hold| hold.as_ref().map(|it| it.commit));
        found
            .insert(format!("{name} from {} {:?} {mirror:?} {holds:?}", source.url, source.follow));
        if !pin.location.is_gitlink()
            && let Ok(candidates) = ties.candidates(pin)
        {
            let lacks_hash =
                candidates.direct.iter().any(|it| !it.addresses.is_empty() && it.hash.is_none());
            found.insert(format!("{name} at {:?} {lacks_hash}", ties.origins(pin)));
        }
    }
    found
}

fn add_leaves(key: &str, value: &Value, found: &mut Needs) {
    match value.as_object() {
        Some(table) if !table.is_empty() => {
            for (inner, value) in table {
                add_leaves(&format!("{key}.{inner:?}"), value, found);
            }
        }
        _ => {
            found.insert(format!("{key} = {value}"));
        }
    }
}
