//! Where the gate keeps things on this machine.

use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::base::{Error, Result, disk};
use crate::git::{Cache, Repo};

/// The folder of the gate's trees, in the cache.
const TREES: &str = "trees";

/// The folders that a run of the gate uses on this machine.
#[derive(Clone)]
pub struct Workspace {
    /// The gate's own tree.
    pub source: PathBuf,
    /// Builds, logs and, by default, receipts.
    pub work: PathBuf,
    pub receipts: PathBuf,
    /// The receipts of the repository's other work trees, past and present.
    pub(super) other_receipts: Vec<PathBuf>,
    pub models: Option<PathBuf>,
    pub private: Option<PathBuf>,
    /// What `work` is for the repository's other work trees.
    pub siblings: Vec<PathBuf>,
}

impl Workspace {
    pub fn new(repo: &Repo, models: Option<&Path>, private: Option<&Path>) -> Result<Workspace> {
        let absolute =
            |path: &Path| std::path::absolute(path).map_err(|cause| Error::io("find", path, cause));
        // Inside .git, where no clean-up of the work tree takes a twenty-minute build away.
        let default = |git_dir: &Path| git_dir.join("onebit-pins/gate");
        let mut work = default(repo.git_dir());
        let mut siblings: Vec<PathBuf> =
            repo.other_git_dirs().iter().map(|it| default(it)).collect();
        // Many tools search the folders above their own, where they would find the user's files.
        let name = hex::encode(&Sha256::digest(work.as_os_str().as_encoded_bytes())[..8]);
        let mut source = Cache::default_root()?.join(TREES).join(&name).join("source");
        // Git deletes a linked work tree's git folder with it, and a failure must outlive that.
        let of_linked = default(&repo.common_dir()).join("worktree-receipts");
        let is_linked = repo.common_dir() != repo.git_dir();
        let mut receipts = if is_linked { of_linked.join(&name) } else { work.join("receipts") };
        let mut other_receipts =
            Vec::from_iter(siblings.iter().chain([&work]).map(|it| it.join("receipts")));
        let linked = of_linked.read_dir().into_iter().flatten().flatten();
        other_receipts.extend(linked.map(|it| it.path()).filter(|it| it.is_dir()));
        other_receipts.retain(|it| *it != receipts);
        other_receipts.sort();
        if let Some(chosen) = std::env::var_os("ONEBIT_PINS_GATE_DIR").filter(|it| !it.is_empty()) {
            work = absolute(Path::new(&chosen))?;
            source = work.join("source");
            siblings = Vec::new();
            receipts = work.join("receipts");
            other_receipts = Vec::new();
        }
        Ok(Workspace {
            source,
            receipts,
            other_receipts,
            work,
            models: models.map(absolute).transpose()?,
            private: private.map(absolute).transpose()?,
            siblings,
        })
    }

    /// The same tree and builds, for results that must cover nothing.
    pub fn with_receipts_in(&self, receipts: PathBuf) -> Workspace {
        Workspace { receipts, other_receipts: Vec::new(), ..self.clone() }
    }

    /// All that are read. Its own, which is the one that is written, comes last.
    pub fn receipt_folders(&self) -> impl Iterator<Item = &PathBuf> {
        self.other_receipts.iter().chain([&self.receipts])
    }

    /// With folders that mean the same on anyone's machine.
    pub fn relative(&self) -> Workspace {
        let source = ".".into();
        let models = Some("models".into());
        Workspace { source, work: PathBuf::new(), models, private: None, ..self.clone() }
    }

    /// Records which repository this tree belongs to, and deletes the cached trees of
    /// repositories that no longer exist.
    pub fn tidy_trees(&self) -> Result<()> {
        let Some(own) = self.source.parent().filter(|_| !self.source.starts_with(&self.work))
        else {
            return Ok(());
        };
        disk::write(&own.join("owner"), self.work.to_string_lossy().as_bytes())?;
        for tree in Cache::default_root()?.join(TREES).read_dir().into_iter().flatten().flatten() {
            let owner = disk::read(&tree.path().join("owner")).ok().flatten();
            if tree.path() != own && owner.is_some_and(|work| !Path::new(&work).exists()) {
                // Another run may be removing it too.
                let _ = disk::remove(&tree.path());
            }
        }
        Ok(())
    }

    pub fn with_private(&self, private: Option<PathBuf>) -> Workspace {
        Workspace { private, ..self.clone() }
    }

    pub fn folders(&self) -> Vec<PathBuf> {
        let given = [&self.models, &self.private].into_iter().flatten();
        [&self.work, &self.source].into_iter().chain(given).cloned().collect()
    }

    /// Whether `path` is among the sources or the gate's own files, and so no part of the machine.
    pub fn contains(&self, path: &Path) -> bool {
        [&self.work, &self.source].into_iter().chain(&self.private).any(|it| path.starts_with(it))
    }

    pub fn build_folder(&self, build: &str) -> PathBuf {
        self.work.join("build").join(build)
    }
}
