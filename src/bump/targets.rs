//! Decides which commit each pin of a bump should go to.

use super::{Decision, Draft, Planner};
use crate::base::{Error, Result, parallel};
use crate::git::{Id, Url};
use crate::pins::{Pair, Pin, Unit};

/// The pins and pairs that `bump` is asked to move.
#[derive(Clone, Default)]
pub struct Targets {
    /// None stands for all that aren't `manual`.
    pub names: Vec<String>,
    pub to: Vec<To>,
    pub allow_rollback: bool,
}

/// Where a pin or a pair should go.
pub(super) enum Wanted<'p> {
    /// Each pin of the unit, with the commit that it should have.
    Commits(Vec<(&'p Pin, Id)>),
    Nothing(Decision),
}

/// `--to [PIN=]REV`. Without a pin, the revision is the unit's own: a pair's is in its repository.
#[derive(Clone, Debug)]
pub struct To {
    pub pin: Option<String>,
    pub rev: String,
}

impl std::str::FromStr for To {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<To, String> {
        let (pin, rev) =
            text.split_once('=').map_or((None, text), |(pin, rev)| (Some(pin.to_owned()), rev));
        rev.parse::<crate::git::RefName>()?;
        Ok(To { pin, rev: rev.to_owned() })
    }
}

impl<'a> Planner<'a> {
    /// Refuses a `--to` that would be ignored, or that could mean several things.
    pub(super) fn units_for(&self, targets: &Targets) -> Result<Vec<Unit<'a>>> {
        let units = self.pins.units_named(&targets.names)?;
        let mut seen = Vec::new();
        for to in &targets.to {
            let name =
                to.pin.as_deref().map(|name| self.pins.unit(name).map(Unit::name)).transpose()?;
            let covers = |unit: &Unit<'_>| {
                name == Some(unit.name())
                    || self
                        .pins
                        .members(*unit)
                        .is_ok_and(|pins| pins.iter().any(|it| name == Some(&it.name)))
            };
            let named = name.or(targets.names.first().map(String::as_str));
            let is_for_group = named.is_some_and(|it| self.pins.config.groups.contains_key(it))
                || named.is_none() && matches!(units[..], [Unit::Group(..)]);
            match name {
                _ if seen.contains(&name) => {
                    return Err(Error::invalid("--to is given twice for one pin"));
                }
                _ if units.len() > 1 && name.is_none() || is_for_group => {
                    return Err(Error::invalid("--to doesn't say which pin it is for")
                        .hint("write it as --to PIN=REV"));
                }
                Some(name) if !units.iter().any(covers) => {
                    return Err(Error::invalid(format!(
                        "--to names {name}, which this bump doesn't move"
                    )));
                }
                _ => seen.push(name),
            }
        }
        Ok(units)
    }

    /// What `--to` says of `name`, which is `unit` or one of its pins.
    pub(super) fn rev_for<'t>(
        &self,
        targets: &'t Targets,
        unit: Unit<'_>,
        name: &str,
    ) -> Option<&'t str> {
        let means_it = |other: &str| self.pins.unit(other).is_ok_and(|it| it.name() == name);
        let is_for = |to: &&To| match (&to.pin, unit) {
            (Some(pin), _) => means_it(pin),
            (None, Unit::Group(..)) => targets.names.first().is_some_and(|it| means_it(it)),
            (None, _) => unit.name() == name,
        };
        targets.to.iter().find(is_for).map(|to| &*to.rev)
    }

    pub(super) fn destinations<'p>(
        &'p self,
        unit: Unit<'p>,
        targets: &Targets,
        draft: &mut Draft,
    ) -> Result<Wanted<'p>> {
        let members = self.pins.members(unit)?.into_iter();
        let current: Vec<(&Pin, Id)> = members
            .map(|pin| Ok((pin, pin.require_pinned(&self.cache, &self.snapshot)?)))
            .collect::<Result<_>>()?;
        let held =
            current.iter().find_map(|&(pin, commit)| Some((pin, commit, pin.hold.as_ref()?)));
        if let Some((pin, commit, hold)) = held {
            draft.notes.push(format!(
                "{} is held at {}: {}",
                pin.name,
                hold.commit.short(),
                hold.why
            ));
            if hold.commit != commit {
                draft.warnings.push(format!(
                    "the hold is stale: {0} is pinned at {1}; run `onebit-pins unhold {0}`",
                    pin.name,
                    commit.short()
                ));
            }
        }
        let rev_for = |name: &str| self.rev_for(targets, unit, name);
        let wanted = match unit {
            Unit::Pair(pair) if held.is_some() && targets.to.is_empty() => {
                self.of_held_pair(pair, &current, draft)?
            }
            _ if held.is_some() => current.clone(),
            Unit::Pair(pair) => self.of_pair(pair, &current, &rev_for, draft)?,
            Unit::Group(..) => {
                let mut wanted = current.clone();
                for (pin, commit) in &mut wanted {
                    let to = self.of_pin(pin, *commit, rev_for(&pin.name), targets, draft);
                    *commit = to.map_err(|error| error.about(&pin.name))?.unwrap_or(*commit);
                    let tag = draft.tag.take();
                    draft.notes.extend(tag.map(|tag| format!("the tag of {} is {tag}", pin.name)));
                }
                wanted
            }
            Unit::Pin(pin) => {
                match self.of_pin(pin, current[0].1, rev_for(&pin.name), targets, draft)? {
                    Some(commit) => vec![(pin, commit)],
                    None => return Ok(Wanted::Nothing(Decision::Ahead)),
                }
            }
        };
        let stays = wanted.iter().zip(&current).all(|((_, to), (_, from))| to == from);
        if draft.is_mirror_held || held.is_some() && stays {
            (draft.syncs, draft.pair) = (Vec::new(), None);
            return Ok(Wanted::Nothing(Decision::Held));
        }
        Ok(Wanted::Commits(wanted))
    }

    /// `None` for a pin that is past what it follows.
    fn of_pin(
        &self,
        pin: &Pin,
        current: Id,
        rev: Option<&str>,
        targets: &Targets,
        draft: &mut Draft,
    ) -> Result<Option<Id>> {
        if let Some(rev) = rev {
            draft.named.insert(pin.name.clone(), rev.to_owned());
            return self.resolve(pin, rev).map(Some);
        }
        // A member of a pair only catches up: the pair decides what it takes from upstream.
        if pin.rules.fork.is_some() && self.pins.pair_of(pin).is_none() {
            let sync = self.sync(pin, None)?;
            if sync.has_work() || sync.sync.held.is_some() {
                return Ok(Some(draft.adopt(sync)));
            }
        }
        let target = self.complete_release(pin, current)?;
        if let Some(tag) = &target.tag {
            draft.named.insert(pin.name.clone(), tag.reveal().to_owned());
        }
        draft.tag = target.tag;
        draft.notes.extend(pin.source.fetch_unfollowed(&self.cache)?.map(|later| later.describe()));
        draft.skipped.extend(target.skipped);
        if target.commit != current
            && !targets.allow_rollback
            && pin.is_past(&self.cache, current, target.commit)?
        {
            draft.notes.push(format!(
                "{} is ahead of {}, which is at {}",
                current.short(),
                pin.source.followed_at(&self.cache),
                target.commit.short()
            ));
            return Ok(None);
        }
        Ok(Some(target.commit))
    }

    pub(super) fn resolve(&self, pin: &Pin, rev: &str) -> Result<Id> {
        // The followed ref brings most commits, and all that a shortened id is likely to mean.
        match pin.source.fetch_tip(&self.cache) {
            Err(error) if error.kind != crate::base::Kind::Offline => Err(error),
            _ => pin.remote(&self.cache).resolve_revision(rev),
        }
    }

    fn of_pair<'p, 'r>(
        &self,
        pair: &Pair,
        current: &[(&'p Pin, Id)],
        rev_for: &(impl Fn(&str) -> Option<&'r str> + Sync),
        draft: &mut Draft,
    ) -> Result<Vec<(&'p Pin, Id)>> {
        let is_spelled_out = current.iter().all(|(pin, _)| rev_for(&pin.name).is_some());
        let sources: Vec<_> = current
            .iter()
            .map(|(pin, _)| &pin.source)
            .chain((!is_spelled_out).then_some(&pair.source))
            .collect();
        // Fetch in parallel, and ignore errors here: the cache keeps each, and its bump reports it.
        parallel::map(&sources, |source| source.fetch_tip(&self.cache).is_ok());
        draft.pair =
            match rev_for(&pair.name) {
                Some(rev) => Some(pair.tested_at(
                    &self.cache,
                    pair.source.remote(&self.cache).resolve_revision(rev)?,
                )?),
                None if is_spelled_out => None,
                None => {
                    let (tested, skipped) = pair.fetch_target(&self.cache, current)?;
                    draft.skipped = skipped;
                    tested
                }
            };
        let mut wanted = Vec::new();
        for &(pin, commit) in current {
            let to = match (rev_for(&pin.name), draft.pair.clone()) {
                (Some(rev), _) => self.resolve(pin, rev),
                (None, Some(tested)) => self.of_member(pair, &tested, pin, commit, draft),
                (None, None) => Ok(commit),
            };
            wanted.push((pin, to.map_err(|error| error.about(&pin.name))?));
        }
        Ok(wanted)
    }

    /// Only a fork that says which paths depend on the held member can go on without it.
    fn of_held_pair<'p>(
        &self,
        pair: &Pair,
        current: &[(&'p Pin, Id)],
        draft: &mut Draft,
    ) -> Result<Vec<(&'p Pin, Id)>> {
        let goes_on = |pin: &Pin| {
            pin.hold.is_none()
                && pin.rules.fork.as_ref().is_some_and(|it| !it.skip_while_held.is_empty())
        };
        let mut wanted = current.to_vec();
        if current.iter().any(|(pin, _)| goes_on(pin))
            && let Some(tested) = pair.fetch_target(&self.cache, current)?.0
        {
            for (pin, commit) in wanted.iter_mut().filter(|(pin, _)| goes_on(pin)) {
                *commit = self
                    .of_member(pair, &tested, pin, *commit, draft)
                    .map_err(|error| error.about(&pin.name))?;
            }
        }
        Ok(wanted)
    }

    fn of_member(
        &self,
        pair: &Pair,
        tested: &crate::pins::TestedPair,
        pin: &Pin,
        current: Id,
        draft: &mut Draft,
    ) -> Result<Id> {
        let named = tested.pins[&pin.name];
        if pin.is_on(&self.cache, current, named)? {
            return Ok(current);
        }
        if pin.rules.fork.is_some() {
            return Ok(draft.adopt(self.sync_to_pair(pair, tested, pin)?));
        }
        if pin.remote(&self.cache).fetch_commit(named)? {
            return Ok(named);
        }
        let command = self.repoint_command(pair, tested, pin)?;
        let hint = command.map(|it| format!("the pair repository's own source has it: {it}"));
        Err(not_at(named, &pin.source.url, hint))
    }
}

/// The pair names a commit that `url` doesn't have.
pub(super) fn not_at(named: Id, url: &Url, hint: Option<String>) -> Error {
    const LATER: &str = "it may not have been pushed there yet; try again later";
    Error::refused(format!("the pair names {}, which is not at {url}", named.short()))
        .hint(hint.as_deref().unwrap_or(LATER))
}
