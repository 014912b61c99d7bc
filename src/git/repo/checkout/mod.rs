//! A submodule's checkout. Nothing is ever learned about a pin from it; it is only kept in step.

mod create;
mod filters;
mod obstacles;
mod old_pins;
pub(super) mod overwrite;
mod repair;
mod switch;

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::base::{Error, Result, Visibility};
use crate::git::command::Git;
use crate::git::transport::{REMOTE, unreachable};
use crate::git::{Id, Remote, Section, UpdateMode};

/// The folder that a pinned commit's files are put in. It may be empty, or not there yet.
pub struct Checkout {
    folder: PathBuf,
    /// The folder as messages call it.
    name: String,
    visibility: Visibility,
    /// Where git keeps a submodule's repository: under `.git/modules`.
    module: Option<PathBuf>,
    /// Whether a new one gets no history.
    starts_shallow: bool,
}

/// How a checkout compares with its pin.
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
        Checkout { folder, name, visibility, module: None, starts_shallow: true }
    }

    pub(super) fn for_submodule(self, section: &Section, module: Option<PathBuf>) -> Checkout {
        let starts_shallow = section.shallow != Some(false);
        Checkout { module, starts_shallow, ..self }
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
        if output.succeeded() {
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
        if !self.git_dir().exists() {
            return Err(Error::invalid(format!(
                "the repository of the checkout in {} is missing",
                self.name
            ))
            .hint("move that folder away"));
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

    /// Like [`Checkout::state`], but it also finds what `git status` leaves out: edits that
    /// skip-worktree or assume-unchanged hide, a staged gitlink, and files with no repository.
    pub fn exact_state(&self, pin: Id) -> Result<CheckoutState> {
        let state = self.state(pin)?;
        let has_files = || self.folder.read_dir().is_ok_and(|mut it| it.next().is_some());
        if state == CheckoutState::Absent && has_files() {
            return Err(Error::invalid(format!("{} has files but no checkout", self.name))
                .hint("move that folder away, and run `onebit-pins checkout`"));
        }
        if state != CheckoutState::AtPin {
            return Ok(state);
        }
        let git = self.git("diff-index").args(["--cached", "--name-only"]);
        let staged = self.read(git.args(["--ignore-submodules=none", "HEAD"]))?;
        let is_edited = !staged.is_empty() || self.has_hidden_edit()?;
        Ok(if is_edited { CheckoutState::Edited { commit: pin } } else { state })
    }

    /// The gitlink at `path` in one of the checkout's commits.
    pub fn gitlink_in(&self, commit: Id, path: &str) -> Result<Option<Id>> {
        let git = self.git("rev-parse").args(["--verify", "--quiet", &format!("{commit}:{path}")]);
        Ok(git.answer()?.and_then(|id| Id::parse(&id)))
    }

    /// Gets `commit` without touching a file. A new or shallow checkout gets no history, unless
    /// it has a branch to merge into.
    fn fetch(&self, remote: &Remote, commit: Id, mode: UpdateMode) -> Result<()> {
        let has = || {
            let git = self.git("cat-file").env("GIT_NO_LAZY_FETCH", "1").arg("-e");
            Ok::<_, Error>(git.arg(format!("{commit}^{{tree}}")).answer()?.is_some())
        };
        if has()? {
            return Ok(());
        }
        let is_shallow = self.git("rev-parse").arg("--is-shallow-repository").text()? == "true";
        let head = self.head()?;
        let is_new = || Ok::<_, Error>(self.read(self.git("for-each-ref"))?.is_empty());
        let stays_shallow = is_shallow || self.starts_shallow && head.is_none() && is_new()?;
        let depth = (stays_shallow && mode != UpdateMode::MergeOrRebase).then_some("--depth=1");
        // Git offers the server only what refs lead to, so it would get a whole copy beside a
        // detached HEAD.
        let mut tips = Vec::new();
        if let Some(head) = head {
            tips.push(format!("--negotiation-tip={head}"));
            if !is_new()? {
                tips.push("--negotiation-tip=refs/*".to_owned());
            }
        }
        let fetch = |options: Option<&str>, wanted: &str| {
            let git = self.git("fetch").args(["--progress", "--no-tags", "--no-prune"]);
            // Loose objects can arrive in part, and the commit would then seem to be here.
            let git = git.arg("--no-recurse-submodules").config("fetch.unpackLimit", "1");
            remote.transport().run(
                git.args(&tips).args(options).args([REMOTE, wanted]),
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
