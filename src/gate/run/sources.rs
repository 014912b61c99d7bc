//! Gets the sources to their pins, so that nothing else is ever tested under a pin's name.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use super::request::RunContext;
use super::untracked::UntrackedFiles;
use crate::base::{Error, PublicView, Result, Visibility, progress};
use crate::config::GateConfig;
use crate::exec::{self, Contents, ReadableSources, Tree};
use crate::gate::Workspace;
use crate::gate::receipt::{content_key, without_ignored};
use crate::git::{Cache, Checkout, Id, Repo, Snapshot};
use crate::pins::{Pin, Pins, Project};

/// The content to test: a snapshot, and the pins and policy that go with it.
pub struct Tested {
    pub snapshot: Snapshot,
    pub head: Option<Id>,
    pub pins: Pins,
    pub key: String,
}

impl Tested {
    pub fn of(project: &Project, snapshot: Snapshot, head: Option<Id>) -> Result<Tested> {
        let cache = project.cache()?;
        let pins = project.pins(&snapshot)?;
        let key = cache.retry_if_damaged(|| content_key(cache, &pins, &snapshot));
        Ok(Tested { key: key.map_err(Error::cannot_tell)?, snapshot, head, pins })
    }

    /// The commit of each pin, as a receipt lists them.
    pub fn commits(&self, cache: &Cache, gate: &GateConfig) -> IndexMap<String, Id> {
        // The key has needed the commits of the gated tags. No other is worth a request.
        let commit_of = |pin: &Pin| match pin.is_gated_by(gate) {
            true => pin.require_pinned(cache, &self.snapshot).ok(),
            false => pin.written_commit(&self.snapshot).ok(),
        };
        self.pins.pins.iter().filter_map(|pin| Some((pin.name.clone(), commit_of(pin)?))).collect()
    }

    /// The commit of the private tree that belongs to this content.
    pub fn private_commit(&self, cache: &Cache, gate: &GateConfig) -> Result<Option<Id>> {
        Ok(self.private_pin(cache, gate)?.map(|(_, commit)| commit))
    }

    fn private_pin(&self, cache: &Cache, gate: &GateConfig) -> Result<Option<(&Pin, Id)>> {
        let Some(name) = gate.private_tree_pin(&self.pins.config.pins) else { return Ok(None) };
        let pin = self.pins.pin(name)?;
        Ok(Some((pin, pin.require_pinned(cache, &self.snapshot)?)))
    }
}

/// The repository's files with its submodules, and the private tree.
pub struct SourceTrees<'a> {
    pub tree: Tree<'a>,
    /// The error says why there is none, if one is needed.
    private: Result<Option<(Tree<'a>, Id)>>,
    pub untracked: UntrackedFiles,
}

impl<'a> SourceTrees<'a> {
    pub fn open(
        context: &RunContext<'a>,
        workspace: &Workspace,
        tested: &Tested,
    ) -> Result<SourceTrees<'a>> {
        let cache = context.project.cache()?;
        let gate = context.gate;
        gate.pins.iter().try_for_each(|name| tested.pins.all_called(name).map(drop))?;
        let snapshot = without_ignored(&tested.pins, gate, &tested.snapshot);
        let is_source = |pin: &&Pin| {
            snapshot.gitlink(pin.location.path()).is_ok_and(|it| it.is_some())
                && gate.has_source(&pin.name)
        };
        let contents = Contents {
            cache,
            snapshot: snapshot.clone(),
            head: tested.head,
            submodules: tested.pins.pins.iter().filter(is_source).cloned().collect(),
            required: gate.sources.clone().unwrap_or_else(|| gate.pins.clone()),
            recursive: gate.is_recursive(),
        };
        let tree = Tree::make(&workspace.source, contents)?;
        let untracked = UntrackedFiles::find(context)?;
        untracked.copy_to(tree.repo().root())?;
        let needs_private_tree = context.chosen.iter().any(|cell| {
            gate.builds.get(&cell.build).is_some_and(|build| build.uses_private_tree())
                || cell.is_private && workspace.private.is_some()
        });
        let private = needs_private_tree.then(|| private_tree(cache, gate, workspace, tested));
        Ok(SourceTrees { tree, private: private.transpose(), untracked })
    }

    /// Of all that any build could read, by what the pins' remotes need.
    pub fn fetch_visibility(&self, cache: &Cache, gate: &GateConfig, pins: &Pins) -> Visibility {
        let is_exposed =
            |pin: &&Pin| !pin.location.is_gitlink() && gate.exposes(&pin.name, &pins.config.pins);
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

    pub fn folders(&self) -> Vec<PathBuf> {
        self.trees().map(|tree| tree.repo().root().to_owned()).collect()
    }

    /// What `git describe` and the like go by in a build, which the key leaves out.
    pub fn history(&self, build: Visibility) -> Result<Vec<String>> {
        match build {
            // The private tree is there only if some other build is among those that were chosen.
            Visibility::Public => Ok(vec![self.tree.head_and_tags()?]),
            Visibility::Private => self.trees().map(Tree::head_and_tags).collect(),
        }
    }

    /// The tracked symbolic links, at any depth.
    pub fn links(&self) -> Vec<PathBuf> {
        self.trees().flat_map(Tree::links).collect()
    }

    pub fn warn_of_what_is_left_out(&self) {
        self.tree.warn_of_what_is_left_out();
    }

    /// The files that a step or a check has added to a tree.
    fn added_to(&self, tree: &Tree<'_>) -> Result<Vec<PathBuf>> {
        let mut files = tree.untracked()?;
        let root = self.tree.repo().root();
        files.retain(|file| !file.strip_prefix(root).is_ok_and(|it| self.untracked.contains(it)));
        Ok(files)
    }

    /// Whether a step or a check has written among the sources, or in their git folders.
    pub fn has_leftovers(&self) -> Result<bool> {
        // Python checks its own cache against the source.
        let counts = |file: &PathBuf| !file.parent().is_some_and(|it| it.ends_with("__pycache__"));
        for tree in self.trees() {
            if tree.has_changed_git_state() || self.added_to(tree)?.iter().any(counts) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn tracked(&self) -> impl Iterator<Item = &str> {
        self.tree.snapshot().entries().map(|(path, _)| path)
    }

    /// The regular files that have been added or edited in the repository's own tree.
    pub fn written(&self) -> Result<Vec<String>> {
        let repo = self.tree.repo();
        let before = self.tree.snapshot();
        let now = repo.working()?;
        let edited =
            now.entries().filter(|&(path, entry)| before.entry(path).ok().flatten() != Some(entry));
        let mut paths: Vec<String> = edited.map(|(path, _)| path.to_owned()).collect();
        let relative =
            |file: &PathBuf| Some(file.strip_prefix(repo.root()).ok()?.to_str()?.to_owned());
        paths.extend(self.added_to(&self.tree)?.iter().filter_map(relative));
        let is_in_submodule =
            |path: &str| before.gitlink_paths().any(|it| Path::new(path).starts_with(it));
        let is_file =
            |path: &str| repo.root().join(path).symlink_metadata().is_ok_and(|it| it.is_file());
        paths.retain(|path| is_file(path) && !is_in_submodule(path));
        Ok(paths)
    }

    /// Discards what one build wrote among the sources, so that it can't help the next.
    pub fn reset(&self) -> Result<()> {
        self.trees().try_for_each(Tree::reset)?;
        self.untracked.copy_to(self.tree.repo().root())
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

/// A copy of the user's own checkout, or else of one of ours at the pin.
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
            checkout.overwrite(&pin.remote(cache), commit)?;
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
    let snapshot = repo.at(commit)?;
    if !repo.working().is_ok_and(|files| files.entries().eq(snapshot.entries())) {
        return Err(Error::invalid("the private tree has changes that are not committed"));
    }
    let open = || {
        let pins = Pins::load(std::sync::Arc::default(), &snapshot)?.with_local_settings(&repo)?;
        let contents = Contents {
            cache,
            snapshot,
            head: Some(commit),
            submodules: pins.made_private().pins,
            required: Vec::new(),
            recursive: gate.is_recursive(),
        };
        Tree::make(&workspace.work.join("private-tree"), contents)
    };
    let tree = progress::withheld_if(Visibility::Private, open).map_err(|error| Error {
        message: "the private tree's submodules can't be put at their pins".to_owned(),
        ..error.public_view()
    })?;
    Ok((tree, commit))
}
