//! A pin whose branch is our patches on top of another repository's history.

use std::collections::HashSet;

use super::target::Target;
use super::{Pin, Pins, Source};
use crate::base::{Error, Result};
use crate::config::Fork;
use crate::git::{Cache, Commit, History, Id, Objects, Repo};

/// A fork's commit against an upstream commit.
pub struct Distance {
    /// Upstream's commits that the fork lacks.
    pub behind: usize,
    pub patches: usize,
}

/// The subject of a sync's merge, which is the record of what was upstream's.
pub fn merge_subject(upstream: Id, replaced: Option<Id>) -> String {
    let replaced = replaced.map(|id| format!("{IN_PLACE_OF}{}", id.short())).unwrap_or_default();
    format!("Merge upstream {}{replaced}", upstream.short())
}

const IN_PLACE_OF: &str = " in place of ";

/// What a sync's merge brought in. A person's merge of some other upstream is no such record.
pub fn upstream_parent(commit: &Commit) -> Option<Id> {
    let is_named = |id: &Id| commit.subject.reveal().starts_with(&merge_subject(*id, None));
    commit.parents.get(1).copied().filter(is_named)
}

/// Leaves out merges, and what `known` or a sync's merge shows to be upstream's. Children come first.
pub fn patches_among<'a>(own: &'a [Commit], known: &[Id]) -> Vec<&'a Commit> {
    let mut upstreams: HashSet<Id> = known.iter().copied().collect();
    let mut replaced = HashSet::new();
    let mut patches = Vec::new();
    for commit in own {
        if upstreams.contains(&commit.id) || replaced.contains(&*commit.id.short()) {
            upstreams.extend(&commit.parents);
        } else if let Some(parent) = upstream_parent(commit) {
            upstreams.insert(parent);
            replaced.extend(commit.subject.reveal().split_once(IN_PLACE_OF).map(|it| it.1));
        } else if commit.parents.len() < 2 {
            patches.push(commit);
        }
    }
    patches
}

impl Pins {
    /// Every commit that a pair has named for this pin.
    pub fn fetch_named_for(&self, cache: &Cache, pin: &Pin) -> Result<Vec<Id>> {
        let history = self.pair_of(pin).map(|pair| pair.fetch_history(cache)).transpose()?;
        Ok(history.into_iter().flatten().map(|tested| tested.pins[&pin.name]).collect())
    }
}

impl Pin {
    pub fn upstream(&self, repo: &Repo) -> Result<(&Fork, Source)> {
        let (fork, source) =
            self.rules.fork.as_ref().zip(self.upstream_source()).ok_or_else(|| {
                Error::invalid(format!("{} is not configured as a fork", self.name)).hint(format!(
                    "give its `upstream` under [pins.{}.fork] in pins.toml",
                    self.name
                ))
            })?;
        Ok((fork, Source { url: repo.absolute_url(&source.url)?, ..source }))
    }

    /// The newest commit of upstream that the pin's policy lets through, or `current`.
    pub fn fetch_upstream_target(&self, cache: &Cache, repo: &Repo, current: Id) -> Result<Target> {
        self.fetch_target_in(cache, &self.upstream(repo)?.1, current)
    }

    /// `None` when neither the fork nor `upstream` has `target`. The commits in `known` are upstream's.
    pub fn fetch_distance(
        &self,
        cache: &Cache,
        commit: Id,
        upstream: &Source,
        target: Id,
        known: &[Id],
    ) -> Result<Option<Distance>> {
        let own = self.remote(cache);
        let theirs = upstream.remote(cache);
        own.require_commit(commit)?;
        if !own.fetch_history_to(target)? && !theirs.fetch_commit(target)? {
            return Ok(None);
        }
        let objects = Objects::union_of(&[&own, &theirs])?;
        let difference = History::fetching(&objects).difference(commit, target)?;
        let patches = patches_among(&objects.commits(&difference.only_old)?, known).len();
        Ok(Some(Distance { behind: difference.only_new.len(), patches }))
    }
}
