//! The `merge` strategy: one merge commit, and no branch is ever forced.

use super::upstream_base::{MERGE_SUBJECT, inferred};
use super::{Job, Sync};
use crate::base::{Error, Result};
use crate::git::{Difference, Id, Merged};

pub(super) fn merge(job: &Job<'_>, news: &Difference, sync: &mut Sync) -> Result<()> {
    let natural = job.workshop.merge_bases(job.tip, job.target)?;
    let over = |base: Option<Id>| {
        let bases = base.map_or(natural.clone(), |base| vec![base]);
        job.workshop.fetch_for_merges(
            &bases.iter().map(|&base| (base, job.tip)).collect::<Vec<_>>(),
            job.target,
        )?;
        (!bases.is_empty()).then(|| job.workshop.merge(base, job.tip, job.target)).transpose()
    };
    let mut merged = over(sync.rewritten_from)?;
    // Git's own result stands wherever it has one; a guess at the base is only for conflicts.
    if sync.rewritten_from.is_none()
        && merged.as_ref().is_none_or(|it| !it.conflicts.is_empty())
        && let Some(base) = inferred(job, news)?
        && let Some(better) = over(Some(base))?
        && merged.as_ref().is_none_or(|it| better.conflicts.len() < it.conflicts.len())
    {
        (merged, sync.rewritten_from) = (Some(better), Some(base));
    }
    let Merged { mut tree, conflicts } = merged.ok_or_else(|| {
        Error::refused("the fork shares no history with its upstream")
            .hint("check `upstream` in pins.toml")
    })?;

    let (kept, open): (Vec<String>, Vec<String>) =
        conflicts.into_iter().partition(|path| job.fork.keep_ours.matches(path));
    if !open.is_empty() {
        let doing = format!("merging {} meets {}", job.target.short(), patches_in(job, &open)?);
        return Err(job.conflict(&doing, &open, &format!("git merge {}", job.target), ""));
    }
    if !kept.is_empty() {
        let objects = job.workshop.objects()?;
        let ours = kept.iter().map(|path| {
            Ok((
                &**path,
                objects.entry(job.tip, path)?.filter(|it| it.mode != crate::git::Mode::Folder),
            ))
        });
        tree = job.workshop.tree_with(tree, &ours.collect::<Result<Vec<_>>>()?)?;
    }
    let choices: String =
        kept.iter().map(|path| format!("\nKeeps the fork's side of {path:?}.")).collect();
    let message = format!("{MERGE_SUBJECT}{}\n{choices}", job.target.short());
    sync.to = job.workshop.commit(
        tree,
        &[job.tip, job.target],
        &(message.trim_end().to_owned() + "\n"),
    )?;
    sync.kept_ours = kept.into_iter().map(|path| job.workshop.visibility().text(path)).collect();
    Ok(())
}

/// Names the fork's patches that touch `files`.
fn patches_in(job: &Job<'_>, files: &[String]) -> Result<String> {
    let patches =
        job.workshop.objects()?.commits(&job.workshop.own_commits(job.tip, &[job.target])?)?;
    job.workshop.fork.need_trees(
        &patches
            .iter()
            .flat_map(|it| it.parents.iter().copied().chain([it.id]))
            .collect::<Vec<_>>(),
    )?;
    let (objects, mut names) = (job.workshop.objects()?, Vec::new());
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
