//! Gets the sources to their pins, so that nothing else is ever tested under a pin's name.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::Workspace;
use super::key::without_ignored;
use super::leftovers::Leftovers;
use crate::base::text::clip;
use crate::base::{Error, PublicView, Result, Visibility, disk, progress};
use crate::config::{FILE_NAME, GateConfig};
use crate::exec::{self, Contents, ReadableSources, Tree};
use crate::git::{Cache, Checkout, Id, Repo, Snapshot, UpdateMode};
use crate::pins::{Pin, Pins};

/// The most untracked files that a receipt names.
const NAME_LIMIT: usize = 50;

/// The repository's files with its submodules, and the private tree.
pub struct Sources<'a> {
    tree: Tree<'a>,
    /// The error says why there is none, if one is needed.
    private: Result<Option<(Tree<'a>, Id)>>,
    /// Untracked paths that are no input, or that the receipt covers in another way.
    exempt: Vec<PathBuf>,
    /// `None` in a tree of our own, where every untracked file is a run's.
    leftovers: Option<Leftovers>,
    /// The user's untracked files, each with its name for the receipt.
    users: Vec<(PathBuf, String)>,
}

/// The content to test: a snapshot, and the pins and policy that go with it.
pub struct Tested {
    pub snapshot: Snapshot,
    pub head: Option<Id>,
    pub pins: Pins,
    pub key: String,
}

impl Tested {
    /// The gated pin that says which commit of the private tree belongs to this content.
    pub fn private_pin(&self, cache: &Cache, gate: &GateConfig) -> Result<Option<(&Pin, Id)>> {
        let Some(name) = gate.private_tree_pin(&self.pins.config.pins) else { return Ok(None) };
        let pin = self.pins.pin(name)?;
        Ok(Some((pin, pin.need_pinned(cache, &self.snapshot)?)))
    }
}

impl<'a> Sources<'a> {
    pub fn open(
        cache: &'a Cache,
        gate: &GateConfig,
        workspace: &Workspace,
        tested: &Tested,
        needs_private_tree: bool,
    ) -> Result<Sources<'a>> {
        gate.pins.iter().try_for_each(|name| tested.pins.pin(name).map(drop))?;
        let snapshot = match workspace.is_isolated {
            true => without_ignored(&tested.pins, gate, &tested.snapshot),
            false => tested.snapshot.clone(),
        };
        let is_source = |pin: &&Pin| {
            snapshot.gitlink(pin.location.path()).is_ok_and(|it| it.is_some())
                && gate.sources.as_ref().is_none_or(|it| it.contains(&pin.name))
        };
        let contents = Contents {
            cache,
            snapshot: snapshot.clone(),
            head: tested.head,
            submodules: tested.pins.pins.iter().filter(is_source).cloned().collect(),
            required: gate.sources.clone().unwrap_or_else(|| gate.pins.clone()),
            recursive: gate.recursive,
        };
        let tree = match workspace.is_isolated {
            true => Tree::copied_to(&workspace.source, contents)?,
            false => Tree::in_place(contents)?,
        };
        let private =
            needs_private_tree.then(|| private_tree(cache, gate, workspace, tested)).transpose();
        let files = [FILE_NAME, &gate.checked_path()].map(|path| tree.repo().root().join(path));
        let folders =
            [&workspace.work].into_iter().chain(&workspace.models).chain(&workspace.private);
        let exempt =
            folders.map(|it| it.canonicalize().unwrap_or(it.clone())).chain(files).collect();
        Ok(Sources { tree, private, exempt, leftovers: None, users: Vec::new() })
    }

    /// Of all that any build could read, by what the pins' remotes need.
    pub fn fetch_visibility(&self, cache: &Cache, gate: &GateConfig, pins: &Pins) -> Visibility {
        let is_exposed =
            |pin: &&Pin| pin.section.is_none() && gate.exposes(&pin.name, &pins.config.pins);
        let file_pins = pins.pins.iter().filter(is_exposed).collect();
        exec::fetch_visibility_of(cache, &ReadableSources { tree: &self.tree, file_pins })
    }

    /// The private tree's folder and commit.
    pub fn private(&self) -> Result<Option<(&Path, Id)>> {
        let private = self.private.as_ref().map_err(Error::clone)?;
        Ok(private.as_ref().map(|(tree, commit)| (tree.repo().root(), *commit)))
    }

    fn trees(&self) -> impl Iterator<Item = &Tree<'a>> {
        [&self.tree].into_iter().chain(self.private.iter().flatten().map(|(tree, _)| tree))
    }

    /// Takes stock of the user's own tree. `content` identifies what is about to be built.
    pub fn start_in_place(&mut self, workspace: &Workspace, content: &str) -> Result<()> {
        let mut untracked = self.untracked()?;
        let leftovers =
            Leftovers::start(workspace.work.join("leftovers.json"), content, &untracked)?;
        untracked.retain(|(path, _)| !leftovers.includes(path));
        (self.leftovers, self.users) = (Some(leftovers), untracked);
        if !self.users.is_empty() {
            let names = clip(&self.untracked_names().join(", "), 400);
            progress::warn(&format!("not tracked, so the receipt says nothing of them: {names}"));
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        let Some(leftovers) = self.leftovers.take() else { return Ok(()) };
        leftovers.finish(self.untracked()?.into_iter().map(|(path, _)| path))
    }

    pub fn warn_of_what_is_left_out(&self) {
        self.tree.warn_of_what_is_left_out();
    }

    fn untracked(&self) -> Result<Vec<(PathBuf, String)>> {
        let mut found = Vec::new();
        for (index, tree) in self.trees().enumerate() {
            let name =
                |shown| if index == 0 { shown } else { "files in the private tree".to_owned() };
            let files = tree.untracked()?.into_iter();
            found.extend(files.map(|it| (tree.repo().root().join(it.path), name(it.shown))));
        }
        // Python checks its own cache against the source.
        found.retain(|(path, _)| {
            !self.exempt.iter().any(|it| it.starts_with(path))
                && !path.ends_with("__pycache__")
                && !is_our_output(path)
        });
        Ok(found)
    }

    /// The user's untracked files, for the receipt.
    pub fn untracked_names(&self) -> Vec<String> {
        let names: indexmap::IndexSet<&String> = self.users.iter().map(|(_, name)| name).collect();
        let more =
            names.len().checked_sub(NAME_LIMIT + 1).map(|more| format!("and {} more", more + 1));
        names.into_iter().take(NAME_LIMIT).cloned().chain(more).collect()
    }

    /// Changes when one of the user's untracked files does, but not with the depths of a folder.
    pub fn untracked_versions(&self) -> Vec<(&String, Option<String>)> {
        self.users.iter().map(|(path, name)| (name, disk::version_of(path))).collect()
    }

    pub fn is_untracked(&self, file: &Path) -> bool {
        self.users.iter().any(|(path, _)| file.starts_with(path))
    }

    /// Whether a step or a check has written among the sources.
    pub fn has_leftovers(&self) -> Result<bool> {
        let is_one = |path| self.leftovers.as_ref().is_none_or(|it| it.includes(path));
        Ok(self.untracked()?.iter().any(|(path, _)| is_one(path)))
    }

    pub fn tracked(&self) -> impl Iterator<Item = &str> {
        self.tree.snapshot().entries().map(|(path, _)| path)
    }

    /// The regular files that have been added or edited in the repository's own tree.
    pub fn written(&self) -> Result<Vec<String>> {
        let (repo, before) = (self.tree.repo(), self.tree.snapshot());
        let now = repo.working()?;
        let edited =
            now.entries().filter(|&(path, entry)| before.entry(path).ok().flatten() != Some(entry));
        let mut paths: Vec<String> = edited.map(|(path, _)| path.to_owned()).collect();
        for path in repo.untracked()? {
            let files = walkdir::WalkDir::new(repo.root().join(path))
                .sort_by_file_name()
                .into_iter()
                .flatten();
            paths.extend(files.filter_map(|it| {
                Some(it.path().strip_prefix(repo.root()).ok()?.to_str()?.to_owned())
            }));
        }
        paths.retain(|path| repo.root().join(path).symlink_metadata().is_ok_and(|it| it.is_file()));
        Ok(paths)
    }

    /// Discards what one build wrote in trees of our own, so that it can't help the next.
    pub fn reset(&self) -> Result<()> {
        self.trees().try_for_each(Tree::reset)
    }

    /// A result counts only if the sources are still those that the key names.
    pub fn ensure_unchanged(&self) -> Result<()> {
        match self.trees().all(|tree| tree.is_unchanged().unwrap_or(false)) {
            true => Ok(()),
            false => Err(Error::system("the sources changed during the run, so its last result doesn't count")
                .hint(format!(
                    "a build or check must not edit tracked files; `git status` in {} shows what changed",
                    self.tree.repo().root().display()
                ))),
        }
    }
}

/// Such as `nohup.out`.
fn is_our_output(path: &Path) -> bool {
    let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    let is_it = |stream: &&str| identity(Path::new(stream)) == identity(path);
    path.is_file() && ["/dev/stdout", "/dev/stderr"].iter().any(is_it)
}

/// From the user's own checkout, or else from one of ours at the pin.
fn private_tree<'a>(
    cache: &'a Cache,
    gate: &GateConfig,
    workspace: &Workspace,
    tested: &Tested,
) -> Result<(Tree<'a>, Id)> {
    let pinned = tested.private_pin(cache, gate)?;
    let folder = match (&workspace.private, pinned) {
        (Some(folder), _) => folder.clone(),
        (None, None) => return Err(Error::invalid("the private build needs --private DIR")),
        (None, Some((pin, commit))) => {
            let checkout = Checkout::new(workspace.work.join("private"), Visibility::Private);
            checkout.move_to(&pin.remote(cache), commit, UpdateMode::Checkout)?;
            checkout.folder().to_owned()
        }
    };
    if !folder.join(".git").exists() {
        return Err(Error::invalid("the --private folder is not the top of a git checkout"));
    }
    let repo = Repo::open(&folder)?;
    let commit = repo.head()?;
    if let Some((pin, pinned)) = pinned.filter(|&(_, pinned)| pinned != commit) {
        return Err(Error::invalid(format!(
            "the private tree is at {}, but {} is pinned at {}",
            commit.short(),
            pin.name,
            pinned.short()
        )));
    }
    let uncommitted = || Error::invalid("the private tree has changes that are not committed");
    let snapshot = repo.at(commit)?;
    if !repo.working().is_ok_and(|files| files.entries().eq(snapshot.entries())) {
        return Err(uncommitted());
    }
    let is_copied = workspace.is_isolated || workspace.private.is_none();
    let open = || {
        let pins = Pins::load(std::sync::Arc::default(), &snapshot)?.with_local_settings(&repo)?;
        let (submodules, recursive) = (pins.made_private().pins, gate.recursive);
        let contents = Contents {
            cache,
            snapshot,
            head: Some(commit),
            submodules,
            required: Vec::new(),
            recursive,
        };
        match is_copied {
            true => Tree::copied_to(&workspace.work.join("private-tree"), contents),
            false => Tree::in_place(contents),
        }
    };
    let tree = progress::withheld_if(Visibility::Private, open).map_err(|error| Error {
        message: "the private tree's submodules can't be put at their pins".to_owned(),
        ..error.public_view()
    })?;
    if is_copied || repo.is_pristine()? { Ok((tree, commit)) } else { Err(uncommitted()) }
}
