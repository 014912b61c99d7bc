//! One pin: where its commit is written down, and where its history comes from.

use super::Source;
use crate::base::{Error, Result, Visibility};
use crate::config::{CommitNote, FilePin, PinConfig};
use crate::files::IdFile;
use crate::git::{
    Cache, Checkout, Content, Edit, History, Id, Remote, Repo, RepoPath, Section, Snapshot,
    UpdateMode, Url,
};

/// One pinned dependency's policy. The commit comes from a snapshot, so that the base's policy
/// can judge a change's commit.
#[derive(Clone, Debug)]
pub struct Pin {
    pub name: String,
    pub location: Location,
    pub source: Source,
    pub hold: Option<CommitNote>,
    /// The commit that a fork's mirror branch is held at.
    pub mirror_hold: Option<CommitNote>,
    pub rules: PinConfig,
    /// Its section of `.gitmodules`. A file pin has none.
    pub section: Option<Section>,
    /// `submodule.NAME.url`, where that is not the declared URL.
    pub local_url: Option<Url>,
}

/// Where a pin's commit id is stored.
#[derive(Clone, Debug)]
pub enum Location {
    Gitlink(RepoPath),
    File(FilePin),
}

impl Location {
    pub fn of(name: &str, rules: &PinConfig) -> Result<Location> {
        match (&rules.file, &rules.path) {
            (Some(file), _) => Ok(Location::File(file.clone())),
            (None, Some(path)) => Ok(Location::Gitlink(path.clone())),
            (None, None) => name.parse().map(Location::Gitlink).map_err(Error::invalid),
        }
    }

    pub fn absent(&self, name: &str) -> Error {
        Error::invalid(format!("git has nothing at {}, where `{name}` is pinned", self.path()))
            .hint("add and commit it, or fix the path in pins.toml")
    }

    pub fn path(&self) -> &RepoPath {
        match self {
            Location::Gitlink(path) | Location::File(FilePin { path, .. }) => path,
        }
    }

    /// One file can have several pins, under different keys.
    pub fn identity(&self) -> (&str, Option<&str>) {
        (self.path(), if let Location::File(file) = self { file.key.as_deref() } else { None })
    }

    /// `None` when the snapshot doesn't have this pin.
    pub fn commit_in(&self, snapshot: &Snapshot) -> Result<Option<Id>> {
        match self {
            Location::Gitlink(path) => snapshot.gitlink(path),
            Location::File(FilePin { path, key, .. }) => {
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
    pub fn is_private_file_pin(&self) -> bool {
        self.is_private() && matches!(self.location, Location::File(_))
    }

    pub fn commit(&self, snapshot: &Snapshot) -> Result<Id> {
        self.location.commit_in(snapshot)?.ok_or_else(|| self.location.absent(&self.name))
    }

    /// The edit that moves this pin to `commit`.
    pub fn edit(&self, snapshot: &Snapshot, commit: Id) -> Result<Edit> {
        let content = match &self.location {
            Location::Gitlink(_) => Content::Gitlink(commit),
            Location::File(FilePin { path, key, .. }) => {
                let text = snapshot.read(path)?.ok_or_else(|| self.location.absent(&self.name))?;
                Content::Text(
                    IdFile { path, text: &text, key: key.as_deref() }
                        .with_value(&commit.to_string())?,
                )
            }
        };
        Ok(Edit { path: self.location.path().clone(), content })
    }

    /// A file pin has none.
    pub fn checkout(&self, repo: &Repo) -> Result<Option<Checkout>> {
        let open = |section| repo.checkout(section, self.location.path(), self.source.visibility);
        self.section.as_ref().map(open).transpose()
    }

    pub fn checkout_url(&self) -> &Url {
        self.local_url.as_ref().unwrap_or(&self.source.url)
    }

    pub fn update_mode(&self, repo: &Repo) -> Result<UpdateMode> {
        let mode = |section| repo.update_mode(section, self.location.path());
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

    /// Whether a pin at `commit` is on a pair's commit: it is that commit or, as a fork, contains it.
    pub fn fetch_is_on(&self, cache: &Cache, commit: Id, named: Id) -> Result<bool> {
        Ok(commit == named
            || self.rules.fork.is_some() && self.fetch_contains(cache, commit, named)?)
    }

    /// Whether `error` only says that this run has no access, which the policy allows for.
    pub fn excuses(&self, error: &Error) -> bool {
        self.rules.access_optional && error.kind == crate::base::Kind::Unreachable
    }
}
