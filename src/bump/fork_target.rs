//! Which upstream commit a fork should take.

use super::destination::not_at;
use super::fork::Sync;
use super::{Plan, Planner};
use crate::base::Result;
use crate::git::Id;
use crate::pins::{Pair, Pin, TestedPair};

impl Planner<'_> {
    /// For `fork sync`: to `rev` of upstream, or else to what the fork follows.
    pub fn sync(&self, pin: &Pin, rev: Option<&str>) -> Result<Sync> {
        let (fork, upstream) = pin.upstream(self.snapshot.repo())?;
        pin.ensure_unheld()?;
        let target = match (rev, self.pins.pair_of(pin).filter(|_| fork.follow.is_none())) {
            (Some(rev), _) => self.resolve(&Pin { source: upstream, ..pin.clone() }, rev)?,
            (None, None) => {
                pin.upstream_target(self.cache, self.snapshot.repo(), pin.source.tip(self.cache)?)?
                    .commit
            }
            (None, Some(pair)) => {
                match pair.target(self.cache, &self.pins.commits_of(pair, &self.snapshot)?)?.0 {
                    Some(tested) => return self.sync_to_pair(pair, &tested, pin),
                    None => pin.source.tip(self.cache)?,
                }
            }
        };
        Sync::prepare(self.cache, self.snapshot.repo(), self.pins, pin, target, &[])
    }

    pub(super) fn sync_to_pair(&self, pair: &Pair, tested: &TestedPair, pin: &Pin) -> Result<Sync> {
        let (repo, named) = (self.snapshot.repo(), tested.pins[&pin.name]);
        let upstream = pin.upstream(repo)?.1;
        if !upstream.remote(self.cache).has_commit(named)?
            && !pin.holds(self.cache, pin.source.tip(self.cache)?, named)?
        {
            let theirs = pair
                .own_source(self.cache, repo, tested.commit, &pin.name)?
                .filter(|(url, _)| *url != upstream.url);
            let hint = theirs.map(|(url, _)| {
                format!(
                    "the pair repository takes it from {url}; \
                     make that the fork's `upstream` in pins.toml"
                )
            });
            return Err(not_at(named, &upstream.url, hint));
        }
        let earlier = self.pins.named_for(self.cache, pin)?;
        Sync::prepare(self.cache, repo, self.pins, pin, named, &earlier)
    }
}

impl Plan {
    /// Takes a sync into the plan, and returns the commit that the pin should then have.
    pub(super) fn adopt(&mut self, sync: Sync) -> Id {
        let tip = sync.to;
        if sync.has_work() {
            self.notes.extend(sync.describe());
            self.sync_notes.extend(sync.describe());
            self.syncs.push(sync);
        }
        tip
    }

    /// Before the commit, which must never name what no remote has.
    pub fn push_forks(&mut self) -> Result<()> {
        self.syncs.iter_mut().try_for_each(Sync::push)
    }
}
