//! Brings upstream into a fork's patched branch. It is all worked out first, and pushed last.

mod leaks;
mod merge;
mod rebase;
mod upstream_base;

use std::sync::Arc;

use serde::Serialize;

use crate::base::text::{count, shell_word};
use crate::base::{Error, Result, Text};
use crate::config::{Follow, Fork, Strategy};
use crate::git::{Cache, Commit, Graph, Id, RefName, Repo, Update, Workshop};
use crate::pins::{Pin, Pins};

#[derive(Clone, Serialize)]
pub struct Sync {
    pub pin: String,
    pub strategy: Strategy,
    /// The upstream commit that is brought in.
    pub upstream: Id,
    /// The patched branch, before and after.
    pub from: Id,
    pub to: Id,
    /// Conflicts that were settled for the fork's side.
    pub kept_ours: Vec<Text>,
    /// Patches that a rebase left out, because upstream has them.
    pub taken: Vec<Commit>,
    /// The upstream commit that the patches stood on, when upstream has since rewritten it.
    pub rewritten_from: Option<Id>,
    /// They keep the old tips of forced branches reachable.
    pub tags: Vec<String>,
    pub moves_mirror: bool,
    pub pushed: bool,
    #[serde(skip)]
    updates: Vec<Update>,
    /// Upstream's commits that the patched branch lacked.
    #[serde(skip)]
    gained: Vec<Id>,
    #[serde(skip)]
    workshop: Arc<Workshop>,
}

/// What both strategies start from.
struct Job<'a> {
    pin: &'a Pin,
    fork: &'a Fork,
    branch: &'a RefName,
    workshop: &'a Workshop,
    tip: Id,
    target: Id,
}

impl Sync {
    /// `target` must be in the cache of `pin.upstream()`. `hints` may be what the patches stand on.
    pub fn prepare(
        cache: &Cache,
        repo: &Repo,
        pins: &Pins,
        pin: &Pin,
        target: Id,
        hints: &[Id],
    ) -> Result<Sync> {
        let (fork, upstream) = pin.upstream(repo)?;
        let remote = pin.remote(cache);
        leaks::ensure_none(pins, pin, &remote, &upstream.url)?;
        let Some(Follow::Branch(branch)) = &pin.source.resolved(cache)?.follow else {
            return Err(Error::invalid("a fork needs the name of its patched branch")
                .hint("give it as `branch` in .gitmodules, or `follow` in pins.toml"));
        };
        let tip = pin.source.tip(cache)?;
        // When the policy lets nothing of upstream through, the target is the fork's own tip.
        let is_upstreams = target != tip || upstream.remote(cache).is_in_fetched_history(target)?;
        let mirror = fork
            .mirror
            .as_ref()
            .map(|name| remote.branch(Some(name)).map(|tip| (name, tip)))
            .transpose()?;
        let workshop = Workshop::open(cache, &remote, &upstream.remote(cache), repo.author()?)?;
        let mut sync = Sync {
            pin: pin.name.clone(),
            strategy: fork.strategy,
            upstream: target,
            from: tip,
            to: tip,
            kept_ours: Vec::new(),
            taken: Vec::new(),
            rewritten_from: None,
            tags: Vec::new(),
            moves_mirror: false,
            pushed: false,
            updates: Vec::new(),
            gained: Vec::new(),
            workshop: Arc::clone(&workshop),
        };
        let objects = workshop.objects()?;
        let mut graph = Graph::new(&objects);
        let news = graph.difference(tip, target)?;
        if !news.only_new.is_empty() {
            workshop.expect(tip, target)?;
            let job = Job { pin, fork, branch, workshop: &workshop, tip, target };
            let hints: Vec<Id> =
                mirror.and_then(|(_, tip)| tip).into_iter().chain(hints.iter().copied()).collect();
            sync.rewritten_from = upstream_base::recorded(&job, &news, &hints)?;
            match fork.strategy {
                _ if news.only_old.is_empty() => sync.to = target,
                Strategy::Merge => merge::merge(&job, &news, &mut sync)?,
                Strategy::Rebase => rebase::rebase(&job, &news, &mut sync)?,
            }
            sync.updates.push(Update::branch(branch, Some(tip), Some(sync.to)));
            remote.note_tips([sync.to]);
            sync.gained = news.only_new;
        }
        // Last, because until the patched branch has moved, it says what the patches stand on.
        if let Some((name, old)) = mirror.filter(|(name, _)| is_upstreams && *name != branch)
            && !old.map_or(Ok(false), |old| graph.holds(old, target))?
        {
            if let Some(old) = old
                && !graph.holds(target, old)?
                && !graph.holds(tip, old)?
            {
                sync.keep("mirror", old)?;
            }
            sync.updates.push(Update::branch(name, old, Some(target)));
            sync.moves_mirror = true;
        }
        Ok(sync)
    }

    /// Tags `tip`, unless an earlier run has.
    fn keep(&mut self, prefix: &str, tip: Id) -> Result<()> {
        let tag = format!("{prefix}-{}", tip.short());
        if self.workshop.fork.tag(&tag)?.is_none_or(|it| it.id != tip) {
            let name = format!("refs/tags/{tag}");
            self.updates.push(Update { name, expected: None, new: Some(tip) });
        }
        self.tags.push(tag);
        Ok(())
    }

    pub fn has_work(&self) -> bool {
        !self.updates.is_empty()
    }

    /// One ref at a time, in an order that leaves the next run able to finish.
    pub fn push(&mut self) -> Result<()> {
        while let Some(update) = self.updates.first() {
            self.workshop.push(update, &self.gained).map_err(|error| error.about(&self.pin))?;
            self.updates.remove(0);
            self.pushed = true;
        }
        Ok(())
    }

    /// What it does, a fact per line.
    pub fn describe(&self) -> Vec<String> {
        let (pin, upstream) = (&self.pin, self.upstream.short());
        if self.pushed && self.has_work() {
            return vec![format!("the fork of {pin} is pushed in part; the next run completes it")];
        }
        let mut lines = vec![match self.strategy {
            _ if self.from == self.to => {
                format!("the fork of {pin} already has upstream's {upstream}")
            }
            _ if self.to == self.upstream => {
                format!("the fork of {pin} moves to upstream's {upstream}, with no patch on top")
            }
            Strategy::Merge => {
                format!("the fork of {pin} merges upstream's {upstream}, as {}", self.to.short())
            }
            Strategy::Rebase => format!(
                "the fork of {pin} is rebased on upstream's {upstream}, as {}",
                self.to.short()
            ),
        }];
        lines.extend(self.rewritten_from.map(|old| {
            format!("upstream rewrote its history; the patches stood on {}", old.short())
        }));
        lines.extend(
            self.kept_ours
                .iter()
                .map(|path| format!("keeps the fork's side of a conflict in {path}")),
        );
        lines.extend(self.taken.iter().map(|patch| {
            format!("drops {} {}: upstream has taken it", patch.id.short(), patch.subject)
        }));
        lines.extend(
            self.tags.iter().map(|tag| format!("the tag {tag} keeps the old tip reachable")),
        );
        lines.extend(self.moves_mirror.then(|| format!("the mirror branch moves to {upstream}")));
        lines
    }
}

impl Job<'_> {
    /// `doing` is what met the conflict, and `start` and `finish` do the same by hand.
    fn conflict(&self, doing: &str, files: &[String], start: &str, finish: &str) -> Error {
        let shown: Vec<&str> = files.iter().take(20).map(String::as_str).collect();
        let detail = format!("{doing}, in {}", shown.join(", "));
        let detail = detail + if files.len() > shown.len() { " and more" } else { "" };

        let (fork, upstream, branch) = (
            shell_word(&self.pin.source.url.to_string()),
            shell_word(&self.workshop.upstream.url().to_string()),
            shell_word(self.branch),
        );
        Error::refused(format!(
            "the fork conflicts with upstream in {}, so nothing was pushed",
            count(files.len(), "file")
        ))
        .detail(self.workshop.visibility().text(detail))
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
