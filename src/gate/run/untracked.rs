//! The user's untracked files that the policy asks to have in the gate's tree.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::models;
use super::request::RunContext;
use crate::base::{Error, Result, disk};
use crate::config::FILE_NAME;
use crate::git::Ignored;

/// The most that a receipt names.
const NAME_LIMIT: usize = 50;

/// They are inputs of every build and cell.
#[derive(Default)]
pub struct UntrackedFiles(Vec<UntrackedFile>);

struct UntrackedFile {
    /// From the top of the repository.
    path: String,
    original: PathBuf,
    version: Option<String>,
    digest: String,
}

impl UntrackedFiles {
    pub fn find(context: &RunContext<'_>) -> Result<UntrackedFiles> {
        let RunContext { project, gate, workspace, .. } = *context;
        let repo = &project.repo;
        let mut paths = Vec::new();
        if !gate.untracked.is_empty() {
            paths = repo.untracked_files(Ignored::Included)?;
            paths.retain(|path| gate.untracked.matches(path));
        }
        if gate.isolated == Some(false) && !context.request.is_isolated {
            paths.extend(repo.untracked_files(Ignored::LeftOut)?);
        }
        paths.sort();
        paths.dedup();
        // These are no input, or the receipt covers them in another way.
        paths.retain(|path| ![FILE_NAME, &gate.checked_path()].contains(&&**path));
        let ours: Vec<PathBuf> =
            workspace.folders().iter().filter_map(|it| it.canonicalize().ok()).collect();

        let mut files = Vec::new();
        for path in paths {
            let original = repo.root().join(&path);
            let is_ours =
                ours.iter().any(|it| original.starts_with(it)) || is_our_output(&original);
            if original.is_file() && !is_ours {
                let version = disk::version_of(&original);
                let digest = models::of_file(project.cache()?.root(), &original)?;
                files.push(UntrackedFile { path, original, version, digest });
            }
        }
        Ok(UntrackedFiles(files))
    }

    /// A file that the tree has already is tracked in its content, and stays.
    pub fn copy_to(&self, tree: &Path) -> Result<()> {
        for file in &self.0 {
            let copy = tree.join(&file.path);
            if copy.symlink_metadata().is_ok() {
                continue;
            }
            copy.parent().map(disk::create_dir).transpose()?;
            std::fs::copy(&file.original, &copy)
                .map_err(|cause| Error::io("copy", &file.original, cause))?;
            if disk::version_of(&file.original) != file.version {
                return Err(Error::system(format!("{} changed during the run", file.path))
                    .hint("run it again"));
            }
        }
        Ok(())
    }

    pub fn contains(&self, path: &Path) -> bool {
        self.0.binary_search_by(|file| Some(&*file.path).cmp(&path.to_str())).is_ok()
    }

    /// Each file's path and digest.
    pub fn digests(&self) -> Vec<(&str, &str)> {
        self.0.iter().map(|file| (&*file.path, &*file.digest)).collect()
    }

    /// For the receipt.
    pub fn names(&self) -> Vec<String> {
        let mut names: Vec<String> =
            self.0.iter().take(NAME_LIMIT).map(|it| it.path.clone()).collect();
        if self.0.len() > NAME_LIMIT {
            names.push(format!("and {} more", self.0.len() - NAME_LIMIT));
        }
        names
    }
}

/// Such as `nohup.out`.
fn is_our_output(path: &Path) -> bool {
    let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    ["/dev/stdout", "/dev/stderr"]
        .iter()
        .any(|stream| identity(Path::new(stream)) == identity(path))
}
