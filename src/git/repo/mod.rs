//! The user's repository: where it is, and what its refs say.

mod blobs;
mod checkout;
pub(super) mod commit;
mod gitmodules;
mod large_files;
mod log;
mod merged;
mod operation;
mod origin;
mod sample;
mod scratch_tree;
mod settings;
mod snapshot;
mod submodule;
mod tags;
mod working;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

pub use self::checkout::{Checkout, CheckoutState};
use self::commit::Author;
pub use self::gitmodules::{GITMODULES, Section};
pub use self::log::LoggedCommit;
pub use self::origin::Origin;
pub use self::sample::SampleRepo;
pub use self::scratch_tree::{ScratchTree, Staged};
use self::settings::Setting;
pub use self::snapshot::{Conflicted, Content, Edit, Snapshot};
pub use self::submodule::UpdateMode;
pub use self::working::Ignored;
use crate::base::{Error, Result, Visibility, disk};
use crate::git::command::Git;
use crate::git::{Id, RefName, Url};

/// The user's repository, or a second one such as a private tree. Copies share what has been read.
#[derive(Clone)]
pub struct Repo(Arc<RepoState>);

type StartGit = fn(&Path, &str) -> Git;

struct RepoState {
    root: PathBuf,
    git_dir: PathBuf,
    /// Starts git, with `GIT_DIR` and its kin only if they are about this repository.
    git: StartGit,
    pub settings: OnceLock<Result<Vec<Setting>>>,
    pub origin: OnceLock<Result<Url>>,
    pub author: OnceLock<Result<Author>>,
    pub once_declared: OnceLock<Vec<Url>>,
}

impl Repo {
    /// The repository that the user is standing in.
    pub fn discover(folder: &Path) -> Result<Repo> {
        Repo::find(folder, Git::ours)
    }

    /// A second repository, which a hook's environment is not about.
    pub fn open(folder: &Path) -> Result<Repo> {
        Repo::find(folder, Git::other)
    }

    fn find(folder: &Path, git: StartGit) -> Result<Repo> {
        let folder = folder.canonicalize().map_err(|cause| Error::io("enter", folder, cause))?;
        let output =
            git(&folder, "rev-parse").args(["--show-toplevel", "--absolute-git-dir"]).output()?;
        let paths = output.text();
        let Some((root, git_dir)) = paths.split_once("\n/").filter(|_| output.succeeded()) else {
            return Err(Error::invalid(format!("{} is not in a git work tree", folder.display()))
                .detail(Visibility::Public.text(output.complaint()))
                .hint("run it inside a repository, or name one with -C DIR"));
        };
        Ok(Repo(Arc::new(RepoState {
            root: root.into(),
            git_dir: Path::new("/").join(git_dir),
            git,
            settings: OnceLock::new(),
            origin: OnceLock::new(),
            author: OnceLock::new(),
            once_declared: OnceLock::new(),
        })))
    }

    pub(super) fn git(&self, verb: &str) -> Git {
        (self.0.git)(self.root(), verb)
    }

    pub fn root(&self) -> &Path {
        &self.0.root
    }

    /// Where `path` is on disk. A symbolic link on the way could lead out of the repository.
    pub fn file(&self, path: &str) -> Result<PathBuf> {
        let file = self.root().join(path);
        match file.ancestors().find_map(|part| part.canonicalize().ok()) {
            Some(real) if !real.starts_with(self.root()) || real.starts_with(self.git_dir()) => {
                Err(Error::refused(format!("{path} leaves the repository by a symbolic link")))
            }
            _ => Ok(file),
        }
    }

    /// This work tree's own git folder.
    pub fn git_dir(&self) -> &Path {
        &self.0.git_dir
    }

    /// The git folders of the repository's other work trees.
    pub fn other_git_dirs(&self) -> Vec<PathBuf> {
        let common = self.common_dir();
        let linked = common.join("worktrees").read_dir().into_iter().flatten().flatten();
        let all =
            linked.map(|it| it.path()).chain([common]).filter_map(|it| it.canonicalize().ok());
        all.filter(|it| it != self.git_dir()).collect()
    }

    /// The git folder that all the repository's work trees share.
    pub fn common_dir(&self) -> PathBuf {
        let link = disk::read(&self.git_dir().join("commondir")).ok().flatten();
        let common = link.and_then(|it| self.git_dir().join(it.trim_end()).canonicalize().ok());
        common.unwrap_or_else(|| self.git_dir().to_owned())
    }

    pub fn try_resolve(&self, rev: &str) -> Result<Option<Id>> {
        let git = self.git("rev-parse").args(["--verify", "--quiet", "--end-of-options"]);
        git.arg(format!("{rev}^{{commit}}")).answer()?.map(|id| Id::from_git(&id)).transpose()
    }

    pub fn resolve(&self, rev: &str) -> Result<Id> {
        self.try_resolve(rev)?.ok_or_else(|| {
            let error = Error::invalid(format!("`{rev}` names no commit in this repository"));
            self.with_fetch_hint(error, "check the spelling, or fetch it")
        })
    }

    /// In a shallow clone, a missing commit has a likelier cause than `otherwise` is for.
    pub fn with_fetch_hint(&self, error: Error, otherwise: &str) -> Error {
        match self.is_shallow() {
            Ok(true) => error.hint(
                "this clone is shallow: run `git fetch --unshallow origin \
                 '+refs/heads/*:refs/remotes/origin/*'`, or give actions/checkout `fetch-depth: 0`",
            ),
            _ => error.hint(otherwise),
        }
    }

    pub fn is_shallow(&self) -> Result<bool> {
        Ok(self.git("rev-parse").arg("--is-shallow-repository").text()? == "true")
    }

    pub fn head(&self) -> Result<Id> {
        self.try_resolve("HEAD")?.ok_or_else(|| {
            Error::invalid("this repository has no commit yet").hint("commit the submodules first")
        })
    }

    /// `None` when HEAD is detached.
    pub fn current_branch(&self) -> Result<Option<RefName>> {
        let name = self.git("symbolic-ref").args(["--quiet", "HEAD"]).answer()?;
        Ok(name.and_then(|name| name.strip_prefix("refs/heads/")?.parse().ok()))
    }

    /// The branch that the current one was started from, or pulls from.
    pub fn upstream_branch(&self, of: &RefName) -> Result<Option<RefName>> {
        let merged = self.setting(&format!("branch.{of}.merge"))?;
        Ok(merged.and_then(|name| name.strip_prefix("refs/heads/")?.parse().ok()))
    }

    /// The branch that `rev` names, here or at a remote: `rel` for `origin/rel`.
    pub fn branch_named_by(&self, rev: &str) -> Result<Option<RefName>> {
        let git = self.git("rev-parse").args(["--symbolic-full-name", "--verify", "--quiet"]);
        let full = git.args(["--end-of-options", rev]).answer()?.unwrap_or_default();
        let at_remote = || Some(full.strip_prefix("refs/remotes/")?.split_once('/')?.1);
        let name = full.strip_prefix("refs/heads/").filter(|_| rev != "HEAD").or_else(at_remote);
        Ok(name.and_then(|name| name.parse().ok()))
    }

    /// The parents that a commit made now would have: HEAD, and what is being merged into it.
    pub fn next_parents(&self) -> Result<Vec<Id>> {
        let merging = disk::read(&self.git_dir().join("MERGE_HEAD"))?.unwrap_or_default();
        Ok(std::iter::once(self.head()?).chain(merging.lines().filter_map(Id::parse)).collect())
    }

    /// The default branch: its name, and the full ref that stands for it here.
    pub fn default_branch(&self) -> Result<Option<(RefName, String)>> {
        let theirs = format!("refs/remotes/{}/", self.remote_name()?);
        let listing = (self.git("for-each-ref").arg("--format=%(refname) %(symref)"))
            .args(["refs/heads/", &theirs])
            .text()?;
        let refs: Vec<(&str, &str)> = listing.lines().filter_map(|l| l.split_once(' ')).collect();
        let declared = refs.iter().find(|(name, _)| *name == format!("{theirs}HEAD"));
        let mut wanted: Vec<String> = declared.iter().map(|(_, to)| (*to).to_owned()).collect();
        for folder in [&*theirs, "refs/heads/"] {
            let names = ["main", "master"].into_iter().chain(self.setting("init.defaultbranch")?);
            wanted.extend(names.map(|name| format!("{folder}{name}")));
        }
        if let [(only, _)] = refs[..] {
            wanted.push(only.to_owned());
        }
        let found = wanted.into_iter().find(|full| refs.iter().any(|(name, _)| name == full));
        Ok(found.and_then(|full| {
            let name = full.strip_prefix(&theirs).or(full.strip_prefix("refs/heads/"))?;
            Some((name.parse().ok()?, full))
        }))
    }
}
