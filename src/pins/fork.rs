//! A pin whose branch is our patches on top of another repository's history.

use super::target::Target;
use super::{Pin, Source};
use crate::base::{Error, Result, Visibility};
use crate::config::Fork;
use crate::git::{Cache, Graph, Id, Objects, Repo};

/// A fork's commit against an upstream commit.
pub struct Distance {
    /// Upstream's commits that the fork lacks.
    pub behind: usize,
    pub patches: usize,
}

impl Pin {
    pub fn upstream(&self, repo: &Repo) -> Result<(&Fork, Source)> {
        let fork = self.rules.fork.as_ref().ok_or_else(|| {
            Error::invalid(format!("{} is not configured as a fork", self.name))
                .hint(format!("give its `upstream` under [pins.{}.fork] in pins.toml", self.name))
        })?;
        Ok((
            fork,
            Source {
                url: repo.absolute_url(&fork.upstream)?,
                follow: fork.follow.clone(),
                visibility: Visibility::Public,
            },
        ))
    }

    /// The newest commit of upstream that the pin's policy lets through, or `current`.
    pub fn upstream_target(&self, cache: &Cache, repo: &Repo, current: Id) -> Result<Target> {
        Pin { source: self.upstream(repo)?.1, ..self.clone() }.target(cache, current)
    }

    /// `None` when neither the fork nor `upstream` has `target`.
    pub fn distance(
        &self,
        cache: &Cache,
        commit: Id,
        upstream: &Source,
        target: Id,
    ) -> Result<Option<Distance>> {
        let (own, theirs) = (self.remote(cache), upstream.remote(cache));
        own.need_commit(commit)?;
        if !own.objects()?.has(target) && !theirs.has_commit(target)? {
            return Ok(None);
        }
        let objects = Objects::open(&[&own, &theirs])?;
        let difference = Graph::new(&objects).difference(commit, target)?;
        let patches =
            objects.commits(&difference.only_old)?.iter().filter(|it| it.parents.len() < 2).count();
        Ok(Some(Distance { behind: difference.only_new.len(), patches }))
    }
}
