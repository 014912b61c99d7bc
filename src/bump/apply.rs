//! Applies plans to the user's repository: all of one, or none of it.

use super::checkouts::Pending;
use super::journal::{Journal, Step};
use super::{Outcome, Plan};
use crate::base::disk::{self, Lock};
use crate::base::{Error, Result, progress};
use crate::git::{Cache, Edit, Entry, Id, Repo, Snapshot};
use crate::pins::Pins;

/// The sole right to bump in one work tree.
pub struct Workbench {
    repo: Repo,

    /// What the next plan must have started from.
    head: Id,
    /// The files of `head`.
    tree: Snapshot,
    lock: Lock,
}

impl Workbench {
    /// Waits for any other run, and finishes one that was killed.
    pub fn open(repo: &Repo) -> Result<Workbench> {
        let lock = Lock::wait(&repo.git_dir().join("onebit-pins/lock"), "this repository")?;
        Journal::recover(repo)?;
        let head = repo.head()?;
        Ok(Workbench { repo: repo.clone(), head, tree: repo.at(head)?, lock })
    }

    pub fn is_interrupted(repo: &Repo) -> bool {
        Journal::path(repo).exists()
    }

    /// What a plan starts from, with a workbench or, for a dry run, without one.
    pub fn start(bench: Option<&Workbench>, repo: &Repo) -> Result<Snapshot> {
        bench.map_or_else(|| repo.at(repo.head()?), |bench| Ok(bench.tree.clone()))
    }

    /// Refuses if applying `edits` would overwrite something of the user's.
    fn ensure_free(&self, edits: &[Edit]) -> Result<()> {
        let (head, index) = (&self.tree, self.repo.index()?);
        index.ensure_merged()?;
        self.repo.ensure_idle()?;
        for edit in edits {
            let (path, sides) =
                (&*edit.path, [head.entry(&edit.path)?, Some(head.entry_after(edit)?)]);
            let refuse = |state: &str| {
                let hint = match sides[0] {
                    Some(_) => format!(
                        "commit it, stash it, or undo it with \
                         `git restore --staged --worktree {path}`"
                    ),
                    None => "commit it or delete it, then bump again".to_owned(),
                };
                Err(Error::refused(format!("{path} {state}, and the bump would overwrite it"))
                    .hint(hint))
            };
            if !sides.contains(&index.entry(path)?) {
                return refuse("has a staged change");
            }
            let is_file = sides[1].is_some_and(|new| new.mode.is_file());
            let on_disk =
                |side: Option<Entry>| self.repo.working_file_is(path, side.map(|entry| entry.id));
            if is_file
                && !on_disk(sides[0])?
                && !(on_disk(None)? && self.repo.is_sparse(path)?)
                && !self.is_on_disk(edit)?
            {
                return refuse(if sides[0].is_some() {
                    "has been edited"
                } else {
                    "is not committed"
                });
            }
        }
        Ok(())
    }

    fn is_on_disk(&self, edit: &Edit) -> Result<bool> {
        let crate::git::Content::Text(text) = &edit.content else { return Ok(false) };
        self.repo.working_file_is(&edit.path, Some(Id::of_blob(text.as_bytes())?))
    }

    pub fn commit(
        &mut self,
        cache: &Cache,
        pins: &Pins,
        plan: &mut Plan,
        message: &str,
    ) -> Result<()> {
        self.push_forks(plan)?;
        let journal = self.prepare(pins, &plan.edits, &mut plan.warnings, true)?;
        let entries: Vec<(String, Entry)> =
            journal.steps.iter().map(|step| (step.path.clone(), step.new)).collect();
        let commit = self.repo.commit(self.head, &entries, message)?;
        self.carry_out(&journal, Some((commit, message.lines().next().unwrap_or_default())))?;
        self.head = commit;
        plan.edits.iter().try_for_each(|edit| self.tree.apply(edit))?;
        (plan.outcome, plan.commit) = (Outcome::Committed, Some(commit));
        plan.warnings.extend(self.move_checkouts(cache, pins, &journal));
        Ok(())
    }

    fn move_checkouts(&self, cache: &Cache, pins: &Pins, journal: &Journal) -> Vec<String> {
        let is_moved = |path: &str| journal.steps.iter().any(|step| step.path == path);
        Pending::follow(&self.repo, cache, pins, is_moved)
    }

    /// Moves the checkouts that an earlier bump was killed before moving, or failed to.
    pub fn finish_checkouts(&self, cache: &Cache, pins: &Pins) {
        Pending::follow(&self.repo, cache, pins, |_| true).iter().for_each(|it| progress::warn(it));
    }

    /// Nothing is pushed for a bump that is sure to be refused.
    fn push_forks(&self, plan: &mut Plan) -> Result<()> {
        if !plan.syncs.is_empty() {
            self.ensure_free(&plan.edits)?;
        }
        plan.push_forks()
    }

    /// Stages several plans as one, since they may write the same file.
    pub fn stage(&mut self, cache: &Cache, pins: &Pins, plans: &mut [&mut Plan]) -> Result<()> {
        let edits: indexmap::IndexMap<_, _> = plans
            .iter()
            .flat_map(|plan| &plan.edits)
            .map(|edit| (edit.path.clone(), edit.clone()))
            .collect();
        plans.iter_mut().try_for_each(|plan| self.push_forks(plan))?;
        let Some(first) = plans.first_mut() else { return Ok(()) };
        let journal = self.prepare(
            pins,
            &edits.into_values().collect::<Vec<_>>(),
            &mut first.warnings,
            false,
        )?;
        self.carry_out(&journal, None)?;
        first.warnings.extend(self.move_checkouts(cache, pins, &journal));
        plans.iter_mut().for_each(|plan| plan.outcome = Outcome::Staged);
        Ok(())
    }

    /// Everything that can be done, and can fail, while the user sees no change.
    fn prepare(
        &self,
        pins: &Pins,
        edits: &[Edit],
        warnings: &mut Vec<String>,
        is_committed: bool,
    ) -> Result<Journal> {
        if Journal::path(&self.repo).exists() {
            return Err(Error::system("an earlier bump is unfinished").hint("run it again"));
        }
        self.ensure_free(edits)?;
        let step =
            |(path, new): (String, Entry)| Ok(Step { old: self.tree.entry(&path)?, path, new });
        let steps =
            self.repo.store(&self.tree, edits)?.into_iter().map(step).collect::<Result<_>>()?;
        warnings.extend(Pending::add(&self.repo, pins, edits)?);
        Ok(Journal { is_committed, steps })
    }

    fn carry_out(&self, journal: &Journal, commit: Option<(Id, &str)>) -> Result<()> {
        let repo = &self.repo;
        journal.rehearse(repo)?;
        disk::write_json(&Journal::path(&self.repo), journal)?;
        if let Some((id, subject)) = commit
            && let Err(error) =
                repo.move_head(self.head, id, &format!("onebit-pins: {subject}"), &self.lock)
        {
            return Journal::close(&self.repo).and(Err(error));
        }
        if let Err(error) = journal.stage(repo) {
            // If even the way back fails, the journal stays, and the next run goes forward.
            commit.map_or(Ok(()), |(id, _)| {
                repo.move_head(id, self.head, "onebit-pins: undo", &self.lock)
            })?;
            return Journal::close(&self.repo).and(Err(error));
        }
        journal
            .put_in_place(repo)
            .map_err(|error| error.hint("the next `onebit-pins bump` finishes this one"))?;
        Journal::close(&self.repo)
    }
}
