//! Whether a bump would map an architecture, by the registry that the newer commit would give.

use serde::Serialize;

use super::coverage::{Tally, percent};
use crate::base::{Error, Result};
use crate::git::{Cache, Id, Remote, Snapshot};
use crate::pins::{Pin, Pins, Source};
use crate::registry::build::build_at;
use crate::registry::{BuiltRegistry, Registry, configured};

/// Whether a bump would map an architecture. The nearer prospect is the lesser.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Prospect {
    /// The pin has it already, and the registry is stale.
    Pinned,
    Yes,
    /// Only a fork's upstream has it, or a commit that the policy doesn't take yet.
    Upstream,
    No,
    /// A commit that might have it couldn't be read.
    Unknown,
}

/// An architecture that no backend accepts.
#[derive(Serialize)]
pub struct Unmapped {
    #[serde(flatten)]
    pub tally: Tally,
    pub bump: Prospect,
}

/// What one pin would map at another commit.
#[derive(Serialize)]
pub struct Gain {
    pub pin: String,
    pub commit: Id,
    pub bump: Prospect,
    /// `None` while the policy doesn't take that commit.
    pub command: Option<String>,
    pub models: u64,
    pub pct: f64,
    pub architectures: Vec<String>,
}

/// What newer commits would do for the unmapped architectures.
#[derive(Serialize)]
pub struct Prospects {
    /// The one that maps the most models is first.
    pub bumps: Vec<Gain>,
    pub unmapped: Vec<Unmapped>,
    /// Why some architectures are unknown.
    pub unread: Vec<Error>,
}

/// A commit that a pin could have.
struct Candidate {
    remote: Remote,
    commit: Id,
    prospect: Prospect,
    command: Option<String>,
}

/// The pins that a registry is made from.
pub(super) struct Sources<'a> {
    pub cache: &'a Cache,
    pub pins: &'a Pins,
    pub index: &'a Snapshot,
    pub registry: &'a Registry,
}

impl Prospects {
    /// `whole` is the number of models that shares are of.
    pub(super) fn fetch(sources: &Sources<'_>, tallies: Vec<Tally>, whole: u64) -> Prospects {
        let mut bumps = Vec::new();
        let mut unread = Vec::new();
        if !tallies.is_empty() {
            for gain in sources.fetch_gains(&tallies, whole) {
                match gain {
                    Ok(gain) if gain.architectures.is_empty() => {}
                    Ok(gain) => bumps.push(gain),
                    Err(error) => unread.push(error.cannot_tell()),
                }
            }
        }
        unread.dedup_by_key(|error| error.to_string());
        bumps.sort_by_key(|gain| std::cmp::Reverse(gain.models));
        let otherwise = if unread.is_empty() { Prospect::No } else { Prospect::Unknown };
        let judge = |tally: Tally| {
            let gains = bumps.iter().filter(|it| it.architectures.contains(&tally.architecture));
            let bump = gains.map(|gain| gain.bump).min().unwrap_or(otherwise);
            Unmapped { tally, bump }
        };
        let unmapped = tallies.into_iter().map(judge).collect();
        Prospects { bumps, unmapped, unread }
    }
}

impl Sources<'_> {
    fn fetch_gains(&self, tallies: &[Tally], whole: u64) -> Vec<Result<Gain>> {
        let config = match configured(&self.pins.config) {
            Ok(config) => config,
            Err(error) => return vec![Err(error)],
        };
        let mut gains = Vec::new();
        let mut seen = Vec::new();
        for (backend, name) in config.pinned() {
            if seen.contains(&name) {
                continue;
            }
            seen.push(name);
            let recorded = self.registry.sources.get(&backend.source());
            match self.fetch_gains_of(name, recorded, tallies, whole) {
                Ok(found) => gains.extend(found),
                Err(error) => gains.push(Err(error)),
            }
        }
        gains
    }

    /// An architecture counts for the nearest commit that has it.
    fn fetch_gains_of(
        &self,
        name: &str,
        recorded: Option<&String>,
        tallies: &[Tally],
        whole: u64,
    ) -> Result<Vec<Result<Gain>>> {
        let pin = self.pins.pin(name)?;
        let pinned = pin.require_pinned(self.cache, self.index)?;
        let mut candidates = Vec::new();
        if recorded != Some(&pinned.to_string()) {
            candidates.push(Ok(Candidate {
                remote: pin.remote(self.cache),
                commit: pinned,
                prospect: Prospect::Pinned,
                command: Some("onebit-pins registry build".to_owned()),
            }));
        }
        candidates.extend(self.fetch_newer(pin, pinned));

        let mut left: Vec<&Tally> = tallies.iter().collect();
        let mut read = Vec::new();
        let mut gains = Vec::new();
        for candidate in candidates {
            if candidate.as_ref().is_ok_and(|it| read.contains(&it.commit)) {
                continue;
            }
            let gain = candidate.and_then(|candidate| {
                read.push(candidate.commit);
                let built = self.build_with(pin, &candidate)?;
                let found: Vec<&Tally> =
                    left.extract_if(.., |it| maps(&built, &it.architecture)).collect();
                let models = found.iter().map(|it| it.models).sum();
                Ok(Gain {
                    pin: pin.name.clone(),
                    commit: candidate.commit,
                    bump: candidate.prospect,
                    command: candidate.command,
                    models,
                    pct: percent(models, whole),
                    architectures: found.iter().map(|it| it.architecture.clone()).collect(),
                })
            });
            gains.push(gain);
        }
        Ok(gains)
    }

    /// The commits that the pin lacks and could come to have, the nearest first.
    fn fetch_newer(&self, pin: &Pin, pinned: Id) -> Vec<Result<Candidate>> {
        let mut candidates = Vec::new();
        if pin.rules.fork.is_some() {
            candidates.push(self.fetch_fork_tip(pin));
        }
        candidates.push(self.fetch_target(pin, pinned));
        candidates.push(self.fetch_upstream_tip(pin));
        let unless_pinned = |candidate: Candidate| {
            let is_pinned = pin.contains(self.cache, pinned, candidate.commit)?;
            Ok((!is_pinned).then_some(candidate))
        };
        let newer = candidates.into_iter().filter_map(|it| it.and_then(unless_pinned).transpose());
        newer.map(|it| it.map_err(|error| error.about(&pin.name))).collect()
    }

    fn fetch_fork_tip(&self, pin: &Pin) -> Result<Candidate> {
        Ok(Candidate {
            remote: pin.remote(self.cache),
            commit: pin.source.require_tip(self.cache)?,
            prospect: Prospect::Yes,
            command: Some(self.pins.bump_command(pin)),
        })
    }

    /// A fork in no pair gets its target only by `fork sync`.
    fn fetch_target(&self, pin: &Pin, pinned: Id) -> Result<Candidate> {
        let cache = self.cache;
        let (commit, prospect) = match self.pins.pair_of(pin) {
            Some(pair) => {
                let current = self.pins.require_commits_of(cache, pair, self.index)?;
                let (tested, _) = pair.fetch_target(cache, &current)?;
                (tested.map_or(pinned, |tested| tested.pins[&pin.name]), Prospect::Yes)
            }
            None if pin.rules.fork.is_some() => {
                let target = pin.fetch_upstream_target(cache, self.index.repo(), pinned)?;
                (target.commit, Prospect::Upstream)
            }
            None => (pin.fetch_target(cache, pinned)?.commit, Prospect::Yes),
        };
        let remote = self.upstream_of(pin)?.remote(cache);
        Ok(Candidate {
            remote,
            commit,
            prospect,
            command: Some(self.pins.sync_and_bump_command(pin)),
        })
    }

    fn upstream_of(&self, pin: &Pin) -> Result<Source> {
        match pin.rules.fork {
            Some(_) => Ok(pin.upstream(self.index.repo())?.1),
            None => Ok(pin.source.clone()),
        }
    }

    fn fetch_upstream_tip(&self, pin: &Pin) -> Result<Candidate> {
        let source = self.upstream_of(pin)?;
        Ok(Candidate {
            remote: source.remote(self.cache),
            commit: source.require_tip(self.cache)?,
            prospect: Prospect::Upstream,
            command: None,
        })
    }

    fn build_with(&self, moved: &Pin, candidate: &Candidate) -> Result<BuiltRegistry> {
        let locate = |pin: &Pin| match pin.name == moved.name {
            true => Ok((candidate.remote.clone(), candidate.commit)),
            false => Ok((pin.remote(self.cache), pin.require_pinned(self.cache, self.index)?)),
        };
        self.cache.retry_if_damaged(|| build_at(self.pins, None, locate))
    }
}

fn maps(built: &BuiltRegistry, architecture: &str) -> bool {
    built.registry.architectures.get(architecture).is_some_and(|row| !row.backends.is_empty())
}
