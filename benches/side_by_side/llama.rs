//! Serves the user's llama.cpp clone, without writing to it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::lab::{Lab, REGISTRY_POLICY, Submodule};
use crate::measure::Result;

pub struct Llama {
    url: String,
    pub old: String,
    /// The tip of the served branch.
    pub new: String,
    /// How many files were left out of it.
    pub dropped: usize,
}

impl Llama {
    pub fn serve(lab: &Lab, clone: &Path, old: &str, new: &str) -> Result<Llama> {
        if !clone.is_dir() {
            return Err(format!("there is no clone at {}", clone.display()).into());
        }
        let resolve = |rev| lab.git(clone, &format!("rev-parse --verify {rev}^{{commit}}"));
        let (old, new) = (resolve(old)?, resolve(new)?);
        let objects = lab.git(clone, "rev-parse --path-format=absolute --git-path objects")?;
        let served = lab.repository("served/llama.git")?;
        std::fs::write(served.join("objects/info/alternates"), objects)?;
        lab.git(&served, &format!("update-ref refs/heads/main {new}"))?;

        // The baseline's checkout needs every blob, so one more commit deletes those that a
        // partial clone lacks. That only spares the baseline work.
        let listed = lab.git(&served, "rev-list --objects --missing=print --no-walk main")?;
        let missing: Vec<&str> = listed.lines().filter_map(|it| it.strip_prefix('?')).collect();
        let files = lab.git(&served, "ls-tree -r main")?;
        let dropped: Vec<&str> = (files.lines().filter_map(|line| line.split_once('\t')))
            .filter(|(entry, _)| missing.iter().any(|id| entry.ends_with(id)))
            .map(|(_, path)| path)
            .collect();
        if !dropped.is_empty() {
            lab.import(&served, |import| {
                import.commit("Delete the files that the clone lacks")?;
                import.line(&format!("from {new}"))?;
                dropped.iter().try_for_each(|path| import.line(&format!("D {path}")))
            })?;
        }
        let url = lab.serve(Duration::ZERO)? + "/llama.git";
        Ok(Llama { url, old, new: lab.git(&served, "rev-parse main")?, dropped: dropped.len() })
    }

    /// A project that pins `commit`, with its registry committed and the cache warm.
    pub fn project(&self, lab: &Lab, name: &str, commit: &str) -> Result<PathBuf> {
        let (path, url, commit) = ("llama.cpp".to_owned(), self.url.clone(), commit.to_owned());
        let folder = lab.project(name, REGISTRY_POLICY, &[Submodule { path, url, commit }])?;
        lab.tool(&folder, "registry build")?;
        lab.git(&folder, "add registry")?;
        lab.git(&folder, "commit -q -m Registry")?;
        Ok(folder)
    }
}
