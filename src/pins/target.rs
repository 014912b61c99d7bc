//! Where a pin should go: the newest thing on its followed ref that its policy lets through.

use serde::Serialize;

use super::Pin;
use crate::base::{Result, Text, clock};
use crate::config::{KnownBad, Span};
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
            let (commit, why) = (same[0].commit.short(), &same[0].why);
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
        let (remote, text) = (self.remote(cache), |name| self.source.visibility.text(name));
        let newest =
            self.source.fetch_tip(cache)?.ok_or_else(|| self.source.nothing_to_follow())?;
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
        let fetched = |tag: Tag| {
            Some(remote.fetch_tag(&tag).transpose()?.map(|id| (id, Some(text(tag.name)))))
        };
        let candidates: Box<dyn Iterator<Item = Result<(Id, Option<Text>)>>> =
            match self.source.tags(cache)? {
                Some(tags) => Box::new(tags.into_iter().filter_map(fetched)),
                None => Box::new(
                    History::fetch_first_parents(&objects, newest.commit)
                        .map(|it| Ok((it?.id, None))),
                ),
            };
        let mut skipped = Vec::new();
        for candidate in candidates {
            let (commit, tag) = candidate?;
            let why =
                match self.brings_known_bad(&mut history, is_there.then_some(current), commit)? {
                    Some(bad) => Some(bad.describe()),
                    None => too_young(self.rules.min_age, objects.commit(commit)?.time)?,
                };
            let passed_something = is_there && (why.is_some() || !skipped.is_empty());
            if passed_something && history.contains(current, commit)? {
                break;
            }
            match why {
                Some(why) => skipped.push(Skipped { commit, why }),
                // The pin came in by a merge that was passed over, so this would be a step aside.
                None if passed_something
                    && history.contains(newest.commit, current)?
                    && !history.contains(commit, current)? =>
                {
                    break;
                }
                None => return Ok(Target { commit, tag, skipped }),
            }
        }
        Ok(Target { commit: current, tag: None, skipped })
    }

    /// Whether a move is to be skipped, because it changes none of the paths in `watch`.
    pub fn fetch_is_unwatched(&self, cache: &Cache, from: Id, to: Id) -> Result<bool> {
        let remote = self.remote(cache);
        if self.rules.watch.is_empty() || !remote.fetch_commits(&[to, from])?.is_empty() {
            return Ok(false);
        }
        remote.need_trees(&[from, to])?;
        let changes = remote.objects()?.changes(Some(from), to)?;
        Ok(!changes.iter().any(|change| self.rules.watch.matches(&change.path)))
    }

    /// A known-bad commit that `to` has without its fix, and that `from` doesn't already have.
    fn brings_known_bad(
        &self,
        history: &mut History<'_>,
        from: Option<Id>,
        to: Id,
    ) -> Result<Option<&KnownBad>> {
        for bad in &self.rules.known_bad {
            let mut suffers = |commit: Id| -> Result<bool> {
                Ok(history.contains(commit, bad.commit)?
                    && !bad.fixed_by.map_or(Ok(false), |fix| history.contains(commit, fix))?)
            };
            if suffers(to)? && !from.map_or(Ok(false), suffers)? {
                return Ok(Some(bad));
            }
        }
        Ok(None)
    }

    /// The same question for one move, fetching what it needs. A new pin has no `from`.
    pub fn fetch_known_bad_in(
        &self,
        cache: &Cache,
        from: impl Into<Option<Id>>,
        to: Id,
    ) -> Result<Option<&KnownBad>> {
        if self.rules.known_bad.is_empty() {
            return Ok(None);
        }
        let (remote, from) = (self.remote(cache), from.into());
        let gone = remote.fetch_commits(&[to, from.unwrap_or(to)])?;
        if gone.contains(&to) {
            return Ok(None);
        }
        let from = from.filter(|from| !gone.contains(from));
        self.brings_known_bad(&mut History::fetching(&remote.objects()?), from, to)
    }
}

impl KnownBad {
    pub fn describe(&self) -> String {
        format!("has the known-bad commit {} ({})", self.commit.short(), self.why)
    }
}

pub(super) fn too_young(min_age: Option<Span>, committed: i64) -> Result<Option<String>> {
    let Some(min_age) = min_age else { return Ok(None) };
    let is_young = clock::now()?.as_second() - committed < min_age.0.as_secs().cast_signed();
    Ok(is_young.then(|| format!("is younger than min_age, {}", String::from(min_age))))
}
