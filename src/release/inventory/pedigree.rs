//! Where a fork leaves its upstream, and the commits that are its own.

use super::component::{Ancestor, Component, OwnCommit};
use crate::base::Result;
use crate::git::{Cache, History, Id, Objects, Remote};
use crate::pins::{Source, fork};

impl Ancestor {
    /// `upstream` has its name and address, and gets its commit and tag.
    pub(super) fn fetch(
        cache: &Cache,
        own: &Remote,
        commit: Id,
        source: &Source,
        mut upstream: Component,
    ) -> Result<Ancestor> {
        let theirs = source.remote(cache);
        // Every ref counts, since a fork may be made from a release branch.
        let tips = theirs.fetch_all_tips()?;
        let objects = Objects::union_of(&[own, &theirs])?;
        let mut history = History::fetching(&objects);
        let unshared = history.only_in(commit, &tips)?;
        let commits = objects.commits(&unshared)?;
        let mut base = commits.is_empty().then_some(commit);
        let parents = commits.iter().flat_map(|it| &it.parents).filter(|it| !unshared.contains(it));
        for shared in commits.iter().filter_map(fork::upstream_parent).chain(parents.copied()) {
            if base.map_or(Ok(true), |base| history.contains(shared, base))? {
                base = Some(shared);
            }
        }
        upstream.commit = base;
        upstream.known_tags = theirs.tags()?;
        upstream.tag = base.and_then(|base| upstream.tag_on(base));
        let patches = fork::patches_among(&commits, &[]).into_iter().rev();
        let own = patches.map(|it| OwnCommit { id: it.id, subject: it.subject.to_string() });
        Ok(Ancestor { upstream: Box::new(upstream), commits: own.collect() })
    }
}
