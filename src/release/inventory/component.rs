//! One thing that a revision is made of.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::base::digest::Algorithm;
use crate::config::Tags;
use crate::git::{Id, Tag, Url};
use crate::release::licence::Terms;

/// A public pin, or the project itself.
#[derive(Clone, Default)]
pub struct Component {
    /// The pin's name. That of a nested one starts with its parent's. No two have the same.
    pub id: String,
    pub name: String,
    pub role: Role,
    /// As it is declared. An archive may have none, and a path on this machine is left out.
    pub repository: Option<Url>,
    pub commit: Option<Id>,
    /// Its tag, or else what its declaration says, unless that is a commit.
    pub tag: Option<String>,
    /// Every tag of its repository.
    pub known_tags: Arc<[Tag]>,
    pub downloads: Vec<Download>,
    pub terms: Terms,
    pub ancestor: Option<Ancestor>,
    pub patches: Vec<Patch>,
    pub is_model: bool,
    pub files: Vec<ModelFile>,
    /// The ids of its own pins.
    pub dependencies: BTreeSet<String>,
    /// Why it may have more of those, in whole sentences.
    pub gaps: BTreeSet<String>,
}

/// How a component comes into the project. The nearest way counts.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// This repository pins it.
    #[default]
    Direct,
    /// It comes with the files of a pin.
    Submodule,
    /// A pin's own build fetches it, perhaps only with some option.
    Fetched,
    /// A pin's own build would fetch it with an option that nothing turns on. It is not read.
    Unused,
}

/// A file that the build downloads.
#[derive(Clone, PartialEq)]
pub struct Download {
    /// Without any password or token.
    pub address: String,
    pub hashes: Vec<Hash>,
}

#[derive(Clone, PartialEq)]
pub struct Hash {
    pub algorithm: Algorithm,
    pub hex: String,
}

/// What a fork was made from.
#[derive(Clone)]
pub struct Ancestor {
    /// At the newest commit that both have.
    pub upstream: Box<Component>,
    /// The fork's own commits, oldest first.
    pub commits: Vec<OwnCommit>,
}

#[derive(Clone)]
pub struct OwnCommit {
    pub id: Id,
    pub subject: String,
}

/// A file of this repository that changes a pin.
#[derive(Clone)]
pub struct Patch {
    pub path: String,
    pub text: String,
}

#[derive(Clone)]
pub struct ModelFile {
    pub path: String,
    pub sha256: String,
}

impl Component {
    pub fn version(&self) -> Option<String> {
        let of_download = || Some(self.downloads.first()?.hashes.first()?.hex.clone());
        self.tag.clone().or_else(|| self.commit.map(String::from)).or_else(of_download)
    }

    /// Where people find it.
    pub fn address(&self) -> Option<String> {
        let of_repository =
            self.repository.as_ref().map(|it| it.web_page().unwrap_or(it.to_string()));
        of_repository.or_else(|| Some(self.downloads.first()?.address.clone()))
    }

    /// The account that publishes it, or else its host. One with neither goes by its own name.
    pub fn supplier(&self) -> String {
        let download = self.downloads.first().and_then(|it| it.address.parse::<Url>().ok());
        let hosted = self.repository.as_ref().filter(|url| url.host().is_some());
        let owner = hosted.and_then(|url| Some(url.slug().split_once('/')?.0));
        let host = hosted.or(download.as_ref()).and_then(Url::host);
        owner.or(host).unwrap_or(&self.name).to_owned()
    }

    /// Those of the download that is its source, or else its commit's id, which is a SHA-1.
    pub fn hashes(&self) -> Vec<Hash> {
        match &self.downloads[..] {
            [only] if !only.hashes.is_empty() => only.hashes.clone(),
            _ => Vec::from_iter(self.commit.and_then(|commit| Hash::of_hex(commit.into()))),
        }
    }

    /// The tag of a release before any other. One such as `nightly` is no version.
    pub(super) fn tag_on(&self, commit: Id) -> Option<String> {
        let on_it = Vec::from_iter(self.known_tags.iter().filter(|tag| tag.id == commit));
        // A tag such as `v1` moves on, where `v1.2.3` stays.
        let is_cut_short =
            |tag: &Tag| on_it.iter().any(|it| it.name.starts_with(&format!("{}.", tag.name)));
        let mut tags = self.known_tags.to_vec();
        tags.retain(|tag| tag.id != commit || !is_cut_short(tag));
        Tags::around(&tags, commit).map(|(_, tag)| tag.name.clone())
    }

    /// Whether both are one version of one thing.
    pub(super) fn is_same_as(&self, other: &Component) -> bool {
        let is_same_place = match (&self.repository, &other.repository) {
            (Some(one), Some(other)) => one.is_same_repository(other),
            (None, None) => self.commit.is_some() || !self.downloads.is_empty(),
            _ => false,
        };
        is_same_place
            && self.commit == other.commit
            && (self.commit.is_some() || self.tag == other.tag)
            && self.downloads == other.downloads
    }
}

impl Hash {
    /// By the usual algorithm for that many digits.
    pub fn of_hex(hex: String) -> Option<Hash> {
        Some(Hash { algorithm: Algorithm::of_hex(&hex)?, hex })
    }
}
