//! The user's untracked files that the policy asks to have in the gate's tree.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::models;
use super::request::RunContext;
use crate::base::{Error, Result, disk, progress};
use crate::config::{FILE_NAME, GateConfig};
use crate::gate::Workspace;
use crate::git::{Ignored, Repo};
use crate::pins::Project;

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
        let mut paths = listed(repo, gate)?;
        ensure_each_is_found(repo, gate, &paths)?;
        if gate.isolated == Some(false) && !context.request.is_isolated {
            for path in repo.untracked_files(Ignored::LeftOut)? {
                // It may be of any size, as a link to the models is.
                let is_folder = repo.root().join(&path).is_dir();
                if is_folder && !paths.iter().any(|it| Path::new(it).starts_with(&path)) {
                    progress::warn(&format!("{path} is copied only if `untracked` names it"));
                }
                paths.push(path);
            }
        }
        UntrackedFiles::among(paths, project, gate, workspace)
    }

    /// Those that `untracked` names now.
    pub fn listed(
        project: &Project,
        gate: &GateConfig,
        workspace: &Workspace,
    ) -> Result<UntrackedFiles> {
        UntrackedFiles::among(listed(&project.repo, gate)?, project, gate, workspace)
    }

    fn among(
        mut paths: Vec<String>,
        project: &Project,
        gate: &GateConfig,
        workspace: &Workspace,
    ) -> Result<UntrackedFiles> {
        paths.sort();
        paths.dedup();
        // These are no input, or the receipt covers them in another way.
        paths.retain(|path| ![FILE_NAME, &gate.checked_path()].contains(&&**path));
        let ours: Vec<PathBuf> =
            workspace.folders().iter().filter_map(|it| it.canonicalize().ok()).collect();

        let mut files = Vec::new();
        for path in paths {
            let original = project.repo.root().join(&path);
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

/// The paths of the files that `untracked` matches.
fn listed(repo: &Repo, gate: &GateConfig) -> Result<Vec<String>> {
    if gate.untracked.is_empty() {
        return Ok(Vec::new());
    }
    let may_be_in = |folder: &str| {
        let mut starts = gate.untracked.written().iter().map(|glob| fixed_start(glob));
        starts.any(|start| start.starts_with(folder) || folder.starts_with(start))
    };
    let mut paths = Vec::new();
    // Git lists a link to a folder, or a nested repository, without what is in it.
    for entry in repo.untracked_files(Ignored::Included)?.iter().filter(|it| may_be_in(it)) {
        let walk = WalkDir::new(repo.root().join(entry)).follow_links(true).into_iter();
        for found in walk.filter_entry(|it| it.file_name() != ".git") {
            let place = found.as_ref().map_or_else(|it| it.path(), |it| Some(it.path()));
            let relative = place.and_then(|it| it.strip_prefix(repo.root()).ok());
            let Some(path) = relative.map(|it| it.to_string_lossy().into_owned()) else { continue };
            match found {
                _ if !gate.untracked.matches(&path) => {}
                Ok(found) if found.file_type().is_file() => paths.push(path),
                Ok(_) => {}
                Err(cause) => return Err(Error::io("copy", Path::new(&path), cause)),
            }
        }
    }
    Ok(paths)
}

/// What comes before a glob's first wildcard.
fn fixed_start(glob: &str) -> &str {
    glob.split(['*', '?', '[', '{', '\\']).next().unwrap_or_default()
}

/// A run without a file that the policy names would test something else. A pattern may be empty.
fn ensure_each_is_found(repo: &Repo, gate: &GateConfig, paths: &[String]) -> Result<()> {
    for name in gate.untracked.written().iter().filter(|glob| fixed_start(glob) == *glob) {
        let is_it = |path: &str| Path::new(path).starts_with(name);
        if !paths.iter().any(|path| is_it(path))
            && !repo.index()?.entries().any(|(path, _)| is_it(path))
        {
            return Err(Error::invalid(format!("gate.untracked names {name}, which has no file"))
                .hint("put it there, outside any submodule, or take it off the list"));
        }
    }
    Ok(())
}

/// Such as `nohup.out`.
fn is_our_output(path: &Path) -> bool {
    let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    ["/dev/stdout", "/dev/stderr"]
        .iter()
        .any(|stream| identity(Path::new(stream)) == identity(path))
}
