//! Applies plans to the user's repository: all of one, or none of it.

use super::checkouts::{LeftBehind, Pending};
use super::journal::{Journal, PathUpdate};
use super::{Bump, BumpOutcome, Decision, Mode, Plan, commit_message};
use crate::base::disk::{self, Lock};
use crate::base::{Error, Result};
use crate::git::{Cache, Edit, Entry, Id, Repo, Snapshot};
use crate::pins::Pins;

/// Applies plans to one work tree. Unless it is for a dry run, no other run can do so meanwhile.
pub(super) struct Committer<'a> {
    repo: &'a Repo,
    cache: &'a Cache,
    mode: Mode,
    /// What the next plan must have started from.
    head: Id,
    /// The files of `head`.
    tree: Snapshot,
    lock: Option<Lock>,
    left_behind: LeftBehind,
}

impl<'a> Committer<'a> {
    /// Waits for any other run, and finishes one that was killed.
    pub fn open(repo: &'a Repo, cache: &'a Cache, mode: Mode) -> Result<Committer<'a>> {
        let mut lock = None;
        if mode != Mode::DryRun {
            lock = Some(Lock::wait(&repo.git_dir().join("onebit-pins/lock"), "this repository")?);
            Journal::recover(repo)?;
        }
        let head = repo.head()?;
        let tree = repo.at(head)?;
        Ok(Committer { repo, cache, mode, head, tree, lock, left_behind: LeftBehind::new() })
    }

    /// What the first plan starts from.
    pub fn start(&self) -> &Snapshot {
        &self.tree
    }

    /// Moves the checkouts that an earlier bump was killed before moving, or failed to.
    pub fn finish_checkouts(&mut self, pins: &Pins) {
        if self.mode != Mode::DryRun {
            self.left_behind = Pending::follow(self.repo, self.cache, pins, |_| true);
        }
    }

    /// Why some checkouts are still not at the pins that this run, or an earlier one, has moved.
    pub fn into_left_behind(self) -> Vec<Error> {
        self.left_behind.into_values().flatten().collect()
    }

    /// Commits the plan, if the mode says so. Staging waits for [`Committer::stage_all`].
    pub fn apply(&mut self, plan: Plan, pins: &Pins) -> Bump {
        let mut bump = Bump::from(plan);
        let outcome = match (self.mode, bump.plan.decision()) {
            (Mode::Commit, Decision::Edit(_)) => self.commit(&mut bump, pins),
            // A sync that was pushed in part may have only its mirror left.
            (Mode::Commit | Mode::Stage, Decision::UpToDate) => {
                bump.push_forks().map(|()| BumpOutcome::NotApplied)
            }
            _ => Ok(BumpOutcome::NotApplied),
        };
        bump.conclude(outcome);
        bump
    }

    /// Stages all the plans as one, if the mode says so, since they may write the same file.
    pub fn stage_all(&mut self, bumps: &mut [Bump], pins: &Pins) {
        let mut due: Vec<&mut Bump> = bumps.iter_mut().filter(|it| it.plan.has_edits()).collect();
        if self.mode == Mode::Stage && !due.is_empty() {
            let outcome = self.stage(&mut due, pins);
            for bump in due {
                bump.conclude(outcome.clone());
            }
        }
    }

    /// Refuses if applying `edits` would overwrite something of the user's.
    fn ensure_free(&self, edits: &[Edit]) -> Result<()> {
        let head = &self.tree;
        let index = self.repo.index()?;
        index.ensure_merged()?;
        self.repo.ensure_idle()?;
        for edit in edits {
            let path = &*edit.path;
            let old = head.entry(path)?;
            let new = head.entry_after(edit)?;
            let refuse = |state: &str| {
                let hint = match old {
                    Some(_) => format!(
                        "commit it, stash it, or undo it with \
                         `git restore --staged --worktree {path}`"
                    ),
                    None => "commit it or delete it, then bump again".to_owned(),
                };
                Err(Error::refused(format!("{path} {state}, and the bump would overwrite it"))
                    .hint(hint))
            };
            if ![old, new].contains(&index.entry(path)?) {
                return refuse("has a staged change");
            }
            let is_file = new.is_none_or(|new| new.mode.is_file());
            let on_disk =
                |side: Option<Entry>| self.repo.working_file_is(path, side.map(|entry| entry.id));
            let is_left_out = || Ok::<_, Error>(on_disk(None)? && self.repo.is_sparse(path)?);
            if is_file && !(on_disk(old)? || is_left_out()? || on_disk(new)?) {
                return refuse(if old.is_some() { "has been edited" } else { "is not committed" });
            }
        }
        Ok(())
    }

    fn commit(&mut self, bump: &mut Bump, pins: &Pins) -> Result<BumpOutcome> {
        self.push_forks(bump)?;
        let edits = bump.plan.edits();
        let message = commit_message::render(&bump.plan, &pins.config.commit, self.repo)?;
        let journal = self.prepare(pins, edits)?;
        let entries: Vec<(String, Option<Entry>)> =
            journal.steps.iter().map(|step| (step.path.clone(), step.new)).collect();
        let commit = self.repo.commit(self.head, &entries, &message)?;
        self.carry_out(&journal, Some((commit, message.lines().next().unwrap_or_default())))?;
        self.head = commit;
        for edit in edits {
            self.tree.apply(edit)?;
        }
        self.move_checkouts(pins, &journal);
        Ok(BumpOutcome::Committed(commit))
    }

    fn stage(&mut self, bumps: &mut [&mut Bump], pins: &Pins) -> Result<BumpOutcome> {
        for bump in bumps.iter_mut() {
            self.push_forks(bump)?;
        }
        let edits = bumps.iter().flat_map(|bump| bump.plan.edits());
        let last_of_each: indexmap::IndexMap<_, _> =
            edits.map(|it| (&it.path, it.clone())).collect();
        let edits = Vec::from_iter(last_of_each.into_values());
        let journal = self.prepare(pins, &edits)?;
        self.carry_out(&journal, None)?;
        self.move_checkouts(pins, &journal);
        Ok(BumpOutcome::Staged)
    }

    fn move_checkouts(&mut self, pins: &Pins, journal: &Journal) {
        let is_moved = |path: &str| journal.steps.iter().any(|step| step.path == path);
        self.left_behind.extend(Pending::follow(self.repo, self.cache, pins, is_moved));
    }

    /// Nothing is pushed for a bump that is sure to be refused.
    fn push_forks(&self, bump: &mut Bump) -> Result<()> {
        if !bump.syncs.is_empty() {
            self.ensure_free(bump.plan.edits())?;
        }
        bump.push_forks()
    }

    /// Everything that can be done, and can fail, while the user sees no change.
    fn prepare(&self, pins: &Pins, edits: &[Edit]) -> Result<Journal> {
        if Journal::path(self.repo).exists() {
            return Err(Error::system("an earlier bump is unfinished").hint("run it again"));
        }
        self.ensure_free(edits)?;
        let step = |(path, new): (String, Option<Entry>)| {
            Ok(PathUpdate { old: self.tree.entry(&path)?, path, new })
        };
        let steps =
            self.repo.store(&self.tree, edits)?.into_iter().map(step).collect::<Result<_>>()?;
        Pending::add(self.repo, self.cache, pins, edits)?;
        Ok(Journal { is_committed: self.mode == Mode::Commit, steps })
    }

    fn carry_out(&self, journal: &Journal, commit: Option<(Id, &str)>) -> Result<()> {
        let repo = self.repo;
        journal.try_writes(repo)?;
        disk::write_json(&Journal::path(self.repo), journal)?;
        if let Some((id, subject)) = commit
            && let Err(error) = repo.move_head(
                self.head,
                id,
                &format!("onebit-pins: {subject}"),
                self.lock.as_ref(),
            )
        {
            return Journal::close(self.repo).and(Err(error));
        }
        if let Err(error) = journal.stage(repo) {
            // If even the way back fails, the journal stays, and the next run goes forward.
            commit.map_or(Ok(()), |(id, _)| {
                repo.move_head(id, self.head, "onebit-pins: undo", self.lock.as_ref())
            })?;
            return Journal::close(self.repo).and(Err(error));
        }
        journal.put_in_place(repo).map_err(|error| {
            error.hint("remove the cause; the next bump then finishes this one")
        })?;
        Journal::close(self.repo)
    }
}
