//! One pin: where its commit is written down, and where its history comes from.

use super::Source;
use crate::base::{Error, Result, Visibility};
use crate::config::{CommitNote, FilePin, PinConfig};
use crate::files::IdFile;
use crate::git::{
    Cache, Checkout, Content, Edit, History, Id, Remote, Repo, RepoPath, Section, Snapshot,
    UpdateMode, Url,
};

/// Policy only. The commit comes from a snapshot, so that one side's policy can judge another's.
#[derive(Clone, Debug)]
pub struct Pin {
    pub name: String,
    pub place: Place,
    pub source: Source,
    pub hold: Option<CommitNote>,
    pub rules: PinConfig,
    /// Its section of `.gitmodules`. A file pin has none.
    pub section: Option<Section>,
    /// `submodule.NAME.url`, where that is not the declared URL.
    pub local_url: Option<Url>,
}

#[derive(Clone, Debug)]
pub enum Place {
    Gitlink(RepoPath),
    File(FilePin),
}

impl Place {
    pub fn of(name: &str, rules: &PinConfig) -> Result<Place> {
        match (&rules.file, &rules.path) {
            (Some(file), _) => Ok(Place::File(file.clone())),
            (None, Some(path)) => Ok(Place::Gitlink(path.clone())),
            (None, None) => name.parse().map(Place::Gitlink).map_err(Error::invalid),
        }
    }

    pub fn absent(&self, name: &str) -> Error {
        Error::invalid(format!("git has nothing at {}, where `{name}` is pinned", self.path()))
            .hint("add and commit it, or mend the path in pins.toml")
    }

    pub fn path(&self) -> &RepoPath {
        match self {
            Place::Gitlink(path) | Place::File(FilePin { path, .. }) => path,
        }
    }

    /// One file can hold several pins, under different keys.
    pub fn identity(&self) -> (&str, Option<&str>) {
        (self.path(), if let Place::File(file) = self { file.key.as_deref() } else { None })
    }

    /// `None` when the snapshot doesn't have this pin.
    pub fn commit_in(&self, snapshot: &Snapshot) -> Result<Option<Id>> {
        match self {
            Place::Gitlink(path) => snapshot.gitlink(path),
            Place::File(FilePin { path, key, .. }) => {
                let read =
                    |text: String| IdFile { path, text: &text, key: key.as_deref() }.required_id();
                snapshot.read(path)?.map(read).transpose()
            }
        }
    }
}

impl Pin {
    pub fn remote(&self, cache: &Cache) -> Remote {
        self.source.remote(cache)
    }

    pub fn is_private(&self) -> bool {
        self.source.visibility == Visibility::Private
    }

    /// Whether it pins a private repository that is checked out apart from this one, as by `--private`.
    pub fn is_private_tree(&self) -> bool {
        self.is_private() && matches!(self.place, Place::File(_))
    }

    pub fn commit(&self, snapshot: &Snapshot) -> Result<Id> {
        self.place.commit_in(snapshot)?.ok_or_else(|| self.place.absent(&self.name))
    }

    /// The edit that moves this pin to `commit`.
    pub fn edit(&self, snapshot: &Snapshot, commit: Id) -> Result<Edit> {
        let content = match &self.place {
            Place::Gitlink(_) => Content::Gitlink(commit),
            Place::File(FilePin { path, key, .. }) => {
                let text = snapshot.read(path)?.ok_or_else(|| self.place.absent(&self.name))?;
                Content::Text(
                    IdFile { path, text: &text, key: key.as_deref() }
                        .with_value(&commit.to_string())?,
                )
            }
        };
        Ok(Edit { path: self.place.path().clone(), content })
    }

    /// A file pin has none.
    pub fn checkout(&self, repo: &Repo) -> Result<Option<Checkout>> {
        let open = |section| repo.checkout(section, self.place.path(), self.source.visibility);
        self.section.as_ref().map(open).transpose()
    }

    pub fn checkout_url(&self) -> &Url {
        self.local_url.as_ref().unwrap_or(&self.source.url)
    }

    pub fn update_mode(&self, repo: &Repo) -> Result<UpdateMode> {
        let mode = |section| repo.update_mode(section, self.place.path());
        self.section.as_ref().map_or(Ok(UpdateMode::Checkout), mode)
    }

    pub fn ensure_unheld(&self) -> Result<()> {
        let Some(hold) = &self.hold else { return Ok(()) };
        Err(Error::refused(format!("{} is held: {}", self.name, hold.why))
            .hint(format!("onebit-pins unhold {}", self.name)))
    }

    /// Whether `commit` is `other` or has it in its history.
    pub fn fetch_contains(&self, cache: &Cache, commit: Id, other: Id) -> Result<bool> {
        let remote = self.remote(cache);
        Ok(commit == other
            || remote.fetch_commit(commit)?
                && History::fetching(&remote.objects()?).contains(commit, other)?)
    }

    /// Whether a pin at `commit` is on a pair's commit: it is that commit or, as a fork, holds it.
    pub fn fetch_is_on(&self, cache: &Cache, commit: Id, named: Id) -> Result<bool> {
        Ok(commit == named
            || self.rules.fork.is_some() && self.fetch_contains(cache, commit, named)?)
    }

    /// Whether `error` only says that this run has no access, which the policy allows for.
    pub fn excuses(&self, error: &Error) -> bool {
        self.rules.access_optional && error.kind == crate::base::Kind::Unreachable
    }
}
