//! Reads an ordinary repository's index and blobs in process, since starting git takes longer than
//! all the rest of `registry check-pins`.
//!
//! Every function here gives `None` for anything unusual, and the caller then asks git. So git
//! still has the last word on ownership, formats and errors.

use std::env;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::git::command::REPOSITORY_VARIABLES;
use crate::git::output::path_records;
use crate::git::{Entry, Id, Mode, Repo, Snapshot};

/// The bits of an index entry's flags that give its merge stage.
const STAGE_MASK: u16 = 0x3000;

/// The index of the repository that `folder` is in.
pub(super) fn read_index(folder: &Path) -> Option<Snapshot> {
    if REPOSITORY_VARIABLES.iter().any(|name| env::var_os(name).is_some()) {
        return None;
    }
    let root = find_root(&folder.canonicalize().ok()?)?;
    let git_dir = root.join(".git");
    if !is_own_folder(&root) || !is_plain_git_dir(&git_dir) || !has_plain_config(&git_dir)? {
        return None;
    }
    // libgit2 refuses a split or a sparse index, whose extensions it doesn't know.
    let index = git2::Index::open(&git_dir.join("index")).ok()?;
    let entries = index.iter().map(|it| {
        let entry = Entry { mode: Mode::from_bits(it.mode), id: Id(it.id) };
        (it.flags & STAGE_MASK == 0).then_some((path_records(&it.path).next()?.into_owned(), entry))
    });
    Some(Snapshot::new(Repo::new(root, git_dir, true), entries.collect::<Option<_>>()?))
}

/// A blob that is already on disk.
pub(super) fn read_blob(git_dir: &Path, id: Id) -> Option<Vec<u8>> {
    let objects = git2::Odb::new().ok()?;
    objects.add_disk_alternate(git_dir.join("objects").to_str()?).ok()?;
    let object = objects.read(id.0).ok()?;
    (object.kind() == git2::ObjectType::Blob).then(|| object.data().to_vec())
}

/// The nearest folder that has a `.git`, unless git might stop before it.
fn find_root(start: &Path) -> Option<PathBuf> {
    let device = start.metadata().ok()?.dev();
    for folder in start.ancestors() {
        if folder.metadata().ok()?.dev() != device {
            break;
        }
        if folder.join(".git").symlink_metadata().is_ok() {
            return Some(folder.to_owned());
        }
        let may_be_bare = folder.join("HEAD").symlink_metadata().is_ok();
        if may_be_bare || env::var_os("GIT_CEILING_DIRECTORIES").is_some() {
            break;
        }
    }
    None
}

/// For another user's folder, `safe.directory` decides.
fn is_own_folder(path: &Path) -> bool {
    path.symlink_metadata()
        .is_ok_and(|it| it.is_dir() && it.uid() == nix::unistd::geteuid().as_raw())
}

fn is_plain_git_dir(git_dir: &Path) -> bool {
    let is_valid =
        |head: String| head.starts_with("ref: refs/") || Id::parse(head.trim_end()).is_some();
    is_own_folder(git_dir)
        && std::fs::read_to_string(git_dir.join("HEAD")).is_ok_and(is_valid)
        && ["objects", "refs"].iter().all(|name| git_dir.join(name).is_dir())
        && !git_dir.join("commondir").exists()
}

/// Whether the repository's own settings leave its format and its work tree at the defaults.
fn has_plain_config(git_dir: &Path) -> Option<bool> {
    let config = git2::Config::open(&git_dir.join("config")).ok()?;
    let mut entries = config.entries(None).ok()?;
    while let Some(entry) = entries.next() {
        let name = entry.ok()?.name_bytes();
        if name == b"core.worktree"
            || name.starts_with(b"extensions.")
            || name.starts_with(b"include")
        {
            return Some(false);
        }
    }
    Some(
        config.get_i32("core.repositoryformatversion").ok()? == 0
            && !config.get_bool("core.bare").ok()?,
    )
}
