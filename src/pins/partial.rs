//! A fork's partial takes: single commits that stand for many of upstream's.

use std::collections::HashSet;

use super::{Pin, Source};
use crate::base::{Result, Visibility};
use crate::git::{Commit, History, Id, Objects, Remote};

const SUBJECT: &str = "Take part of upstream ";

impl Pin {
    /// `None` for a pin that is no fork.
    pub fn upstream_source(&self) -> Option<Source> {
        let fork = self.rules.fork.as_ref()?;
        let source = Source::new(fork.upstream.clone(), fork.follow.clone(), Visibility::Public);
        Some(Source { is_declared_public: self.source.is_declared_public, ..source })
    }
}

/// The subject of a take, which is the record of how far upstream has been taken.
pub fn take_subject(upstream: Id) -> String {
    format!("{SUBJECT}{upstream}")
}

/// The upstream commit that `commit` takes a part of, if it is a take.
pub fn taken_by(commit: &Commit) -> Option<Id> {
    Id::parse(commit.subject.reveal().strip_prefix(SUBJECT)?)
}

/// Upstream's commits whose changes the takes among `gained` bring to a fork at `from`. Both lists
/// are newest first.
pub(super) fn fetch_taken(
    fork: &Remote,
    upstream: &Remote,
    from: Option<Id>,
    gained: &[Commit],
) -> Result<Vec<Commit>> {
    let takes: Vec<Commit> = gained.iter().filter(|it| taken_by(it).is_some()).cloned().collect();
    let Some(target) = takes.first().and_then(taken_by) else { return Ok(Vec::new()) };
    let start = from.or_else(|| takes.last()?.parents.first().copied());
    let has_target = upstream.fetch_commit(target)?;
    let Some(start) = start.filter(|_| has_target) else { return Ok(Vec::new()) };
    let objects = Objects::union_of(&[fork, upstream])?;
    let mut history = History::fetching(&objects);
    let difference = history.difference(start, target)?;
    let mut new = difference.only_new;
    let earlier = objects.commits(&difference.only_old)?.iter().find_map(taken_by);
    if let Some(earlier) = earlier.filter(|id| new.contains(id)) {
        let since: HashSet<Id> =
            history.difference(earlier, target)?.only_new.into_iter().collect();
        new.retain(|id| since.contains(id));
    }

    let candidates = objects.commits(&new)?;
    fork.fetch_changed_trees(&takes)?;
    upstream.fetch_changed_trees(&candidates)?;
    let paths_of = |commit: &Commit| -> Result<HashSet<String>> {
        let changes = objects.changes(commit.parents.first().copied(), commit.id)?;
        Ok(changes.into_iter().map(|change| change.path).collect())
    };
    let mut written = HashSet::new();
    for take in &takes {
        written.extend(paths_of(take)?);
    }
    let mut taken = Vec::new();
    for commit in candidates {
        if !paths_of(&commit)?.is_disjoint(&written) {
            taken.push(commit);
        }
    }
    Ok(taken)
}
