//! A submodule's checkout. Nothing is ever learned about a pin from it; it is only kept in step.

use std::collections::HashSet;
use std::path::PathBuf;

use serde::Serialize;

use super::command::Git;
use super::output::records;
use super::transport::{REMOTE, unreachable};
use super::{Id, Remote};
use crate::base::{Error, Result, Visibility, disk};

pub struct Checkout {
    folder: PathBuf,
    visibility: Visibility,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "state", rename_all = "kebab-case")]
pub enum CheckoutState {
    Absent,
    AtPin,
    /// Clean, at another commit.
    Elsewhere {
        commit: Id,
    },
    Edited {
        commit: Id,
    },
}

impl Checkout {
    pub fn new(folder: PathBuf, visibility: Visibility) -> Checkout {
        Checkout { folder, visibility }
    }

    /// Names the git folder outright: a broken one must not make git act on the superproject.
    fn git(&self, verb: &str) -> Git {
        Git::other(&self.folder, verb)
            .env("GIT_DIR", self.folder.join(".git"))
            .env("GIT_WORK_TREE", &self.folder)
    }

    fn run(&self, git: Git, failure: &str) -> Result<String> {
        let output = git.output()?;
        // `git checkout` exits 0 when it couldn't write a file.
        let lost_a_file = ["error: unable to write file", "error: unable to create file"]
            .iter()
            .any(|sign| output.stderr.contains(sign));
        if output.succeeded() && !lost_a_file {
            return Ok(output.text());
        }
        Err(Error::system(format!("{failure} {}", self.folder.display()))
            .detail(self.visibility.text(output.complaint())))
    }

    pub fn head(&self) -> Result<Option<Id>> {
        if !self.folder.join(".git").exists() {
            return Ok(None);
        }
        let head = self.git("rev-parse").args(["--verify", "--quiet", "HEAD"]).answer()?;
        head.map(|id| Id::from_git(&id)).transpose()
    }

    /// Untracked files aren't edits: moving the checkout leaves them, or stops short of them.
    pub fn state(&self, pin: Id) -> Result<CheckoutState> {
        let Some(commit) = self.head()? else { return Ok(CheckoutState::Absent) };
        let status = self.git("status").args(["--porcelain", "-uno", "--ignore-submodules=all"]);
        Ok(match self.run(status, "cannot read the checkout in")?.is_empty() {
            false => CheckoutState::Edited { commit },
            true if commit == pin => CheckoutState::AtPin,
            true => CheckoutState::Elsewhere { commit },
        })
    }

    /// Whether HEAD has commits that no ref here keeps and the remote has never seen.
    pub fn has_own_commits(&self, head: Id, remote: &Remote) -> Result<bool> {
        let keepers = self.git("for-each-ref").args(["--count=1", "--contains", "HEAD"]);
        Ok(self.run(keepers, "cannot read the checkout in")?.is_empty()
            && !remote.has_commit(head)?)
    }

    /// Makes an empty repository, unless there is one.
    pub fn create(&self, remote: &Remote) -> Result<()> {
        if self.folder.join(".git").exists() {
            return Ok(());
        }
        if self.folder.read_dir().is_ok_and(|mut files| files.next().is_some()) {
            return Err(Error::refused(format!(
                "{} holds files but no checkout",
                self.folder.display()
            ))
            .hint("move them away, then run it again"));
        }
        disk::create_dir(&self.folder)?;
        self.run(Git::other(&self.folder, "init").arg("--quiet"), "cannot make a repository in")?;
        let origin = self.git("remote").args(["add", "--", "origin", &remote.url().to_string()]);
        self.run(origin, "cannot set up").map(drop)
    }

    /// Gets `commit` without touching a file. A new or shallow checkout gets no history.
    pub fn fetch(&self, remote: &Remote, commit: Id) -> Result<()> {
        let has = || {
            let git = self.git("cat-file").env("GIT_NO_LAZY_FETCH", "1").arg("-e");
            Ok::<_, Error>(git.arg(format!("{commit}^{{tree}}")).answer()?.is_some())
        };
        if has()? {
            return Ok(());
        }
        let is_shallow = self.git("rev-parse").arg("--is-shallow-repository").text()? == "true";
        let depth = (is_shallow || self.head()?.is_none()).then_some("--depth=1");
        let fetch = |options: Option<&str>, wanted: &str| {
            let git =
                self.git("fetch").args(["--progress", "--no-tags", "--no-recurse-submodules"]);
            // Loose objects can arrive by halves, and the commit would then seem to be here.
            let git = git.config("fetch.unpackLimit", "1");
            remote.transport().run(
                git.args(options).args([REMOTE, wanted]),
                remote.url(),
                "fetching",
            )
        };
        let mut output = fetch(depth, &commit.to_string())?;
        if !output.succeeded() {
            // Some servers hand out only what a branch leads to.
            output =
                fetch(is_shallow.then_some("--unshallow"), "+refs/heads/*:refs/remotes/origin/*")?;
        }
        match has()? {
            true => Ok(()),
            false if output.succeeded() => Err(remote.gone(commit)),
            false => Err(unreachable(remote.url(), &output, self.visibility)),
        }
    }

    /// Git itself refuses to overwrite an edit or an untracked file.
    pub fn switch(&self, commit: Id) -> Result<()> {
        self.check_out(commit, "--no-overwrite-ignore")
    }

    /// Completes a switch that stopped part-way, unless that would lose anything of the user's.
    /// Returns whether the checkout is now at `to`.
    pub fn resume_switch(&self, from: Id, to: Id) -> Result<bool> {
        let names = |git: Git| -> Result<HashSet<String>> {
            let listed = self.run(git, "cannot read the checkout in")?;
            Ok(records(listed.as_bytes()).map(String::from).collect())
        };
        let differing = |commits: &[Id]| {
            let options = ["--name-only", "-z", "--no-renames", "--ignore-submodules=all"];
            names(self.git("diff").args(options).args(commits.iter().map(Id::to_string)))
        };
        let (moved, edited) = (differing(&[from, to])?, differing(&[from])?);
        let untracked = names(self.git("ls-files").args(["--others", "-z"]))?;
        let is_ours = |path: &String| moved.contains(path) && self.has_start_of(to, path);
        if !edited.iter().chain(untracked.intersection(&moved)).all(is_ours) {
            return Ok(false);
        }
        self.check_out(to, "--force").map(|()| true)
    }

    /// Whether the file is absent, or as much of the one in `commit` as there was room for.
    fn has_start_of(&self, commit: Id, path: &str) -> bool {
        let file = self.folder.join(path);
        let whole =
            || self.git("cat-file").args(["--filters", &format!("{commit}:{path}")]).bytes();
        match std::fs::read(&file) {
            Ok(written) => whole().is_ok_and(|whole| whole.starts_with(&written)),
            Err(_) => file.symlink_metadata().is_err(),
        }
    }

    fn check_out(&self, commit: Id, manner: &str) -> Result<()> {
        let git = self.git("checkout").uninterrupted();
        let git = git.args(["--quiet", "--detach", "--no-recurse-submodules", manner]);
        self.run(git.arg(commit.to_string()), "cannot move the checkout in").map(drop)
    }
}
