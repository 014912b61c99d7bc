//! Whether a remote has a commit now.
//!
//! Finding it in the cache proves nothing, since it may have been force-pushed away. It counts when
//! a ref that this run fetched leads to it, or when the remote serves it by id.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use super::fetch::{Want, refuses_id};
use super::parents::ParentReader;
use crate::base::mutex::lock;
use crate::base::{Error, Kind, Result, disk};
use crate::git::output::Output;
use crate::git::transport::offline;
use crate::git::{Id, Objects, Remote, Transport};

/// The commits that this run knows the remote to have, found by walking down from its tips.
#[derive(Default)]
pub(super) struct Confirmed {
    commits: HashSet<Id>,
    /// Those whose parents haven't been read yet.
    unvisited: VecDeque<Id>,
    /// What the remote has answered that it lacks.
    pub gone: HashSet<Id>,
}

impl Confirmed {
    fn add_tip(&mut self, tip: Id) {
        if self.commits.insert(tip) {
            self.unvisited.push_front(tip);
        }
    }

    /// For an object on disk that may be no commit.
    fn add(&mut self, objects: &Objects, id: Id) {
        if let Some(commit) = objects.peel(id) {
            self.add_tip(commit);
        }
        self.commits.insert(id);
    }

    /// Walks what is on disk, no further than it takes to find all of `wanted`.
    fn walk(&mut self, objects: &Objects, mut wanted: HashSet<Id>) -> Result<()> {
        wanted.retain(|id| !self.commits.contains(id));
        let mut unfetched = Vec::new();
        let mut reader = ParentReader::of(objects);
        while !wanted.is_empty()
            && let Some(id) = self.unvisited.pop_front()
        {
            let Some(parents) = reader.read(id)? else {
                unfetched.push(id);
                continue;
            };
            for parent in parents.into_iter().filter(|&parent| self.commits.insert(parent)) {
                wanted.remove(&parent);
                self.unvisited.push_back(parent);
            }
        }
        self.unvisited.extend(unfetched);
        Ok(())
    }
}

impl Remote {
    /// Records commits that the remote has, or will have once a planned push is made.
    pub fn note_tips(&self, tips: impl IntoIterator<Item = Id>) {
        let mut confirmed = lock(&self.shared.confirmed);
        for tip in tips {
            confirmed.add_tip(tip);
        }
    }

    /// Fails unless the remote has the commit, which is then in the cache.
    pub fn require_commit(&self, id: Id) -> Result<()> {
        if self.fetch_commit(id)? { Ok(()) } else { Err(self.gone(id)) }
    }

    /// For reading a commit's content, which its id fixes: a cached one needs no request.
    pub fn fetch_content_of(&self, commit: Id) -> Result<()> {
        if self.objects()?.is_on_disk(commit) { Ok(()) } else { self.require_commit(commit) }
    }

    /// Whether the remote has the commit, which is then in the cache.
    pub fn fetch_commit(&self, id: Id) -> Result<bool> {
        Ok(self.fetch_commits(&[id])?.is_empty())
    }

    /// Whether a ref or a commit that this run has fetched leads to `id`. Never asks for it by id.
    pub fn fetch_history_to(&self, id: Id) -> Result<bool> {
        if self.unconfirmed(&[id])?.is_empty() {
            return Ok(true);
        }
        self.fetch_whole_history()?;
        Ok(self.unconfirmed(&[id])?.is_empty())
    }

    /// Fetches commits by id, and returns those that the remote doesn't have.
    pub fn fetch_commits(&self, ids: &[Id]) -> Result<Vec<Id>> {
        // An older commit comes with the rest of the history, in one request.
        if !self.objects()?.missing(ids).is_empty() {
            self.fetch_whole_history()?;
        }
        let mut open = self.unconfirmed(ids)?;
        if open.iter().all(|id| lock(&self.shared.confirmed).gone.contains(id)) {
            return Ok(open);
        }
        if self.transport().offline {
            self.note_tips(self.objects()?.tips_under("refs/")?);
            open = self.unconfirmed(&open)?;
            return if open.is_empty() { Ok(open) } else { Err(offline(self.url())) };
        }
        if self.ask_by_id(&open)?.is_some() {
            // Tells a remote that is down from one that serves only its refs or lacks the commit.
            self.fetch_every_ref()?;
            for &id in &open {
                if !self.fetch_history_to(id)?
                    && let Some(output) = self.ask_by_id(&[id])?.filter(|it| !refuses_id(it))
                {
                    return Err(self.failure(&output));
                }
            }
        }
        let gone = self.unconfirmed(&open)?;
        lock(&self.shared.confirmed).gone.extend(&gone);
        gone.iter().try_for_each(|&id| self.forget_refs_to(id))?;
        Ok(gone)
    }

    pub fn gone(&self, id: Id) -> Error {
        Error::new(Kind::Gone, format!("commit {} is gone from {}", id.short(), self.url()))
            .hint("the remote answered without it: it was force-pushed away, or never pushed there")
    }

    /// Those of `ids` that aren't both on disk and known to be at the remote, each once.
    fn unconfirmed(&self, ids: &[Id]) -> Result<Vec<Id>> {
        let objects = self.objects()?;
        let tags = lock(&self.shared.asked).tags.clone();
        let missing: HashSet<Id> = objects.missing(ids).into_iter().collect();
        let on_disk: HashSet<Id> = ids.iter().copied().filter(|id| !missing.contains(id)).collect();
        let mut confirmed = lock(&self.shared.confirmed);
        if on_disk.iter().any(|id| !confirmed.commits.contains(id)) {
            let tagged = tags.iter().flat_map(|tags| tags.iter()).map(|tag| tag.id);
            for id in tagged.filter(|id| on_disk.contains(id)) {
                confirmed.add(&objects, id);
            }
            confirmed.walk(&objects, on_disk)?;
        }
        let mut seen = HashSet::new();
        let is_open = |id: &Id| missing.contains(id) || !confirmed.commits.contains(id);
        Ok(ids.iter().copied().filter(is_open).filter(|&id| seen.insert(id)).collect())
    }

    /// Returns the output of the request that failed, if one did.
    fn ask_by_id(&self, ids: &[Id]) -> Result<Option<Output>> {
        let refspecs =
            |ids: &[Id]| ids.iter().map(|id| format!("+{id}:refs/kept/{id}")).collect::<Vec<_>>();
        let missing: HashSet<Id> = self.objects()?.missing(ids).into_iter().collect();
        let cached: Vec<Id> = ids.iter().copied().filter(|id| !missing.contains(id)).collect();
        if !cached.is_empty() {
            let output = self.probe(&refspecs(&cached))?;
            if !output.succeeded() {
                return Ok(Some(output));
            }
        }
        // For a cached commit this only writes the ref, by which a later offline run knows it.
        let output = self.fetch(Want::Commits, &refspecs(ids))?;
        if !output.succeeded() {
            return Ok(Some(output));
        }
        let objects = self.objects()?;
        let mut confirmed = lock(&self.shared.confirmed);
        for &id in ids {
            confirmed.add(&objects, id);
        }
        Ok(None)
    }

    /// Git never asks for what it has, so this fetches into an empty clone that is then deleted.
    fn probe(&self, refspecs: &[String]) -> Result<Output> {
        let folder = &self.partial_clone().folder;
        let scratch = disk::temp_dir_in(folder.parent().unwrap_or(folder))?;
        super::partial_clone::init_bare(scratch.path())?;
        let transport = Arc::new(Transport { depth: Some(1), ..self.transport().clone() });
        let empty = Remote::new(
            self.url().clone(),
            self.visibility(),
            scratch.path().into(),
            transport,
            Arc::default(),
            Arc::clone(&self.shared.access),
        );
        self.exclusively(&mut lock(&self.shared.asked), || empty.request(Want::Commits, refspecs))
    }

    /// Deletes the cached refs that lead to a commit that is gone, so that no offline run finds it.
    pub(super) fn forget_refs_to(&self, id: Id) -> Result<()> {
        if self.objects()?.peel(id).is_none() {
            return Ok(());
        }
        let clone = self.partial_clone();
        let _lock = clone.lock()?;
        let stale = clone.git("for-each-ref").arg("--format=delete %(refname)");
        let deleted = (stale.arg(format!("--contains={id}")).bytes())
            .and_then(|commands| clone.git("update-ref").arg("--stdin").input(commands).run());
        deleted.inspect_err(|_| clone.mark_damaged())
    }
}
