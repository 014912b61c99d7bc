//! The command that a person runs to move a pin.

use super::{Pin, Pins, Unit};
use crate::base::text::shell_word;

impl Pins {
    /// It lifts the holds that would stop the bump.
    pub fn bump_command(&self, pin: &Pin) -> String {
        self.command(pin, &["bump"])
    }

    /// The same, with a fork's upstream brought in first. A pair's bump does that by itself.
    pub fn sync_and_bump_command(&self, pin: &Pin) -> String {
        let is_lone_fork = pin.rules.fork.is_some() && self.pair_of(pin).is_none();
        self.command(pin, if is_lone_fork { &["fork sync", "bump"] } else { &["bump"] })
    }

    fn command(&self, pin: &Pin, verbs: &[&str]) -> String {
        let unit = self.pair_of(pin).map_or(Unit::Pin(pin), Unit::Pair);
        let members = self.members(unit).unwrap_or_default();
        let held = members.iter().filter(|member| member.hold.is_some());
        let mut lines: Vec<String> = held.map(|member| line("unhold", &member.name)).collect();
        lines.extend(verbs.iter().map(|verb| line(verb, unit.name())));
        lines.join(" && ")
    }
}

fn line(verb: &str, name: &str) -> String {
    let end_of_options = if name.starts_with('-') { "-- " } else { "" };
    format!("onebit-pins {verb} {end_of_options}{}", shell_word(name))
}
