//! Moves a checkout to a commit, unless that would lose anything of the user's.

use super::repair::Journal;
use super::{Checkout, CheckoutState};
use crate::base::disk::{self, Lock};
use crate::base::text::shell_word;
use crate::base::{Error, Result};
use crate::git::repo::operation::Operation;
use crate::git::{Id, Remote, UpdateMode};

impl Checkout {
    /// Makes the checkout if there is none. Returns whether anything had to change.
    pub fn move_to(&self, remote: &Remote, commit: Id, mode: UpdateMode) -> Result<bool> {
        if self.folder.is_symlink() {
            return Err(Error::refused(format!("{} is a symbolic link", self.name))
                .hint("git takes no link for a submodule; put a folder there"));
        }
        if !self.journal_path().exists() && self.state(commit)? == CheckoutState::AtPin {
            return Ok(false);
        }
        self.create(remote)?;
        let what = format!("the checkout in {}", self.name);
        let lock = Lock::wait(&self.git_dir().join("onebit-pins/move.lock"), &what)?;
        let git = format!("git -C {}", shell_word(&self.name));
        if let Some(Operation { name, abort }) =
            Operation::find(&self.git_dir(), |it| self.git(it))?
        {
            return Err(Error::refused(format!("{what} is in the middle of {name}"))
                .hint(format!("finish it, or run `{git} {abort}`")));
        }
        self.repair()?;
        let has_files = self.git_dir().join("index").exists();
        match self.state(commit)? {
            CheckoutState::AtPin => return Ok(true),
            CheckoutState::Edited { .. } if has_files => {
                return Err(Error::refused(format!("{what} has edits"))
                    .hint(format!("commit them, or run `{git} stash`")));
            }
            _ => self.fetch(remote, commit, mode)?,
        }
        let head = self.head()?;
        if let Some(head) = head
            && self.fetch_has_own_commits(head, commit, remote)?
        {
            return Err(Error::refused(format!(
                "{what} has commits of its own that no branch or tag keeps"
            ))
            .hint(format!("keep them with `{git} branch NAME`")));
        }
        let from = head.filter(|_| has_files);
        let branch = from.map(|from| self.branch_to_advance(from, commit, mode)).transpose()?;
        self.switch(from, commit, branch.flatten(), &lock).map(|()| true)
    }

    fn is_ancestor(&self, ancestor: Id, of: Id) -> Result<bool> {
        let git = self.git("merge-base").arg("--is-ancestor");
        Ok(git.args([ancestor, of].map(String::from)).answer()?.is_some())
    }

    /// Whether leaving `head` for `to` would leave commits that nothing here or at the remote has.
    fn fetch_has_own_commits(&self, head: Id, to: Id, remote: &Remote) -> Result<bool> {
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
    fn switch(&self, from: Option<Id>, to: Id, branch: Option<String>, lock: &Lock) -> Result<()> {
        let changes = self.changes(from, to)?;
        self.ensure_nothing_is_lost(&changes)?;
        disk::write_json(&self.journal_path(), &Journal { from, to })?;
        let git = (self.git("checkout").uninterrupted().with_lock(lock)?)
            .args(["--quiet", "--no-recurse-submodules", "--no-overwrite-ignore"])
            .args(branch.map_or(vec!["--detach".to_owned()], |name| vec!["-B".to_owned(), name]));
        let Err(error) = self.run(git.arg(to.to_string()), "cannot move the checkout in") else {
            return disk::remove(&self.journal_path());
        };
        let repaired = self.remove_truncated(&changes).and_then(|()| self.repair());
        // Git moves HEAD even when it couldn't write every file, or a hook fails.
        match repaired.and_then(|()| self.state(to)) {
            Ok(CheckoutState::AtPin) => Ok(()),
            _ => Err(error.hint("remove the cause that git names")),
        }
    }
}
