//! Families of tags: those that are shaped like a given one.

use std::cmp::Reverse;

use super::version::{Hashes, Version, family_of, shape_of};
use crate::base::{Error, Result};
use crate::config::{Pattern, Tags};
use crate::files::{version_in, version_of};
use crate::git::{Id, Tag};

/// The tag of that name, or else those with that version: `1.2` and `v1.2` both mean `lib-1.2`.
pub(super) fn tags_named_by<'a>(listed: &'a [Tag], version: &str) -> Vec<&'a Tag> {
    if let Some(tag) = listed.iter().find(|tag| tag.name == version) {
        return vec![tag];
    }
    let bare = version.trim_start_matches(['v', 'V']);
    // A small number alone may be anything.
    let is_version =
        bare.starts_with(char::is_numeric) && (bare.contains(['.', '_']) || bare.len() > 3);
    let has_it = |tag: &&Tag| version_in(&tag.name) == bare || version_of(&tag.name) == bare;
    let mut same: Vec<&Tag> = listed.iter().filter(|_| is_version).filter(has_it).collect();
    same.sort_by_key(|tag| tag.name.len());
    same
}

/// The tags among `listed` of which `version` would be one, if it existed.
pub(super) fn family_among(listed: &[Tag], version: &str) -> Option<Tags> {
    let bare = version.trim_start_matches(['v', 'V']);
    let spellings = [version.to_owned(), bare.to_owned(), format!("v{bare}")];
    let mut families =
        spellings.iter().filter(|it| it.contains('.')).filter_map(|it| Tags::like(it));
    families.find(|family| listed.iter().any(|tag| family.pattern.matches(&tag.name)))
}

/// Whether a word of a comment is one of the repository's versions, rather than a date, say.
pub(super) fn is_version_among(listed: &[Tag], word: &str) -> bool {
    !tags_named_by(listed, word).is_empty() || family_among(listed, word).is_some()
}

impl Tags {
    /// As [`Tags::like`], or that one tag if it has no version in it.
    pub(super) fn like_or_only(tag: &str) -> Result<Tags> {
        let only = || {
            let pattern = globset::escape(tag).try_into().map_err(Error::invalid)?;
            Ok(Tags::matching(pattern))
        };
        Tags::like(tag).map_or_else(only, Ok)
    }

    /// The tags that are shaped like `tag`: the stable ones, if it is stable itself.
    pub fn like(tag: &str) -> Option<Tags> {
        let pattern = family_of(tag)?.try_into().ok()?;
        let all = Tags::matching(pattern);
        Some(Tags { stable: all.version_of(tag).is_stable().then_some(true), ..all })
    }

    /// The largest family that has a tag on `commit`, and that tag. A release comes before a
    /// pre-release, and a plain tag before a flavour.
    pub fn around(listed: &[Tag], commit: Id) -> Option<(Tags, &Tag)> {
        let on_commit = listed.iter().filter(|tag| tag.id == commit);
        let families = on_commit.filter_map(|tag| Some((Tags::like(&tag.name)?, tag)));
        families.max_by_key(|(tags, tag)| {
            let size = listed.iter().filter(|tag| tags.pattern.matches(&tag.name)).count();
            let is_plain = tags.version_of(&tag.name).is_plain();
            (tags.stable, tag.name.contains('.'), size, is_plain, Reverse(&tag.name))
        })
    }

    fn version_of(&self, name: &str) -> Version {
        self.version_among(name, &Hashes::default())
    }

    /// The pattern's fixed start may have digits of its own, as in "gfx11-v*".
    pub(super) fn version_among(&self, name: &str, hashes: &Hashes) -> Version {
        let bare = hashes.strip(name);
        let prefix = self.pattern.prefix();
        // But in "v1.2.*" and "OpenSSL_1_1*", they are the start of the version.
        let fixed = match prefix.ends_with(|c: char| c.is_ascii_digit() || c == '.') {
            true => prefix.trim_end_matches(|c: char| c.is_ascii_digit() || "._".contains(c)),
            false => prefix,
        };
        let is_version = |rest: &&str| rest.contains(|c: char| c.is_ascii_digit());
        let after_fixed = bare.strip_prefix(fixed).filter(|_| self.pattern.matches(name));
        let after_own = || bare.strip_prefix(shape_of(bare)?.prefix);
        let version = after_fixed.filter(is_version).or_else(after_own).unwrap_or(bare);
        Version::of_bare(version).hashed_if(bare != name)
    }

    /// "stable tags v* below 12".
    pub fn describe(&self) -> String {
        let below = self.below.as_ref().map(|limit| format!(" below {limit}")).unwrap_or_default();
        let stable = if self.stable == Some(true) { "stable " } else { "" };
        let excluded: Vec<&str> = self.exclude.iter().map(Pattern::written).collect();
        let except = if excluded.is_empty() { "" } else { " except " };
        format!("{stable}tags {}{below}{except}{}", self.pattern.written(), excluded.join(", "))
    }

    /// As pins.toml has it.
    pub fn to_toml(&self) -> String {
        let pattern = crate::config::edit::quoted(self.pattern.written());
        let flags =
            [("stable", self.stable == Some(true)), ("allow_diverged", self.allow_diverged)];
        let flags: String =
            flags.iter().filter(|it| it.1).map(|it| format!(", {} = true", it.0)).collect();
        format!("follow = {{ tag = {pattern}{flags} }}")
    }
}
