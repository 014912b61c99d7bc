//! Where a pin should go: the newest thing on its followed ref that its policy lets through.

use serde::Serialize;

use super::advisories::{Candidates, fetch_urgent};
use super::known_bad::BadChanges;
use super::{Pin, Source};
use crate::base::{Result, Text, clock};
use crate::config::Span;
use crate::git::{Cache, History, Id, Tag};

/// The commit that a bump would take.
#[derive(Clone, Debug, Serialize)]
pub struct Target {
    pub commit: Id,
    pub tag: Option<Text>,
    /// Newer candidates that the policy passed over, newest first.
    pub skipped: Vec<Skipped>,
}

/// A commit that the policy passed over.
#[derive(Clone, Debug, Serialize)]
pub struct Skipped {
    pub commit: Id,
    pub why: String,
}

impl Skipped {
    /// Candidates that were passed over for one reason share a line.
    pub fn describe_all(skipped: &[Skipped]) -> impl Iterator<Item = String> {
        skipped.chunk_by(|a, b| a.why == b.why).map(|same| {
            let commit = same[0].commit.short();
            let why = &same[0].why;
            match same.len() - 1 {
                0 => format!("skipped {commit}: it {why}"),
                more => format!("skipped {commit} and {more} before it: each {why}"),
            }
        })
    }
}

impl Pin {
    /// `current` itself when the policy passes over everything newer.
    pub fn fetch_target(&self, cache: &Cache, current: Id) -> Result<Target> {
        self.fetch_target_in(cache, &self.source, current)
    }

    /// The same in `source`, which is the pin's own or a fork's upstream.
    pub(super) fn fetch_target_in(
        &self,
        cache: &Cache,
        source: &Source,
        current: Id,
    ) -> Result<Target> {
        let remote = source.remote(cache);
        let text = |name| remote.visibility().text(name);
        let newest = source.fetch_tip(cache)?.ok_or_else(|| source.nothing_to_follow())?;
        if self.rules.known_bad.is_empty() && self.rules.min_age.is_none() {
            return Ok(Target {
                commit: newest.commit,
                tag: newest.tag.map(text),
                skipped: Vec::new(),
            });
        }
        // A fork's own commit is not upstream's to be asked for.
        let is_there = match self.rules.fork {
            Some(_) => remote.fetch_history_to(current)?,
            None => remote.fetch_commit(current)?,
        };
        let objects = remote.objects()?;
        let mut history = History::fetching(&objects);
        let fetched =
            |tag: Tag| Some(remote.fetch_tag(&tag).transpose()?.map(|id| (id, Some(tag))));
        let candidates: Box<dyn Iterator<Item = Result<(Id, Option<Tag>)>>> = match source
            .tags(cache)?
        {
            Some(tags) => Box::new(tags.into_iter().filter_map(fetched)),
            None => Box::new(
                History::fetch_first_parents(&objects, newest.commit).map(|it| Ok((it?.id, None))),
            ),
        };
        let released = |commit: Id, tag: Option<&Tag>| -> Result<i64> {
            let tagged = tag.map(|tag| remote.fetch_tag_time(tag)).transpose()?.flatten();
            tagged.map_or_else(|| Ok(objects.commit(commit)?.time), Ok)
        };
        let mut skipped = Vec::new();
        let mut young = Vec::new();
        let mut aged = Target { commit: current, tag: None, skipped: Vec::new() };
        let mut bad_changes = BadChanges::of(cache, self);
        for candidate in candidates {
            let (commit, tag) = candidate?;
            let bad = bad_changes.fetch_brought(is_there.then_some(current), commit)?;
            let why = match bad {
                Some(bad) => Some(bad.describe()),
                None if self.rules.min_age.is_none() => None,
                None => too_young(self.rules.min_age, released(commit, tag.as_ref())?)?,
            };
            let passed_something = is_there && (why.is_some() || !skipped.is_empty());
            if passed_something && history.contains(current, commit)? {
                break;
            }
            // A pin that came in by a merge that was passed over would step aside to this commit.
            let mut is_aside = || -> Result<bool> {
                Ok(passed_something
                    && history.contains(newest.commit, current)?
                    && !history.contains(commit, current)?)
            };
            let target = Target { commit, tag: tag.map(|it| text(it.name)), skipped: Vec::new() };
            let Some(why) = why else {
                if !is_aside()? {
                    aged = target;
                }
                break;
            };
            if self.advisories.is_some() && bad.is_none() && !is_aside()? {
                young.push(target);
            }
            skipped.push(Skipped { commit, why });
        }
        let commits = young.iter().map(|target| target.commit).collect();
        let candidates = Candidates { pin: self, current, aged: aged.commit, young: commits };
        let Some(at) = fetch_urgent(cache, &[candidates])? else {
            return Ok(Target { skipped, ..aged });
        };
        let urgent = young.swap_remove(at);
        let newer = skipped.into_iter().take_while(|it| it.commit != urgent.commit);
        Ok(Target { skipped: newer.collect(), ..urgent })
    }

    /// Whether a move is to be skipped, because it changes none of the paths in `watch`.
    pub fn is_unwatched(&self, cache: &Cache, from: Id, to: Id) -> Result<bool> {
        let remote = self.remote(cache);
        if self.rules.watch.is_empty() || !remote.fetch_commits(&[to, from])?.is_empty() {
            return Ok(false);
        }
        remote.fetch_trees(&[from, to])?;
        let changes = remote.objects()?.changes(Some(from), to)?;
        Ok(!changes.iter().any(|change| self.rules.watch.matches(&change.path)))
    }

    /// Whether a pin at `current` has gone beyond `target`, so that a bump leaves it there.
    pub fn is_past(&self, cache: &Cache, current: Id, target: Id) -> Result<bool> {
        if self.contains(cache, current, target)? {
            return Ok(true);
        }
        let order = self.source.fetch_version_order(cache, current, target)?;
        Ok(order.is_some_and(|it| it.is_gt()) && !self.contains(cache, target, current)?)
    }
}

pub(super) fn too_young(min_age: Option<Span>, committed: i64) -> Result<Option<String>> {
    let Some(min_age) = min_age else { return Ok(None) };
    let is_young = clock::now()?.as_second() - committed < min_age.0.as_secs().cast_signed();
    Ok(is_young.then(|| format!("is younger than min_age, {}", String::from(min_age))))
}
