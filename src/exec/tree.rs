//! A folder with a repository's tracked files, and its submodules at their pins.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use crate::base::{Error, Kind, Result, disk, progress};
use crate::git::{Cache, CheckoutState, Id, Repo, ScratchTree, Snapshot, UpdateMode};
use crate::pins::Pin;
use crate::pins::checkout::{Job, Nested, check_out};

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
    /// The tracked files when they were last found to be right.
    verified: RefCell<Option<Versions>>,
}

type Versions = Vec<(PathBuf, Option<String>)>;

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
        let scratch = ScratchTree::open(&contents.snapshot, contents.head, folder)?;
        let tree = Tree { contents, scratch, verified: RefCell::default() };
        tree.reset()?;
        // An old commit's submodules stay behind when a checkout moves.
        if tree.check_out()? && tree.contents.recursive {
            tree.reset()?;
        }
        match tree.is_unchanged()? {
            true => Ok(tree),
            false => Err(Error::system(format!(
                "git doesn't write the tracked files as they are in {}",
                folder.display()
            ))
            .hint("`git status` there shows which; `git add --renormalize .` fixes line ends")),
        }
    }

    /// Discards what programs wrote in it.
    pub fn reset(&self) -> Result<()> {
        self.scratch.reset(&self.submodule_paths(), self.contents.recursive)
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

    /// Git's settings may leave one out, unless it is required.
    pub(super) fn submodules(&self) -> Vec<&Pin> {
        let is_wanted = |pin: &&Pin| {
            self.contents.required.contains(&pin.name)
                || !matches!(pin.update_mode(self.repo()), Ok(UpdateMode::Skip(_)))
        };
        self.contents.submodules.iter().filter(is_wanted).collect()
    }

    /// Returns whether any submodule had to change.
    fn check_out(&self) -> Result<bool> {
        let nested = Nested::all_if(self.contents.recursive);
        let jobs: Vec<Job<'_>> =
            self.submodules().into_iter().map(|pin| Job { pin, is_named: true, nested }).collect();
        let mut has_changed = false;
        for done in check_out(self.contents.cache, self.snapshot(), &jobs) {
            done.error.map_or(Ok(()), |error| Err(error.about(&done.name)))?;
            has_changed |= done.changed;
        }
        Ok(has_changed)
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
        // It is asked after every cell, so git is asked only when some file has been touched.
        let is_untouched =
            |(file, then): &(PathBuf, Option<String>)| disk::version_of(file) == *then;
        if self.verified.borrow().as_ref().is_some_and(|files| files.iter().all(is_untouched)) {
            return Ok(true);
        }
        let mut files = Vec::new();
        let is_same = has_files(self.snapshot(), &self.submodule_paths(), &mut files)?;
        self.verified.replace(is_same.then_some(files));
        Ok(is_same)
    }

    fn submodule_paths(&self) -> Vec<&str> {
        self.submodules().iter().map(|pin| &**pin.location.path()).collect()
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

/// Whether a work tree has the files of `content`, and its `submodules` those of their pins.
///
/// `seen` gets each file's version from before it was compared.
fn has_files(content: &Snapshot, submodules: &[&str], seen: &mut Versions) -> Result<bool> {
    let repo = content.repo();
    seen.extend(content.files_on_disk().map(|file| (file.clone(), disk::version_of(&file))));
    if !repo.working()?.entries().eq(content.entries()) {
        return Ok(false);
    }
    for path in submodules {
        let (folder, Some(commit)) = (repo.file(path)?, content.gitlink(path)?) else { continue };
        if !folder.join(".git").exists() {
            return Ok(false);
        }
        let inner = Repo::open(&folder)?.at(commit)?;
        let is_checked_out = |path: &&str| folder.join(path).join(".git").exists();
        if !has_files(
            &inner,
            &inner.gitlink_paths().filter(is_checked_out).collect::<Vec<_>>(),
            seen,
        )? {
            return Ok(false);
        }
    }
    Ok(true)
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
