//! The `rebase` strategy: the patches are made again on upstream's commit.

use super::upstream_base::inferred;
use super::{Job, Sync, unrelated};
use crate::base::{Kind, Result};
use crate::git::{Commit, Difference, Id, fetch_matched_patches};

pub(super) fn rebase(job: &Job<'_>, difference: &Difference, sync: &mut Sync) -> Result<()> {
    let mut replayed = replay(job, difference, sync.rewritten_from);
    // Git's own result is used wherever it has one; a guess at the base is only for conflicts.
    if sync.rewritten_from.is_none()
        && replayed.as_ref().is_err_and(|error| error.kind == Kind::Refused)
        && let Some(base) = inferred(job, difference)?
    {
        (replayed, sync.rewritten_from) = (replay(job, difference, Some(base)), Some(base));
    }
    (sync.to, sync.taken) = replayed?;
    Ok(())
}

/// The new tip, and the patches that upstream has taken.
fn replay(job: &Job<'_>, difference: &Difference, base: Option<Id>) -> Result<(Id, Vec<Commit>)> {
    let merge_repo = job.merge_repo;
    let objects = merge_repo.objects()?;
    let patches = objects.commits(
        &merge_repo
            .own_commits(job.tip, &[job.target].into_iter().chain(base).collect::<Vec<_>>())?,
    )?;

    let steps: Vec<(Id, Id)> = patches
        .iter()
        .map(|patch| Ok((*patch.parents.first().ok_or_else(unrelated)?, patch.id)))
        .collect::<Result<_>>()?;
    merge_repo.fetch_for_merges(&steps, job.target)?;
    let carried = fetch_matched_patches(
        &merge_repo.fork,
        &patches,
        &merge_repo.upstream,
        &objects.commits(&difference.only_new)?,
    )?
    .carried;

    let mut tip = job.target;
    let mut tree = objects.tree_of(job.target)?;
    let mut taken = Vec::new();
    for (patch, (parent, _)) in patches.into_iter().zip(steps) {
        if carried.iter().any(|it| it.id == patch.id) {
            taken.push(patch);
            continue;
        }
        let merged = merge_repo.merge(Some(parent), tip, patch.id)?;
        if !merged.conflicts.is_empty() {
            let doing = format!(
                "the patch {} \"{}\" doesn't apply to {}",
                patch.id.short(),
                patch.subject.reveal(),
                job.target.short()
            );
            let onto =
                base.map_or(job.target.to_string(), |base| format!("--onto {} {base}", job.target));
            let tag = format!("patched-{}", job.tip.short());
            return Err(job.conflict(
                &doing,
                &merged.conflicts.into_iter().map(|it| it.path).collect::<Vec<_>>(),
                &format!("git push origin HEAD:refs/tags/{tag} && git rebase {onto}"),
                "git rebase --continue && git push --force-with-lease origin HEAD",
            ));
        }
        // As with git, a patch that was empty from the start stays.
        if merged.tree == tree && objects.tree_of(parent)? != patch.tree {
            taken.push(patch);
        } else {
            (tip, tree) = (merge_repo.recommit(patch.id, merged.tree, tip)?, merged.tree);
        }
    }
    Ok((tip, taken))
}
