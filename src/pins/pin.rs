//! One pin: where its commit is written down, and where its history comes from.

use std::sync::Arc;

use super::advisories::Database;
use super::{Location, Source};
use crate::base::{Error, Result, Visibility};
use crate::config::{CommitNote, GateConfig, PinConfig};
use crate::git::{Cache, Checkout, History, Id, Remote, Repo, Section, UpdateMode, Url};

/// One pinned dependency's policy. The commit comes from a snapshot, so that the base's policy
/// can judge a change's commit.
#[derive(Clone, Debug)]
pub struct Pin {
    pub name: String,
    /// The table with `each` that it is an entry of.
    pub table: Option<String>,
    pub location: Location,
    /// The path of its location, and of any other file that its value is written in.
    pub files: Vec<String>,
    pub source: Source,
    pub hold: Option<CommitNote>,
    /// The commit that a fork's mirror branch is held at.
    pub mirror_hold: Option<CommitNote>,
    pub rules: Arc<PinConfig>,
    /// Set when the policy has `[advisories]`.
    pub advisories: Option<Arc<Database>>,
    /// Its section of `.gitmodules`. A file pin has none.
    pub section: Option<Section>,
    /// `submodule.NAME.url`, where that is not the declared URL.
    pub local_url: Option<Url>,
}

impl Pin {
    pub fn remote(&self, cache: &Cache) -> Remote {
        self.source.remote(cache)
    }

    /// Of what has been fetched from it. Ask after the fetch, which may show that it is private.
    pub fn visibility(&self, cache: &Cache) -> Visibility {
        self.source.visibility(cache)
    }

    /// Whether the policy says so. To decide what may be shown, ask [`Pin::visibility`].
    pub fn is_private(&self) -> bool {
        self.source.visibility == Visibility::Private
    }

    /// Whether it pins a private repository that is checked out apart from this one, as by `--private`.
    pub fn is_private_file_pin(&self) -> bool {
        self.is_private() && !self.location.is_gitlink() && self.table.is_none()
    }

    /// Whether moving it needs a receipt.
    pub fn is_gated_by(&self, gate: &GateConfig) -> bool {
        gate.gates(&self.name) || self.table.as_ref().is_some_and(|table| gate.gates(table))
    }

    pub fn is_kept_in(&self, path: &str) -> bool {
        self.files.iter().any(|file| file == path)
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
    pub fn contains(&self, cache: &Cache, commit: Id, other: Id) -> Result<bool> {
        let remote = self.remote(cache);
        Ok(commit == other
            || remote.fetch_commit(commit)?
                && History::fetching(&remote.objects()?).contains(commit, other)?)
    }

    /// Whether a pin at `commit` is on a pair's commit: it is that commit or, as a fork, contains it.
    pub fn is_on(&self, cache: &Cache, commit: Id, named: Id) -> Result<bool> {
        Ok(commit == named || self.rules.fork.is_some() && self.contains(cache, commit, named)?)
    }

    /// Whether `error` only says that this run has no access, which the policy allows for.
    pub fn excuses(&self, error: &Error) -> bool {
        self.rules.access_optional && error.kind == crate::base::Kind::Unreachable
    }
}
