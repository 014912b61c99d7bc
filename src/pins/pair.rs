//! Pins that another repository tests together, by naming them in its own gitlinks.

use indexmap::IndexMap;
use serde::Serialize;

use super::advisories::{Candidates, fetch_urgent};
use super::nested::{sections_at, url_of};
use super::target::too_young;
use super::{Pin, Skipped, Source};
use crate::base::{Error, Result, Visibility};
use crate::config::{Follow, PairConfig, Span};
use crate::git::{Cache, History, Id, Objects, Repo, RepoPath, Url};

/// Some of our pins, and the repository that names their tested commits.
#[derive(Clone, Debug)]
pub struct Pair {
    pub name: String,
    pub source: Source,
    /// Our pin's name, and the path of its gitlink over there.
    pub paths: IndexMap<String, RepoPath>,
    min_age: Option<Span>,
}

/// What one commit of the pair repository names.
#[derive(Clone, Debug, Serialize)]
pub struct TestedPair {
    pub commit: Id,
    pub pins: IndexMap<String, Id>,
    #[serde(skip)]
    time: i64,
}

impl TestedPair {
    /// The position of the first pair in `history` that every one of `pins` is on.
    pub fn fetch_position(
        history: &[TestedPair],
        cache: &Cache,
        pins: &[(&Pin, Id)],
    ) -> Result<Option<usize>> {
        let mut pins = pins.to_vec();
        // Pins that are no forks come first: they cost no history.
        pins.sort_by_key(|(pin, _)| pin.rules.fork.is_some());
        'pairs: for (position, tested) in history.iter().enumerate() {
            for &(pin, commit) in &pins {
                if !pin.is_on(cache, commit, tested.pins[&pin.name])? {
                    continue 'pairs;
                }
            }
            return Ok(Some(position));
        }
        Ok(None)
    }
}

impl Pair {
    pub(super) fn load(name: &str, config: &PairConfig, repo: &Repo) -> Result<Pair> {
        let follow = config.branch.clone().map(Follow::Branch);
        let source = Source::new(repo.absolute_url(&config.url)?, follow, Visibility::Public);
        Ok(Pair {
            name: name.to_owned(),
            source,
            paths: config.pins.clone(),
            min_age: config.min_age,
        })
    }

    pub fn tested_at(&self, cache: &Cache, commit: Id) -> Result<TestedPair> {
        let remote = self.source.remote(cache);
        remote.fetch_trees(&[commit])?;
        self.read(&remote.objects()?, commit)?.map_err(|path| {
            Error::invalid(format!(
                "{} has no gitlink at {path} in {}",
                self.source.url,
                commit.short()
            ))
            .hint(format!("fix `pins` in [pairs.{}]: it maps our pin to their path", self.name))
        })
    }

    /// The inner error is the path that has no gitlink.
    fn read(
        &self,
        objects: &Objects,
        commit: Id,
    ) -> Result<std::result::Result<TestedPair, &RepoPath>> {
        let mut pins = IndexMap::new();
        for (name, path) in &self.paths {
            let Some(id) = objects.entry(commit, path)?.and_then(|entry| entry.gitlink()) else {
                return Ok(Err(path));
            };
            pins.insert(name.clone(), id);
        }
        Ok(Ok(TestedPair { commit, pins, time: objects.commit(commit)?.time }))
    }

    /// Every pair that the branch has named, newest first, each at the commit that introduced it.
    /// Only first parents count: a topic branch's trial pairs were never the branch's.
    pub fn fetch_history(&self, cache: &Cache) -> Result<Vec<TestedPair>> {
        let tip = self.source.require_tip(cache)?;
        let remote = self.source.remote(cache);
        let commits: Vec<Id> = History::fetch_first_parents(&remote.objects()?, tip)
            .map(|commit| Ok(commit?.id))
            .collect::<Result<_>>()?;
        remote.fetch_trees(&commits)?;
        let objects = remote.objects()?;
        let mut history = Vec::<TestedPair>::new();
        for commit in commits {
            if let Ok(pair) = self.read(&objects, commit)? {
                history.pop_if(|newer| newer.pins == pair.pins);
                history.push(pair);
            }
        }
        Ok(history)
    }

    /// The newest pair that the policy lets through, if it is newer than the pins in `current`.
    pub fn fetch_target(
        &self,
        cache: &Cache,
        current: &[(&Pin, Id)],
    ) -> Result<(Option<TestedPair>, Vec<Skipped>)> {
        let newest = self.tested_at(cache, self.source.require_tip(cache)?)?;
        let mut skipped = Vec::new();
        if self.min_age.is_none()
            && current
                .iter()
                .all(|(pin, _)| pin.rules.known_bad.is_empty() && pin.rules.min_age.is_none())
        {
            return Ok((Some(newest), skipped));
        }
        let mut young = Vec::new();
        let mut aged = None;
        for pair in self.fetch_history(cache)? {
            let mut why = too_young(self.min_age, pair.time)?;
            let mut is_new = false;
            let mut is_bad = false;
            for &(pin, commit) in current {
                let named = pair.pins[&pin.name];
                let bad = pin.fetch_known_bad_in(cache, commit, named)?;
                is_bad |= bad.is_some();
                why =
                    why.or(bad.map(|bad| format!("names a {} that {}", pin.name, bad.describe())));
                why = why.or(too_young(pin.rules.min_age, pair.time)?);
                is_new |= !pin.contains(cache, commit, named)?;
            }
            if !is_new && (why.is_some() || !skipped.is_empty()) {
                break;
            }
            let Some(why) = why else {
                aged = Some(pair);
                break;
            };
            skipped.push(Skipped { commit: pair.commit, why });
            if !is_bad {
                young.push(pair);
            }
        }
        let mut members = Vec::new();
        for &(pin, current) in current {
            let named = |pair: &TestedPair| pair.pins[&pin.name];
            let aged = aged.as_ref().map_or(current, named);
            members.push(Candidates {
                pin,
                current,
                aged,
                young: young.iter().map(named).collect(),
            });
        }
        let Some(at) = fetch_urgent(cache, &members)? else { return Ok((aged, skipped)) };
        let urgent = young.swap_remove(at);
        let newer = skipped.into_iter().take_while(|it| it.commit != urgent.commit).collect();
        Ok((Some(urgent), newer))
    }

    /// Where the pair repository itself gets this pin from, and the branch that it declares.
    pub fn own_source(
        &self,
        cache: &Cache,
        repo: &Repo,
        commit: Id,
        pin: &str,
    ) -> Result<Option<(Url, Option<String>)>> {
        let sections = sections_at(repo, &self.source.remote(cache), commit)?;
        let section =
            sections.into_iter().find(|section| section.normal_path() == *self.paths[pin]);
        Ok(section
            .and_then(|section| Some((url_of(&section, &self.source.url).ok()?, section.branch))))
    }
}
