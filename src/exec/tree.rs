//! A folder with a repository's tracked files, and its submodules at their pins.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use crate::base::{Error, Kind, Result, Visibility, disk, progress};
use crate::git::{Cache, CheckoutState, Id, Repo, ScratchTree, Snapshot, UpdateMode};
use crate::pins::Pin;
use crate::pins::checkout::{Job, Nested, check_out};

/// What a tree is to contain.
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

/// The user's own work tree, or a copy of ours.
pub struct Tree<'a> {
    contents: Contents<'a>,
    scratch: Option<ScratchTree>,
    /// The tracked files when they were last found to be right.
    verified: RefCell<Option<Versions>>,
}

type Versions = Vec<(PathBuf, Option<String>)>;

impl<'a> Tree<'a> {
    /// Moves the user's checkouts to their pins, and refuses one that has anything else.
    pub fn in_place(contents: Contents<'a>) -> Result<Tree<'a>> {
        let tree = Tree { contents, scratch: None, verified: RefCell::default() };
        for (pin, from, to) in tree.misplaced()? {
            let path = pin.location.path();
            tree.check_out(&[pin])?;
            progress::warn(&format!(
                "moved the checkout in {path} from {} to its pin, {}; to test another commit, \
                 check it out and run `git add {path}`",
                from.short(),
                to.short()
            ));
        }
        tree.check_out(&tree.submodules())?;
        for pin in tree.submodules() {
            let path = pin.location.path();
            if !Repo::open(&tree.repo().file(path)?)?.is_pristine()? {
                return Err(Error::invalid(format!(
                    "the checkout in {path} has files that its pin doesn't"
                ))
                .hint(format!("`git -C {path} status` lists them; or run with --isolated")));
            }
        }
        match tree.is_unchanged()? {
            true => Ok(tree),
            false => Err(Error::invalid("a checkout has edits that `git status` hides").hint(
                "`git ls-files -v` in it marks them with h or S; undo them, or run with --isolated",
            )),
        }
    }

    /// Keeps what it can of an earlier copy in `folder`, which saves fetching the submodules again.
    pub fn copied_to(folder: &Path, contents: Contents<'a>) -> Result<Tree<'a>> {
        disk::write(&stamp_file(folder)?, "{}\n")?;
        let mut tree = Tree { contents, scratch: None, verified: RefCell::default() };
        let is_old = folder.exists();
        match tree.fill(folder) {
            // A build or a kill may have left it in any state.
            Err(error)
                if is_old
                    && !matches!(error.kind, Kind::Gone | Kind::Unreachable | Kind::Offline) =>
            {
                disk::remove(folder)?;
                tree.fill(folder)?;
            }
            filled => filled?,
        }
        Ok(tree)
    }

    fn fill(&mut self, folder: &Path) -> Result<()> {
        self.scratch =
            Some(ScratchTree::open(&self.contents.snapshot, self.contents.head, folder)?);
        self.reset()?;
        // An old commit's submodules stay behind when a checkout moves.
        if self.check_out(&self.submodules())? && self.contents.recursive {
            self.reset()?;
        }
        match self.is_unchanged()? {
            true => Ok(()),
            false => Err(Error::system(format!(
                "git doesn't write the tracked files as they are in {}",
                folder.display()
            ))
            .hint("`git status` there shows which; `git add --renormalize .` fixes line ends")),
        }
    }

    /// Discards what builds and checks wrote in a copy. The user's own tree stays as it is.
    pub fn reset(&self) -> Result<()> {
        let kept = self.submodule_paths();
        self.scratch.iter().try_for_each(|it| it.reset(&kept, self.contents.recursive))
    }

    /// `None` for the user's own tree.
    pub fn scratch(&self) -> Option<&ScratchTree> {
        self.scratch.as_ref()
    }

    pub fn snapshot(&self) -> &Snapshot {
        self.scratch.as_ref().map_or(&self.contents.snapshot, |scratch| &scratch.snapshot)
    }

    pub fn repo(&self) -> &Repo {
        self.snapshot().repo()
    }

    /// Git's settings may leave one out, unless the gate needs it or a build could find it there.
    pub(super) fn submodules(&self) -> Vec<&Pin> {
        let is_wanted = |pin: &&Pin| {
            self.contents.required.contains(&pin.name)
                || !matches!(pin.update_mode(self.repo()), Ok(UpdateMode::Skip(_)))
                || self.scratch.is_none()
                    && self.repo().root().join(&**pin.location.path()).join(".git").exists()
        };
        self.contents.submodules.iter().filter(is_wanted).collect()
    }

    /// Returns whether any had to change.
    fn check_out(&self, pins: &[&Pin]) -> Result<bool> {
        let nested = Nested::all_if(self.contents.recursive);
        let jobs: Vec<Job<'_>> =
            pins.iter().map(|&pin| Job { pin, is_named: true, nested }).collect();
        let mut has_changed = false;
        for done in check_out(self.contents.cache, self.snapshot(), &jobs) {
            done.error.map_or(Ok(()), |error| Err(error.about(&done.name)))?;
            if done.changed
                && self.scratch.is_none()
                && !pins.iter().any(|pin| pin.name == done.name)
            {
                progress::note(&format!("put the checkout in {} at its pin", done.name));
            }
            has_changed |= done.changed;
        }
        Ok(has_changed)
    }

    /// The user's checkouts that are at another commit: each with that commit, and its pin's.
    fn misplaced(&self) -> Result<Vec<(&Pin, Id, Id)>> {
        let (snapshot, mut found) = (&self.contents.snapshot, Vec::new());
        for pin in self.submodules() {
            let (checkout, to) = (pin.checkout(snapshot.repo())?, pin.written_commit(snapshot)?);
            let head = checkout.map(|it| it.head()).transpose()?.flatten();
            found.extend(head.filter(|&from| from != to).map(|from| (pin, from, to)));
        }
        Ok(found)
    }

    /// A copy doesn't have what the user has in their checkouts, which they may expect it to.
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

    /// All that a fresh clone wouldn't have, ignored files included. Submodules' files come first.
    pub fn untracked(&self) -> Result<Vec<Untracked>> {
        let submodules = self.submodules();
        let visibility = |path: &str| {
            submodules
                .iter()
                .find(|pin| &**pin.location.path() == path)
                .map(|pin| pin.source.visibility)
        };
        untracked(self.snapshot(), &visibility, self.contents.recursive)
    }
}

/// A file or folder that git doesn't track.
pub struct Untracked {
    /// From the top of the tree.
    pub path: String,
    /// The same, but inside a private submodule it is that submodule's path.
    pub shown: String,
}

/// `source` gives the visibility of a submodule that belongs in the tree.
fn untracked(
    index: &Snapshot,
    source: &dyn Fn(&str) -> Option<Visibility>,
    recursive: bool,
) -> Result<Vec<Untracked>> {
    let (mut found, plain) = (Vec::new(), |path: String| Untracked { shown: path.clone(), path });
    for path in index.gitlink_paths() {
        let folder = index.repo().root().join(path);
        let Some(visibility) = source(path).filter(|_| folder.join(".git").exists()) else {
            let has_files = folder.read_dir().is_ok_and(|mut files| files.next().is_some());
            found.extend(has_files.then(|| plain(format!("{path}/"))));
            continue;
        };
        let nested = |_: &str| recursive.then_some(visibility);
        for inner in untracked(&Repo::open(&folder)?.index()?, &nested, recursive)? {
            let shown = format!("{path}/{}", visibility.text(inner.shown));
            found.push(Untracked { path: format!("{path}/{}", inner.path), shown });
        }
    }
    found.extend(index.repo().untracked()?.into_iter().map(plain));
    Ok(found)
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
