//! Patch identity: which commits of one line of history came back, under new ids, in another.

use std::collections::{HashMap, HashSet};

use sha2::{Digest, Sha256};

use crate::base::Result;
use crate::git::{Commit, History, Id, Mode, Objects, Remote, TreeChange};

/// Old commits, by whether the new history has their changes.
#[derive(Default)]
pub struct Patches {
    pub carried: Vec<Commit>,
    pub dropped: Vec<Commit>,
}

/// A rebase keeps the subject and the changed lines, but may change the lines around them.
#[derive(Clone, Copy)]
struct PatchIdentity {
    with_context: [u8; 32],
    with_subject: [u8; 32],
    /// The changed lines of each file, whatever the files are called.
    without_paths: [u8; 32],
}

impl PatchIdentity {
    fn matches(&self, other: &PatchIdentity) -> bool {
        self.with_context == other.with_context || self.with_subject == other.with_subject
    }
}

struct Patch {
    commit: Commit,
    changes: Vec<TreeChange>,
}

impl Patch {
    fn paths(&self) -> Vec<&str> {
        self.changes.iter().map(|change| &*change.path).collect()
    }
}

/// Like [`fetch_matched_patches`], but nothing counts as dropped if the new history has all of it in
/// another form: squashed, or inside a larger commit. Both lists have their tip first.
pub fn fetch_sorted_patches(
    old: &Remote,
    lost: &[Commit],
    new: &Remote,
    gained: &[Commit],
) -> Result<Patches> {
    let mut sorted = fetch_matched_patches(old, lost, new, gained)?;
    if !sorted.dropped.is_empty() && are_absorbed((old, lost), (new, gained), &sorted)? {
        sorted.carried.append(&mut sorted.dropped);
    }
    Ok(sorted)
}

fn are_absorbed(
    (old, lost): (&Remote, &[Commit]),
    (new, gained): (&Remote, &[Commit]),
    sorted: &Patches,
) -> Result<bool> {
    let Some(tip) = gained.first() else { return Ok(false) };
    let objects = Objects::union_of(&[old, new])?;
    let mut open = sorted.dropped.clone();
    let trees: HashSet<Id> = gained.iter().map(|commit| commit.tree).collect();
    if let Some(squashed) = lost.iter().find(|commit| trees.contains(&commit.tree)) {
        let later = History::fetching(&objects).difference(squashed.id, lost[0].id)?.only_new;
        open.retain(|commit| later.contains(&commit.id));
    }
    for patch in patches(old, &open)? {
        // Its own new version, before later commits edit the same lines.
        let has_same_subject =
            |commit: &&Commit| commit.subject.reveal() == patch.commit.subject.reveal();
        let is_unique = lost.iter().filter(has_same_subject).count() == 1;
        let same_subject = gained.iter().find(has_same_subject).filter(|_| is_unique);
        let carries_it = |commit: &Commit| -> Result<bool> {
            Ok(is_in(old, &patch, new, commit.id)? || is_renamed(old, &patch, new, commit)?)
        };
        if !is_in(old, &patch, new, tip.id)? && !same_subject.map_or(Ok(false), carries_it)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Whether `commit` of `new` makes the change of `patch` in files that have been renamed.
fn is_renamed(old: &Remote, patch: &Patch, new: &Remote, commit: &Commit) -> Result<bool> {
    let equivalent = patches(new, std::slice::from_ref(commit))?.remove(0);
    let objects = new.objects()?;
    for path in patch.paths().into_iter().filter(|path| !equivalent.paths().contains(path)) {
        if objects.entry(commit.id, path)?.is_some() {
            return Ok(false);
        }
    }
    let ours = identities(old, &[patch])?[&patch.commit.id];
    Ok(ours.without_paths == identities(new, &[&equivalent])?[&commit.id].without_paths)
}

/// All that `commit` changes against its first parent, which for a merge is what it brings in.
fn whole_patch(remote: &Remote, commit: Id) -> Result<Patch> {
    let commit = remote.objects()?.commit(commit)?;
    remote.fetch_changed_trees(std::slice::from_ref(&commit))?;
    let changes = remote.objects()?.changes(commit.parents.first().copied(), commit.id)?;
    Ok(Patch { commit, changes })
}

/// Those of `commits` of `new` that make the same change as `wanted` of `old`.
pub fn fetch_copies(old: &Remote, wanted: Id, new: &Remote, commits: &[Commit]) -> Result<Vec<Id>> {
    if commits.is_empty() {
        return Ok(Vec::new());
    }
    let wanted = whole_patch(old, wanted)?;
    let mut similar = patches(new, commits)?;
    similar.retain(|patch| !patch.changes.is_empty() && patch.paths() == wanted.paths());
    if similar.is_empty() {
        return Ok(Vec::new());
    }
    let identity = identities(old, &[&wanted])?[&wanted.commit.id];
    let others = identities(new, &similar.iter().collect::<Vec<_>>())?;
    Ok(others.into_iter().filter(|(_, other)| other.matches(&identity)).map(|it| it.0).collect())
}

/// Whether the files of `commit` of `new` have the change that `wanted` of `old` makes.
pub fn has_change(old: &Remote, wanted: Id, new: &Remote, commit: Id) -> Result<bool> {
    let wanted = whole_patch(old, wanted)?;
    new.fetch_trees(&[commit])?;
    Ok(!wanted.changes.is_empty() && is_in(old, &wanted, new, commit)?)
}

/// Whether applying `patch` to `commit` of `new` would change nothing.
fn is_in(old: &Remote, patch: &Patch, new: &Remote, commit: Id) -> Result<bool> {
    let objects = new.objects()?;
    let mut versions = Vec::new();
    for change in &patch.changes {
        match [change.old, change.new, objects.entry(commit, &change.path)?] {
            [_, wanted, found] if wanted == found => {}
            [Some(base), Some(wanted), Some(found)]
                if base != found && base.mode.is_file() && wanted.mode == found.mode =>
            {
                versions.push([base.id, wanted.id, found.id, found.id]);
            }
            _ => return Ok(false),
        }
    }
    old.require_objects(&versions.iter().flat_map(|it| [it[0], it[1]]).collect::<Vec<_>>())?;
    new.require_objects(&versions.iter().map(|it| it[2]).collect::<Vec<_>>())?;
    merge_to(&Objects::union_of(&[old, new])?, &versions)
}

/// Sorts the `lost` commits of `old` by whether one of the `gained` commits of `new` makes the
/// same change. A commit that changes nothing of its own is in neither list.
pub fn fetch_matched_patches(
    old: &Remote,
    lost: &[Commit],
    new: &Remote,
    gained: &[Commit],
) -> Result<Patches> {
    let ours = patches(old, lost)?;
    let mut theirs = patches(new, gained)?;
    theirs.retain(|patch| patch.commit.parents.len() < 2);
    let mut by_paths: HashMap<Vec<&str>, Vec<&Patch>> = HashMap::new();
    for patch in &theirs {
        by_paths.entry(patch.paths()).or_default().push(patch);
    }

    // Only commits that touch the same files can match, so only their blobs are fetched.
    let comparable: Vec<&Patch> =
        ours.iter().filter(|p| by_paths.contains_key(&p.paths())).collect();
    let mut candidates: Vec<&Patch> = Vec::new();
    for patch in &comparable {
        candidates.extend(by_paths.remove(&patch.paths()).unwrap_or_default());
    }
    let ours_by_id = identities(old, &comparable)?;
    let mut unclaimed: Vec<PatchIdentity> = identities(new, &candidates)?.into_values().collect();

    let mut sorted = Patches::default();
    for patch in ours.iter().filter(|patch| !patch.changes.is_empty()) {
        let equivalent = ours_by_id
            .get(&patch.commit.id)
            .and_then(|id| unclaimed.iter().position(|u| u.matches(id)));
        if patch.commit.parents.len() > 1 {
            if !merges_without_edits(old, &patch.commit)? {
                sorted.dropped.push(patch.commit.clone());
            }
        } else if let Some(equivalent) = equivalent {
            // Claimed once: a change made, reverted and made again needs both its copies.
            unclaimed.swap_remove(equivalent);
            sorted.carried.push(patch.commit.clone());
        } else {
            sorted.dropped.push(patch.commit.clone());
        }
    }
    Ok(sorted)
}

/// A merge's own changes are the files in which it differs from every parent.
fn patches(remote: &Remote, commits: &[Commit]) -> Result<Vec<Patch>> {
    remote.fetch_changed_trees(commits)?;
    let objects = remote.objects()?;
    let patch = |commit: &Commit| {
        let mut changes = objects.changes(commit.parents.first().copied(), commit.id)?;
        for &parent in commit.parents.iter().skip(1) {
            let others = objects.changes(Some(parent), commit.id)?;
            changes.retain(|change| others.iter().any(|other| other.path == change.path));
        }
        Ok(Patch { commit: commit.clone(), changes })
    };
    commits.iter().map(patch).collect()
}

fn identities(remote: &Remote, patches: &[&Patch]) -> Result<HashMap<Id, PatchIdentity>> {
    let changes = patches.iter().flat_map(|patch| &patch.changes);
    remote.require_objects(&changes.flat_map(TreeChange::blobs).collect::<Vec<Id>>())?;
    let objects = remote.objects()?;
    patches.iter().map(|patch| Ok((patch.commit.id, identity(&objects, patch)?))).collect()
}

/// Like `git patch-id`, without line numbers; unlike it, white space counts, as it does in Python.
fn identity(objects: &Objects, patch: &Patch) -> Result<PatchIdentity> {
    let mut hash = Sha256::new();
    let mut bare = Sha256::new_with_prefix(patch.commit.subject.reveal());
    let mut files = Vec::new();
    for change in &patch.changes {
        let modes = [change.old, change.new].map(|side| side.map(|entry| entry.mode));
        let heading = format!("\0{}\0{modes:?}\0", change.path);
        let mut file = Sha256::new_with_prefix(format!("{modes:?}"));
        hash.update(&heading);
        bare.update(&heading);
        let content = |side: Option<crate::git::Entry>| match side {
            Some(entry) if entry.mode == Mode::Gitlink => Ok(entry.id.to_string().into_bytes()),
            Some(entry) => objects.blob(entry.id),
            None => Ok(Vec::new()),
        };
        let old = content(change.old)?;
        let new = content(change.new)?;
        let mut options = git2::DiffOptions::new();
        let diff =
            git2::Patch::from_buffers(&old, None, &new, None, Some(options.force_text(true)));
        objects.checked(objects.checked(diff)?.print(&mut |_, _, line| {
            let marked = [&[line.origin() as u8], line.content()].concat();
            match line.origin() {
                ' ' => hash.update(marked),
                '+' | '-' => {
                    hash.update(&marked);
                    bare.update(&marked);
                    file.update(&marked);
                }
                _ => {}
            }
            true
        }))?;
        files.push(<[u8; 32]>::from(file.finalize()));
    }
    files.sort_unstable();
    Ok(PatchIdentity {
        with_context: hash.finalize().into(),
        with_subject: bare.finalize().into(),
        without_paths: Sha256::digest(files.concat()).into(),
    })
}

/// Whether merging the parents again gives this commit's files, so that it adds nothing by hand.
fn merges_without_edits(remote: &Remote, merge: &Commit) -> Result<bool> {
    let &[ours, theirs] = &merge.parents[..] else { return Ok(false) };
    remote.fetch_whole_history()?;
    let Ok(base) = remote.objects()?.repository.merge_base(ours.0, theirs.0).map(Id) else {
        return Ok(false);
    };
    remote.fetch_trees(&[base])?;
    let objects = remote.objects()?;
    let others = objects.changes(Some(theirs), merge.id)?;
    let mut versions = Vec::new();
    for change in objects.changes(Some(ours), merge.id)? {
        let Some(other) = others.iter().find(|other| other.path == change.path) else { continue };
        match [objects.entry(base, &change.path)?, change.old, other.old, change.new] {
            [Some(base), Some(ours), Some(theirs), Some(merged)]
                if [base, ours, theirs, merged].iter().all(|entry| entry.mode.is_file()) =>
            {
                versions.push([base.id, ours.id, theirs.id, merged.id]);
            }
            _ => return Ok(false),
        }
    }
    remote.require_objects(versions.as_flattened())?;
    merge_to(&remote.objects()?, &versions)
}

/// Whether each base and its two sides merge cleanly, to the fourth blob.
fn merge_to(objects: &Objects, versions: &[[Id; 4]]) -> Result<bool> {
    for &[base, ours, theirs, merged] in versions {
        let contents = [objects.blob(base)?, objects.blob(ours)?, objects.blob(theirs)?];
        let [base, ours, theirs] = contents.each_ref().map(|content| {
            let mut input = git2::MergeFileInput::new();
            input.content(content);
            input
        });
        let again = objects.checked(git2::merge_file(&base, &ours, &theirs, None))?;
        if !again.is_automergeable() || again.content() != objects.blob(merged)? {
            return Ok(false);
        }
    }
    Ok(true)
}
