//! What the rules about moves read, whether a person made the change or `bump` plans it.

use crate::git::{Cache, Id, Snapshot};
use crate::pins::{Pin, Pins, Source, Unit};

/// A pin that a change adds, moves or removes.
pub struct Moved {
    pub pin: Pin,
    /// `None` for a pin that the change adds.
    pub from: Option<(Source, Id)>,
    /// `None` for a pin that the change removes.
    pub to: Option<Id>,
}

/// Some moves, and the content before and after them.
pub struct Landing<'a> {
    pub cache: &'a Cache,
    pub policy: &'a Pins,
    /// The pins as the change itself declares them, if it can be read.
    pub head_pins: Option<&'a Pins>,
    pub base: &'a Snapshot,
    /// The content once the change has landed.
    pub landed: &'a Snapshot,
    pub moved: &'a [Moved],
    /// The commits that a planned sync has yet to push to a fork's branch.
    pub unpushed: &'a [Id],
    /// The pin, pair or group that is being bumped, if `bump` is asking.
    pub bumping: Option<&'a str>,
}

impl Landing<'_> {
    /// The pins that end up at a new commit, each with that commit.
    pub(super) fn arrivals(&self) -> impl Iterator<Item = (&Moved, Id)> {
        self.moved.iter().filter_map(|moved| Some((moved, moved.to?)))
    }

    pub(super) fn moves(&self, pin: &str) -> bool {
        self.moved.iter().any(|moved| moved.pin.name == pin)
    }

    /// A hold that the change itself adds counts too, since it can only be stricter.
    pub(super) fn is_held(&self, pin: &Pin) -> bool {
        let own = self.head_pins.and_then(|pins| pins.pin(&pin.name).ok());
        pin.hold.is_some() || own.is_some_and(|it| it.hold.is_some()) && !self.moves(&pin.name)
    }

    /// Advises a bump of `name` or else `otherwise`, but never the bump that is asking.
    pub(super) fn advice(&self, name: &str, otherwise: &str) -> String {
        let group = self.policy.pin(name).ok().and_then(|pin| self.policy.group_of(pin));
        let unit = group.map_or(name, Unit::name);
        if self.bumping == Some(unit) {
            otherwise.to_owned()
        } else {
            format!("onebit-pins bump {name}, or {otherwise}")
        }
    }
}
