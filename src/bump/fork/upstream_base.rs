//! Which of a fork's commits are really upstream's, after upstream has rebased or squashed them.
//!
//! Git's own merge base is then too old, and makes upstream's old commits look like our patches.

use super::Job;
use crate::base::Result;
use crate::git::{Difference, Id, sort_patches};

/// The subject of our merges, whose second parent is thus known to be upstream's.
pub const MERGE_SUBJECT: &str = "Merge upstream ";

/// The newest commit that only the fork has, and that is on record as upstream's: in the mirror
/// branch, a tested pair, or one of our own merges.
pub fn recorded(job: &Job<'_>, news: &Difference, hints: &[Id]) -> Result<Option<Id>> {
    let own = job.workshop.objects()?.commits(&news.only_old)?;
    let merges = own.iter().filter(|commit| commit.subject.reveal().starts_with(MERGE_SUBJECT));
    let merged: Vec<Id> = merges.filter_map(|commit| commit.parents.get(1).copied()).collect();
    Ok(news.only_old.iter().copied().find(|id| hints.contains(id) || merged.contains(id)))
}

/// With no record: the newest commit whose whole tree is in upstream's new history, or else the
/// end of the run of oldest commits whose patches are.
pub fn inferred(job: &Job<'_>, news: &Difference) -> Result<Option<Id>> {
    let objects = job.workshop.objects()?;
    let (own, gained) = (objects.commits(&news.only_old)?, objects.commits(&news.only_new)?);
    let trees: std::collections::HashSet<Id> = gained.iter().map(|commit| commit.tree).collect();
    if let Some(squashed) = own.iter().find(|commit| trees.contains(&commit.tree)) {
        return Ok(Some(squashed.id));
    }
    let carried = sort_patches(&job.workshop.fork, &own, &job.workshop.upstream, &gained)?.carried;
    Ok(own
        .iter()
        .rev()
        .take_while(|commit| carried.iter().any(|it| it.id == commit.id))
        .last()
        .map(|commit| commit.id))
}
