//! Where a pin should go: the newest thing on its followed ref that its policy lets through.

use serde::Serialize;

use super::version::Version;
use super::{Pin, Source};
use crate::base::{Error, Result, Text, clock};
use crate::config::{Follow, KnownBad, Span};
use crate::git::{Cache, Graph, Id};

#[derive(Clone, Debug, Serialize)]
pub struct Target {
    pub commit: Id,
    pub tag: Option<Text>,
    /// Newer candidates that the policy passed over, newest first.
    pub skipped: Vec<Skipped>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Skipped {
    pub commit: Id,
    pub why: String,
}

impl Source {
    /// What the followed ref names now: a branch's tip, or the matching tags, highest first.
    pub fn tips(&self, cache: &Cache) -> Result<Vec<(Id, Option<Text>)>> {
        let remote = self.remote(cache);
        let branch = |name| Ok(remote.branch(name)?.map(|tip| (tip, None)).into_iter().collect());
        let mut tags = match &self.follow {
            None => return branch(None),
            Some(Follow::Branch(name)) => return branch(Some(name)),
            Some(Follow::Release(_)) => {
                let Some(tag) = super::release::latest(cache, &self.url)? else {
                    return Ok(Vec::new());
                };
                let mut tags = remote.tags(&tag)?;
                tags.retain(|(name, _)| **name == *tag);
                if tags.is_empty() {
                    return Err(Error::invalid(format!(
                        "{} lacks its latest release's tag",
                        self.url
                    ))
                    .detail(self.visibility.text(tag.to_string()))
                    .hint("try again later, or follow a tag pattern in pins.toml"));
                }
                tags
            }
            Some(Follow::Tag(pattern)) => {
                let mut tags = remote.tags(pattern.prefix())?;
                tags.retain(|(name, _)| pattern.matches(name));
                // The prefix may hold digits of its own, as in "gfx11-v*".
                let fixed = pattern
                    .prefix()
                    .trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')
                    .len();
                tags.sort_by_cached_key(|(name, _)| (Version::of(&name[fixed..]), name.clone()));
                tags
            }
        };
        tags.reverse();
        Ok(tags
            .into_iter()
            .map(|(name, commit)| (commit, Some(self.visibility.text(name))))
            .collect())
    }

    pub fn tip(&self, cache: &Cache) -> Result<Id> {
        Ok(self.tips(cache)?.first().ok_or_else(|| self.nothing_to_follow())?.0)
    }

    pub fn nothing_to_follow(&self) -> Error {
        Error::invalid(format!(
            "{} has no {}",
            self.url,
            self.followed().trim_start_matches("the ")
        ))
        .hint("name a ref that it has, as `branch` in .gitmodules or `follow` in pins.toml")
    }

    /// Whether the followed ref leads to `commit`. That the remote serves it proves nothing.
    pub fn reaches(&self, cache: &Cache, commit: Id) -> Result<bool> {
        let tips = self.tips(cache)?;
        if tips.iter().any(|&(tip, _)| tip == commit) {
            return Ok(true);
        }
        let objects = self.remote(cache).objects()?;
        let mut graph = Graph::new(&objects);
        for (tip, _) in tips {
            if graph.holds(tip, commit)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl Pin {
    /// `current` itself when the policy passes over everything newer.
    pub fn target(&self, cache: &Cache, current: Id) -> Result<Target> {
        let tips = self.source.tips(cache)?;
        let (newest, is_tag) = tips
            .first()
            .map(|(id, tag)| (*id, tag.is_some()))
            .ok_or_else(|| self.source.nothing_to_follow())?;
        let objects = self.remote(cache).objects()?;
        let mut graph = Graph::new(&objects);
        let candidates: Box<dyn Iterator<Item = Result<(Id, Option<Text>)>>> = match is_tag {
            true => Box::new(tips.into_iter().map(Ok)),
            false => Box::new(objects.first_parents(newest).map(|commit| Ok((commit?.id, None)))),
        };
        let mut skipped = Vec::new();
        for candidate in candidates {
            let (commit, tag) = candidate?;
            let why = match self.brings_known_bad(&mut graph, Some(current), commit)? {
                Some(bad) => Some(bad.describe()),
                None => too_young(self.rules.min_age, objects.commit(commit)?.time)?,
            };
            let passed_something = why.is_some() || !skipped.is_empty();
            if passed_something && objects.has_commit(current)? && graph.holds(current, commit)? {
                break;
            }
            match why {
                Some(why) => skipped.push(Skipped { commit, why }),
                // The pin came in by a merge that was passed over, so this would be a step aside.
                None if passed_something
                    && graph.holds(newest, current)?
                    && !graph.holds(commit, current)? =>
                {
                    break;
                }
                None => return Ok(Target { commit, tag, skipped }),
            }
        }
        Ok(Target { commit: current, tag: None, skipped })
    }

    /// A known-bad commit that `to` has without its fix, and that `from` doesn't already have.
    pub fn brings_known_bad(
        &self,
        graph: &mut Graph<'_>,
        from: Option<Id>,
        to: Id,
    ) -> Result<Option<&KnownBad>> {
        for bad in &self.rules.known_bad {
            let mut suffers = |commit: Id| -> Result<bool> {
                Ok(graph.objects().has_commit(commit)?
                    && graph.holds(commit, bad.commit)?
                    && !bad.fixed_by.map_or(Ok(false), |fix| graph.holds(commit, fix))?)
            };
            if suffers(to)? && !from.map_or(Ok(false), suffers)? {
                return Ok(Some(bad));
            }
        }
        Ok(None)
    }

    /// The same question for one move, fetching what it needs. A new pin has no `from`.
    pub fn known_bad_in(
        &self,
        cache: &Cache,
        from: impl Into<Option<Id>>,
        to: Id,
    ) -> Result<Option<&KnownBad>> {
        if self.rules.known_bad.is_empty() {
            return Ok(None);
        }
        let (remote, from) = (self.remote(cache), from.into());
        remote.fetch_commits(&[to, from.unwrap_or(to)])?;
        self.brings_known_bad(&mut Graph::new(&remote.objects()?), from, to)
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
