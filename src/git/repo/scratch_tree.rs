//! A work tree of our own that borrows the user's objects, and that their repository knows nothing of.

use std::path::Path;

use crate::base::{Result, Visibility, disk};
use crate::git::command::Git;
use crate::git::{Checkout, Edit, Id, Repo, Url};

/// Where a bisection builds its trials.
pub struct ScratchTree {
    pub repo: Repo,
    /// The user's index, as a tree.
    start: Id,
}

impl ScratchTree {
    /// Keeps what is in `folder` from an earlier run, so that builds stay incremental.
    pub fn open(user: &Repo, folder: &Path) -> Result<ScratchTree> {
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
        Ok(ScratchTree { repo: Repo::open(folder)?, start })
    }

    /// Makes the files those of the user's index plus `edits`, touching only those that differ.
    pub fn check_out(&self, user: &Repo, edits: &[Edit]) -> Result<()> {
        let tree =
            self.repo.tree_with(Some(self.start), &self.repo.store(&user.index()?, edits)?)?;
        let git = self.repo.git("read-tree").args(["--reset", "-u", "--no-recurse-submodules"]);
        git.arg(tree.to_string()).run()?;
        // Undoes what a trial or a kill left in the submodules. Nothing here is the user's.
        for path in self.repo.index()?.gitlink_paths() {
            let checkout = Checkout::new(self.repo.file(path)?, Visibility::Private);
            checkout.exists().then(|| checkout.reset()).transpose()?;
        }
        Ok(())
    }
}
