//! Moves a checkout to a commit, unless that would lose anything of the user's.

use super::Checkout;
use super::obstacles::PathChange;
use super::repair::MoveJournal;
use crate::base::disk::{self, Lock};
use crate::base::text::shell_word;
use crate::base::{Error, Result};
use crate::git::repo::operation::Operation;
use crate::git::{Id, Remote, UpdateMode};

/// A move that nothing stands in the way of. The checkout is locked until this is dropped.
struct PreparedMove {
    /// `None` for a checkout that has no files yet.
    from: Option<Id>,
    to: Id,
    /// The branch that moves with it.
    branch: Option<String>,
    changes: Vec<PathChange>,
    lock: Lock,
}

impl Checkout {
    /// Edits of files that the move doesn't change go along, as with git. Makes the checkout if
    /// there is none. Returns whether anything had to change.
    pub fn follow(&self, remote: &Remote, commit: Id, mode: UpdateMode) -> Result<bool> {
        self.ensure_no_link()?;
        if !self.journal_path().exists() && self.has_files() && self.head()? == Some(commit) {
            return Ok(false);
        }
        self.switch(self.prepare(remote, commit, mode, self.settle(remote)?)?)
    }

    /// Fails where [`Checkout::follow`] would. It fetches, and moves nothing.
    pub fn ensure_can_follow(&self, remote: &Remote, commit: Id, mode: UpdateMode) -> Result<()> {
        self.ensure_no_link()?;
        let ready = self.prepare(remote, commit, mode, self.settle(remote)?)?;
        let index_lock = self.git_dir().join("index.lock");
        if index_lock.exists() {
            return Err(Error::system(format!(
                "the index of the checkout in {} is locked",
                self.name
            ))
            .hint(format!("if no git command is running, delete {}", index_lock.display())));
        }
        self.try_filters(commit, &ready.changes)
    }

    fn ensure_no_link(&self) -> Result<()> {
        if self.folder.is_symlink() {
            return Err(Error::refused(format!("{} is a symbolic link", self.name))
                .hint("git takes no link for a submodule; put a folder there"));
        }
        Ok(())
    }

    fn has_files(&self) -> bool {
        self.git_dir().join("index").exists()
    }

    /// Makes sure that there is a repository, in which no move or operation is under way.
    fn settle(&self, remote: &Remote) -> Result<Lock> {
        // This reports a checkout whose repository is missing, before a lock file makes its folder.
        self.head()?;
        self.create(remote)?;
        let what = format!("the checkout in {}", self.name);
        let lock = Lock::wait(&self.git_dir().join("onebit-pins/move.lock"), &what)?;
        if let Some(Operation { name, abort }) =
            Operation::find(&self.git_dir(), |it| self.git(it))?
        {
            return Err(Error::refused(format!("{what} is in the middle of {name}"))
                .hint(format!("finish it, or run `git -C {} {abort}`", shell_word(&self.name))));
        }
        self.repair()?;
        Ok(lock)
    }

    fn prepare(
        &self,
        remote: &Remote,
        to: Id,
        mode: UpdateMode,
        lock: Lock,
    ) -> Result<PreparedMove> {
        let head = self.head()?;
        let from = head.filter(|_| self.has_files());
        if from == Some(to) {
            return Ok(PreparedMove { from, to, branch: None, changes: Vec::new(), lock });
        }
        self.fetch(remote, to, mode)?;
        if let Some(head) = head
            && self.would_strand_commits(head, to, remote)?
        {
            return Err(Error::refused(format!(
                "the checkout in {} has commits of its own that no branch or tag keeps",
                self.name
            ))
            .hint(format!("keep them with `git -C {} branch NAME`", shell_word(&self.name))));
        }
        let branch = from.map(|from| self.branch_to_advance(from, to, mode)).transpose()?.flatten();
        let changes = self.changes(from, to)?;
        if from.is_some() {
            self.ensure_no_edit_meets(&changes)?;
        }
        self.ensure_nothing_is_lost(&changes)?;
        Ok(PreparedMove { from, to, branch, changes, lock })
    }

    fn is_ancestor(&self, ancestor: Id, of: Id) -> Result<bool> {
        let git = self.git("merge-base").arg("--is-ancestor");
        Ok(git.args([ancestor, of].map(String::from)).answer()?.is_some())
    }

    /// Whether leaving `head` for `to` would leave commits that nothing here or at the remote has.
    fn would_strand_commits(&self, head: Id, to: Id, remote: &Remote) -> Result<bool> {
        let keepers = self.git("for-each-ref").args(["--count=1", "--contains", "HEAD"]);
        Ok(self.read(keepers.args(["refs/heads", "refs/tags", "refs/remotes"]))?.is_empty()
            && !self.is_ancestor(head, to)?
            && !remote.fetch_commit(head)?)
    }

    /// With `update = merge` or `rebase`, a checkout stays on its branch, which moves with it.
    fn branch_to_advance(&self, from: Id, to: Id, mode: UpdateMode) -> Result<Option<String>> {
        if mode != UpdateMode::MergeOrRebase {
            return Ok(None);
        }
        let branch = self.git("symbolic-ref").args(["--quiet", "HEAD"]).answer()?;
        if branch.is_some() && !self.is_ancestor(from, to)? {
            return Err(Error::refused(format!(
                "the checkout in {} is on a branch that its `update` setting merges or rebases",
                self.name
            ))
            .hint("have git do that, with `git submodule update`"));
        }
        Ok(branch.and_then(|name| Some(name.strip_prefix("refs/heads/")?.to_owned())))
    }

    /// When git fails part-way, the checkout is put back.
    fn switch(
        &self,
        PreparedMove { from, to, branch, changes, lock }: PreparedMove,
    ) -> Result<bool> {
        if from == Some(to) {
            return Ok(true);
        }
        disk::write_json(&self.journal_path(), &MoveJournal { from, to })?;
        let git = (self.git("checkout").uninterrupted().with_lock(&lock)?)
            .args(["--quiet", "--no-recurse-submodules", "--no-overwrite-ignore"])
            .args(branch.map_or(vec!["--detach".to_owned()], |name| vec!["-B".to_owned(), name]));
        let Err(error) = self.run(git.arg(to.to_string()), "cannot move the checkout in") else {
            disk::remove(&self.journal_path())?;
            if let Some(previous) = from {
                self.drop_old_pins(previous);
            }
            return Ok(true);
        };
        let repaired = self.remove_truncated(&changes).and_then(|()| self.repair());
        // Git moves HEAD even when it couldn't write every file, or a hook fails.
        match repaired.and_then(|()| self.ensure_no_edit_meets(&changes)).and_then(|()| self.head())
        {
            Ok(head) if head == Some(to) => Ok(true),
            _ => Err(error.hint("remove the cause that git names")),
        }
    }
}
