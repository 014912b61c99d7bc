//! Undoes what programs write in the git folders of a tree: settings, hooks, attributes and refs.
//!
//! The folders are kept between runs for their objects. So the rest of each is copied before any
//! program runs, and is put back before git is next run there.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::base::{Error, Result, disk};

/// In a git folder. It is there only while it is whole.
const COPY: &str = "onebit-pins/as-written";
const PARTIAL_COPY: &str = "onebit-pins/as-written.partial";
/// The objects and their boundary, the submodules' folders, and what each checkout writes anew.
const LEFT_ALONE: [&str; 6] = ["objects", "shallow", "lfs", "modules", "index", "onebit-pins"];

#[derive(PartialEq)]
enum Node {
    Folder,
    File { bytes: Vec<u8>, mode: u32 },
    Link(PathBuf),
}

/// By path in a git folder, so that a folder comes before what is in it.
type GitState = BTreeMap<PathBuf, Node>;

pub(super) fn save(git_dir: &Path) -> Result<()> {
    let partial = git_dir.join(PARTIAL_COPY);
    disk::remove(&partial)?;
    disk::create_dir(&partial)?;
    write(&read(git_dir)?, &partial)?;
    rename(&partial, &git_dir.join(COPY))
}

pub(super) fn saved_copy(git_dir: &Path) -> PathBuf {
    git_dir.join(COPY)
}

pub(super) fn has_changed(git_dir: &Path) -> bool {
    match (read(git_dir), read(&git_dir.join(COPY))) {
        (Ok(now), Ok(saved)) => now != saved,
        _ => true,
    }
}

/// Restores every git folder in `tree` that has a copy, and removes the copies.
pub(super) fn restore_all(tree: &Path) -> Result<()> {
    // The walk follows no link, since a program may have left one to the user's repository.
    let entries = WalkDir::new(tree).into_iter().flatten();
    let folders = entries.filter(|entry| entry.file_type().is_dir()).map(DirEntry::into_path);
    let is_in_git_dir =
        |path: &Path| path.strip_prefix(tree).is_ok_and(|it| it.iter().any(|part| part == ".git"));
    let copies: Vec<PathBuf> =
        folders.filter(|folder| folder.ends_with(COPY) && is_in_git_dir(folder)).collect();
    for copy in copies {
        if let Some(git_dir) = copy.parent().and_then(Path::parent) {
            restore(git_dir)?;
        }
    }
    Ok(())
}

/// After a kill at any point, it can be called again.
fn restore(git_dir: &Path) -> Result<()> {
    let copy = git_dir.join(COPY);
    if has_changed(git_dir) {
        let saved = read(&copy)?;
        let entries = git_dir.read_dir().map_err(|cause| Error::io("read", git_dir, cause))?;
        for entry in entries.flatten() {
            if !LEFT_ALONE.iter().any(|name| entry.file_name() == *name) {
                disk::remove(&entry.path())?;
            }
        }
        write(&saved, git_dir)?;
    }
    let partial = git_dir.join(PARTIAL_COPY);
    disk::remove(&partial)?;
    rename(&copy, &partial)?;
    disk::remove(&partial)
}

fn read(folder: &Path) -> Result<GitState> {
    let is_left_alone = |entry: &DirEntry| {
        entry.depth() == 1 && LEFT_ALONE.iter().any(|name| entry.file_name() == *name)
    };
    let mut state = GitState::new();
    for entry in WalkDir::new(folder).min_depth(1).into_iter().filter_entry(|it| !is_left_alone(it))
    {
        let entry =
            entry.map_err(|cause| Error::io("read", folder, std::io::Error::from(cause)))?;
        let path = entry.path();
        let node = read_node(path).map_err(|cause| Error::io("read", path, cause))?;
        if let (Some(node), Ok(relative)) = (node, path.strip_prefix(folder)) {
            state.insert(relative.to_owned(), node);
        }
    }
    Ok(state)
}

/// `None` for a socket or a pipe.
fn read_node(path: &Path) -> std::io::Result<Option<Node>> {
    let found = path.symlink_metadata()?;
    Ok(if found.is_dir() {
        Some(Node::Folder)
    } else if found.is_symlink() {
        Some(Node::Link(fs::read_link(path)?))
    } else if found.is_file() {
        Some(Node::File { bytes: fs::read(path)?, mode: found.permissions().mode() })
    } else {
        None
    })
}

fn write(state: &GitState, folder: &Path) -> Result<()> {
    for (relative, node) in state {
        let path = folder.join(relative);
        let written = match node {
            Node::Folder => fs::create_dir(&path),
            Node::Link(target) => symlink(target, &path),
            Node::File { bytes, mode } => fs::write(&path, bytes)
                .and_then(|()| fs::set_permissions(&path, PermissionsExt::from_mode(*mode))),
        };
        written.map_err(|cause| Error::io("write", &path, cause))?;
    }
    Ok(())
}

fn rename(from: &Path, to: &Path) -> Result<()> {
    fs::rename(from, to).map_err(|cause| Error::io("move", from, cause))
}
