//! Works out which files a merge or a push can read, and fetches those alone.

use std::collections::HashSet;

use super::MergeRepo;
use crate::base::Result;
use crate::git::{Id, Objects, Remote, TreeChange};

impl MergeRepo {
    /// From now on, reading the fork gets from upstream the files that only `target` has.
    pub fn expect_files_of(&self, tip: Id, target: Id) -> Result<()> {
        self.upstream.fetch_trees(&[target])?;
        self.fork.fetch_trees(&[tip])?;
        let changes = self.objects()?.changes(Some(tip), target)?;
        self.unpushed
            .incoming
            .get_or_init(|| changes.iter().filter_map(|it| Some(it.new?.id)).collect());
        Ok(())
    }

    /// Fetches, in two requests, all that `commits` of `remote` changed against their first parents.
    pub(super) fn fetch_changes(&self, remote: &Remote, commits: &[Id]) -> Result<()> {
        let commits = self.objects()?.commits(commits)?;
        remote.fetch_changed_trees(&commits)?;
        let objects = self.objects()?;
        let mut blobs = Vec::new();
        for commit in commits {
            blobs.extend(
                objects
                    .changes(commit.parents.first().copied(), commit.id)?
                    .iter()
                    .flat_map(TreeChange::blobs),
            );
        }
        remote.require_objects(&objects.missing(&blobs))
    }

    /// What upstream changed from `base` to `commit`, with the files of both sides fetched.
    pub fn fetch_upstream_changes(&self, base: Id, commit: Id) -> Result<Vec<TreeChange>> {
        self.upstream.fetch_trees(&[commit])?;
        let changes = self.objects()?.changes(Some(base), commit)?;
        let side = |pick: fn(&TreeChange) -> TreeChange| -> Result<Vec<Id>> {
            let blobs: Vec<Id> =
                changes.iter().flat_map(|it| pick(it).blobs().collect::<Vec<_>>()).collect();
            Ok(self.objects()?.missing(&blobs))
        };
        self.upstream.require_objects(&side(|it| TreeChange { old: None, ..it.clone() })?)?;
        self.fork.require_objects(&side(|it| TreeChange { new: None, ..it.clone() })?)?;
        Ok(changes)
    }

    /// For one merge. Several bases are first merged with each other, and so on down.
    pub fn fetch_for_merge(&self, bases: &[Id], patched: Id, target: Id) -> Result<()> {
        for (at, &one) in bases.iter().enumerate() {
            for &other in &bases[at + 1..] {
                self.fetch_for_merge(&self.merge_bases(one, other)?, one, other)?;
            }
        }
        self.fetch_for_merges(
            &bases.iter().map(|&base| (base, patched)).collect::<Vec<_>>(),
            target,
        )
    }

    /// Fetches the files that merging `patched` and `target` over `base` can read.
    pub fn fetch_for_merges(&self, bases_and_tips: &[(Id, Id)], target: Id) -> Result<()> {
        self.fork.fetch_trees(
            &bases_and_tips.iter().flat_map(|&(base, tip)| [base, tip]).collect::<Vec<_>>(),
        )?;
        self.upstream.fetch_trees(&[target])?;
        let objects = self.objects()?;
        let mut ours = Vec::new();
        let mut theirs = Vec::new();
        let attributes = |commit| -> Result<Vec<Id>> {
            let files = objects.files(commit, |_| true)?.into_iter();
            Ok(files.filter(|(path, _)| path.ends_with(".gitattributes")).map(|it| it.1).collect())
        };
        theirs.extend(attributes(target)?);
        if let Some(&(_, patched)) = bases_and_tips.last() {
            ours.extend(attributes(patched)?);
        }
        for &(base, patched) in bases_and_tips {
            let own = objects.changes(Some(base), patched)?;
            let upstream = objects.changes(Some(base), target)?;
            let paths: HashSet<&str> = own.iter().map(|change| &*change.path).collect();
            ours.extend(own.iter().flat_map(TreeChange::blobs));
            // Finding a rename that changed the file reads all files that came and went.
            let seeks_renames = may_be_renamed(&objects, &paths, &upstream, base, target)?;
            for change in upstream.iter().filter(|it| {
                paths.contains(&*it.path) || seeks_renames && (it.old.is_none() || it.new.is_none())
            }) {
                ours.extend(TreeChange { new: None, ..change.clone() }.blobs());
                theirs.extend(TreeChange { old: None, ..change.clone() }.blobs());
            }
        }
        self.upstream.require_objects(&objects.missing(&theirs))?;
        self.fork.require_objects(&ours)
    }
}

/// Whether upstream removed one of `paths` other than by a plain rename, or a folder above one.
fn may_be_renamed(
    objects: &Objects,
    paths: &HashSet<&str>,
    upstream: &[TreeChange],
    base: Id,
    target: Id,
) -> Result<bool> {
    let count = |sides| upstream.iter().filter(|it| (it.old, it.new) == sides).count();
    let mut removed = upstream.iter().filter(|it| it.new.is_none() && paths.contains(&*it.path));
    if removed.any(|it| count((it.old, None)) != count((None, it.old))) {
        return Ok(true);
    }
    for folder in paths.iter().flat_map(|path| path.match_indices('/').map(|(at, _)| &path[..at])) {
        if objects.entry(base, folder)?.is_some() && objects.entry(target, folder)?.is_none() {
            return Ok(true);
        }
    }
    Ok(false)
}
