//! Small real repositories for the demo, which none of the user's git settings can upset.

use std::path::{Path, PathBuf};

use crate::base::{Result, disk};
use crate::git::command::Git;
use crate::git::{Id, Repo};

/// One repository of the demo.
pub struct SampleRepo {
    folder: PathBuf,
}

impl SampleRepo {
    pub fn create(folder: &Path) -> Result<SampleRepo> {
        disk::create_dir(folder)?;
        let repo = SampleRepo { folder: folder.to_owned() };
        repo.git("init")
            .args(["--quiet", "--initial-branch=main", "--object-format=sha1", "--template="])
            .run()?;
        let settings = [
            ("user.name", "onebit-pins demo"),
            ("user.email", "demo@noreply.invalid"),
            ("commit.gpgSign", "false"),
            ("core.autocrlf", "false"),
            ("uploadpack.allowFilter", "true"),
            ("uploadpack.allowAnySHA1InWant", "true"),
        ];
        settings
            .into_iter()
            .try_for_each(|(key, value)| repo.git("config").args([key, value]).run())?;
        Ok(repo)
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    fn git(&self, verb: &str) -> Git {
        Git::other(&self.folder, verb)
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env("GIT_CONFIG_NOSYSTEM", "1")
    }

    pub fn stage_gitlink(&self, path: &str, commit: Id) -> Result<()> {
        disk::create_dir(&self.folder.join(path))?;
        self.git("update-index")
            .args(["--add", "--cacheinfo", &format!("160000,{commit},{path}")])
            .run()
    }

    pub fn switch(&self, arguments: &[&str]) -> Result<()> {
        self.git("switch").arg("--quiet").args(arguments).run()
    }

    pub fn tag(&self, name: &str) -> Result<()> {
        self.git("tag").arg(name).run()
    }

    pub fn stage_files(&self) -> Result<()> {
        let files = self.git("ls-files").args(["-z", "--others", "--modified"]).bytes()?;
        let is_file = |path: &std::borrow::Cow<'_, str>| self.folder.join(&**path).is_file();
        let files: Vec<String> =
            crate::git::output::records(&files).filter(is_file).map(String::from).collect();
        self.git("update-index").args(["--add", "--"]).args(files).run()
    }

    /// Commits every file, and the gitlinks as they are staged.
    pub fn commit(&self, message: &str) -> Result<Id> {
        self.stage_files()?;
        self.git("commit").args(["--quiet", "--allow-empty", "--message", message]).run()?;
        Repo::open(&self.folder)?.head()
    }
}
