//! The `merge` strategy: one merge commit, and no branch is ever forced.

use super::upstream_base::inferred;
use super::{Job, Sync, partial, unrelated};
use crate::base::Result;
use crate::git::{Conflict, Difference, Id, Merged};
use crate::pins::fork::merge_subject;

pub(super) fn merge(job: &Job<'_>, difference: &Difference, sync: &mut Sync) -> Result<()> {
    let natural = job.merge_repo.merge_bases(job.tip, job.target)?;
    let over = |base: Option<Id>| {
        let bases = base.map_or(natural.clone(), |base| vec![base]);
        job.merge_repo.fetch_for_merge(&bases, job.tip, job.target)?;
        (!bases.is_empty()).then(|| job.merge_repo.merge(base, job.tip, job.target)).transpose()
    };
    let base = sync.rewritten_from.or(natural.first().copied());
    let taken =
        base.map(|base| partial::fetch_taken_so_far(job, difference, base)).transpose()?.flatten();
    let mut merged = match taken {
        Some(taken) => Some(job.merge_repo.merge(Some(taken), job.tip, job.target)?),
        None => over(sync.rewritten_from)?,
    };
    // Git's own result is used wherever it has one; a guess at the base is only for conflicts.
    if sync.rewritten_from.is_none()
        && merged.as_ref().is_none_or(|it| !it.conflicts.is_empty())
        && let Some(base) = inferred(job, difference)?
        && let Some(better) = over(Some(base))?
        && merged.as_ref().is_none_or(|it| better.conflicts.len() < it.conflicts.len())
    {
        (merged, sync.rewritten_from) = (Some(better), Some(base));
    }
    let Merged { mut tree, conflicts } = merged.ok_or_else(unrelated)?;

    let subject = merge_subject(job.target, sync.rewritten_from);
    let (kept, open): (Vec<Conflict>, Vec<Conflict>) =
        conflicts.into_iter().partition(|it| it.has_sides && job.fork.keep_ours.matches(&it.path));
    if !open.is_empty() {
        let open: Vec<String> = open.into_iter().map(|it| it.path).collect();
        let target = job.target;
        let patches = patches_in(job, &open, sync.rewritten_from)?;
        let doing = format!("merging {} meets {patches}", target.short());
        // `git merge` takes no base, but a graft gives it one.
        let (graft, ungraft) = sync
            .rewritten_from
            .map(|base| {
                (
                    format!("git replace --graft {target} {base} && "),
                    format!("git replace -d {target} && "),
                )
            })
            .unwrap_or_default();
        let start = format!("{graft}git merge {target}");
        let finish = format!("{ungraft}git commit -m '{subject}' && git push origin HEAD");
        return Err(job.conflict(&doing, &open, &start, &finish));
    }
    if !kept.is_empty() {
        let ours: Vec<_> = kept.iter().map(|it| (&*it.path, it.ours)).collect();
        tree = job.merge_repo.tree_with(tree, &ours)?;
    }
    let choices: String =
        kept.iter().map(|it| format!("\nKeeps the fork's side of {:?}.", it.path)).collect();
    let message = format!("{subject}\n{choices}");
    sync.to = job.commit(tree, &[job.tip, job.target], &(message.trim_end().to_owned() + "\n"))?;
    sync.kept_ours = kept.into_iter().map(|it| job.merge_repo.visibility().text(it.path)).collect();
    Ok(())
}

/// Names the fork's patches that touch `files`.
fn patches_in(job: &Job<'_>, files: &[String], base: Option<Id>) -> Result<String> {
    let upstreams: Vec<Id> = base.into_iter().chain([job.target]).collect();
    let patches =
        job.merge_repo.objects()?.commits(&job.merge_repo.own_commits(job.tip, &upstreams)?)?;
    job.merge_repo.fork.fetch_changed_trees(&patches)?;
    let objects = job.merge_repo.objects()?;
    let mut names = Vec::new();
    for patch in patches.iter().rev() {
        if names.len() < 5
            && objects
                .changes(patch.parents.first().copied(), patch.id)?
                .iter()
                .any(|it| files.contains(&it.path))
        {
            names.push(format!("the patch {} \"{}\"", patch.id.short(), patch.subject.reveal()));
        }
    }
    Ok(if names.is_empty() { "the fork's changes".to_owned() } else { names.join(" and ") })
}
