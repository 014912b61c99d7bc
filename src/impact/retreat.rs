//! The command that takes as much of a move as comes before its first break.

use std::collections::HashSet;

use super::{Impact, Impacts};
use crate::base::text::shell_word;
use crate::base::{Result, Visibility};
use crate::config::Follow;
use crate::git::{Cache, Id, Snapshot};
use crate::pins::{Pair, Pin, Pins, Unit};

/// Where the pins are when the command is run.
#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    BeforeBump,
    /// They must go back, and a fork's branch has taken upstream for good.
    AfterBump,
}

/// Offers only what `bump` takes and `check` passes, or else nothing.
pub struct Retreat<'a> {
    pub cache: &'a Cache,
    pub pins: &'a Pins,
    /// The content before the moves.
    pub before: &'a Snapshot,
    pub stage: Stage,
}

impl Retreat<'_> {
    pub fn add_commands(&self, impacts: &mut Impacts) {
        let command = |impact: &Impact| {
            // The findings stand without it.
            (impact.breaks > 0).then(|| self.command(impact, &impacts.0).ok()?)?
        };
        let commands = Vec::from_iter(impacts.0.iter().map(command));
        for (impact, command) in impacts.0.iter_mut().zip(commands) {
            impact.command = command;
        }
    }

    fn command(&self, impact: &Impact, all: &[Impact]) -> Result<Option<String>> {
        let pin = self.pins.pin(&impact.pin)?;
        let pair = self.pins.pair_of(pin).map(Unit::Pair);
        let unit = pair.or(self.pins.group_of(pin)).unwrap_or(Unit::Pin(pin));
        let members = self.pins.members(unit)?;
        if members.iter().any(|it| it.hold.is_some()) {
            return Ok(None);
        }
        let revisions = match unit {
            Unit::Pin(_) => self.stop_of(pin, impact)?.map(|stop| vec![stop]),
            Unit::Pair(pair) => {
                self.tested_stop(pair, &members, all)?.map(|it| vec![it.to_string()])
            }
            Unit::Group(..) => self.group_stops(&members, all)?,
        };
        let Some(revisions) = revisions else {
            return if members.len() == 1 && pair.is_none() {
                self.sync(pin, impact)
            } else {
                Ok(None)
            };
        };
        let mut command = format!("onebit-pins bump {}", shell_word(unit.name()));
        for revision in revisions {
            command += &format!(" --to {}", shell_word(&revision));
        }
        if self.stage == Stage::AfterBump {
            command += " --allow-rollback";
        }
        Ok(Some(command))
    }

    /// The highest safe tag of those that it follows, or a commit if its file can say one.
    fn stop_of(&self, pin: &Pin, impact: &Impact) -> Result<Option<String>> {
        let tags = pin.source.tags(self.cache)?;
        let tag = tags.iter().flatten().find(|tag| impact.safe.ahead.contains(&tag.id));
        let written = pin.location.written_in(self.before)?;
        let is_commit = written.is_none_or(|it| it.commit().is_some());
        let takes_any = tags.is_none() || is_commit && pin.rules.downloads.is_empty();
        let last = if impact.breaks == 0 { Some(impact.to) } else { impact.last_safe };
        let Some(commit) = tag.map(|tag| tag.id).or(last.filter(|_| takes_any)) else {
            return Ok(None);
        };
        if pin.fetch_known_bad_in(self.cache, impact.from, commit)?.is_some() {
            return Ok(None);
        }
        let shown = tag.filter(|_| pin.visibility(self.cache) == Visibility::Public);
        Ok(Some(shown.map_or_else(|| commit.to_string(), |tag| tag.name.clone())))
    }

    /// Each as `PIN=REV`. No member may be left behind.
    fn group_stops(&self, members: &[&Pin], all: &[Impact]) -> Result<Option<Vec<String>>> {
        let mut stops = Vec::new();
        let mut distinct = HashSet::new();
        for pin in members {
            let Some(impact) = all.iter().find(|it| it.pin == pin.name) else { continue };
            let Some(stop) = self.stop_of(pin, impact)? else { return Ok(None) };
            stops.push(format!("{}={stop}", pin.name));
            distinct.insert(stop);
        }
        // Members that share a variable, or one another's names, can't stop where each likes.
        let files: HashSet<&str> = members.iter().map(|it| &**it.location.path()).collect();
        let is_member = |name: &str| members.iter().any(|it| it.name == name);
        let mut rules = self.pins.config.symbols.values();
        let is_tied = files.len() < members.len()
            || rules.any(|rule| is_member(&rule.used.pin) && is_member(&rule.declared.pin));
        Ok((!is_tied || distinct.len() == 1).then_some(stops))
    }

    /// The newest commit of the pair's repository that moves some member, and breaks none.
    fn tested_stop(&self, pair: &Pair, members: &[&Pin], all: &[Impact]) -> Result<Option<Id>> {
        let impact_of = |pin: &Pin| all.iter().find(|it| it.pin == pin.name);
        let mut current = Vec::new();
        for &pin in members {
            let from = pin.require_pinned(self.cache, self.before)?;
            if pin.rules.fork.is_some() && !self.may_sync(pin, from)? {
                return Ok(None);
            }
            current.push((pin, from));
        }
        'pairs: for tested in pair.fetch_history(self.cache)? {
            let gains = |pin: &Pin| {
                let safe = impact_of(pin).map(|it| &it.safe);
                let stops =
                    safe.map(|it| if pin.rules.fork.is_some() { &it.all } else { &it.ahead });
                stops.is_some_and(|stops| stops.contains(&tested.pins[&pin.name]))
            };
            if !members.iter().any(|pin| gains(pin)) {
                continue;
            }
            for &(pin, from) in &current {
                let named = tested.pins[&pin.name];
                let is_sound = gains(pin) || pin.is_on(self.cache, from, named)?;
                if !is_sound || pin.fetch_known_bad_in(self.cache, from, named)?.is_some() {
                    continue 'pairs;
                }
            }
            return Ok(Some(tested.commit));
        }
        Ok(None)
    }

    /// A fork takes less of its upstream, and the pin then takes the fork's branch as it is.
    fn sync(&self, pin: &Pin, impact: &Impact) -> Result<Option<String>> {
        let Some(commit) = impact.safe.last_merged else { return Ok(None) };
        if pin.rules.fork.is_none() || !self.may_sync(pin, impact.from)? {
            return Ok(None);
        }
        let branch = match &pin.source.follow {
            Some(Follow::Branch(branch)) => shell_word(branch),
            _ => "HEAD".to_owned(),
        };
        let name = shell_word(&pin.name);
        let sync = format!("onebit-pins fork sync {name} --to {commit}");
        Ok(Some(format!("{sync} && onebit-pins bump {name} --to {branch}")))
    }

    /// Whether the fork's branch is still at the pin, and so has none of the breaks.
    fn may_sync(&self, pin: &Pin, pinned: Id) -> Result<bool> {
        Ok(self.stage == Stage::BeforeBump && pin.source.require_tip(self.cache)? == pinned)
    }
}
