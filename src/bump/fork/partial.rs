//! Takes upstream's changes outside some paths, while the rest must wait for a held pin.
//!
//! The commit has one parent, so a later merge still brings the rest. Its subject names the upstream
//! commit, so that the next sync starts from there and doesn't meet its own changes as conflicts.

use super::{Job, Sync, unrelated};
use crate::base::Result;
use crate::git::{Difference, History, Id};
use crate::pins::partial::{take_subject, taken_by};

pub(super) fn take(job: &Job<'_>, difference: &Difference, sync: &mut Sync) -> Result<()> {
    let repo = job.merge_repo;
    let natural = sync.rewritten_from.or(repo.merge_bases(job.tip, job.target)?.first().copied());
    let natural = natural.ok_or_else(unrelated)?;
    let base = fetch_taken_so_far(job, difference, natural)?.unwrap_or(natural);
    repo.fetch_for_merge(&[natural], job.tip, job.target)?;
    let merged = repo.merge(Some(base), job.tip, without_skipped(job, job.target, natural)?)?;
    let subject = take_subject(job.target);
    if !merged.conflicts.is_empty() {
        let files: Vec<String> = merged.conflicts.into_iter().map(|it| it.path).collect();
        let doing = format!(
            "taking {} outside `skip_while_held` meets the fork's changes",
            job.target.short()
        );
        let start = format!("git merge --squash {}", job.target);
        let finish = format!("git commit -m '{subject}' && git push origin HEAD");
        let mut error = job.conflict(&doing, &files, &start, &finish);
        error.hint = error
            .hint
            .map(|hint| hint + "; before the commit, restore the skipped paths from HEAD");
        return Err(error);
    }
    if merged.tree != repo.objects()?.tree_of(job.tip)? {
        let skipped = job.fork.skip_while_held.written().join(", ");
        let message =
            format!("{subject}\n\nLeaves out {skipped}, until the pair's hold is lifted.\n");
        sync.to = job.commit(merged.tree, &[job.tip], &message)?;
    }
    Ok(())
}

/// A commit with all that the fork has of upstream, if it has taken a part since the base `natural`.
pub(super) fn fetch_taken_so_far(
    job: &Job<'_>,
    difference: &Difference,
    natural: Id,
) -> Result<Option<Id>> {
    if job.fork.skip_while_held.is_empty() {
        return Ok(None);
    }
    let objects = job.merge_repo.objects()?;
    let own = objects.commits(&difference.only_old)?;
    let mut named = own.iter().filter_map(taken_by);
    match named.find(|id| difference.only_new.contains(id)) {
        Some(last) if History::fetching(&objects).contains(last, natural)? => {
            job.merge_repo.fetch_for_merge(&[natural], job.tip, job.target)?;
            without_skipped(job, last, natural).map(Some)
        }
        _ => Ok(None),
    }
}

/// Upstream's `commit`, with the skipped paths as they are at `base`.
fn without_skipped(job: &Job<'_>, commit: Id, base: Id) -> Result<Id> {
    let repo = job.merge_repo;
    let changes = repo.fetch_upstream_changes(base, commit)?;
    let skipped = changes.iter().filter(|it| job.fork.skip_while_held.matches(&it.path));
    let entries: Vec<_> = skipped.map(|it| (&*it.path, it.old)).collect();
    let tree = repo.tree_with(repo.objects()?.tree_of(commit)?, &entries)?;
    repo.commit(tree, &[base], "Upstream without the skipped paths\n")
}
