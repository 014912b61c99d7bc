//! All the pins and pairs of one snapshot, found by name.

use std::sync::Arc;

use serde::Serialize;

use super::advisories::Database;
use super::{Pair, Pin};
use crate::base::{Error, Exit, Result, Visibility};
use crate::config::{Config, Group};
use crate::git::{Cache, Conflicted, Id, Snapshot, Url};

/// The pins and pairs of one snapshot.
#[derive(Clone)]
pub struct Pins {
    pub config: Arc<Config>,
    pub pins: Vec<Pin>,
    pub pairs: Vec<Pair>,
    /// What should have been a pin and isn't. The others work all the same.
    pub problems: Vec<Problem>,
    /// Set when the policy has `[advisories]`.
    pub advisories: Option<Arc<Database>>,
    /// For a private tree: the remotes of the public repository beside it.
    pub public_elsewhere: Vec<Url>,
}

/// A submodule or a table of pins.toml that can't be used as a pin.
#[derive(Clone, Debug, Serialize)]
pub struct Problem {
    pub name: String,
    /// The table with `each` that it is, or is an entry of.
    #[serde(skip)]
    pub table: Option<String>,
    pub path: String,
    pub error: Error,
    /// Both sides, when the fault is a merge conflict.
    pub conflict: Option<Conflicted>,
    /// A gitlink with no section, or the reverse, that `pins.toml` doesn't ask for: a warning, and no failure.
    #[serde(skip)]
    pub is_leftover: bool,
}

impl Problem {
    pub fn exit(&self) -> Exit {
        if self.is_leftover { Exit::Fine } else { self.error.exit() }
    }
}

/// What one bump moves.
#[derive(Clone, Copy)]
pub enum Unit<'a> {
    Pin(&'a Pin),
    Pair(&'a Pair),
    Group(&'a str, &'a Group),
}

impl<'a> Unit<'a> {
    pub fn name(self) -> &'a str {
        match self {
            Unit::Pin(pin) => &pin.name,
            Unit::Pair(pair) => &pair.name,
            Unit::Group(name, _) => name,
        }
    }
}

impl Pins {
    /// For the pins of a private tree, whatever that tree's own policy says of them.
    pub fn made_private(mut self) -> Pins {
        for pin in &mut self.pins {
            pin.source.visibility = Visibility::Private;
        }
        self
    }

    /// By name, or by path.
    pub fn pin(&self, name: &str) -> Result<&Pin> {
        self.find(name).unwrap_or_else(|| Err(Error::unknown_name("pin", name, self.names())))
    }

    /// The pin, or what is wrong with it. `None` for a name that means nothing here.
    fn find(&self, name: &str) -> Option<Result<&Pin>> {
        if self.is_table(name) {
            let fault =
                format!("`{name}` stands for all the entries of a list, and this takes one pin");
            return Some(Err(Error::invalid(fault).hint("name an entry by its key")));
        }
        let path = name.trim_end_matches('/');
        let pin = self.pins.iter().find(|pin| pin.name == name).or_else(|| self.at_path(path));
        let problem = || self.problems.iter().find(|it| it.name == name || it.path == path);
        let found = pin.map(Ok).or_else(|| Some(Err(problem()?.error.clone())));
        found.or_else(|| self.entry_ending_in(name).map(Ok))
    }

    /// `model` stands for the entry `owner/model`, if there is only one such.
    fn entry_ending_in(&self, name: &str) -> Option<&Pin> {
        let end = format!("/{name}");
        let mut entries =
            self.pins.iter().filter(|it| it.table.is_some() && it.name.ends_with(&end));
        entries.next().filter(|_| entries.next().is_none())
    }

    /// A table stands for its entries, which may be hundreds.
    fn names(&self) -> impl Iterator<Item = &str> {
        let single = self.pins.iter().filter(|pin| pin.table.is_none()).map(|pin| &*pin.name);
        single.chain(self.config.pins.keys().map(String::as_str).filter(|it| self.is_table(it)))
    }

    /// The pins that a name stands for: one, the members of a pair or a group, or a table's entries.
    pub fn all_called(&self, name: &str) -> Result<Vec<&Pin>> {
        if self.is_table(name) {
            return Ok(self.pins.iter().filter(|pin| pin.is_called(name)).collect());
        }
        self.members(self.unit(name)?)
    }

    /// `None` for a file that has several.
    pub fn at_path(&self, path: &str) -> Option<&Pin> {
        let mut there = self.pins.iter().filter(|pin| &**pin.location.path() == path);
        there.next().filter(|_| there.next().is_none())
    }

    /// Whether only a person who names it moves it.
    pub fn is_manual(&self, unit: Unit<'_>) -> bool {
        self.config.pairs.get(unit.name()).is_some_and(|pair| pair.manual)
            || matches!(unit, Unit::Group(_, group) if group.manual)
            || self.members(unit).is_ok_and(|pins| pins.iter().any(|pin| pin.rules.is_manual()))
    }

    pub fn is_automerged(&self, unit: Unit<'_>) -> bool {
        match unit {
            Unit::Pin(pin) => pin.rules.automerge,
            Unit::Pair(pair) => self.config.pairs.get(&pair.name).is_some_and(|it| it.automerge),
            Unit::Group(_, group) => group.automerge,
        }
    }

    pub fn unit(&self, name: &str) -> Result<Unit<'_>> {
        if let Some(pair) = self.pairs.iter().find(|pair| pair.name == name) {
            return Ok(Unit::Pair(pair));
        }
        if let Some(group) = self.groups().find(|group| group.name() == name) {
            return Ok(group);
        }
        self.find(name).map(|found| found.map(Unit::Pin)).unwrap_or_else(|| {
            let sets =
                self.pairs.iter().map(|pair| &*pair.name).chain(self.groups().map(Unit::name));
            let what =
                if self.config.groups.is_empty() { "pin or pair" } else { "pin, pair or group" };
            Err(Error::unknown_name(what, name, sets.chain(self.names())))
        })
    }

    fn groups(&self) -> impl Iterator<Item = Unit<'_>> {
        self.config.groups.iter().map(|(name, group)| Unit::Group(name, group))
    }

    pub fn group_of(&self, pin: &Pin) -> Option<Unit<'_>> {
        self.groups()
            .find(|it| matches!(it, Unit::Group(_, group) if group.pins.iter().any(|name| pin.is_called(name))))
    }

    /// Every pair and group, and every pin that is in none.
    pub fn units(&self) -> Vec<Unit<'_>> {
        let is_single = |pin: &&Pin| self.pair_of(pin).is_none() && self.group_of(pin).is_none();
        let single = self.pins.iter().filter(is_single).map(Unit::Pin);
        self.pairs.iter().map(Unit::Pair).chain(self.groups()).chain(single).collect()
    }

    /// The remotes that the policy calls private.
    pub fn private_urls(&self) -> Vec<Url> {
        self.pins.iter().filter(|pin| pin.is_private()).map(|pin| pin.source.url.clone()).collect()
    }

    /// Every remote that is known to be public.
    pub fn public_urls(&self) -> impl Iterator<Item = &Url> {
        let own = self.pins.iter().filter(|pin| !pin.is_private()).map(|pin| &pin.source.url);
        let upstreams = self.pins.iter().filter_map(|pin| Some(&pin.rules.fork.as_ref()?.upstream));
        own.chain(upstreams)
            .chain(self.pairs.iter().map(|pair| &pair.source.url))
            .chain(&self.public_elsewhere)
    }

    pub fn require_commits_of<'a>(
        &'a self,
        cache: &Cache,
        pair: &'a Pair,
        snapshot: &Snapshot,
    ) -> Result<Vec<(&'a Pin, Id)>> {
        self.members(Unit::Pair(pair))?
            .into_iter()
            .map(|pin| Ok((pin, pin.require_pinned(cache, snapshot)?)))
            .collect()
    }

    /// No names stands for every unit that isn't `manual`, a member of a group for the group, and
    /// a table for its entries.
    pub fn units_named(&self, names: &[String]) -> Result<Vec<Unit<'_>>> {
        if names.is_empty() {
            return Ok(self.units().into_iter().filter(|&unit| !self.is_manual(unit)).collect());
        }
        let mut units: Vec<Unit<'_>> = Vec::new();
        let mut named = Vec::new();
        for name in names {
            match self.is_table(name) {
                true => named.extend(self.all_called(name)?.into_iter().map(Unit::Pin)),
                false => named.push(self.unit(name)?),
            }
        }
        for unit in named {
            let unit = match unit {
                Unit::Pin(pin) => self.group_of(pin).unwrap_or(Unit::Pin(pin)),
                unit => unit,
            };
            let may_repeat =
                matches!(unit, Unit::Group(..) | Unit::Pin(Pin { table: Some(_), .. }));
            if !(may_repeat && units.iter().any(|it| it.name() == unit.name())) {
                units.push(unit);
            }
        }
        Ok(units)
    }

    /// The units that `bump --all` leaves out.
    pub fn manual_names(&self) -> Vec<String> {
        let manual = self.units().into_iter().filter(|&unit| self.is_manual(unit));
        let mut names: Vec<String> = manual.map(|unit| self.short_name(unit).to_owned()).collect();
        names.dedup();
        names
    }

    /// For a list of units: an entry goes by its table, unless the entries differ in `manual`.
    pub fn short_name<'a>(&self, unit: Unit<'a>) -> &'a str {
        let Unit::Pin(Pin { table: Some(table), .. }) = unit else { return unit.name() };
        let mut entries =
            self.config.pins.get(table).into_iter().flat_map(|it| it.entries.values());
        if entries.any(|entry| entry.manual.is_some()) { unit.name() } else { table }
    }

    pub fn members<'a>(&'a self, unit: Unit<'a>) -> Result<Vec<&'a Pin>> {
        match unit {
            Unit::Pin(pin) => Ok(vec![pin]),
            Unit::Pair(pair) => pair.paths.keys().map(|name| self.pin(name)).collect(),
            Unit::Group(_, group) => {
                let mut members = Vec::new();
                for name in &group.pins {
                    match self.is_table(name) {
                        true => members.extend(self.all_called(name)?),
                        false => members.push(self.pin(name)?),
                    }
                }
                Ok(members)
            }
        }
    }

    /// Another member of its pair that is held.
    pub fn held_partner(&self, pin: &Pin) -> Option<&Pin> {
        let members = self.pair_of(pin).into_iter().flat_map(|pair| pair.paths.keys());
        members
            .filter_map(|name| self.pin(name).ok())
            .find(|it| it.name != pin.name && it.hold.is_some())
    }

    pub fn pair_of(&self, pin: &Pin) -> Option<&Pair> {
        self.pairs.iter().find(|pair| pair.paths.contains_key(&pin.name))
    }
}
