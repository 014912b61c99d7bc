//! A work tree of our own that borrows the user's objects, and that their repository knows nothing of.

use std::path::Path;

use super::command::Git;
use super::{Edit, Id, Repo, Url};
use crate::base::{Result, disk};

pub struct SideTree {
    pub repo: Repo,
    /// The user's index, as a tree.
    start: Id,
}

impl SideTree {
    /// Keeps what is in `folder` from an earlier run, so that builds stay incremental.
    pub fn open(user: &Repo, folder: &Path) -> Result<SideTree> {
        let start = Id::from_git(&user.git("write-tree").arg("--missing-ok").text()?)?;
        let objects = user
            .git("rev-parse")
            .args(["--path-format=absolute", "--git-path", "objects"])
            .text()?;
        // `branch = .` and `url = ../x` must mean here what they mean there.
        let branch = user.default_branch()?.map_or("main".to_owned(), |(name, _)| name.to_string());
        disk::create_dir(folder)?;
        Git::other(folder, "init")
            .args(["--quiet", "--template=", "--object-format=sha1", "--initial-branch", &branch])
            .run()?;
        disk::write(&folder.join(".git/objects/info/alternates"), objects + "\n")?;
        disk::remove(&folder.join(".git/index.lock"))?;
        let origin = user.origin()?.to_string();
        let mut settings = user.settings_under("submodule.")?;
        // A URL with a password must be in no file of ours.
        settings.retain(|(_, value)| !value.parse::<Url>().is_ok_and(|url| url.has_credentials()));
        for (key, value) in settings.into_iter().chain([("remote.origin.url", &*origin)]) {
            Git::other(folder, "config").args(["--replace-all", "--", key, value]).run()?;
        }
        Ok(SideTree { repo: Repo::open(folder)?, start })
    }

    /// Makes the files those of the user's index plus `edits`, touching only those that differ.
    pub fn show(&self, user: &Repo, edits: &[Edit]) -> Result<()> {
        let tree =
            self.repo.tree_with(Some(self.start), &self.repo.store(&user.index()?, edits)?)?;
        let git = self.repo.git("read-tree").args(["--reset", "-u", "--no-recurse-submodules"]);
        git.arg(tree.to_string()).run()?;
        self.repo.index()?.gitlink_paths().try_for_each(|path| self.tidy(path))
    }

    /// Undoes what a trial or a kill left in a submodule. Nothing here is the user's.
    fn tidy(&self, path: &str) -> Result<()> {
        let folder = self.repo.file(path)?;
        let git_dir = folder.join(".git");
        if !git_dir.exists() {
            return Ok(());
        }
        let files = git_dir.read_dir().into_iter().flatten().flatten().map(|file| file.path());
        let mut locks = files.filter(|file| file.extension().is_some_and(|it| it == "lock"));
        locks.try_for_each(|lock| disk::remove(&lock))?;
        let git = |verb| Git::other(&folder, verb).env("GIT_DIR", &git_dir);
        let is_tidy = git("reset").args(["--hard", "--quiet"]).run().is_ok()
            && git("clean").args(["-ffd", "--quiet"]).run().is_ok()
            && Repo::open(&folder)?.is_pristine()?;
        if is_tidy { Ok(()) } else { disk::remove(&folder) }
    }
}
