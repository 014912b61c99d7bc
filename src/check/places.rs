//! Matches the pins of one side of a change with those of another.

use std::collections::HashMap;

use crate::pins::{Pin, Pins, Place};

/// Pins by where they are written down, which stays the same when one is renamed.
pub(super) struct Places<'a>(HashMap<(&'a str, Option<&'a str>), &'a Pin>);

impl<'a> Places<'a> {
    pub fn of(pins: &'a Pins) -> Places<'a> {
        // Reversed, so that the first of two pins in one place stands.
        Places(pins.pins.iter().rev().map(|pin| (pin.place.identity(), pin)).collect())
    }

    pub fn get(&self, place: &'a Place) -> Option<&'a Pin> {
        self.0.get(&place.identity()).copied()
    }
}

/// The base has no opinion on a pin that it lacks, so the head's declaration stands.
pub(super) fn with_new_submodules(base: &Pins, head: &Pins) -> Pins {
    let (mut policy, known) = (base.clone(), Places::of(base));
    policy.pins.extend(head.pins.iter().filter(|pin| known.get(&pin.place).is_none()).cloned());
    policy
}
