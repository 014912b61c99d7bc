//! A source that has been named and not yet fetched.

use std::path::Path;

use super::declared::{Surroundings, content_name};
use super::tree::Content;
use super::unpacked::Download;
use crate::base::{Error, Kind, Result, Visibility, disk};
use crate::files::{Fetch, Fetcher, is_shortened_id};
use crate::git::{Access, Cache, Export, Id, Remote};

pub struct Wanted {
    /// What messages call it.
    pub name: String,
    /// Where it goes in the archive.
    pub folder: String,
    pub origin: Origin,
    /// What `offline.cmake` looks it up by. A submodule has none.
    pub keys: Vec<String>,
    /// The only submodules of its own to take.
    pub submodules: Option<Vec<String>>,
    pub need: Need,
    pub surroundings: Surroundings,
}

/// Whether the project's build needs a source, as far as we can tell.
#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    Certain,
    Possible,
    Unlikely,
}

impl Need {
    /// `is_own` is whether the project declares it, and not one of its dependencies.
    pub fn of(fetch: &Fetch, is_own: bool) -> Need {
        match &fetch.declared {
            Some(declared) if !declared.is_called => Need::Unlikely,
            _ if is_own && content_name(fetch).is_some() => Need::Certain,
            Some(declared) if declared.fetcher != Fetcher::FileDownload => Need::Possible,
            // All the project's files are read, even a script that no build runs.
            _ if is_own => Need::Unlikely,
            _ => Need::Possible,
        }
    }
}

pub enum Origin {
    /// `revision` is as it was written.
    Git {
        remote: Remote,
        revision: String,
    },
    Download(Download),
}

pub enum Arrival {
    Content(Content),
    Private,
    /// Its revision is a branch.
    Floating,
}

impl Wanted {
    /// `folder` is a new one that outlives the result.
    pub fn fetch(&self, cache: &Cache, folder: &Path) -> Result<Arrival> {
        disk::create_dir(folder)?;
        let (remote, revision) = match &self.origin {
            Origin::Git { remote, revision } => (remote, revision),
            Origin::Download(download) => {
                let unpacked = download.fetch(cache.transport(), folder)?;
                return Ok(Arrival::Content(Content::Download(unpacked)));
            }
        };
        if remote.is_private_by_policy() {
            return Ok(Arrival::Private);
        }
        let commit = fetch_pinned(remote, revision)?;
        if remote.visibility() == Visibility::Private {
            // A guess would make the archive differ from one run to the next.
            if remote.fetch_access() == Access::Unknown {
                return Err(Error::invalid(format!(
                    "cannot tell whether {} is public",
                    remote.url()
                ))
                .hint("try again with the network, or set `private` for it in pins.toml"));
            }
            return Ok(Arrival::Private);
        }
        let Some(commit) = commit else { return Ok(Arrival::Floating) };
        Ok(Arrival::Content(Content::Git(Export::of_remote(remote, commit, folder)?)))
    }
}

/// `None` for a branch.
fn fetch_pinned(remote: &Remote, revision: &str) -> Result<Option<Id>> {
    if is_shortened_id(revision) || remote.tag(revision)?.is_some() {
        return remote.resolve_revision(revision).map(Some);
    }
    let branch = revision.parse().map_err(Error::invalid)?;
    if revision == "HEAD" || remote.fetch_branch(Some(&branch))?.is_some() {
        return Ok(None);
    }
    Err(Error::new(Kind::Gone, format!("{} has no tag `{revision}`", remote.url()))
        .hint("name a tag that it has, or a commit"))
}
