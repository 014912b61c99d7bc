//! Brings upstream into a fork's patched branch. It is all worked out first, and pushed last.

mod leaks;
mod merge;
mod mirror;
mod partial;
mod rebase;
mod sync;
mod upstream_base;

use std::sync::Arc;

pub use self::sync::{Sync, SyncOutcome};
use super::commit_message;
use crate::base::text::{count, shell_word};
use crate::base::{Error, Result, progress};
use crate::config::{Follow, Fork, Strategy};
use crate::git::{
    Cache, History, Id, LargeFiles, MergeRepo, Pushed, RefName, Remote, Repo, Update,
};
use crate::pins::{Pin, Pins};

/// A sync whose commits have been made, and can be pushed.
#[derive(Clone)]
pub struct PreparedSync {
    pub sync: Sync,
    /// In an order that leaves the next run able to finish.
    updates: Vec<Update>,
    /// Upstream's commits that the patched branch lacked.
    gained: Vec<Id>,
    large_files: LargeFiles,
    merge_repo: Arc<MergeRepo>,
}

/// What both strategies start from.
struct Job<'a> {
    pin: &'a Pin,
    fork: &'a Fork,
    branch: &'a RefName,
    merge_repo: &'a MergeRepo,
    tip: Id,
    target: Id,
    /// The trailer for the commits that the sync writes itself.
    sign_off: Option<String>,
}

impl PreparedSync {
    /// `target` must be in the cache of `pin.upstream()`. `hints` may be what the patches are based on.
    pub fn prepare(
        cache: &Cache,
        repo: &Repo,
        pins: &Pins,
        pin: &Pin,
        target: Id,
        hints: &[Id],
    ) -> Result<PreparedSync> {
        let (fork, upstream) = pin.upstream(repo)?;
        let remote = pin.remote(cache);
        leaks::ensure_none(cache, pins, pin, &upstream.remote(cache))?;
        let Some(Follow::Branch(branch)) = &pin.source.resolved(cache)?.follow else {
            return Err(Error::invalid("a fork needs the name of its patched branch")
                .hint("give it as `branch` in .gitmodules, or `follow` in pins.toml"));
        };
        let tip = pin.source.require_tip(cache)?;
        // When the policy lets nothing of upstream through, the target is the fork's own tip.
        let is_upstreams = target != tip || upstream.remote(cache).fetch_history_to(target)?;
        // Taken for a mirror, the patches would count as upstream's and be dropped as rewritten.
        if fork.mirror.as_ref() == Some(branch) {
            progress::warn(&format!(
                "{}: the mirror {branch} is the patched branch itself, so it is ignored; name another",
                pin.name
            ));
        }
        let mirror = (fork.mirror.as_ref().filter(|&name| name != branch))
            .map(|name| remote.fetch_branch(Some(name)).map(|tip| (name, tip)))
            .transpose()?;
        let merge_repo = MergeRepo::fetch(cache, &remote, &upstream.remote(cache), repo.author()?)?;
        let mut sync = Sync::new(&pin.name, fork.strategy, target, tip);
        let mut updates = Vec::new();
        let mut gained = Vec::new();
        let objects = merge_repo.objects()?;
        let mut history = History::fetching(&objects);
        let difference = history.difference(tip, target)?;
        if let Some((name, old)) = mirror {
            sync.held = mirror::held(pin, name, old, target, &mut history)?;
        }
        if !difference.only_new.is_empty() && sync.held.is_none() {
            merge_repo.expect_files_of(tip, target)?;
            let sign_off = commit_message::sign_off(&pins.config.commit, repo)?;
            let job = Job { pin, fork, branch, merge_repo: &merge_repo, tip, target, sign_off };
            let hints: Vec<Id> =
                mirror.and_then(|(_, tip)| tip).into_iter().chain(hints.iter().copied()).collect();
            sync.rewritten_from = upstream_base::fetch_recorded(&job, &difference, &hints)?;
            sync.partial = !fork.skip_while_held.is_empty() && pins.held_partner(pin).is_some();
            match fork.strategy {
                _ if sync.partial => partial::take(&job, &difference, &mut sync)?,
                _ if difference.only_old.is_empty() => sync.to = target,
                Strategy::Merge => merge::merge(&job, &difference, &mut sync)?,
                Strategy::Rebase => rebase::rebase(&job, &difference, &mut sync)?,
            }
            if fork.strategy == Strategy::Rebase && !difference.only_old.is_empty() {
                // Every past pin must stay fetchable, so this goes first.
                updates.extend(tag_old_tip(&remote, &mut sync, "patched", tip)?);
            }
            if sync.to != tip {
                updates.push(Update::branch(branch, Some(tip), Some(sync.to)));
            }
            remote.note_tips([sync.to]);
            gained = difference.only_new;
        }
        // Last, because until the patched branch has moved, it says what the patches are based on.
        if let Some((name, old)) = mirror.filter(|_| is_upstreams && sync.held.is_none())
            && !old.map_or(Ok(false), |old| history.contains(old, target))?
        {
            if let Some(old) = old
                && !history.contains(target, old)?
            {
                mirror::ensure_may_be_forced(fork, name, old, target)?;
                if !history.contains(tip, old)? {
                    updates.extend(tag_old_tip(&remote, &mut sync, "mirror", old)?);
                }
            }
            updates.push(Update::branch(name, old, Some(target)));
            sync.moves_mirror = true;
        }
        let mut large_files = LargeFiles::default();
        if !gained.is_empty() && !updates.is_empty() {
            // A partial take pushes none of upstream's own commits, unless the mirror gets them.
            let commits = if sync.partial && !sync.moves_mirror { &[] } else { &gained[..] };
            let pushed = Pushed { target, from: tip, to: sync.to, commits };
            large_files = merge_repo.fetch_large_files(&pushed)?;
        }
        Ok(PreparedSync { sync, updates, gained, large_files, merge_repo: Arc::new(merge_repo) })
    }

    pub fn has_work(&self) -> bool {
        !self.updates.is_empty()
    }

    /// The fork as it will be after the push.
    pub(super) fn fork(&self) -> &Remote {
        &self.merge_repo.fork
    }

    pub(super) fn not_pushed(&self) -> SyncOutcome {
        SyncOutcome { sync: self.sync.clone(), pushed: false, has_work: self.has_work() }
    }

    /// One ref at a time. `outcome` says how far it got, even if it fails.
    pub(super) fn push(&self, outcome: &mut SyncOutcome) -> Result<()> {
        let copied = self.merge_repo.copy_large_files(&self.large_files);
        copied.map_err(|error| error.about(&self.sync.pin))?;
        for update in &self.updates {
            self.merge_repo
                .push(update, &self.gained)
                .map_err(|error| error.about(&self.sync.pin))?;
            outcome.pushed = true;
        }
        outcome.has_work = false;
        Ok(())
    }
}

/// The update that tags `tip`, unless an earlier run has made it.
fn tag_old_tip(fork: &Remote, sync: &mut Sync, prefix: &str, tip: Id) -> Result<Option<Update>> {
    let tag = format!("{prefix}-{}", tip.short());
    let is_new = fork.tag(&tag)?.is_none_or(|it| it.id != tip);
    let update = Update { name: format!("refs/tags/{tag}"), expected: None, new: Some(tip) };
    sync.tags.push(tag);
    Ok(is_new.then_some(update))
}

impl Job<'_> {
    /// The subject gets no prefix, since the next sync reads it.
    fn commit(&self, tree: Id, parents: &[Id], message: &str) -> Result<Id> {
        let message = match &self.sign_off {
            Some(line) => commit_message::with_trailer(message, line),
            None => message.to_owned(),
        };
        self.merge_repo.commit(tree, parents, &message)
    }

    /// `doing` is what met the conflict, and `start` and `finish` do the same by hand.
    fn conflict(&self, doing: &str, files: &[String], start: &str, finish: &str) -> Error {
        let shown: Vec<&str> = files.iter().take(20).map(String::as_str).collect();
        let detail = format!("{doing}, in {}", shown.join(", "));
        let detail = detail + if files.len() > shown.len() { " and more" } else { "" };

        let fork = shell_word(&self.pin.source.url.to_string());
        let upstream = shell_word(&self.merge_repo.upstream.url().to_string());
        let branch = shell_word(self.branch);
        Error::refused(format!(
            "the fork conflicts with upstream in {}, so nothing was pushed",
            count(files.len(), "file")
        ))
        .detail(self.merge_repo.visibility().text(detail))
        .hint(format!(
            "to finish by hand, run `git clone --branch {branch} {fork} fork && cd fork && \
             git fetch {upstream} {} && {start}`, resolve the conflicts and `git add` them, \
             run `{finish}`, then run this again",
            self.target
        ))
    }
}

fn unrelated() -> Error {
    Error::refused("the fork shares no history with its upstream")
        .hint("check `upstream` in pins.toml")
}
