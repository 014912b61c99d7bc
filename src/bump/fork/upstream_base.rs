//! Which of a fork's commits are really upstream's, after upstream has rebased or squashed them.
//!
//! Git's own merge base is then too old, and makes upstream's old commits look like our patches.

use std::collections::HashSet;

use super::Job;
use crate::base::Result;
use crate::git::{Difference, History, Id, fetch_matched_patches};
use crate::pins::fork::upstream_parent;

/// The upstream commit that the fork took last, if upstream has since dropped it. It is on record
/// in the mirror branch, a tested pair, or one of our own merges.
pub fn fetch_recorded(job: &Job<'_>, difference: &Difference, hints: &[Id]) -> Result<Option<Id>> {
    let objects = job.merge_repo.objects()?;
    let own: HashSet<Id> = difference.only_old.iter().copied().collect();
    for commit in objects.commits(&difference.only_old)? {
        let is_upstreams = |parent: &Id| {
            !own.contains(parent) || hints.contains(parent) || upstream_parent(&commit).is_some()
        };
        // The newest merge of upstream supersedes every record before it.
        if let Some(merged) = commit.parents.get(1).copied().filter(is_upstreams) {
            let since = History::fetching(&objects).difference(commit.id, job.tip)?.only_new;
            let mut records = since.into_iter().chain([commit.id]).filter(|id| hints.contains(id));
            let later = records.find(|id| own.contains(id));
            return Ok(later.or(own.contains(&merged).then_some(merged)));
        }
    }
    Ok(difference.only_old.iter().copied().find(|id| hints.contains(id)))
}

/// With no record: the newest commit whose whole tree is in upstream's new history, or else the
/// end of the run of oldest commits whose patches are.
pub fn inferred(job: &Job<'_>, difference: &Difference) -> Result<Option<Id>> {
    let objects = job.merge_repo.objects()?;
    let own = objects.commits(&difference.only_old)?;
    let gained = objects.commits(&difference.only_new)?;
    let trees: HashSet<Id> = gained.iter().map(|commit| commit.tree).collect();
    if let Some(squashed) = own.iter().find(|commit| trees.contains(&commit.tree)) {
        return Ok(Some(squashed.id));
    }
    let carried =
        fetch_matched_patches(&job.merge_repo.fork, &own, &job.merge_repo.upstream, &gained)?
            .carried;
    Ok(own
        .iter()
        .rev()
        .take_while(|commit| carried.iter().any(|it| it.id == commit.id))
        .last()
        .map(|commit| commit.id))
}
