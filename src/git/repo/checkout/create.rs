//! Gives an empty folder its repository, where `git submodule update` would put it.

use std::path::Path;

use super::Checkout;
use crate::base::{Error, Result, disk};
use crate::git::Remote;
use crate::git::command::Git;
use crate::git::repo::operation::Operation;

impl Checkout {
    /// Does nothing if it has one. No file is checked out yet.
    pub(super) fn create(&self, remote: &Remote) -> Result<()> {
        if self.exists() {
            return Ok(());
        }
        if self.folder.read_dir().is_ok_and(|mut files| files.next().is_some()) {
            return Err(Error::refused(format!("{} has files but no checkout", self.name))
                .hint("move them away"));
        }
        disk::create_dir(&self.folder)?;
        let Some(module) = self.module.as_deref().filter(|module| !is_taken(module)) else {
            return self.init(None, remote);
        };
        match module.join("HEAD").exists() {
            true => self.reuse(module),
            false => self.init(Some(module), remote),
        }
    }

    fn init(&self, module: Option<&Path>, remote: &Remote) -> Result<()> {
        // The user's other defaults apply, but a repository with another hash can't store the pin.
        let mut init = Git::other(&self.folder, "init").args(["--quiet", "--object-format=sha1"]);
        if let Some(module) = module {
            module.parent().map(disk::create_dir).transpose()?;
            init = init.arg("--separate-git-dir").arg(module);
        }
        self.run(init, "cannot make a repository in")?;
        module.map(|module| self.link_to(module)).transpose()?;
        let name = self.git("config").arg("clone.defaultRemoteName").answer()?;
        let name = name.unwrap_or("origin".to_owned());
        let url = remote.url().to_string();
        self.run(self.git("remote").args(["add", "--", &name, &url]), "cannot set up").map(drop)
    }

    /// For the repository that `git submodule deinit` leaves, with its branches and stashes.
    fn reuse(&self, module: &Path) -> Result<()> {
        let git = |verb: &str| self.git(verb).env("GIT_DIR", module);
        let staged = git("diff-index").args(["--cached", "--name-only", "HEAD"]).answer()?;
        let has_staged = module.join("index").exists() && staged.is_some_and(|it| !it.is_empty());
        if has_staged || Operation::find(module, git)?.is_some() {
            return Err(Error::refused(format!(
                "{} is empty, but its repository has staged changes or an unfinished operation",
                self.name
            ))
            .hint(format!("put its files back, or move {} away", module.display())));
        }
        // The index lists files that are no longer there.
        disk::remove(&module.join("index"))?;
        self.link_to(module)
    }

    /// Links by relative paths, so that the whole project can be moved.
    fn link_to(&self, module: &Path) -> Result<()> {
        let relative = |to: &Path, from: &Path| pathdiff::diff_paths(to, from).unwrap_or(to.into());
        let link = format!("gitdir: {}\n", relative(module, &self.folder).display());
        disk::write(&self.folder.join(".git"), link)?;
        let config = self.git("config").arg("core.worktree").arg(relative(&self.folder, module));
        self.run(config, "cannot set up").map(drop)
    }
}

/// Whether another folder uses it, as the old one does after a submodule is renamed, or whether it
/// would lie around or inside another submodule's repository.
fn is_taken(module: &Path) -> bool {
    let is_repository = |folder: &Path| folder.join("HEAD").exists();
    if !is_repository(module) {
        let mut above = module.ancestors().take_while(|folder| !folder.ends_with("modules"));
        return module.exists() || above.any(is_repository);
    }
    let git = Git::other(Path::new("/"), "config").arg("--file").arg(module.join("config"));
    let work_tree = git.arg("core.worktree").answer().ok().flatten();
    work_tree.is_some_and(|folder| module.join(folder).join(".git").exists())
}
