//! Which upstream commit a fork should take.

use super::fork::{PreparedSync, Sync, SyncOutcome};
use super::targets::not_at;
use super::{Draft, Planner};
use crate::base::{Error, Result};
use crate::git::Id;
use crate::pins::nested::unfetchable;
use crate::pins::{Pair, Pin, Project, TestedPair};

impl Planner<'_> {
    /// For `fork sync`: to `rev` of upstream, or else to what the fork follows.
    pub(super) fn sync(&self, pin: &Pin, rev: Option<&str>) -> Result<PreparedSync> {
        let (fork, upstream) = pin.upstream(self.snapshot.repo())?;
        let target = match (rev, self.pins.pair_of(pin).filter(|_| fork.follow.is_none())) {
            (Some(rev), _) => self.resolve(&Pin { source: upstream, ..pin.clone() }, rev)?,
            (None, None) => {
                pin.fetch_upstream_target(
                    &self.cache,
                    self.snapshot.repo(),
                    pin.source.require_tip(&self.cache)?,
                )?
                .commit
            }
            (None, Some(pair)) => {
                match pair
                    .fetch_target(
                        &self.cache,
                        &self.pins.require_commits_of(&self.cache, pair, &self.snapshot)?,
                    )?
                    .0
                {
                    Some(tested) => return self.sync_to_pair(pair, &tested, pin),
                    None => pin.source.require_tip(&self.cache)?,
                }
            }
        };
        PreparedSync::prepare(&self.cache, self.snapshot.repo(), self.pins, pin, target, &[])
    }

    pub(super) fn sync_to_pair(
        &self,
        pair: &Pair,
        tested: &TestedPair,
        pin: &Pin,
    ) -> Result<PreparedSync> {
        let repo = self.snapshot.repo();
        let named = tested.pins[&pin.name];
        let upstream = pin.upstream(repo)?.1;
        if !upstream.remote(&self.cache).fetch_commit(named)?
            && !pin.contains(&self.cache, pin.source.require_tip(&self.cache)?, named)?
        {
            let theirs = pair
                .own_source(&self.cache, repo, tested.commit, &pin.name)?
                .filter(|(url, _)| *url != upstream.url);
            let hint = theirs.map(|(url, _)| {
                format!(
                    "the pair repository takes it from {url}; \
                     make that the fork's `upstream` in pins.toml"
                )
            });
            return Err(not_at(named, &upstream.url, hint));
        }
        let earlier = self.pins.fetch_named_for(&self.cache, pin)?;
        PreparedSync::prepare(&self.cache, repo, self.pins, pin, named, &earlier)
    }
}

impl Draft {
    /// Takes a sync into the plan, and returns the commit that the pin should then have.
    pub(super) fn adopt(&mut self, prepared: PreparedSync) -> Id {
        let tip = prepared.sync.to;
        self.is_mirror_held |= prepared.sync.held.is_some();
        self.notes.extend(prepared.sync.held.clone());
        if prepared.has_work() {
            self.syncs.push(prepared);
        }
        tip
    }
}

/// `fork sync`: brings `rev` of upstream, or else what the fork follows, into the fork. No pin moves.
pub fn sync_fork(
    project: &Project,
    pin: &str,
    rev: Option<&str>,
    dry_run: bool,
) -> Result<SyncOutcome> {
    let cache = project.cache()?;
    let snapshot = project.repo.index()?;
    let pins = project.pins(&snapshot)?;
    let pin = pins.pin(pin)?;
    let planner = Planner::new(cache, &pins, snapshot);
    // Only a fork that says which paths depend on a held partner can go on without it.
    let waits = pin.rules.fork.as_ref().is_some_and(|fork| fork.skip_while_held.is_empty());
    let partner = pins.held_partner(pin).filter(|_| waits);
    let held =
        [Some(pin), partner].into_iter().flatten().find_map(|it| Some((it, it.hold.as_ref()?)));
    if let Some((held, hold)) = held {
        let fork = pin.upstream(&project.repo)?.0;
        let commit = pin.require_pinned(cache, &planner.snapshot)?;
        let held = Some(format!("{} is held: {}", held.name, hold.why));
        let sync = Sync { held, ..Sync::new(&pin.name, fork.strategy, commit, commit) };
        return Ok(SyncOutcome { sync, pushed: false, has_work: false });
    }
    let prepared = cache.retry_if_damaged(|| {
        let prepared = planner.sync(pin, rev)?;
        if prepared.has_work() {
            let synced = cache.clone().with_unpushed(prepared.fork());
            super::required::ensure_present(&synced, &planner.snapshot, pin, prepared.sync.to)?;
            let nested = unfetchable(&synced, &project.repo, prepared.fork(), prepared.sync.to)?;
            if let Some(error) = nested.into_iter().max_by_key(Error::exit) {
                return Err(error.about(&pin.name));
            }
        }
        Ok(prepared)
    })?;
    let mut outcome = prepared.not_pushed();
    if !dry_run {
        prepared.push(&mut outcome)?;
    }
    Ok(outcome)
}
