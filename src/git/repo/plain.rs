//! Reads an ordinary repository in process, since starting git takes longer than most questions.
//!
//! Every function here gives `None` for anything unusual, and the caller then asks git. So git
//! still has the last word on ownership, formats and errors.

use std::collections::BTreeMap;
use std::env;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::git::command::REPOSITORY_VARIABLES;
use crate::git::output::path_records;
use crate::git::{Entry, Id, Mode, Repo};

/// The bits of an index entry's flags that give its merge stage, and that say assume-unchanged.
const STAGE_MASK: u16 = 0x3000;
const ASSUME_UNCHANGED: u16 = 0x8000;

/// The root and the git folder of the repository that the real path `folder` is in.
pub(super) fn find(folder: &Path, inherits_environment: bool) -> Option<(PathBuf, PathBuf)> {
    if inherits_environment && REPOSITORY_VARIABLES.iter().any(|name| env::var_os(name).is_some()) {
        return None;
    }
    let root = find_root(folder)?;
    let mut git_dir = root.join(".git");
    if git_dir.symlink_metadata().ok()?.is_file() && is_own(&git_dir) {
        let link = std::fs::read_to_string(&git_dir).ok()?;
        git_dir = root.join(link.strip_prefix("gitdir: ")?.trim_end()).canonicalize().ok()?;
    }
    (is_own(&root) && is_plain_git_dir(&git_dir) && has_plain_config(&git_dir, &root)?)
        .then_some((root, git_dir))
}

/// The entries of the index, and whether any is marked for git not to look at its file.
pub(super) fn read_index(repo: &Repo) -> Option<(BTreeMap<String, Entry>, bool)> {
    // libgit2 refuses a split or a sparse index, whose extensions it doesn't know.
    let index = git2::Index::open(&repo.plain_git_dir()?.join("index")).ok()?;
    let (mut entries, mut has_marks) = (BTreeMap::new(), false);
    for it in index.iter() {
        let path = path_records(&it.path).next().filter(|_| it.flags & STAGE_MASK == 0)?;
        entries.insert(path.into_owned(), Entry { mode: Mode::from_bits(it.mode), id: Id(it.id) });
        has_marks |= it.flags & ASSUME_UNCHANGED != 0 || it.flags_extended != 0;
    }
    Some((entries, has_marks))
}

/// Every path of a commit whose trees are all on disk.
pub(super) fn read_commit(repo: &Repo, commit: Id) -> Option<BTreeMap<String, Entry>> {
    let objects = git2::Repository::from_odb(objects_in(repo.plain_git_dir()?)?).ok()?;
    let root = objects.find_commit(commit.0).ok()?.tree_id();
    let (mut entries, mut folders) = (BTreeMap::new(), vec![(Vec::new(), root)]);
    while let Some((folder, tree)) = folders.pop() {
        for item in &objects.find_tree(tree).ok()? {
            let path = [&folder, item.name_bytes()].concat();
            match Mode::from_bits(item.filemode().cast_unsigned()) {
                Mode::Folder => folders.push(([&path[..], b"/"].concat(), item.id())),
                mode => {
                    let entry = Entry { mode, id: Id(item.id()) };
                    entries.insert(path_records(&path).next()?.into_owned(), entry);
                }
            }
        }
    }
    Some(entries)
}

/// What HEAD names, if it is detached or its branch is a file of its own.
pub(super) fn read_head(git_dir: &Path) -> Option<Id> {
    let read = |name: &str| std::fs::read_to_string(git_dir.join(name)).ok();
    let head = read("HEAD")?;
    let branch = head.strip_prefix("ref: ").filter(|name| name.starts_with("refs/heads/"));
    Id::parse(branch.map_or(Some(head.clone()), |name| read(name.trim_end()))?.trim_end())
}

/// The commit on disk that `HEAD` or a full id names.
pub(super) fn resolve(repo: &Repo, rev: &str) -> Option<Id> {
    let git_dir = repo.plain_git_dir()?;
    let id = if rev == "HEAD" { read_head(git_dir) } else { Id::parse(rev) }?;
    (objects_in(git_dir)?.read(id.0).ok()?.kind() == git2::ObjectType::Commit).then_some(id)
}

/// Whether a commit and its top tree are on disk.
pub(super) fn has_tree_of(git_dir: &Path, commit: Id) -> bool {
    let objects = objects_in(git_dir).and_then(|it| git2::Repository::from_odb(it).ok());
    objects.is_some_and(|it| it.find_commit(commit.0).is_ok_and(|it| it.tree().is_ok()))
}

/// A blob that is already on disk.
pub(super) fn read_blob(git_dir: &Path, id: Id) -> Option<Vec<u8>> {
    let objects = objects_in(git_dir)?;
    let object = objects.read(id.0).ok()?;
    (object.kind() == git2::ObjectType::Blob).then(|| object.data().to_vec())
}

fn objects_in(git_dir: &Path) -> Option<git2::Odb<'static>> {
    let objects = git2::Odb::new().ok()?;
    objects.add_disk_alternate(git_dir.join("objects").to_str()?).ok()?;
    Some(objects)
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
fn is_own(path: &Path) -> bool {
    path.symlink_metadata()
        .is_ok_and(|it| !it.is_symlink() && it.uid() == nix::unistd::geteuid().as_raw())
}

fn is_plain_git_dir(git_dir: &Path) -> bool {
    let is_valid =
        |head: String| head.starts_with("ref: refs/") || Id::parse(head.trim_end()).is_some();
    is_own(git_dir)
        && std::fs::read_to_string(git_dir.join("HEAD")).is_ok_and(is_valid)
        && ["objects", "refs"].iter().all(|name| git_dir.join(name).is_dir())
        && !git_dir.join("commondir").exists()
}

/// Whether the repository's own settings leave its format at the default, and its work tree
/// at `root`.
fn has_plain_config(git_dir: &Path, root: &Path) -> Option<bool> {
    let config = git2::Config::open(&git_dir.join("config")).ok()?;
    let mut entries = config.entries(None).ok()?;
    while let Some(entry) = entries.next() {
        let name = entry.ok()?.name_bytes();
        if name.starts_with(b"extensions.") || name.starts_with(b"include") {
            return Some(false);
        }
    }
    if let Ok(work_tree) = config.get_string("core.worktree")
        && git_dir.join(work_tree).canonicalize().ok()? != root
    {
        return Some(false);
    }
    Some(
        config.get_i32("core.repositoryformatversion").ok()? == 0
            && !config.get_bool("core.bare").ok()?,
    )
}
