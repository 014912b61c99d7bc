//! Decides which commit each pin of a bump should go to.

use super::{Outcome, Plan, Planner};
use crate::base::{Error, Result, parallel};
use crate::git::{Id, Url};
use crate::pins::{Pair, Pin, Unit};

#[derive(Clone, Default)]
pub struct Request {
    pub to: Vec<To>,
    pub allow_rollback: bool,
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

impl Planner<'_> {
    /// Refuses a `--to` that would be ignored, or that could mean several things.
    pub fn check_request(&self, units: &[Unit<'_>], request: &Request) -> Result<()> {
        let mut seen = Vec::new();
        for to in &request.to {
            let name =
                to.pin.as_deref().map(|name| self.pins.unit(name).map(Unit::name)).transpose()?;
            let covers = |unit: &Unit<'_>| {
                name == Some(unit.name())
                    || matches!(unit, Unit::Pair(pair) if name.is_some_and(|it| pair.paths.contains_key(it)))
            };
            match name {
                _ if seen.contains(&name) => {
                    return Err(Error::invalid("--to is given twice for one pin"));
                }
                None if units.len() > 1 => {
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
        Ok(())
    }

    /// Each pin of `unit` with where it should go. An empty list has its reason in `plan`.
    pub(super) fn destinations<'p>(
        &'p self,
        unit: Unit<'p>,
        request: &Request,
        plan: &mut Plan,
    ) -> Result<Vec<(&'p Pin, Id)>> {
        let members = self.pins.members(unit)?.into_iter();
        let current: Vec<(&Pin, Id)> =
            members.map(|pin| Ok((pin, pin.commit(&self.snapshot)?))).collect::<Result<_>>()?;
        if let Some((pin, commit, hold)) =
            current.iter().find_map(|&(pin, commit)| Some((pin, commit, pin.hold.as_ref()?)))
        {
            plan.outcome = Outcome::Held;
            plan.notes.push(format!(
                "{} is held at {}: {}",
                pin.name,
                hold.commit.short(),
                hold.why
            ));
            if hold.commit != commit {
                plan.warnings.push(format!(
                    "the hold is stale: {0} is pinned at {1}; run `onebit-pins unhold {0}`",
                    pin.name,
                    commit.short()
                ));
            }
            return Ok(Vec::new());
        }
        let rev_for = |name: &str| {
            let is_for = |to: &&To| {
                to.pin.as_deref().map_or(unit.name() == name, |it| {
                    self.pins.unit(it).is_ok_and(|it| it.name() == name)
                })
            };
            request.to.iter().find(is_for).map(|to| &*to.rev)
        };
        let wanted = match unit {
            Unit::Pair(pair) => self.of_pair(pair, &current, &rev_for, plan)?,
            Unit::Pin(pin) => {
                vec![(pin, self.of_pin(pin, current[0].1, rev_for(&pin.name), request, plan)?)]
            }
        };
        for (&(pin, to), &(_, from)) in wanted.iter().zip(&current) {
            if let Some(bad) = pin.known_bad_in(self.cache, from, to)? {
                return Err(Error::refused(format!(
                    "{} {} {}",
                    pin.name,
                    to.short(),
                    bad.describe()
                ))
                .hint(
                    "name the commit that mends it as `fixed_by` in pins.toml, or remove the entry",
                ));
            }
        }
        Ok(wanted)
    }

    fn of_pin(
        &self,
        pin: &Pin,
        current: Id,
        rev: Option<&str>,
        request: &Request,
        plan: &mut Plan,
    ) -> Result<Id> {
        if let Some(rev) = rev {
            return self.resolve(pin, rev);
        }
        // A half of a pair only catches up: its upstream is the pair's business.
        if pin.rules.fork.is_some() && self.pins.pair_of(pin).is_none() {
            let sync = self.sync(pin, None)?;
            if sync.has_work() {
                return Ok(plan.adopt(sync));
            }
        }
        let target = pin.target(self.cache, current)?;
        (plan.tag, plan.skipped) = (target.tag, target.skipped);
        if target.commit != current
            && !request.allow_rollback
            && (pin.holds(self.cache, current, target.commit)?
                || pin
                    .source
                    .compare_versions(self.cache, current, target.commit)?
                    .is_some_and(|it| it.is_gt())
                    && !pin.holds(self.cache, target.commit, current)?)
        {
            plan.outcome = Outcome::Ahead;
            plan.notes.push(format!(
                "{} is ahead of {}, which is at {}",
                current.short(),
                pin.source.followed_at(self.cache),
                target.commit.short()
            ));
            return Ok(current);
        }
        Ok(target.commit)
    }

    pub(super) fn resolve(&self, pin: &Pin, rev: &str) -> Result<Id> {
        // The followed ref brings most commits, and all that a shortened id is likely to mean.
        match pin.source.newest(self.cache) {
            Err(error) if error.kind != crate::base::Kind::Offline => Err(error),
            _ => pin.remote(self.cache).resolve(rev),
        }
    }

    fn of_pair<'p, 'r>(
        &self,
        pair: &Pair,
        current: &[(&'p Pin, Id)],
        rev_for: &(impl Fn(&str) -> Option<&'r str> + Sync),
        plan: &mut Plan,
    ) -> Result<Vec<(&'p Pin, Id)>> {
        let is_spelled_out = current.iter().all(|(pin, _)| rev_for(&pin.name).is_some());
        let sources: Vec<_> = current
            .iter()
            .map(|(pin, _)| &pin.source)
            .chain((!is_spelled_out).then_some(&pair.source))
            .collect();
        // Only warms the caches side by side: each failure is remembered, and met again below.
        parallel::map(&sources, |source| source.newest(self.cache).is_ok());
        plan.pair = match rev_for(&pair.name) {
            Some(rev) => Some(pair.at(self.cache, pair.source.remote(self.cache).resolve(rev)?)?),
            None if is_spelled_out => None,
            None => {
                let (tested, skipped) = pair.target(self.cache, current)?;
                plan.skipped = skipped;
                tested
            }
        };
        let mut wanted = Vec::new();
        for &(pin, commit) in current {
            let to = match (rev_for(&pin.name), plan.pair.clone()) {
                (Some(rev), _) => self.resolve(pin, rev),
                (None, Some(tested)) => self.half(pair, &tested, pin, commit, plan),
                (None, None) => Ok(commit),
            };
            wanted.push((pin, to.map_err(|error| error.about(&pin.name))?));
        }
        Ok(wanted)
    }

    fn half(
        &self,
        pair: &Pair,
        tested: &crate::pins::TestedPair,
        pin: &Pin,
        current: Id,
        plan: &mut Plan,
    ) -> Result<Id> {
        let named = tested.pins[&pin.name];
        if pin.is_on(self.cache, current, named)? {
            return Ok(current);
        }
        if pin.rules.fork.is_some() {
            return Ok(plan.adopt(self.sync_to_pair(pair, tested, pin)?));
        }
        if pin.remote(self.cache).has_commit(named)? {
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
