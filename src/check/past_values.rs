//! Follows the pins that are kept in files through a history, also where a file was renamed.

use std::collections::HashSet;
use std::sync::Arc;

use crate::base::{Error, Kind, Result};
use crate::config::{Config, FILE_NAME, Place};
use crate::files::{Format, Written};
use crate::git::{Cache, Id, LoggedCommit, Repo, Snapshot, Url};
use crate::pins::{Location, Pin, Pins, Source, ValueKind, url_in};

/// The file pins of today, as of one commit of the history.
pub(super) struct PastValues<'a, 'r> {
    cache: &'r Cache,
    repo: &'r Repo,
    followed: Vec<Followed<'a>>,
}

struct Followed<'a> {
    pin: &'a Pin,
    /// Where the policy of the time kept it.
    location: Location,
    /// Its repository in that policy.
    url: Url,
    /// A pin that is unreadable for a while comes back as a move from this.
    last: Option<Written>,
}

/// A pin whose value one commit changes.
pub(super) struct ValueChange<'a> {
    pub pin: &'a Pin,
    pub old: Result<(Source, Id)>,
    pub new: Result<(Source, Id)>,
}

impl<'a, 'r> PastValues<'a, 'r> {
    /// `start` is the commit before the first step, if there is one.
    pub fn new(
        cache: &'r Cache,
        repo: &'r Repo,
        pins: &'a Pins,
        start: Option<Id>,
    ) -> Result<Self> {
        let in_files = pins.pins.iter().filter(|pin| !pin.location.is_gitlink());
        let followed = in_files.map(|pin| Followed {
            pin,
            location: pin.location.clone(),
            url: pin.source.url.clone(),
            last: None,
        });
        let mut values = PastValues { cache, repo, followed: followed.collect() };
        if let Some(start) = start.filter(|_| !values.followed.is_empty()) {
            values.read(&repo.at(start)?, true, |_| true);
        }
        Ok(values)
    }

    pub fn step(&mut self, step: &LoggedCommit) -> Result<Vec<ValueChange<'a>>> {
        let paths = || step.changes.iter().map(|change| &*change.path);
        let edits_policy = paths().any(|path| path == FILE_NAME);
        let is_touched =
            |it: &Followed<'_>| edits_policy || paths().any(|path| it.depends_on(path));
        if !self.followed.iter().any(is_touched) {
            return Ok(Vec::new());
        }
        Ok(self.read(&self.repo.at(step.commit)?, edits_policy, is_touched))
    }

    fn read(
        &mut self,
        snapshot: &Snapshot,
        reads_policy: bool,
        is_touched: impl Fn(&Followed<'_>) -> bool,
    ) -> Vec<ValueChange<'a>> {
        let text = reads_policy.then(|| snapshot.read(FILE_NAME).ok().flatten()).flatten();
        let config = text.and_then(|text| Config::parse(FILE_NAME, &text).ok());
        let PastValues { cache, repo, .. } = *self;
        let mut changes = Vec::new();
        for followed in self.followed.iter_mut().filter(|it| is_touched(it)) {
            let pin = followed.pin;
            if let Some(config) = &config {
                followed.location = location_in(config, pin);
                let url = config.pins.get(&pin.name).and_then(|it| it.url.as_ref());
                followed.url = url.unwrap_or(&pin.source.url).clone();
            }
            let Some(now) = followed.written_in(cache, snapshot) else { continue };
            if let Some(was) =
                followed.last.replace(now.clone()).filter(|was| was.value != now.value)
            {
                let old = as_written(cache, repo, pin, &was);
                changes.push(ValueChange { pin, old, new: as_written(cache, repo, pin, &now) });
            }
        }
        changes
    }
}

impl Followed<'_> {
    fn depends_on(&self, path: &str) -> bool {
        // Any file of a CMake project may set a variable, or declare the name first.
        let is_declared = matches!(self.location.place(), Some(Place::Cmake(_)));
        let spots = self.last.iter().flat_map(|it| &it.values).flat_map(|it| it.spots());
        **self.location.path() == *path
            || is_declared && Format::of(path) == Some(Format::Cmake)
            || spots.into_iter().any(|spot| spot.path() == path)
    }

    fn written_in(&self, cache: &Cache, snapshot: &Snapshot) -> Option<Written> {
        self.location.ensure_is_about(&self.url, snapshot).ok()?;
        let written = self.location.written_in(snapshot).ok()??;
        // A word with no digit is more likely a slip than a tag that is gone.
        let is_slip = |error: Error| {
            error.kind == Kind::Refused
                || error.kind == Kind::Gone && !written.value.contains(char::is_numeric)
        };
        (!self.pin.require_resolved(cache, &written).is_err_and(is_slip)).then_some(written)
    }
}

/// Adds the entries that the lists of `each` tables had during `steps`, and no longer have.
pub(super) fn add_removed_entries(
    repo: &Repo,
    pins: &mut Pins,
    steps: &[LoggedCommit],
) -> Result<()> {
    let config = Arc::clone(&pins.config);
    let lists =
        Vec::from_iter(config.pins.values().filter_map(|it| Some(&*it.each.as_ref()?.path)));
    let mut known: HashSet<Location> = pins.pins.iter().map(|pin| pin.location.clone()).collect();
    for step in steps.iter().filter(|step| step.changes.iter().any(|it| lists.contains(&&*it.path)))
    {
        let then = Pins::declared_by(&[], Arc::clone(&config), &repo.at(step.commit)?)?;
        let entries = then.pins.into_iter().filter(|pin| pin.table.is_some());
        pins.pins.extend(entries.filter(|pin| known.insert(pin.location.clone())));
    }
    Ok(())
}

/// By its name, or else by its repository. A pin may be older than the policy that names it.
fn location_in(config: &Config, pin: &Pin) -> Location {
    let locations = || {
        config.pins.iter().filter_map(|(name, it)| Some((name, it, Location::of(name, it).ok()?)))
    };
    let has_table = pin.table.as_ref().is_some_and(|table| config.pins.contains_key(table));
    if has_table || locations().any(|(_, _, location)| location == pin.location) {
        return pin.location.clone();
    }
    let in_files = || locations().filter(|(_, _, location)| !location.is_gitlink());
    let mut same_repository =
        in_files().filter(|(_, it, _)| it.url.iter().any(|url| pin.is_from(url)));
    let only = same_repository.next().filter(|_| same_repository.next().is_none());
    let found = in_files().find(|(name, _, _)| **name == pin.name).or(only);
    found.map_or(pin.location.clone(), |(_, _, location)| location)
}

/// A file pin's source and commit, as one old version of its file gave them.
fn as_written(cache: &Cache, repo: &Repo, pin: &Pin, written: &Written) -> Result<(Source, Id)> {
    let mut then = pin.clone();
    if pin.rules.url.is_none() && written.is_exact {
        then.source.url = url_in(written, repo)?;
    }
    let comment = written.comments.first().filter(|_| written.commit().is_some());
    then.source.pinned.name = comment.map_or(&*written.value, |it| it.version()).parse().ok();
    let resolved = then.require_resolved(cache, written)?;
    if resolved.kind == ValueKind::Branch {
        let branch = &written.value;
        let fault = format!("it named the branch {branch}, whose commit of that time is unknown");
        return Err(Error::invalid(fault));
    }
    Ok((then.source, resolved.commit))
}
