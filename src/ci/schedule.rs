//! When each pin, pair and group is bumped, and by which workflow.

use crate::config::Schedule;
use crate::pins::{Pin, Pins, Unit};

const DAILY: &str = "17 6 * * *";
pub const WEEKLY: &str = "41 6 * * 1";

/// The units that workflows bump.
pub struct Schedules<'a> {
    /// Each has a workflow of its own.
    pub apart: Vec<Unit<'a>>,
    /// These share one.
    pub shared: Vec<Unit<'a>>,
    /// Those of `shared` that it bumps unasked.
    pub weekly: Vec<Unit<'a>>,
}

impl<'a> Schedules<'a> {
    pub fn of(pins: &'a Pins) -> Schedules<'a> {
        let units = pins.units().into_iter().filter(|&unit| !is_declared_private(unit));
        let (mut apart, shared): (Vec<_>, Vec<_>) =
            units.partition(|&unit| has_own_file(pins, unit));
        // A table's entries share a workflow, so that it stays right when they come and go.
        apart.dedup_by_key(|unit| pins.short_name(*unit));
        let weekly = shared.iter().copied().filter(|&unit| cron_of(pins, unit).is_some()).collect();
        Schedules { apart, shared, weekly }
    }
}

/// Such a pin is moved by hand, on a machine that can read it. What a remote has answered doesn't
/// count here, since every clone must write the same files.
fn is_declared_private(unit: Unit<'_>) -> bool {
    matches!(unit, Unit::Pin(pin) if pin.is_private())
}

/// A fork in a pair is synced by the pair's bump.
pub fn is_lone_fork(unit: Unit<'_>) -> bool {
    matches!(unit, Unit::Pin(pin) if pin.rules.fork.is_some())
}

fn has_own_file(pins: &Pins, unit: Unit<'_>) -> bool {
    let has_own_schedule = chosen_schedule(pins, unit).is_some() && cron_of(pins, unit).is_some();
    matches!(unit, Unit::Pair(_)) || is_lone_fork(unit) || has_own_schedule
}

fn chosen_schedule<'a>(pins: &'a Pins, unit: Unit<'a>) -> Option<&'a Schedule> {
    match unit {
        Unit::Pair(pair) => pins.config.pairs.get(&pair.name)?.schedule.as_ref(),
        Unit::Group(_, group) => group.schedule.as_ref(),
        Unit::Pin(pin) => pin.rules.schedule.as_ref(),
    }
}

/// `None` for a unit that is only bumped by hand.
pub fn cron_of<'a>(pins: &'a Pins, unit: Unit<'a>) -> Option<&'a str> {
    match (chosen_schedule(pins, unit), unit) {
        _ if pins.is_manual(unit) => None,
        (Some(schedule), _) => schedule.cron(),
        (None, Unit::Pair(_)) => Some(DAILY),
        (None, _) => Some(WEEKLY),
    }
}

/// The pins that no schedule bumps, less the private ones that CI isn't meant to read.
pub fn watched(pins: &Pins) -> Vec<&Pin> {
    let by_hand = pins.units().into_iter().filter(|&unit| cron_of(pins, unit).is_none());
    let members = by_hand.flat_map(|unit| pins.members(unit).unwrap_or_default());
    members.filter(|pin| !(pin.is_private() && pin.rules.access_optional)).collect()
}
