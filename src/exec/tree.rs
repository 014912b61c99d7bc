//! A folder with a repository's tracked files, and its submodules at their pins.

use std::cell::RefCell;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::git_state;
use crate::base::{Error, Kind, Result, disk, progress};
use crate::git::{Cache, CheckoutState, Id, Mode, Repo, ScratchTree, Snapshot, UpdateMode};
use crate::pins::Pin;
use crate::pins::checkout::{Job, Nested, overwrite_checkouts};

/// What a tree is to contain.
#[derive(Clone)]
pub struct Contents<'a> {
    pub cache: &'a Cache,
    /// Of the user's repository.
    pub snapshot: Snapshot,
    /// The commit that the files are, or are an edit of.
    pub head: Option<Id>,
    pub submodules: Vec<Pin>,
    /// The names of those that are checked out even if git's settings leave them out.
    pub required: Vec<String>,
    pub recursive: bool,
}

/// A work tree of our own, which is what a new clone would be.
pub struct Tree<'a> {
    contents: Contents<'a>,
    scratch: ScratchTree,
    /// The repository and each checked-out submodule, at any depth.
    written: RefCell<Vec<WrittenFiles>>,
}

/// The tracked files of one work tree, as git wrote them.
struct WrittenFiles {
    content: Snapshot,
    /// In the order of the files in `content`.
    versions: Vec<Option<String>>,
}

impl WrittenFiles {
    fn of(content: Snapshot) -> WrittenFiles {
        let versions = content.files_on_disk().map(|file| disk::version_of(&file)).collect();
        WrittenFiles { content, versions }
    }

    /// This is asked after every cell, so git is asked only when some file has been touched.
    fn is_unchanged(&self) -> Result<bool> {
        let files = self.content.entries().filter(|(_, entry)| entry.mode != Mode::Gitlink);
        let versions_now = self.content.files_on_disk().map(|file| disk::version_of(&file));
        let mut touched = Vec::new();
        for ((file, now), then) in files.zip(versions_now).zip(&self.versions) {
            if now != *then {
                touched.push(file);
            }
        }
        if touched.is_empty() {
            return Ok(true);
        }
        let working = self.content.repo().working()?;
        Ok(touched.into_iter().all(|(path, entry)| working.entry(path).ok() == Some(Some(entry))))
    }
}

impl<'a> Tree<'a> {
    /// Keeps what it can of an earlier tree in `folder`, which saves fetching the submodules again.
    pub fn make(folder: &Path, contents: Contents<'a>) -> Result<Tree<'a>> {
        disk::write(&stamp_file(folder)?, "{}\n")?;
        let is_old = folder.exists();
        match Tree::fill(folder, contents.clone()) {
            // A build or a kill may have left it in any state.
            Err(error)
                if is_old
                    && !matches!(error.kind, Kind::Gone | Kind::Unreachable | Kind::Offline) =>
            {
                disk::remove(folder)?;
                Tree::fill(folder, contents)
            }
            filled => filled,
        }
    }

    fn fill(folder: &Path, contents: Contents<'a>) -> Result<Tree<'a>> {
        git_state::restore_all(folder)?;
        let scratch = ScratchTree::open(&contents.snapshot, contents.head, folder)?;
        let tree = Tree { contents, scratch, written: RefCell::default() };
        tree.write()?;
        Ok(tree)
    }

    /// Discards what programs wrote in it.
    pub fn reset(&self) -> Result<()> {
        git_state::restore_all(self.repo().root())?;
        self.write()
    }

    fn write(&self) -> Result<()> {
        self.scratch.reset()?;
        let checkouts = self.check_out()?;
        let mut written = Vec::new();
        let mut pending = vec![self.snapshot().clone()];
        while let Some(content) = pending.pop() {
            let submodules = keep_only(&checkouts, &content)?;
            for submodule in submodules {
                pending.push(submodule.index()?);
            }
            git_state::save(content.repo().git_dir())?;
            written.push(WrittenFiles::of(content));
        }
        self.written.replace(written);
        Ok(())
    }

    pub fn scratch(&self) -> &ScratchTree {
        &self.scratch
    }

    pub fn snapshot(&self) -> &Snapshot {
        &self.scratch.snapshot
    }

    pub fn repo(&self) -> &Repo {
        self.snapshot().repo()
    }

    /// Those that git's settings leave out too, since a program may check one out.
    pub(super) fn all_submodules(&self) -> &[Pin] {
        &self.contents.submodules
    }

    /// Git's settings may leave one out, unless it is required.
    fn submodules(&self) -> Vec<&Pin> {
        let is_wanted = |pin: &&Pin| {
            self.contents.required.contains(&pin.name)
                || !matches!(pin.update_mode(self.repo()), Ok(UpdateMode::Skip(_)))
        };
        self.contents.submodules.iter().filter(is_wanted).collect()
    }

    /// Returns the folders of the checkouts, at any depth.
    fn check_out(&self) -> Result<HashSet<PathBuf>> {
        let nested = Nested::all_if(self.contents.recursive);
        let jobs: Vec<Job<'_>> =
            self.submodules().into_iter().map(|pin| Job { pin, is_named: true, nested }).collect();
        let mut folders = HashSet::new();
        for done in overwrite_checkouts(self.contents.cache, self.snapshot(), &jobs) {
            if let Some(error) = done.error {
                return Err(error.about(&done.name));
            }
            folders.extend(done.folder);
        }
        Ok(folders)
    }

    /// It doesn't have what the user has in their checkouts, which they may expect it to.
    pub fn warn_of_what_is_left_out(&self) {
        let snapshot = &self.contents.snapshot;
        for pin in self.submodules() {
            let (Ok(Some(checkout)), Ok(commit)) =
                (pin.checkout(snapshot.repo()), pin.written_commit(snapshot))
            else {
                continue;
            };
            if let Ok(CheckoutState::Elsewhere { .. } | CheckoutState::Edited { .. }) =
                checkout.state(commit)
            {
                progress::warn(&format!(
                    "your checkout in {} differs from its pin; the gate tests the pin, {}",
                    pin.location.path(),
                    commit.short()
                ));
            }
        }
    }

    /// Whether every tracked file, at any depth, is still as the contents have it.
    pub fn is_unchanged(&self) -> Result<bool> {
        for written in self.written.borrow().iter() {
            if !written.is_unchanged()? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether a program has changed a setting, a ref or the like, in a git folder at any depth.
    pub fn has_changed_git_state(&self) -> bool {
        self.written.borrow().iter().any(|it| git_state::has_changed(it.content.repo().git_dir()))
    }

    /// As they were written, whatever a program has done to them since.
    pub fn head_and_tags(&self) -> Result<String> {
        let saved = git_state::saved_copy(self.repo().git_dir());
        let mut text = String::new();
        for file in ["HEAD", "packed-refs"].map(|name| saved.join(name)) {
            let bytes = std::fs::read(&file).map_err(|cause| Error::io("read", &file, cause))?;
            text += &String::from_utf8_lossy(&bytes);
        }
        Ok(text)
    }

    /// The tracked symbolic links, at any depth.
    pub fn links(&self) -> Vec<PathBuf> {
        let mut links = Vec::new();
        for WrittenFiles { content, .. } in self.written.borrow().iter() {
            let entries = content.entries().filter(|(_, entry)| entry.mode != Mode::Gitlink);
            let files = entries.zip(content.files_on_disk());
            links.extend(
                files.filter(|((_, it), _)| it.mode == Mode::Symlink).map(|(_, file)| file),
            );
        }
        links
    }

    /// Each file that a new clone wouldn't have, ignored ones included.
    pub fn untracked(&self) -> Result<Vec<PathBuf>> {
        untracked(self.snapshot())
    }
}

fn untracked(index: &Snapshot) -> Result<Vec<PathBuf>> {
    let root = index.repo().root();
    let mut places: Vec<PathBuf> =
        index.repo().untracked()?.iter().map(|it| root.join(it)).collect();
    let mut files = Vec::new();
    for folder in index.gitlink_paths().map(|path| root.join(path)) {
        match folder.join(".git").exists() {
            true => files.extend(untracked(&Repo::open(&folder)?.index()?)?),
            false => places.push(folder),
        }
    }
    let entries =
        places.iter().flat_map(|it| walkdir::WalkDir::new(it).sort_by_file_name()).flatten();
    files.extend(entries.filter(|it| !it.file_type().is_dir()).map(walkdir::DirEntry::into_path));
    Ok(files)
}

/// Empties the submodules of `content` that aren't among `checkouts`, and returns the others.
fn keep_only(checkouts: &HashSet<PathBuf>, content: &Snapshot) -> Result<Vec<Repo>> {
    let repo = content.repo();
    let mut kept = Vec::new();
    for folder in content.gitlink_paths().map(|path| repo.root().join(path)) {
        if checkouts.contains(&folder) {
            kept.push(Repo::open(&folder)?);
        } else {
            disk::remove(&folder)?;
            disk::create_dir(&folder)?;
        }
    }
    remove_unused_repositories(&repo.git_dir().join("modules"), &kept)?;
    Ok(kept)
}

/// Git keeps the repository of a submodule that is gone. A name with a slash makes subfolders.
fn remove_unused_repositories(folder: &Path, used: &[Repo]) -> Result<()> {
    if !used.iter().any(|repo| repo.git_dir().starts_with(folder)) {
        return disk::remove(folder);
    }
    if used.iter().all(|repo| repo.git_dir() != folder) {
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            remove_unused_repositories(&entry.path(), used)?;
        }
    }
    Ok(())
}

/// The file beside a folder that says what the gate made there. It is written before the folder is.
pub fn stamp_file(folder: &Path) -> Result<PathBuf> {
    let stamp = folder.with_added_extension("json");
    if !stamp.exists() && folder.read_dir().is_ok_and(|mut files| files.next().is_some()) {
        return Err(Error::invalid(format!(
            "{} has files that the gate didn't make",
            folder.display()
        ))
        .hint("move them away, or set ONEBIT_PINS_GATE_DIR to a folder of the gate's own"));
    }
    Ok(stamp)
}
