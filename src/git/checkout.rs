//! A submodule's checkout. Nothing is ever learned about a pin from it; it is only kept in step.

mod obstacles;
mod repair;
mod switch;

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::command::Git;
use super::transport::{REMOTE, unreachable};
use super::{Id, Remote};
use crate::base::{Error, Result, Visibility, disk};

/// The folder that a pinned commit's files are put in. It may be empty, or not there yet.
pub struct Checkout {
    folder: PathBuf,
    /// The folder as messages call it.
    name: String,
    visibility: Visibility,
    /// Where `git submodule deinit` would have left its repository.
    module: Option<PathBuf>,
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
        let here = std::env::current_dir().unwrap_or_default();
        let name = folder.strip_prefix(here).unwrap_or(&folder).display().to_string();
        let name = if name.is_empty() { ".".to_owned() } else { name };
        Checkout { folder, name, visibility, module: None }
    }

    /// For a submodule whose repository git would keep in `module`.
    pub(super) fn with_module(self, module: Option<PathBuf>) -> Checkout {
        Checkout { module, ..self }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Names the git folder outright: a broken one must not make git act on the superproject.
    pub(super) fn git(&self, verb: &str) -> Git {
        Git::other(&self.folder, verb)
            .env("GIT_DIR", self.folder.join(".git"))
            .env("GIT_WORK_TREE", &self.folder)
    }

    fn run(&self, git: Git, failure: &str) -> Result<Vec<u8>> {
        let output = git.output()?;
        // `git checkout` exits 0 when it couldn't write a file.
        let lost_a_file = ["error: unable to write file", "error: unable to create file"]
            .iter()
            .any(|sign| output.stderr.contains(sign));
        if output.succeeded() && !lost_a_file {
            return Ok(output.stdout);
        }
        Err(Error::system(format!("{failure} {}", self.name))
            .detail(self.visibility.text(output.complaint())))
    }

    fn read(&self, git: Git) -> Result<Vec<u8>> {
        self.run(git, "cannot read the checkout in")
    }

    pub fn exists(&self) -> bool {
        self.folder.join(".git").exists()
    }

    /// `.git`, or the folder that it names.
    fn git_dir(&self) -> PathBuf {
        let dot_git = self.folder.join(".git");
        let link = std::fs::read_to_string(&dot_git).unwrap_or_default();
        link.strip_prefix("gitdir: ").map_or(dot_git, |path| self.folder.join(path.trim_end()))
    }

    pub fn head(&self) -> Result<Option<Id>> {
        if !self.exists() {
            return Ok(None);
        }
        let head = self.git("rev-parse").args(["--verify", "--quiet", "HEAD"]).answer()?;
        head.map(|id| Id::from_git(&id)).transpose()
    }

    /// Untracked files aren't edits: moving the checkout leaves them, or stops short of them.
    pub fn state(&self, pin: Id) -> Result<CheckoutState> {
        let Some(commit) = self.head()? else { return Ok(CheckoutState::Absent) };
        let status = self.git("status").args(["--porcelain", "-uno", "--ignore-submodules=all"]);
        Ok(match self.read(status)?.is_empty() {
            false => CheckoutState::Edited { commit },
            true if commit == pin => CheckoutState::AtPin,
            true => CheckoutState::Elsewhere { commit },
        })
    }

    /// The gitlink at `path` in one of the checkout's commits.
    pub fn gitlink_in(&self, commit: Id, path: &str) -> Result<Option<Id>> {
        let git = self.git("rev-parse").args(["--verify", "--quiet", &format!("{commit}:{path}")]);
        Ok(git.answer()?.and_then(|id| Id::parse(&id)))
    }

    /// Makes an empty repository, unless there is one.
    fn create(&self, remote: &Remote) -> Result<()> {
        if self.exists() {
            return Ok(());
        }
        if self.folder.read_dir().is_ok_and(|mut files| files.next().is_some()) {
            return Err(Error::refused(format!("{} holds files but no checkout", self.name))
                .hint("move them away"));
        }
        disk::create_dir(&self.folder)?;
        if let Some(module) = self.module.as_ref().filter(|module| module.join("HEAD").exists()) {
            return self.reattach(module);
        }
        // The user's other defaults apply, but a repository with another hash can't hold the pin.
        let init = Git::other(&self.folder, "init").args(["--quiet", "--object-format=sha1"]);
        self.run(init, "cannot make a repository in")?;
        let name = self.git("config").arg("clone.defaultRemoteName").answer()?;
        let (name, url) = (name.unwrap_or("origin".to_owned()), remote.url().to_string());
        self.run(self.git("remote").args(["add", "--", &name, &url]), "cannot set up").map(drop)
    }

    /// As `git submodule update` does, so that its branches and stashes are there again.
    fn reattach(&self, module: &Path) -> Result<()> {
        // It lists files that are no longer there.
        disk::remove(&module.join("index"))?;
        let relative = |to: &Path, from: &Path| pathdiff::diff_paths(to, from).unwrap_or(to.into());
        let link = format!("gitdir: {}\n", relative(module, &self.folder).display());
        disk::write(&self.folder.join(".git"), link)?;
        let config = self.git("config").arg("core.worktree").arg(relative(&self.folder, module));
        self.run(config, "cannot set up").map(drop)
    }

    /// Gets `commit` without touching a file. A new or shallow checkout gets no history.
    fn fetch(&self, remote: &Remote, commit: Id) -> Result<()> {
        let has = || {
            let git = self.git("cat-file").env("GIT_NO_LAZY_FETCH", "1").arg("-e");
            Ok::<_, Error>(git.arg(format!("{commit}^{{tree}}")).answer()?.is_some())
        };
        if has()? {
            return Ok(());
        }
        let is_shallow = self.git("rev-parse").arg("--is-shallow-repository").text()? == "true";
        let is_new = || Ok::<_, Error>(self.read(self.git("for-each-ref"))?.is_empty());
        let depth = (is_shallow || self.head()?.is_none() && is_new()?).then_some("--depth=1");
        let fetch = |options: Option<&str>, wanted: &str| {
            let git = self.git("fetch").args(["--progress", "--no-tags", "--no-prune"]);
            // Loose objects can arrive by halves, and the commit would then seem to be here.
            let git = git.arg("--no-recurse-submodules").config("fetch.unpackLimit", "1");
            remote.transport().run(
                git.args(options).args([REMOTE, wanted]),
                remote.url(),
                "fetching",
            )
        };
        let mut output = fetch(depth, &commit.to_string())?;
        if !output.succeeded() {
            // Some servers hand out only what a ref leads to. The user's own refs stay as they are.
            output = fetch(
                is_shallow.then_some("--unshallow"),
                "+refs/heads/*:refs/onebit-pins/heads/*",
            )?;
        }
        if output.succeeded() && !has()? {
            fetch(None, "+refs/tags/*:refs/onebit-pins/tags/*")?;
        }
        match has()? {
            true => Ok(()),
            false if output.succeeded() => Err(remote.gone(commit)),
            false => Err(unreachable(remote.url(), &output, self.visibility)),
        }
    }
}
