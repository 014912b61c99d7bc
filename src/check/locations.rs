//! Matches the pins of one side of a change with those of another.

use std::collections::HashMap;

use crate::pins::{Location, Pin, Pins};

/// Pins by where they are written down, which stays the same when one is renamed.
pub(super) struct Locations<'a>(HashMap<&'a Location, &'a Pin>);

impl<'a> Locations<'a> {
    pub fn of(pins: &'a Pins) -> Locations<'a> {
        // Reversed, so that the first of two pins in one place wins.
        Locations(pins.pins.iter().rev().map(|pin| (&pin.location, pin)).collect())
    }

    pub fn get(&self, location: &Location) -> Option<&'a Pin> {
        self.0.get(location).copied()
    }
}

/// The base has no opinion on a pin that it lacks, so the head's declaration is used.
pub(super) fn with_new_submodules(base: &Pins, head: &Pins) -> Pins {
    let mut policy = base.clone();
    let known = Locations::of(base);
    policy.pins.extend(head.pins.iter().filter(|pin| known.get(&pin.location).is_none()).cloned());
    policy
}
