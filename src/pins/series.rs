//! Which of a remote's tags a pin may take, and in what order.

use super::tags::tags_named_by;
use super::version::{Hashes, Version};
use crate::config::Tags;
use crate::git::{Id, RefName, Tag};

/// Where a pin is now, as far as its own repository says.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pinned {
    pub commit: Option<Id>,
    /// The tag or version that its file names.
    pub name: Option<RefName>,
}

/// A `follow` for tags, with what it leaves open settled by the tag that the pin is on.
pub(super) struct Series<'a> {
    pub tags: &'a Tags,
    pub listed: &'a [Tag],
    hashes: Hashes,
    below: Option<Version>,
    is_stable_only: bool,
    /// `None` takes any.
    flavour: Option<Vec<String>>,
    takes_hashes: bool,
}

impl<'a> Series<'a> {
    /// All that the policy permits, which is what a person may pin by hand.
    pub fn permitted(tags: &'a Tags, listed: &'a [Tag]) -> Series<'a> {
        let hashes = Hashes::among(listed.iter().filter(|tag| tags.pattern.matches(&tag.name)));
        Series {
            tags,
            listed,
            below: tags.below.as_ref().map(|limit| tags.version_among(limit, &Hashes::default())),
            hashes,
            is_stable_only: tags.stable == Some(true),
            flavour: None,
            takes_hashes: true,
        }
    }

    /// What a bump chooses from.
    pub fn of(tags: &'a Tags, listed: &'a [Tag], pinned: &Pinned) -> Series<'a> {
        let mut series = Series::permitted(tags, listed);
        let own = series.version_of_pin(pinned);
        // A pattern such as "v*-rc*" or "nightly" asks for what is no release.
        let asks_for_releases =
            Version::of(&tags.pattern.written().replace(['*', '?'], "1")).is_stable();
        let is_on_release = own.as_ref().is_none_or(Version::is_stable);
        series.is_stable_only = tags.stable.unwrap_or(asks_for_releases && is_on_release);
        if let Some(own) = own {
            series.takes_hashes = own.has_hash;
            series.flavour = Some(own.flavour);
        } else if series.matching().any(|tag| series.version(&tag.name).is_plain()) {
            series.takes_hashes = false;
            series.flavour = Some(Vec::new());
        }
        series
    }

    /// Of several tags on the pin's commit, the plainest counts.
    fn version_of_pin(&self, pinned: &Pinned) -> Option<Version> {
        if let Some(name) = &pinned.name {
            let spellings = tags_named_by(self.listed, name).into_iter().map(|tag| &*tag.name);
            // The tag may have been deleted, and its name still says what kind it was.
            let mut names = spellings.chain([&**name]);
            if let Some(name) = names.find(|name| self.tags.pattern.matches(name)) {
                return Some(self.version(name));
            }
        }
        let commit = pinned.commit?;
        let on_commit = self.matching().filter(|tag| tag.id == commit || tag.object == commit);
        let versions = on_commit.map(|tag| self.version(&tag.name));
        versions.max_by_key(|version| (version.is_stable(), version.is_plain()))
    }

    pub fn matching(&self) -> impl Iterator<Item = &'a Tag> {
        self.listed.iter().filter(|tag| self.tags.pattern.matches(&tag.name))
    }

    pub fn version(&self, name: &str) -> Version {
        self.tags.version_among(name, &self.hashes)
    }

    /// By `stable`, `below` and `exclude`, whatever the pattern and the flavour say.
    pub fn is_within_limits(&self, name: &str, version: &Version) -> bool {
        (!self.is_stable_only || version.is_stable())
            && self.below.as_ref().is_none_or(|limit| version.is_below(limit))
            && !self.tags.exclude.iter().any(|pattern| pattern.matches(name))
    }

    pub fn has_flavour_of(&self, version: &Version) -> bool {
        self.flavour.as_ref().is_none_or(|flavour| *flavour == version.flavour)
            && (self.takes_hashes || !version.has_hash)
    }

    /// The tags that it admits, the highest version first.
    pub fn select(&self) -> Vec<Tag> {
        let admitted = self.ranked(self.matching()).into_iter();
        admitted
            .filter(|(version, _)| self.has_flavour_of(version))
            .map(|(_, tag)| tag.clone())
            .collect()
    }

    /// Those of `tags` that are within the limits, the highest version first.
    pub fn ranked(&self, tags: impl Iterator<Item = &'a Tag>) -> Vec<(Version, &'a Tag)> {
        let mut ranked: Vec<_> = tags.map(|tag| (self.version(&tag.name), tag)).collect();
        ranked.retain(|(version, tag)| self.is_within_limits(&tag.name, version));
        ranked.sort_by(|(one, a), (other, b)| (other, &b.name).cmp(&(one, &a.name)));
        ranked
    }
}
